//! Turns a state file into evidence for the ledger.

use std::collections::BTreeMap;
use std::path::Path;

use super::arm::{Evidence, count};
use super::python::parse_context;
use super::state::StateFile;
use crate::ledger::imports::Import;
use crate::policy::{Arm, Bandit, Names, Slot, Totals};

impl StateFile {
    pub(super) fn to_import(&self, bandit: &Bandit, file: &Path, names: &Names) -> Import {
        let mut totals: BTreeMap<Slot, Totals> = BTreeMap::new();
        let mut add = |arm: &str, context: String, evidence: Evidence| {
            let slot = Slot { bandit: bandit.clone(), arm: arm.to_owned(), context };
            *totals.entry(slot).or_default() += evidence.totals();
        };
        let mut rest: BTreeMap<&String, Evidence> =
            self.arms.iter().map(|(name, arm)| (name, arm.evidence)).collect();
        let twins: BTreeMap<Arm, &String> =
            rest.keys().map(|&raw| (names.arm(bandit, raw), raw)).collect();
        // gptme-sessions adds each update to the plain arm and to one context, so a context's
        // evidence is subtracted from the plain arm's.
        for (raw, contexts) in self.contextual.iter() {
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
        let updates = self.arms.iter().filter_map(|(_, arm)| arm.updated());
        Import {
            bandit: bandit.clone(),
            file: file.display().to_string(),
            created: self.time("created"),
            updated: updates.chain(self.time("last_updated")).max(),
            sessions: count(&self.fields, "total_sessions").unwrap_or_default(),
            totals,
            extras: self.extras(),
        }
    }
}
