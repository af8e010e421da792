//! The content of one state file of gptme-sessions.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::policy::{Arm, Bandit, Names, Slot, Totals};

/// One state file.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    pub bandit: Bandit,
    pub file: String,
    pub created: Option<Timestamp>,
    pub updated: Option<Timestamp>,
    pub sessions: i64,
    /// Under the file's own names. An arm's slots add up to its plain arm.
    pub totals: BTreeMap<Slot, Totals>,
    pub extras: Extras,
}

/// The fields of a state file that banditd does not use, and that an export gives back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    pub fields: Map<String, Value>,
    /// Each with its arm, and its context if it is a contextual one.
    pub arms: Vec<(String, Option<String>, Map<String, Value>)>,
}

impl Import {
    pub fn sum(&self) -> Totals {
        self.totals.values().copied().sum()
    }

    /// By canonical name, all contexts together.
    pub fn arms(&self, names: &Names) -> BTreeMap<Arm, Totals> {
        let mut arms: BTreeMap<Arm, Totals> = BTreeMap::new();
        for (slot, totals) in &self.totals {
            *arms.entry(names.arm(&slot.bandit, &slot.arm)).or_default() += *totals;
        }
        arms
    }
}
