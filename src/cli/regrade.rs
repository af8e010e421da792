//! `banditd regrade`: what today's grader makes of stored sessions. It only reads the store.

use super::audit::Scope;
use super::output::Output;
use super::remote::Target;
use crate::config::{Config, Places};
use crate::ledger::Entry;
use crate::queries::regrade::compare;
use crate::report::regrade::{self, Summary};
use crate::store::Store;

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
            for comparison in compare(store, entries, &config.sessions)? {
                summary.add(&comparison);
                out.present(&comparison, regrade::change)?;
            }
            anyhow::Ok(())
        };
        if !arguments.sessions.is_empty() {
            let named = arguments.sessions.iter().map(|target| super::show::find(store, target));
            return show(named.collect::<anyhow::Result<_>>()?);
        }
        let mut batch = Vec::new();
        let mut shown = Ok(());
        store.each_entry(arguments.scope.filter(), |entry| {
            if shown.is_err() {
                return;
            }
            batch.push(entry);
            if batch.len() == BATCH {
                shown = show(std::mem::take(&mut batch));
            }
        })?;
        shown?;
        show(batch)
    })?;
    if out.wants_json { Ok(()) } else { out.show(|screen| summary.show(screen)) }
}
