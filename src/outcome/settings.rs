//! When outcomes are due, and where else their repositories may be.

use jiff::Timestamp;
use serde::Deserialize;

use crate::util::bounded::{Span, UserPath};

const DAY: u64 = 86_400;

/// The `[outcome]` table of the configuration.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// From a session's end to its deadline.
    pub after: Span,
    /// From the deadline until banditd stops looking.
    pub give_up: Span,
    /// Clones in which to look for sessions whose own folders are not here.
    pub repositories: Vec<UserPath>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            after: Span::seconds(3 * DAY),
            give_up: Span::seconds(14 * DAY),
            repositories: Vec::new(),
        }
    }
}

impl Settings {
    pub fn deadline(&self, ended: Timestamp) -> Timestamp {
        ended.checked_add(self.after.0).unwrap_or(Timestamp::MAX)
    }

    /// The sessions that ended by the returned time have reached their deadline `now`.
    pub fn due_if_ended_by(&self, now: Timestamp) -> Timestamp {
        now.checked_sub(self.after.0).unwrap_or(Timestamp::MIN)
    }

    /// Work that arrives after this no longer raises an outcome.
    pub fn last_look(&self, ended: Timestamp) -> Timestamp {
        self.deadline(ended).checked_add(self.give_up.0).unwrap_or(Timestamp::MAX)
    }
}
