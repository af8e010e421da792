//! Errors, and the waits that follow from them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::back_off::BackOff;

/// One provider error, or a run that left no session.
#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    pub arm: String,
    /// When the arm was last tried. It is over if the arm has run well after that.
    pub since: Timestamp,
    pub at: Timestamp,
    /// When the log says that the quota is back.
    pub reset: Option<Timestamp>,
    pub why: Option<String>,
    /// It concerns every arm of the same account.
    pub is_shared: bool,
    /// Waiting will not mend it, so the arm is tried only seldom.
    pub is_lasting: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cooldown {
    pub arm: String,
    pub until: Timestamp,
    /// Provider errors and failed runs since the arm last ran well.
    pub errors: u32,
    pub why: Option<String>,
    /// Waiting will not mend the latest error.
    #[serde(skip)]
    pub is_lasting: bool,
    /// When it began, and when it was last made longer.
    #[serde(skip)]
    pub(super) since: Timestamp,
    #[serde(skip)]
    pub latest: Timestamp,
}

impl Cooldown {
    pub(super) fn new(name: impl ToString) -> Self {
        Self {
            arm: name.to_string(),
            until: Timestamp::MIN,
            errors: 0,
            why: None,
            is_lasting: false,
            since: Timestamp::MAX,
            latest: Timestamp::MIN,
        }
    }

    pub(super) fn add(
        &mut self,
        Outage { at, reset, why, is_lasting, .. }: &Outage,
        back_off: BackOff,
    ) {
        let wait = if *is_lasting { back_off.longest.0 } else { back_off.after(self.errors) };
        let backed_off = at.checked_add(wait).unwrap_or(Timestamp::MAX);
        self.until = reset.filter(|reset| reset > at).unwrap_or(backed_off.max(self.until));
        self.errors += 1;
        (self.since, self.latest) = (self.since.min(*at), *at);
        self.why = why.clone();
        self.is_lasting = *is_lasting;
    }
}
