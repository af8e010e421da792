//! `banditd regrade`: what today's grader makes of stored sessions. It only reads the store.

use std::path::PathBuf;

use super::audit::Scope;
use super::output::Output;
use super::remote::Target;
use crate::config::{Config, Places};
use crate::ledger::Entry;
use crate::ledger::imports::IMPORTED_EPOCH;
use crate::report::regrade::{Comparison, Summary};
use crate::sessions::SessionReader;
use crate::store::{Store, Transaction};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these sessions
    #[arg(value_name = "LOG_OR_SESSION")]
    sessions: Vec<Target>,
    #[command(flatten)]
    scope: Scope,
}

const BATCH: usize = 256;

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    crate::util::pool::start()?;
    let mut summary = Summary::default();
    Store::open_to_read(&places.store)?.read(|store| {
        let mut show = |entries: Vec<Entry>| {
            compare(entries, store, &config)?.iter().try_for_each(|comparison| {
                summary.add(comparison);
                out.present(comparison, Comparison::show)
            })
        };
        if !arguments.sessions.is_empty() {
            return show(
                arguments
                    .sessions
                    .iter()
                    .map(|it| super::show::find(store, it))
                    .collect::<anyhow::Result<_>>()?,
            );
        }
        let (mut batch, mut shown) = (Vec::new(), Ok(()));
        store.each_entry(arguments.scope.filter(), |entry| {
            batch.extend(shown.is_ok().then_some(entry));
            if batch.len() == BATCH {
                shown = show(std::mem::take(&mut batch));
            }
        })?;
        shown.and_then(|()| show(batch))
    })?;
    if out.wants_json { Ok(()) } else { out.show(|screen| summary.show(screen)) }
}

fn compare(
    mut entries: Vec<Entry>,
    store: &Transaction<'_>,
    config: &Config,
) -> anyhow::Result<Vec<Comparison>> {
    entries.retain(|entry| !entry.is_live());
    let reader = SessionReader::new(&config.sessions);
    let parts =
        store.parts_with_families(&Vec::from_iter(entries.iter().map(|it| it.record.key())))?;
    let mut assembly = reader.assemble(reader.read_anew(&parts));
    // The store has no parts of an imported session.
    let imported = entries.iter().filter(|entry| entry.epoch == IMPORTED_EPOCH);
    let logs = Vec::from_iter(imported.flat_map(|entry| &entry.record.logs).map(PathBuf::from));
    assembly.sessions.append(&mut reader.search(&logs, drop).sessions);
    let compare = |stored: Entry| {
        let whole = assembly
            .take(&stored.record.key())
            .filter(|it| it.files.len() >= stored.record.logs.len());
        let (category, is_finished) = (stored.labels.category.clone(), stored.finish.is_some());
        let current =
            whole.map(|session| super::grade::entry(&session, config, category, is_finished, None));
        Comparison::of(stored, current)
    };
    Ok(entries.into_iter().map(compare).collect())
}
