//! The figures that a person needs to decide whether a harness's grades can be believed.

use std::collections::BTreeMap;

use serde::Serialize;

use super::outcomes::OutcomeCounts;
use crate::ledger::{Alarm, Entry};
use crate::sessions::UnreadExample;
use crate::sessions::grade::FLOOR;

const WORST_SHOWN: usize = 10;

/// A session with its second opinions.
pub struct Case<'a> {
    pub entry: &'a Entry,
    /// By judge.
    pub scores: Vec<(&'a str, f64)>,
    /// Commits in the reflog that no session accounts for, if there was a reflog to compare with.
    pub unaccounted: Option<usize>,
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

impl Audit {
    pub fn of(cases: &[Case<'_>], alarms: Vec<Alarm>, unrecognised: Vec<String>) -> Self {
        let mut groups: BTreeMap<_, Vec<&Case<'_>>> = BTreeMap::new();
        for case in cases.iter().filter(|case| !case.entry.is_live()) {
            groups
                .entry((&case.entry.record.harness, &case.entry.record.version))
                .or_default()
                .push(case);
        }
        let versions = groups.into_iter().map(|((harness, version), cases)| Version {
            harness: harness.clone(),
            version: version.clone(),
            ..Version::of(&cases)
        });
        let mut disagreements: Vec<_> = cases.iter().filter_map(Disagreement::of).collect();
        disagreements.sort_by(|a, b| b.size().total_cmp(&a.size()));
        disagreements.truncate(WORST_SHOWN);
        let mut outcomes = BTreeMap::<String, OutcomeCounts>::new();
        for Case { entry, .. } in cases {
            if let Some(outcome) = &entry.outcome {
                outcomes.entry(entry.record.harness.clone()).or_default().add(outcome);
            }
        }
        Self { alarms, outcomes, versions: versions.collect(), disagreements, unrecognised }
    }
}

impl Version {
    fn of(cases: &[&Case<'_>]) -> Self {
        let sessions = cases.len() as u64;
        let held = cases.iter().filter(|case| case.entry.is_unread()).count() as u64;
        let grades: Vec<f64> = cases.iter().filter_map(|case| case.entry.grade()).collect();
        let at_floor = grades.iter().filter(|&&grade| grade <= FLOOR).count();
        let compared: Vec<usize> = cases.iter().filter_map(|case| case.unaccounted).collect();
        Self {
            sessions,
            held,
            coverage: 1.0 - held as f64 / sessions as f64,
            floor_share: (!grades.is_empty()).then(|| at_floor as f64 / grades.len() as f64),
            judge_gaps: judge_gaps(cases),
            reflog_sessions: compared.len() as u64,
            unaccounted_commits: compared.iter().sum::<usize>() as u64,
            unread: unread(cases),
            ..Self::default()
        }
    }
}

fn judge_gaps(cases: &[&Case<'_>]) -> BTreeMap<String, Gap> {
    let mut gaps: BTreeMap<String, Gap> = BTreeMap::new();
    for case in cases {
        let Some(grade) = case.entry.grade() else { continue };
        for &(judge, score) in &case.scores {
            let gap = gaps.entry(judge.to_owned()).or_default();
            gap.sessions += 1;
            gap.mean += (score - grade - gap.mean) / gap.sessions as f64;
        }
    }
    gaps
}

/// Kinds that may hide work come first.
fn unread(cases: &[&Case<'_>]) -> Vec<Unread> {
    let mut kinds: BTreeMap<_, Unread> = BTreeMap::new();
    for record in cases.iter().map(|case| &case.entry.record) {
        for example in &record.unread_examples {
            let first = || Unread { count: 0, sessions: 0, example: example.clone() };
            let kind = kinds.entry((!example.work, &example.kind)).or_insert_with(first);
            kind.sessions += 1;
            kind.count += record.unread.get(&example.kind).copied().unwrap_or(1);
        }
    }
    kinds.into_values().collect()
}

impl Disagreement {
    /// Gaps below this are a judge's ordinary noise.
    const NOTABLE: f64 = 0.2;
    /// About what one unseen commit costs a session.
    const PER_COMMIT: f64 = 0.3;

    fn of(case: &Case<'_>) -> Option<Self> {
        let grade = case.entry.grade()?;
        let scores = case.scores.iter().map(|&(_, score)| score);
        let found = Self {
            harness: case.entry.record.harness.clone(),
            session: case.entry.record.session.clone(),
            grade,
            score: scores.max_by(|a, b| (a - grade).abs().total_cmp(&(b - grade).abs())),
            unaccounted_commits: case.unaccounted.unwrap_or(0),
        };
        (found.size() >= Self::NOTABLE).then_some(found)
    }

    fn size(&self) -> f64 {
        let gap = self.score.map_or(0.0, |score| (score - self.grade).abs());
        gap + Self::PER_COMMIT * self.unaccounted_commits.min(2) as f64
    }
}
