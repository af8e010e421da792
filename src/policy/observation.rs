//! One reward for one arm.

use super::arm::Bandit;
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
}

impl Observation {
    pub fn kept(&self) -> Option<f64> {
        self.outcome?.kept
    }
}
