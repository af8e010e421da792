//! Checks grades against independent signals. Pure.

pub mod commits;
pub mod gaps;
pub mod holds;
pub mod lessons;
pub mod report;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlarmKind {
    /// A run of sessions with unread work.
    Held,
    /// A judge scores the harness's sessions well above their grades.
    Judge,
    /// Repositories gain commits that no session accounts for.
    Reflog,
}

impl AlarmKind {
    pub const ALL: [Self; 3] = [Self::Held, Self::Judge, Self::Reflog];

    pub fn name(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Judge => "judge",
            Self::Reflog => "reflog",
        }
    }
}

/// Where a disagreement begins, for an alarm's message.
pub fn onset(record: &crate::sessions::Record) -> String {
    format!(
        "it starts with version {} and model {}, in session {}",
        record.version.as_deref().unwrap_or("unknown"),
        record.model.as_deref().unwrap_or("unknown"),
        record.session
    )
}
