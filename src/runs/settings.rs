//! The operator's part in tasks.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::task::Terms;
use crate::util::bounded::{NonNegative, Span};

/// The `[tasks]` table of the configuration.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub attempts: AttemptLimit,
    /// The dollars that a solved task is worth.
    pub worth: NonNegative,
    /// It limits the set-up too.
    pub check_timeout: Span,
    /// Shell text that runs in each new worktree.
    pub setup: Option<String>,
}

impl Settings {
    /// Those of a task that is given none of its own.
    pub fn terms(&self) -> Terms {
        Terms { limit: self.attempts.0, worth: self.worth.0 }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            attempts: AttemptLimit(3),
            worth: NonNegative(50.0),
            check_timeout: Span::seconds(30 * 60),
            setup: None,
        }
    }
}

/// How many of a task's attempts may fail their check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "usize")]
pub struct AttemptLimit(pub usize);

impl AttemptLimit {
    const HIGHEST: usize = 20;
}

impl TryFrom<usize> for AttemptLimit {
    type Error = String;

    fn try_from(limit: usize) -> Result<Self, String> {
        let is_valid = (1..=Self::HIGHEST).contains(&limit);
        let error = || format!("must be from 1 to {}, not {limit}", Self::HIGHEST);
        is_valid.then_some(Self(limit)).ok_or_else(error)
    }
}

impl FromStr for AttemptLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let error = |_| format!("must be a whole number from 1 to {}", Self::HIGHEST);
        text.parse::<usize>().map_err(error)?.try_into()
    }
}
