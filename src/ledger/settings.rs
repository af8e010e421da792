//! The operator's part in the rules.

use std::time::Duration;

use jiff::Timestamp;

use crate::{outcome, policy, sessions};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// How long a session must be quiet if its log shows that it ended, and if not.
    pub settle: Duration,
    pub idle: Duration,
    /// Whether sessions from before the store count. Only the first start asks.
    pub backfill: bool,
    pub reflog: bool,
    pub selection_expiry: Duration,
    pub outcome: outcome::Settings,
    /// The share of sessions that go to the judge, if there is one.
    pub judged_share: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            settle: Duration::from_secs(2),
            idle: Duration::from_mins(10),
            backfill: false,
            reflog: true,
            selection_expiry: Duration::from_hours(24),
            outcome: outcome::Settings::default(),
            judged_share: None,
        }
    }
}

/// The settings that a decision depends on, and the time.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub ledger: &'a Settings,
    pub sessions: &'a sessions::Settings,
    pub policy: &'a policy::Settings,
    pub now: Timestamp,
}
