//! The figures that a person needs to decide whether a harness's grades can be believed.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::ledger::Alarm;
use crate::ledger::imports::IMPORTED_EPOCH;
use crate::outcome::{Explained, Outcome, OutcomeState};
use crate::sessions::UnreadExample;
use crate::sessions::grade::FLOOR;
use crate::store::{self, CheckedSession, Filter, Transaction};

const WORST_SHOWN: usize = 10;

/// Audits the sessions of the filter's harness and period.
pub fn gather(store: &Transaction<'_>, filter: Filter<'_>) -> store::Result<Audit> {
    let mut auditor = Auditor::default();
    store.each_checked_session(filter, |session| auditor.add(&session))?;
    let mut alarms = store.open_alarms()?;
    alarms.retain(|alarm| filter.harness.is_none_or(|harness| harness == alarm.harness));
    Ok(auditor.audit(alarms, store.unrecognised_logs()?))
}

#[derive(Serialize)]
pub struct Audit {
    pub alarms: Vec<Alarm>,
    pub versions: Vec<Version>,
    /// By harness.
    pub outcomes: BTreeMap<String, OutcomeCounts>,
    /// The sessions that disagree most with a second opinion, worst first.
    pub disagreements: Vec<Disagreement>,
    /// Logs in watched folders that no reader recognises.
    pub unrecognised: Vec<String>,
}

/// One version of one harness.
#[derive(Default, Serialize)]
pub struct Version {
    pub harness: String,
    pub version: Option<String>,
    pub sessions: u64,
    /// Sessions held for unread work.
    pub held: u64,
    /// The share of sessions that were read in full.
    pub coverage: f64,
    /// The share of grades at or below the floor of 0.25.
    pub floor_share: Option<f64>,
    /// By judge, since their scales differ.
    pub judge_gaps: BTreeMap<String, Gap>,
    pub reflog_sessions: u64,
    pub unaccounted_commits: u64,
    pub unread: Vec<Unread>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Gap {
    pub sessions: u64,
    /// The mean of score minus grade.
    pub mean: f64,
}

#[derive(Serialize)]
pub struct Unread {
    pub count: u64,
    pub sessions: u64,
    #[serde(flatten)]
    pub example: UnreadExample,
}

#[derive(Serialize)]
pub struct Disagreement {
    pub harness: String,
    pub session: String,
    pub grade: f64,
    pub score: Option<f64>,
    pub unaccounted_commits: usize,
}

/// One harness's outcomes, by state.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct OutcomeCounts {
    pub known: u64,
    pub pending: u64,
    pub unknown: u64,
    pub none: u64,
    /// The share of known outcomes among those that are known or unknown.
    pub known_share: Option<f64>,
    /// The share of the lines in the sessions' own commits that their logged edits have too.
    pub explained_share: Option<f64>,
    pub explained: Explained,
}

impl OutcomeCounts {
    fn add(&mut self, outcome: &Outcome) {
        match outcome.state {
            OutcomeState::Known => self.known += 1,
            OutcomeState::Pending => self.pending += 1,
            OutcomeState::Unknown => self.unknown += 1,
            OutcomeState::None => self.none += 1,
        }
        if let Some(explained) = outcome.explained {
            self.explained.committed += explained.committed;
            self.explained.logged += explained.logged;
        }
        let share = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        self.explained_share = share(self.explained.logged, self.explained.committed);
        self.known_share = share(self.known, self.known + self.unknown);
    }
}

/// Builds an audit from sessions that come one at a time, newest first.
#[derive(Default)]
pub(super) struct Auditor {
    versions: BTreeMap<(String, Option<String>), Sums>,
    outcomes: BTreeMap<String, OutcomeCounts>,
    disagreements: Vec<Disagreement>,
}

#[derive(Default)]
struct Sums {
    version: Version,
    graded: u64,
    at_floor: u64,
    /// Kinds that may hide work come first.
    unread: BTreeMap<(bool, String), Unread>,
}

impl Auditor {
    pub fn add(&mut self, session: &CheckedSession) {
        let entry = &session.entry;
        let record = &entry.record;
        // Imported records were never read, so they say nothing about the readers.
        if entry.epoch == IMPORTED_EPOCH {
            return;
        }
        if !entry.is_live() {
            self.versions
                .entry((record.harness.clone(), record.version.clone()))
                .or_default()
                .add(session);
        }
        if let Some(outcome) = &entry.outcome {
            self.outcomes.entry(record.harness.clone()).or_default().add(outcome);
        }
        if let Some(found) = Disagreement::of(session) {
            let at = self.disagreements.partition_point(|worse| worse.size() >= found.size());
            self.disagreements.insert(at, found);
            self.disagreements.truncate(WORST_SHOWN);
        }
    }

    pub fn audit(self, alarms: Vec<Alarm>, unrecognised: Vec<String>) -> Audit {
        let version = |((harness, version), sums): (_, Sums)| Version {
            harness,
            version,
            coverage: 1.0 - sums.version.held as f64 / sums.version.sessions as f64,
            floor_share: (sums.graded > 0).then(|| sums.at_floor as f64 / sums.graded as f64),
            unread: sums.unread.into_values().collect(),
            ..sums.version
        };
        let Self { versions, outcomes, disagreements } = self;
        Audit {
            alarms,
            versions: versions.into_iter().map(version).collect(),
            outcomes,
            disagreements,
            unrecognised,
        }
    }
}

impl Sums {
    fn add(&mut self, CheckedSession { entry, scores, unaccounted }: &CheckedSession) {
        let version = &mut self.version;
        version.sessions += 1;
        version.held += u64::from(entry.is_unread());
        version.reflog_sessions += u64::from(unaccounted.is_some());
        version.unaccounted_commits += unaccounted.unwrap_or(0) as u64;
        if let Some(grade) = entry.grade() {
            self.graded += 1;
            self.at_floor += u64::from(grade <= FLOOR);
            for (judge, score) in scores {
                let gap = version.judge_gaps.entry(judge.clone()).or_default();
                gap.sessions += 1;
                gap.mean += (score - grade - gap.mean) / gap.sessions as f64;
            }
        }
        for example in &entry.record.unread_examples {
            let first = || Unread { count: 0, sessions: 0, example: example.clone() };
            let kind =
                self.unread.entry((!example.work, example.kind.clone())).or_insert_with(first);
            kind.sessions += 1;
            kind.count += entry.record.unread.get(&example.kind).copied().unwrap_or(1);
        }
    }
}

impl Disagreement {
    /// Gaps below this are a judge's ordinary noise.
    const NOTABLE: f64 = 0.2;
    /// About what one unseen commit costs a session.
    const PER_COMMIT: f64 = 0.3;

    fn of(session: &CheckedSession) -> Option<Self> {
        let grade = session.entry.grade()?;
        let scores = session.scores.values().copied();
        let found = Self {
            harness: session.entry.record.harness.clone(),
            session: session.entry.record.session.clone(),
            grade,
            score: scores.max_by(|a, b| (a - grade).abs().total_cmp(&(b - grade).abs())),
            unaccounted_commits: session.unaccounted.unwrap_or(0),
        };
        (found.size() >= Self::NOTABLE).then_some(found)
    }

    fn size(&self) -> f64 {
        let gap = self.score.map_or(0.0, |score| (score - self.grade).abs());
        gap + Self::PER_COMMIT * self.unaccounted_commits.min(2) as f64
    }
}
