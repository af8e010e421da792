//! `banditd dashboard`. It only reads the store.

use std::path::PathBuf;

use anyhow::Context;
use jiff::Timestamp;

use super::{audit, lessons};
use crate::config::{Config, Places};
use crate::daemon::Queries;
use crate::files::{self, Backup};
use crate::ledger::audit::lessons::Yardstick;
use crate::policy::Bandit;
use crate::report::dashboard::{self, Facts};
use crate::store::{self, Filter, Store, Transaction};

#[derive(clap::Args)]
pub struct Arguments {
    /// The page to write, or to replace in one step
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(
    Arguments { output }: &Arguments,
    places: &Places,
    out: &mut super::output::Output,
) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let store = Store::open_if_present(&places.store)?;
    let facts = store.map(|store| store.read(|store| facts(store, &config))).transpose()?;
    let page = dashboard::page(facts.as_ref(), Timestamp::now());
    let write = || files::replace(output, files::content(output)?.as_deref(), &page, Backup::Skip);
    write().with_context(|| format!("cannot write {}", output.display()))?;
    out.present(&serde_json::json!({ "output": output.to_string_lossy() }), |_, _| ())
}

fn facts(store: &Transaction<'_>, config: &Config) -> store::Result<Facts> {
    let names = config.names();
    Ok(Facts {
        names: names.clone(),
        entries: store.entries(Filter::default())?,
        posteriors: Queries { store, config, now: Timestamp::now() }.bandits()?,
        picks: store.picks(&Bandit::Harness, names)?,
        milestones: store.milestones()?,
        scores: store.all_scores()?,
        report: super::report::gather(
            store,
            config,
            Timestamp::now() - jiff::SignedDuration::from_hours(7 * 24),
            Timestamp::now(),
        )?,
        audit: audit::audit(store, Filter::default())?,
        lessons: lessons::effects(
            store,
            names,
            config.lesson_catalog().as_ref(),
            Yardstick::Grade,
        )?,
    })
}
