//! The daemon's health, with what only a command can see.

use std::process::ExitCode;

use super::output::Output;
use super::views::View;
use crate::config::{Config, Places};
use crate::queries::health::{Health, Part};
use crate::rpc::methods::Ping;
use crate::rpc::start_failure;
use crate::store::Store;

/// `of_daemon` is `None` if none answers.
pub fn assess(of_daemon: Option<Health>, places: &Places) -> Health {
    let absent = of_daemon.is_none().then(|| {
        let cause =
            start_failure::read(&places.socket).map(|it| format!(", since it failed: {it}"));
        format!("no daemon answers at {}{}", places.socket.display(), cause.unwrap_or_default())
    });
    // A daemon runs on with its old configuration, but would not start again.
    let mistake = Config::load(places).err().map(|error| format!("{error:#}"));
    let health =
        of_daemon.unwrap_or_default().with(Part::Daemon, absent).with(Part::Config, mistake);
    health.with_disk(&places.store.display().to_string(), Store::lacks_room(&places.store))
}

pub fn ping(checks_health: bool, places: &Places, out: &mut Output) -> anyhow::Result<ExitCode> {
    let mut pong = super::remote::connect(places)?.call(&Ping {})?;
    pong.health =
        assess(Some(pong.health), &Places { store: pong.store.clone().into(), ..places.clone() });
    out.present(&pong, View::show)?;
    Ok(if checks_health && !pong.health.ok { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
