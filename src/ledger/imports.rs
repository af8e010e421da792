//! Evidence that comes from gptme-sessions as sums, and goes back to it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Decision, FollowUp, Write};
use crate::policy::{Arm, Bandit, Names, Slot, Totals};

/// Our own graders' epochs begin at 1.
pub const IMPORTED_EPOCH: u32 = 0;
/// The name under which imported scores are kept, whichever model gave them.
pub const IMPORTED_JUDGE: &str = "gptme-sessions";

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImportResult {
    Added,
    /// It took the place of an earlier version of the same state.
    Replaced,
    Unchanged,
    /// A later version of the same state is in the store.
    Outdated,
    /// It came from this store.
    OwnExport,
}

/// All that the store holds of one bandit.
pub struct BanditTotals {
    pub bandit: Bandit,
    pub extras: Vec<Extras>,
    /// When the store was created. It is an export's `created`, by which we know our own.
    pub created: Timestamp,
    pub sessions: i64,
    /// Each with the time of its arm's latest observation.
    pub totals: Vec<(Slot, Totals, Option<Timestamp>)>,
}

/// `earlier` are the imports into the same bandit, each with its id.
pub fn import(
    import: Import,
    earlier: &[(i64, Import)],
    stored: &BanditTotals,
    names: &Names,
) -> (ImportResult, Decision) {
    let version = earlier.iter().find_map(|(id, old)| Some((*id, old, import.after(old, names)?)));
    // One bandit's export may still seed another that is empty.
    let is_own_export = import.created == Some(stored.created) && !stored.totals.is_empty();
    let (result, replaces) = match version {
        Some((id, _, ImportResult::Replaced)) => (ImportResult::Replaced, Some(id)),
        // The evidence stays the same, and the other fields follow the file.
        Some((id, old, ImportResult::Unchanged))
            if old.extras != import.extras && import.updated >= old.updated =>
        {
            (ImportResult::Unchanged, Some(id))
        }
        Some((.., result)) => return (result, Decision::default()),
        None if is_own_export => return (ImportResult::OwnExport, Decision::default()),
        None => (ImportResult::Added, None),
    };
    let writes = vec![Write::Import { import, replaces }];
    (result, Decision { writes, events: Vec::new(), follow_ups: vec![FollowUp::ReloadEvidence] })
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

    /// What becomes of this import, given an earlier one. `None` if that is of another state.
    fn after(&self, earlier: &Self, names: &Names) -> Option<ImportResult> {
        let (ours, theirs) = (self.arms(names), earlier.arms(names));
        let is_equal = ours.keys().eq(theirs.keys())
            && ours.values().zip(theirs.values()).all(|(a, b)| a.agrees_with(*b));
        let overlaps = ours.keys().any(|arm| theirs.contains_key(arm));
        let is_same_state = match self.created.zip(earlier.created) {
            Some((ours, theirs)) => ours == theirs,
            None => is_equal || self.file == earlier.file,
        };
        // Counts only grow, so they tell where the times are missing or equal.
        let is_older =
            match self.updated.zip(earlier.updated).filter(|(ours, theirs)| ours != theirs) {
                Some((ours, theirs)) => ours < theirs,
                None => self.sum().observations < earlier.sum().observations,
            };

        (is_same_state && (overlaps || is_equal)).then_some(match (is_equal, is_older) {
            (true, _) => ImportResult::Unchanged,
            (false, true) => ImportResult::Outdated,
            (false, false) => ImportResult::Replaced,
        })
    }
}
