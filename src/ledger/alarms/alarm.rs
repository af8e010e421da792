//! An alarm, and its kinds.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A reason to think that the grader cannot see one harness's work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alarm {
    pub id: u32,
    pub harness: String,
    pub kind: AlarmKind,
    pub message: String,
    pub opened: Timestamp,
}

impl fmt::Display for Alarm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "alarm {} on {} ({}): {}",
            self.id,
            self.harness,
            self.kind.name(),
            self.message
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlarmKind {
    /// A run of sessions with unread work.
    Held,
    /// A judge scores the harness's sessions well above or below their grades.
    Judge,
    /// Repositories gain commits that no session accounts for.
    Reflog,
    /// The harness's edits are no longer seen. This holds its outcomes, and not its grades.
    Outcome,
    /// Attempts pass their check while their logs show no work.
    Check,
}

impl AlarmKind {
    pub const ALL: [Self; 5] = [Self::Held, Self::Judge, Self::Reflog, Self::Outcome, Self::Check];

    pub fn name(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Judge => "judge",
            Self::Reflog => "reflog",
            Self::Outcome => "outcome",
            Self::Check => "check",
        }
    }
}
