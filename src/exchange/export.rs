//! From a bandit's evidence to a state file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::State;
use super::arm::Arm;
use super::object::Object;
use super::state::{format_context, format_time};
use crate::ledger::imports::BanditTotals;
use crate::policy::{Names, Totals};

#[derive(Default)]
struct Gathered<'a> {
    overall: Totals,
    by_context: BTreeMap<&'a str, Totals>,
    updated: Option<Timestamp>,
}

impl State {
    /// An arm that has a file in `files` is spelled as that file's path.
    pub fn of(
        stored: &BanditTotals,
        names: &Names,
        files: &BTreeMap<String, Vec<PathBuf>>,
    ) -> Self {
        let mut arms: BTreeMap<String, Gathered<'_>> = BTreeMap::new();
        for (slot, totals, updated) in &stored.totals {
            let name = String::from(names.arm(&slot.bandit, &slot.arm));
            let path = files.get(&name).and_then(|paths| paths.first()?.to_str());
            let arm = arms.entry(path.map_or(name, str::to_owned)).or_default();
            arm.overall += *totals;
            arm.updated = arm.updated.max(*updated);
            if !slot.context.is_empty() {
                *arm.by_context.entry(&slot.context).or_default() += *totals;
            }
        }
        let updated = arms.values().filter_map(|arm| arm.updated).max();
        let mut state = Self::default();
        state.fields.put("arms", ());
        state.fields.put("total_sessions", stored.sessions);
        state.fields.put("created", format_time(stored.created));
        state.fields.put("last_updated", updated.map(format_time).unwrap_or_default());
        for (name, Gathered { overall, by_context, updated }) in arms {
            let arm = |totals| Arm::new(&name, totals, updated);
            state.arms.0.push((name.clone(), arm(overall)));
            let contexts: Vec<_> = by_context
                .into_iter()
                .map(|(context, totals)| (format_context(context), arm(totals)))
                .collect();
            if !contexts.is_empty() {
                state.contextual.0.push((name, Object(contexts)));
            }
        }
        state
    }
}

/// Whether `text` was exported from the store that was created at that time.
pub fn is_export_of(text: &str, created: Timestamp) -> bool {
    State::parse(text).is_ok_and(|state| state.time("created") == Some(created))
}
