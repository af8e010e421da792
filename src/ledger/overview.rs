//! Figures about the whole store, as views take them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub live: u64,
    pub graded: u64,
    pub held: u64,
    pub excluded: u64,
    /// Graded sessions that are not history.
    pub counted: u64,
}

impl Counts {
    pub fn all(&self) -> u64 {
        self.live + self.graded + self.held + self.excluded
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |a, b| Self {
            live: a.live + b.live,
            graded: a.graded + b.graded,
            held: a.held + b.held,
            excluded: a.excluded + b.excluded,
            counted: a.counted + b.counted,
        })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JudgeStatus {
    pub queued: u64,
    pub requests_today: u32,
    /// Cleared by the next score.
    pub last_error: Option<String>,
}

/// A point at which the trust in a harness's grades changed.
pub struct Milestone {
    pub at: Timestamp,
    pub kind: MilestoneKind,
    pub harness: String,
    pub note: Option<String>,
}

#[derive(Clone, Copy)]
pub enum MilestoneKind {
    Alarm,
    Fix,
}
