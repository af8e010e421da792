//! Evidence that comes from gptme-sessions as sums, and goes back to it.

pub(super) mod import;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::decision::{Decision, FollowUp, Write};
use crate::policy::{Bandit, Names, Slot, Totals};
pub use import::{Extras, Import};

/// Our own graders' epochs begin at 1.
pub const IMPORTED_EPOCH: u32 = 0;
/// The name under which imported scores are kept, whichever model gave them.
pub const IMPORTED_JUDGE: &str = "gptme-sessions";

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
    /// What becomes of this import, given an earlier one. `None` if that is of another state.
    fn after(&self, earlier: &Self, names: &Names) -> Option<ImportResult> {
        let ours = self.arms(names);
        let theirs = earlier.arms(names);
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
