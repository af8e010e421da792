//! An override, as it is stored with its session.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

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
