//! `banditd metrics`, in Prometheus's text format.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use bstr::ByteSlice;

use super::output::Output;
use crate::config::{Config, Places};
use crate::queries::health::Part;
use crate::queries::metrics::{StoredFigures, gather};
use crate::report::metrics;
use crate::store::Store;
use crate::util::files::{self, Backup};

#[derive(clap::Args)]
pub struct Arguments {
    /// Replace this file in one step, for a textfile collector, instead of printing
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// A failure is published before it is reported, since a collector would go on showing the old
/// file.
pub fn run(arguments: &Arguments, mut places: Places, out: &mut Output) -> anyhow::Result<()> {
    let status = super::discover::status(&mut places).ok().flatten();
    let (backlog, of_daemon) = status.map(|status| (status.backlog, status.health)).unzip();
    let stored = read_store(&places);
    let health = super::health::assess(of_daemon, &places);
    let unreadable = stored.as_ref().err().filter(|_| !health.problems.contains_key(&Part::Config));
    let health = health.with(Part::Store, unreadable.map(ToString::to_string));
    let gauges = metrics::gauges(backlog, &health, stored.as_ref().ok().and_then(Option::as_ref));
    let text = if out.wants_json { serde_json::to_string(&gauges.samples)? } else { gauges.text() };
    match &arguments.output {
        Some(path) => {
            publish(path, &text).with_context(|| format!("cannot write {}", path.display()))?
        }
        None => out.json_text(&text)?,
    }
    stored?;
    Ok(())
}

/// Returns `None` if there is no store yet.
fn read_store(places: &Places) -> anyhow::Result<Option<StoredFigures>> {
    let config = Config::load(places)?;
    let Some(store) = Store::open_if_present(&places.store)? else { return Ok(None) };
    Ok(Some(store.read(|store| gather(store, config.rules(jiff::Timestamp::now())))?))
}

/// A collector runs as another user, so anyone may read a new file. An old one keeps its mode.
fn publish(path: &Path, text: &str) -> anyhow::Result<()> {
    let old = files::content(path)?;
    if let Err(error) = files::replace(path, old.as_deref(), text, Backup::Skip) {
        // On a full disk, no metrics are better than those of a healthy past.
        if old.is_some_and(|old| old.contains_str("banditd_up")) {
            let _ = fs::remove_file(path);
        }
        return Err(error);
    }
    if old.is_none() {
        fs::set_permissions(path, Permissions::from_mode(0o644))?;
    }
    Ok(())
}
