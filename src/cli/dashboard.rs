//! `banditd dashboard`. It only reads the store.

use std::path::PathBuf;

use anyhow::Context;
use jiff::Timestamp;

use super::{audit, lessons};
use crate::config::{Config, Places};
use crate::files::{self, Backup};
use crate::lessons::Catalog;
use crate::policy::names::HARNESS_BANDIT;
use crate::report::dashboard::{self, Facts};
use crate::store::{self, Filter, Ledger, Store};

#[derive(clap::Args)]
pub struct Arguments {
    /// The page to write, or to replace in one step
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(Arguments { output }: &Arguments, places: &Places) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let store = Store::open_if_present(&places.store)?;
    let facts = store.map(|store| store.read(|ledger| facts(ledger, &config))).transpose()?;
    let page = dashboard::page(facts.as_ref(), Timestamp::now()).to_string();
    let write = || files::replace(output, files::content(output)?.as_deref(), &page, Backup::Skip);
    write().map(drop).with_context(|| format!("cannot write {}", output.display()))
}

fn facts(ledger: &Ledger<'_>, config: &Config) -> store::Result<Facts> {
    let names = &config.names;
    let audit = audit::report(ledger, Filter::default())?;
    let lessons = lessons::report(ledger, names, Catalog::scan(config).as_ref())?;
    let mut entries = ledger.entries(Filter::default())?;
    entries.iter_mut().for_each(|entry| entry.record.derive_names(names));
    Ok(Facts {
        entries,
        posteriors: ledger.posteriors(names)?,
        picks: ledger.picks(HARNESS_BANDIT, names)?,
        milestones: ledger.milestones()?,
        scores: ledger.all_scores()?,
        audit,
        lessons,
    })
}
