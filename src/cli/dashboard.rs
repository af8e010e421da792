//! `banditd dashboard`. It only reads the store.

use std::path::PathBuf;

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};

use crate::config::{Config, Places};
use crate::daemon::Queries;
use crate::ledger::audit::coverage::Auditor;
use crate::ledger::audit::lessons::{Case, Study, Yardstick};
use crate::policy::Bandit;
use crate::report::dashboard::{self, Facts, History};
use crate::store::{self, Filter, Store, Transaction};
use crate::util::files::{self, Backup};

const CHARTED: SignedDuration = SignedDuration::from_hours(365 * 24);
const REPORTED: SignedDuration = SignedDuration::from_hours(7 * 24);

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
    let (names, now) = (config.names(), Timestamp::now());
    let latest = store.active_span([Timestamp::UNIX_EPOCH, now])?.map_or(now, |[_, last]| last);
    let mut history = History::new(store.active_span([latest - CHARTED, latest])?);
    let (mut auditor, mut study) = (Auditor::default(), Study::default());
    store.each_pick(&Bandit::Harness, |at, arm| {
        history.add_pick(at, names.arm(&Bandit::Harness, arm).into())
    })?;
    store.each_case(Filter::default(), |case| {
        auditor.add(&case);
        Case::of(&case.entry, names, Yardstick::Grade).into_iter().for_each(|case| study.add(case));
        history.add_session(case, names);
    })?;
    Ok(Facts {
        names: names.clone(),
        counts: store.counts()?.into_values().sum(),
        history,
        posteriors: Queries { store, config, now }.bandits()?,
        milestones: store.milestones()?,
        report: super::report::gather(store, config, now - REPORTED, now)?,
        audit: auditor.audit(store.open_alarms()?, store.unrecognised_logs()?),
        lessons: super::lessons::effects(study, store, names, config.lesson_catalog().as_ref())?,
    })
}
