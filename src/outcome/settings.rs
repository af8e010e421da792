//! When outcomes are due.

use jiff::Timestamp;
use serde::Deserialize;

use crate::bounded::Span;

const DAY: u64 = 86_400;

/// The `[outcome]` table of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// From a session's end to its deadline.
    pub after: Span,
    /// From the deadline until a repository that is stale or unreadable is given up on.
    pub give_up: Span,
}

impl Default for Settings {
    fn default() -> Self {
        Self { after: Span::seconds(3 * DAY), give_up: Span::seconds(14 * DAY) }
    }
}

impl Settings {
    pub fn deadline(&self, ended: Timestamp) -> Timestamp {
        ended.checked_add(self.after.0).unwrap_or(Timestamp::MAX)
    }

    pub fn has_given_up(&self, ended: Timestamp, now: Timestamp) -> bool {
        self.deadline(ended).checked_add(self.give_up.0).is_ok_and(|end| end <= now)
    }
}
