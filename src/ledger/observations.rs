//! Observations are only ever appended. A later one at the same step and arm replaces an earlier.

pub(super) mod revision;

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::decision::{Decision, FollowUp, Write};
use super::entry::Entry;
use super::settings::Rules;
use crate::policy::{Bandit, Change, Observation, Slot};
pub use revision::{Kind, Revision};

/// The present observations of one session, or of one key of a caller's rewards.
#[derive(Clone, Debug, Default)]
pub struct InForce {
    /// Each with its step.
    pub observations: Vec<(u64, Observation)>,
    /// The last step of each bandit that it may teach.
    pub last_steps: BTreeMap<Bandit, u64>,
}

/// Makes the ledger hold exactly the observations that an entry gives.
pub(super) fn of_session(in_force: &InForce, entry: &Entry, rules: Rules<'_>) -> Decision {
    let key = entry.record.key();
    let kind =
        if entry.labels.overrides.is_empty() { Kind::Grade(key) } else { Kind::Override(key) };
    revise(in_force, entry.observations(), &kind, entry.record.ended, rules)
}

pub(super) fn revise(
    in_force: &InForce,
    wanted: Vec<Observation>,
    kind: &Kind,
    at: Timestamp,
    rules: Rules<'_>,
) -> Decision {
    let all = in_force.observations.iter().map(|(_, old)| old).chain(&wanted);
    let lessons = all.filter(|it| it.slot.bandit == Bandit::Lessons).map(|it| &it.slot.arm);
    let has_twins = rules.policy.names.joins(&Vec::from_iter(lessons));
    let changes = changes(in_force, wanted);
    let must_reload = changes.iter().any(|change| has_twins || change.withdraws());
    let append = |change| Write::Observation(Revision { kind: kind.clone(), at, change });
    let mut decision = Decision::of(changes.into_iter().map(append));
    decision.follow_ups.extend(must_reload.then_some(FollowUp::ReloadEvidence));
    decision
}

/// A session is one step of a bandit, however many of its arms it teaches, and keeps that step.
fn changes(in_force: &InForce, wanted: Vec<Observation>) -> Vec<Change> {
    let is_same_arm = |a: &Slot, b: &Slot| (&a.bandit, &a.arm) == (&b.bandit, &b.arm);
    let step_in = |bandit: &Bandit| {
        let own = in_force.observations.iter().find(|(_, old)| old.slot.bandit == *bandit);
        own.map_or(in_force.last_steps.get(bandit).unwrap_or(&0) + 1, |(step, _)| *step)
    };
    let mut withdrawn = in_force.observations.clone();
    let mut changes = Vec::new();
    for new in wanted {
        let old = withdrawn.extract_if(.., |(_, old)| is_same_arm(&old.slot, &new.slot)).next();
        let old = old.map(|(_, old)| old);
        if old.as_ref() != Some(&new) {
            changes.push(Change { step: step_in(&new.slot.bandit), old, new: Some(new) });
        }
    }
    changes.extend(withdrawn.into_iter().map(|(step, old)| Change {
        step,
        old: Some(old),
        new: None,
    }));
    changes
}
