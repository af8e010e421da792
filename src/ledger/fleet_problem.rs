//! Something that keeps the fleet from getting work done. The store keeps it as JSON.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FleetProblem {
    /// It stays the same for as long as the problem lasts, though its words may change.
    pub key: String,
    pub part: FleetPart,
    /// Empty if it concerns no single harness.
    pub harness: String,
    pub cause: String,
    pub remedy: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FleetPart {
    Arms,
    Capacity,
    Tasks,
    Outcomes,
}

impl fmt::Display for FleetProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}. To mend it: {}", self.cause, self.remedy)
    }
}
