//! `banditd lessons` and `banditd lessons check`.

use std::collections::BTreeSet;

use anyhow::Context;
use jiff::Timestamp;

use super::output::Output;
use crate::config::{Config, Places};
use crate::ledger::audit::lessons::{Case, LessonEffects, Study, Yardstick};
use crate::lessons::Catalog;
use crate::lessons::check::Check;
use crate::policy::{Bandit, Evidence, Names};
use crate::report;
use crate::store::{self, Filter, Store, Transaction};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Compare sessions by the value of the work that was kept, not by their grades
    #[arg(long)]
    outcomes: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List arms without a file, files without an arm, and files that share a name
    Check,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let (names, catalog) = (config.names(), config.lesson_catalog());
    match arguments.action {
        None => {
            let ended_by = Timestamp::now()
                .checked_sub(config.ledger.outcome.after.0)
                .unwrap_or(Timestamp::MIN);
            let yardstick =
                if arguments.outcomes { Yardstick::Value { ended_by } } else { Yardstick::Grade };
            let store = Store::open_to_read(&places.store)?;
            let found = store.read(|store| {
                let mut study = Study::default();
                store.each_entry(Filter::default(), |entry| {
                    Case::of(&entry, names, yardstick).into_iter().for_each(|case| study.add(case))
                })?;
                effects(study, store, names, catalog.as_ref())
            })?;
            out.present(&found, report::lessons::effects)
        }
        Some(Action::Check) => {
            let catalog = catalog.context("no lesson folder is configured: set lessons.folders")?;
            let arms = Store::open_to_read(&places.store)?.read(|store| arms(store, names))?;
            out.present(&Check::of(&arms, &catalog), report::lessons::check)
        }
    }
}

/// Without a catalog, no lesson is missing.
pub fn effects(
    study: Study,
    store: &Transaction<'_>,
    names: &Names,
    catalog: Option<&Catalog>,
) -> store::Result<LessonEffects> {
    let is_missing = |name: &str| catalog.is_some_and(|catalog| !catalog.files.contains_key(name));
    Ok(study.effects(arms(store, names)?, is_missing))
}

fn arms(store: &Transaction<'_>, names: &Names) -> store::Result<BTreeSet<String>> {
    let evidence = Evidence::new(store.snapshot(names)?, names);
    Ok(evidence.get(&Bandit::Lessons).seen().map(ToString::to_string).collect())
}
