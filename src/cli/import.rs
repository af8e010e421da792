//! `banditd import`: through the daemon if one answers, else straight into the store.

use jiff::Timestamp;

use super::output::Output;
use crate::config::{Config, Places};
use crate::exchange::{Cargo, Outcome};
use crate::rpc::methods::Import;
use crate::store::{Durability, Imported, Store};
use crate::text::count;

pub fn run(mut request: Import, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    request.file = std::path::absolute(&request.file)?;
    let imported = match super::remote::connect(places) {
        Ok(mut daemon) => daemon.call(&request)?,
        Err(_) => without_daemon(&request, places)?,
    };
    if out.wants_json { out.json(&imported) } else { out.line(describe(&imported)) }
}

fn without_daemon(request: &Import, places: &Places) -> anyhow::Result<Imported> {
    let (config, now) = (Config::load(places)?, Timestamp::now());
    let cargo = Cargo::read(&request.file, request.bandit.as_deref(), &config.names)?;
    let mut store = Store::open(&places.store, now)?;
    Ok(store.write(Durability::Synced, |ledger| ledger.import(cargo, &config.names, now))?)
}

fn describe(imported: &Imported) -> String {
    match imported {
        Imported::History { sessions, added, scores } => format!(
            "{} with {} kept as history, {added} of them new",
            count(*sessions as u64, "session"),
            count(*scores as u64, "judge score")
        ),
        Imported::Evidence { bandit, outcome, arms, observations } => {
            let evidence = format!(
                "imported {} with {} into {bandit}",
                count(*arms as u64, "arm"),
                count(observations.unsigned_abs(), "observation")
            );
            match outcome {
                Outcome::Added => evidence,
                Outcome::Replaced => format!("{evidence}, in place of an earlier version"),
                Outcome::Unchanged => format!("nothing to import: {bandit} has this already"),
                Outcome::Outdated => format!("nothing to import: {bandit} has a later version"),
                Outcome::OwnExport => "nothing to import: this store exported the file".to_owned(),
            }
        }
    }
}
