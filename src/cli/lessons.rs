//! `banditd lessons` and `banditd lessons check`.

use std::collections::BTreeSet;

use anyhow::Context;

use super::output::Output;
use crate::config::{Config, Places};
use crate::ledger::audit::lessons::{Case, LessonEffects};
use crate::lessons::Catalog;
use crate::lessons::check::Check;
use crate::policy::{Bandit, Evidence, Names};
use crate::report;
use crate::store::{self, Filter, Store, Transaction};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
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
            let store = Store::open_to_read(&places.store)?;
            out.present(
                &store.read(|store| effects(store, names, catalog.as_ref()))?,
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
) -> store::Result<LessonEffects> {
    let entries = store.entries(Filter::default())?;
    let cases: Vec<_> = entries.iter().filter_map(|entry| Case::of(entry, names)).collect();
    let is_missing = |name: &str| catalog.is_some_and(|catalog| !catalog.files.contains_key(name));
    Ok(LessonEffects::of(&cases, &arms(store, names)?, is_missing))
}

fn arms(store: &Transaction<'_>, names: &Names) -> store::Result<BTreeSet<String>> {
    let evidence = Evidence::new(store.snapshot(names)?, names);
    Ok(evidence.get(&Bandit::Lessons).seen().map(ToString::to_string).collect())
}
