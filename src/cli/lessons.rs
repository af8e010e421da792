//! `banditd lessons` and `banditd lessons check`.

use std::collections::BTreeSet;

use anyhow::Context;
use jiff::Timestamp;

use super::output::Output;
use crate::config::{Config, Places};
use crate::ledger::audit::lessons::{Case, LessonEffects, Yardstick};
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
            out.present(
                &store.read(|store| effects(store, names, catalog.as_ref(), yardstick))?,
                report::lessons::effects,
            )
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
    store: &Transaction<'_>,
    names: &Names,
    catalog: Option<&Catalog>,
    yardstick: Yardstick,
) -> store::Result<LessonEffects> {
    let entries = store.entries(Filter::default())?;
    let cases: Vec<_> =
        entries.iter().filter_map(|entry| Case::of(entry, names, yardstick)).collect();
    let is_missing = |name: &str| catalog.is_some_and(|catalog| !catalog.files.contains_key(name));
    Ok(LessonEffects::of(&cases, &arms(store, names)?, is_missing))
}

fn arms(store: &Transaction<'_>, names: &Names) -> store::Result<BTreeSet<String>> {
    let evidence = Evidence::new(store.snapshot(names)?, names);
    Ok(evidence.get(&Bandit::Lessons).seen().map(ToString::to_string).collect())
}
