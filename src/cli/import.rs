//! `banditd import`: through the daemon if one answers, else straight into the store.

use jiff::Timestamp;

use super::output::{Output, complain};
use crate::config::{Config, Places};
use crate::daemon::Commit;
use crate::exchange::Contents;
use crate::ledger::imports::ImportResult;
use crate::rpc::methods::{Import, Imported};
use crate::store::{Durability, Store};
use crate::util::text::count;

pub fn run(mut request: Import, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    request.file = std::path::absolute(&request.file)?;
    let imported = match super::remote::connect(places) {
        Ok(mut daemon) => daemon.call(&request)?,
        Err(_) => without_daemon(&request, places)?,
    };
    if let Imported::History { skipped_lines, .. } = &imported {
        for line in skipped_lines {
            complain(&format!("line {line} is no whole record, and was passed over"));
        }
    }
    if out.wants_json { out.json(&imported) } else { out.line(describe(&imported)) }
}

fn without_daemon(request: &Import, places: &Places) -> anyhow::Result<Imported> {
    let config = Config::load(places)?;
    let now = Timestamp::now();
    let contents = Contents::read(&request.file, request.bandit.clone(), config.names())?;
    let mut store = Store::open(&places.store, now)?;
    Ok(store
        .write(Durability::Synced, |store| Commit::new(store, &config, now).import(contents))?)
}

fn describe(imported: &Imported) -> String {
    match imported {
        Imported::History { sessions, added, scores, .. } => format!(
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
                ImportResult::Added => evidence,
                ImportResult::Replaced => format!("{evidence}, in place of an earlier version"),
                ImportResult::Unchanged => format!("nothing to import: {bandit} has this already"),
                ImportResult::Outdated => {
                    format!("nothing to import: {bandit} has a later version")
                }
                ImportResult::OwnExport => {
                    "nothing to import: this store exported the file".to_owned()
                }
            }
        }
    }
}
