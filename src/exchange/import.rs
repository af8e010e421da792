//! From a state file to evidence, and whether two files are versions of one state.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::State;
use super::arm::{Evidence, count};
use super::state::parse_context;
use crate::policy::{Names, Slot, Totals};

#[derive(Debug)]
pub struct Import {
    pub bandit: String,
    pub file: String,
    pub created: Option<Timestamp>,
    pub updated: Option<Timestamp>,
    pub sessions: i64,
    /// Under the file's own names. An arm's slots add up to its plain arm.
    pub totals: BTreeMap<Slot, Totals>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Added,
    /// It took the place of an earlier version of the same state.
    Replaced,
    Unchanged,
    /// A later version of the same state is in the store.
    Outdated,
    /// It came from this store.
    OwnExport,
}

impl Import {
    pub(super) fn of(state: &State, bandit: &str, file: &Path, names: &Names) -> Self {
        let mut totals: BTreeMap<Slot, Totals> = BTreeMap::new();
        let mut add = |arm: &str, context: String, evidence: Evidence| {
            let slot = Slot { bandit: bandit.to_owned(), arm: arm.to_owned(), context };
            *totals.entry(slot).or_default() += evidence.totals();
        };
        let mut rest: BTreeMap<&String, Evidence> =
            state.arms.iter().map(|(name, arm)| (name, arm.evidence)).collect();
        let twins: BTreeMap<String, &String> =
            rest.keys().map(|&raw| (names.arm(bandit, raw), raw)).collect();
        // An update goes to the plain arm and to one context, so contexts are shares of the former.
        for (raw, contexts) in state.contextual.iter() {
            let twin = twins.get(&names.arm(bandit, raw)).filter(|_| !rest.contains_key(raw));
            let owner = twin.copied().unwrap_or(raw);
            for (key, arm) in contexts.iter() {
                let share = rest.get_mut(owner).map_or(arm.evidence, |all| all.take(arm.evidence));
                add(owner, parse_context(key).unwrap_or_default(), share);
            }
        }
        for (raw, evidence) in rest {
            add(raw, String::new(), evidence);
        }
        let updates = state.arms.iter().filter_map(|(_, arm)| arm.updated());
        Self {
            bandit: bandit.to_owned(),
            file: file.display().to_string(),
            created: state.time("created"),
            updated: updates.chain(state.time("last_updated")).max(),
            sessions: count(&state.fields, "total_sessions").unwrap_or_default(),
            totals,
        }
    }

    /// By canonical name, all contexts together.
    pub fn arms(&self, names: &Names) -> BTreeMap<String, Totals> {
        let mut arms: BTreeMap<String, Totals> = BTreeMap::new();
        for (slot, totals) in &self.totals {
            *arms.entry(names.arm(&slot.bandit, &slot.arm)).or_default() += *totals;
        }
        arms
    }

    /// What becomes of this import, given an earlier one. `None` if that is of another state.
    pub fn after(&self, earlier: &Self, names: &Names) -> Option<Outcome> {
        let (ours, theirs) = (self.arms(names), earlier.arms(names));
        let is_equal = ours.keys().eq(theirs.keys())
            && ours.values().zip(theirs.values()).all(|(a, b)| a.agrees_with(*b));
        let overlaps = ours.keys().any(|arm| theirs.contains_key(arm));
        let is_same_state = match self.created.zip(earlier.created) {
            Some((ours, theirs)) => ours == theirs,
            None => is_equal || self.file == earlier.file,
        };
        let is_older = self.updated.is_some() && self.updated < earlier.updated;
        (is_same_state && (overlaps || is_equal)).then_some(match (is_equal, is_older) {
            (true, _) => Outcome::Unchanged,
            (false, true) => Outcome::Outdated,
            (false, false) => Outcome::Replaced,
        })
    }
}
