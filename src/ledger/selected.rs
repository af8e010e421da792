//! One recorded answer of `select`, with the attempts that it began.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::policy::{Bandit, Trial};
use crate::runs::{Assignment, Attempts, Ending};

#[derive(Clone, Debug, PartialEq)]
pub struct Selected {
    pub id: u64,
    pub at: Timestamp,
    pub bandit: Bandit,
    pub context: Option<String>,
    pub candidates: Vec<String>,
    /// The candidates are the lessons that fitted a prompt.
    pub is_by_fit: bool,
    /// Each with its probability.
    pub picks: Vec<(String, f64)>,
    pub trial: Trial,
    pub attempts: Attempts,
    pub task: Option<Assignment>,
}

impl Selected {
    /// The arm, if this picked just one from the harness bandit.
    pub fn single_arm(&self) -> Option<&str> {
        match &self.attempts.all[..] {
            [attempt] => attempt.arm.as_deref(),
            _ => None,
        }
    }

    /// The picks that no `finish` named in time.
    pub fn expired_picks(&self) -> Vec<&str> {
        let expired = self.attempts.all.iter().filter(|it| it.ending == Some(Ending::Expired));
        let mut picks = Vec::new();
        for attempt in expired {
            match &attempt.arm {
                Some(arm) => picks.push(&**arm),
                None => picks.extend(self.picks.iter().map(|(arm, _)| &**arm)),
            }
        }
        picks
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PickCounts {
    pub picks: u64,
    /// Picks that no `finish` named in time.
    pub expired: u64,
}
