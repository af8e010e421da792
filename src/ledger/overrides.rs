//! A person's decision on one session. It takes precedence over holds, alarms and epochs.

pub(super) mod record;

use super::entry::{Entry, EntryState};
use super::settings::Rules;
use crate::sessions::grade::{Grade, Item, grade};
pub use record::{Action, Override};

impl Override {
    /// The state that this gives an entry, unless that is history.
    pub(super) fn state(&self, entry: &Entry, rules: Rules<'_>) -> EntryState {
        match self.action {
            Action::Accept => EntryState::Counted(grade(
                &entry.record.signals,
                &rules.sessions.weights,
                entry.labels.category.as_deref(),
            )),
            Action::Grade { grade } => {
                let items =
                    vec![Item { points: grade, why: format!("set by hand: {}", self.note) }];
                EntryState::Counted(Grade { value: grade, items })
            }
            Action::Exclude => EntryState::Excluded(format!("excluded by hand: {}", self.note)),
        }
    }
}

/// Why an action cannot be taken on an entry.
pub fn objection(entry: &Entry, action: Action) -> Option<&'static str> {
    match (action, &entry.state) {
        (Action::Exclude, _) => None,
        _ if entry.record.raw_model.is_none() => {
            Some("its log names no model, so it can only be excluded")
        }
        (Action::Accept, EntryState::Counted(_) | EntryState::History(_))
            if entry.labels.overrides.is_empty() =>
        {
            Some("it is not held, and has its grade already")
        }
        _ => None,
    }
}
