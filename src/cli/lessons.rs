//! `banditd lessons` and `banditd lessons check`.

use anyhow::Context;
use jiff::Timestamp;

use super::output::Output;
use crate::config::{Config, Places};
use crate::lessons::check::Check;
use crate::queries::lessons::{self, Measure};
use crate::report;
use crate::store::Store;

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
    /// List files that cannot be used, arms without a file, files without an arm, and files that share a name
    Check,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let names = config.names();
    let index = config.lesson_index()?;
    match arguments.action {
        None => {
            let measure = if arguments.outcomes {
                Measure::Value { ended_by: config.ledger.outcome.due_if_ended_by(Timestamp::now()) }
            } else {
                Measure::Grade
            };
            let store = Store::open_to_read(&places.store)?;
            let found = store
                .read(|store| lessons::gather(store, &config.policy, index.as_ref(), measure))?;
            out.present(&found, report::lessons::review)
        }
        Some(Action::Check) => {
            let index = index.context("no lesson folder is configured: set lessons.folders")?;
            let store = Store::open_if_present(&places.store)?;
            let arms = store.map(|store| store.read(|store| lessons::arms(store, names)));
            out.present(
                &Check::of(&arms.transpose()?.unwrap_or_default(), &index),
                report::lessons::check,
            )
        }
    }
}
