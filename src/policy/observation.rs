//! One reward for one arm.

use super::arm::Bandit;
use super::check::Check;
use super::outcomes::Valued;

/// Where an observation goes, under the names that it came with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub bandit: Bandit,
    pub arm: String,
    /// Empty when there is none.
    pub context: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub slot: Slot,
    pub reward: f64,
    /// `None` for as long as it is not known.
    pub outcome: Option<Valued>,
    pub check: Option<Check>,
}

impl Observation {
    /// A later attempt gets a task that another failed, so its outcome would make its arm look bad
    /// beside those that get fresh ones. Only its check, which knows of the failures, has it.
    pub fn new(slot: Slot, reward: f64, outcome: Option<Valued>, check: Option<Check>) -> Self {
        let kept = outcome.and_then(|outcome| outcome.kept);
        let check = check.map(|check| Check { kept: kept.filter(|_| check.passed), ..check });
        let is_fresh = check.as_ref().is_none_or(|check| check.failed_before.is_empty());
        Self { slot, reward, outcome: outcome.filter(|_| is_fresh), check }
    }

    pub fn kept(&self) -> Option<f64> {
        self.outcome?.kept
    }
}
