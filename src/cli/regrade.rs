//! `banditd regrade`: what today's grader makes of stored sessions. It only reads the store.

use std::collections::HashMap;
use std::path::PathBuf;

use super::audit::Scope;
use super::output::Output;
use super::remote::Target;
use crate::config::{Config, Places};
use crate::ledger::Entry;
use crate::report::regrade::{self, Comparison};
use crate::sessions::SessionReader;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these sessions
    #[arg(value_name = "LOG_OR_SESSION")]
    sessions: Vec<Target>,
    #[command(flatten)]
    scope: Scope,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    crate::pool::start(|| ())?;
    let mut entries =
        Store::open_to_read(&places.store)?.read(|store| match arguments.sessions.as_slice() {
            [] => Ok(store.entries(arguments.scope.filter())?),
            targets => targets
                .iter()
                .map(|target| super::show::find(store, target))
                .collect::<anyhow::Result<Vec<_>>>(),
        })?;
    entries.retain(|entry| !entry.is_live());

    let logs: Vec<PathBuf> =
        entries.iter().flat_map(|entry| &entry.record.logs).map(PathBuf::from).collect();
    let found = SessionReader::new(&config.sessions).search(&logs, super::progress::over_files());
    let sessions: HashMap<_, _> =
        found.sessions.iter().map(|session| (&session.key, session)).collect();
    let compare = |stored: Entry| {
        let session = sessions.get(&stored.record.key());
        let whole = session.filter(|session| session.parts().count() >= stored.record.logs.len());
        let current = whole.map(|session| {
            super::grade::entry(
                session,
                &config,
                stored.labels.category.clone(),
                stored.finish.is_some(),
                None,
            )
        });
        Comparison::of(stored, current)
    };
    let comparisons: Vec<Comparison> = entries.into_iter().map(compare).collect();
    if out.wants_json {
        return comparisons.iter().try_for_each(|comparison| out.json(comparison));
    }
    out.show(|screen| regrade::show(&comparisons, screen))
}
