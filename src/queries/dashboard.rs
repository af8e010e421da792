//! Gathers what the dashboard shows, in one pass over the sessions.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::answers::Queries;
use super::arms::ArmSummary;
use super::audit::{Audit, Auditor};
use super::history::History;
use super::lessons::{LessonEffects, Measure, Study};
use super::period::{self, Report};
use crate::ledger::Rules;
use crate::ledger::overview::{Counts, Milestone};
use crate::lessons::Index;
use crate::policy::{Bandit, Names};
use crate::runs::Terms;
use crate::store::{self, Filter, Transaction};

const CHARTED: SignedDuration = SignedDuration::from_hours(365 * 24);
const REPORTED: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Facts {
    pub names: Names,
    pub counts: Counts,
    pub history: History,
    /// By bandit, the best arm first.
    pub posteriors: BTreeMap<String, Vec<ArmSummary>>,
    pub milestones: Vec<Milestone>,
    pub audit: Audit,
    /// The last seven days.
    pub report: Report,
    pub lessons: LessonEffects,
}

pub fn gather(
    store: &Transaction<'_>,
    rules: Rules<'_>,
    terms: Terms,
    lessons: Option<&Index>,
) -> store::Result<Facts> {
    let names = &rules.policy.names;
    let span = store.active_span([Timestamp::UNIX_EPOCH, rules.now])?;
    let latest = span.map_or(rules.now, |[_, last]| last);
    let mut history = History::new(store.active_span([latest - CHARTED, latest])?);
    let mut auditor = Auditor::default();
    let mut study = Study::default();
    store.each_pick(&Bandit::Harness, |at, arm| {
        history.add_pick(at, names.arm(&Bandit::Harness, arm).into());
    })?;
    store.each_checked_session(Filter::default(), |session| {
        auditor.add(&session);
        study.add_entry(&session.entry, names, Measure::Grade);
        history.add_session(session, names);
    })?;
    Ok(Facts {
        names: names.clone(),
        counts: store.counts()?.into_values().sum(),
        history,
        posteriors: Queries::new(store, rules).bandits()?,
        milestones: store.milestones()?,
        report: period::gather(store, rules.now - REPORTED, rules, terms, lessons)?,
        audit: auditor.audit(store.open_alarms()?, store.unrecognised_logs()?),
        lessons: study.conclude(store, names, lessons.map(|index| &index.catalog))?,
    })
}
