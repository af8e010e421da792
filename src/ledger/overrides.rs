//! A person's word on one session. It stands above holds, alarms and epochs.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Entry, Rules, State};
use crate::sessions::grade::{Grade, Item, grade};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    #[serde(flatten)]
    pub action: Action,
    pub note: String,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// It gets the grade of what was read.
    Accept,
    Grade {
        grade: f64,
    },
    Exclude,
}

impl Override {
    /// The state that this gives an entry, unless that is history.
    pub(super) fn state(&self, entry: &Entry, rules: Rules<'_>) -> State {
        match self.action {
            Action::Accept => State::Counted(grade(
                &entry.record.signals,
                &rules.sessions.weights,
                entry.labels.category.as_deref(),
            )),
            Action::Grade { grade } => {
                let items =
                    vec![Item { points: grade, why: format!("set by hand: {}", self.note) }];
                State::Counted(Grade { value: grade, items })
            }
            Action::Exclude => State::Excluded(format!("excluded by hand: {}", self.note)),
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
        (Action::Accept, State::Counted(_) | State::History(_))
            if entry.labels.overrides.is_empty() =>
        {
            Some("it is not held, and has its grade already")
        }
        _ => None,
    }
}
