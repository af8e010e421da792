//! How much of a session's work was kept, and what that is worth. Pure.

mod claim;
mod settings;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use claim::{Claim, ClaimedFile, Explained, measure};
pub use settings::Settings;

use crate::sessions::grade::FLOOR;

/// The worth of the least work that is kept, and of [`AMPLE_LINES`] or more.
const WORTH: (f64, f64) = (0.60, 0.92);
const AMPLE_LINES: f64 = 300.0;

/// The store keeps it as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub state: State,
    /// From 0 to 1, if it is known.
    pub kept: Option<f64>,
    pub lines: u64,
    /// Why it is not known.
    pub why: Option<String>,
    /// The files with most lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileOutcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explained: Option<Explained>,
    /// The repository that must be fetched before it can be known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<String>,
    /// A caller gave it, and has the last word.
    #[serde(rename = "from_caller", skip_serializing_if = "std::ops::Not::not")]
    pub is_callers: bool,
    /// It does not count, since an alarm was open.
    #[serde(rename = "held", skip_serializing_if = "std::ops::Not::not")]
    pub is_held: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Known,
    #[default]
    Pending,
    Unknown,
    /// The session changed nothing that a repository would hold.
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileOutcome {
    pub path: String,
    pub lines: u64,
    pub kept: u64,
    /// When the last of those reached the default branch.
    pub at: Option<Timestamp>,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Known => "known",
            Self::Pending => "pending",
            Self::Unknown => "unknown",
            Self::None => "none",
        }
    }
}

impl Outcome {
    pub fn before_deadline() -> Self {
        Self::without_share(State::Pending, "its deadline is ahead")
    }

    pub fn not_looked_at() -> Self {
        Self::without_share(State::Pending, "its repository has not been looked at yet")
    }

    pub fn unknown(why: impl ToString) -> Self {
        Self::without_share(State::Unknown, why)
    }

    pub fn nothing() -> Self {
        Self::without_share(State::None, "it changed nothing that a repository would hold")
    }

    pub fn stale(repository: &str) -> Self {
        let why = format!("{repository} has not been fetched since the deadline");
        Self { stale: Some(repository.to_owned()), ..Self::without_share(State::Pending, why) }
    }

    /// The caller's word, on the lines that we found.
    pub fn told(self, kept: f64) -> Self {
        Self {
            state: State::Known,
            kept: Some(kept),
            lines: self.lines,
            explained: self.explained,
            is_callers: true,
            ..Self::default()
        }
    }

    fn without_share(state: State, why: impl ToString) -> Self {
        Self { state, why: Some(why.to_string()), ..Self::default() }
    }

    /// Where a caller says what was kept of lines that we could not count, the grade is their worth.
    pub fn value(&self, grade: Option<f64>) -> Option<f64> {
        let Some(kept) = self.kept else { return grade.filter(|_| self.state == State::None) };
        let worth = if self.lines > 0 { worth(kept * self.lines as f64) } else { grade? };
        Some(value(FLOOR, kept, worth))
    }
}

pub fn value(floor: f64, kept: f64, worth: f64) -> f64 {
    ((floor + kept * (worth - floor)) * 1e6).round() / 1e6
}

fn worth(kept_lines: f64) -> f64 {
    WORTH.0 + (WORTH.1 - WORTH.0) * (kept_lines.ln_1p() / AMPLE_LINES.ln_1p()).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn value_follows_the_lines_that_were_kept() {
        let known = |kept, lines| Outcome {
            state: State::Known,
            kept: Some(kept),
            lines,
            ..Outcome::default()
        };
        for (outcome, value) in [
            (known(1.0, 300), Some(0.92)),
            (known(1.0, 9000), Some(0.92)),
            (known(0.5, 600), Some(0.585)),
            (known(0.0, 50), Some(0.25)),
            (known(0.5, 0), Some(0.425)),
            (Outcome::nothing(), Some(0.6)),
            (Outcome::unknown("gone"), None),
            (Outcome::before_deadline(), None),
        ] {
            assert_eq!(outcome.value(Some(0.6)), value, "{outcome:?}");
        }
    }
}
