//! From a bandit's evidence to a state file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::arm::Arm;
use super::object::Object;
use super::python::{format_context, format_time};
use super::state::State;
use crate::ledger::imports::BanditTotals;
use crate::policy::{Names, Totals};

#[derive(Default)]
struct Gathered<'a> {
    overall: Totals,
    by_context: BTreeMap<&'a str, Totals>,
    updated: Option<Timestamp>,
    extras: Vec<(Option<&'a str>, &'a serde_json::Map<String, serde_json::Value>)>,
}

impl State {
    /// An arm that has a file in `files` is spelled as that file's path.
    pub fn of(
        stored: &BanditTotals,
        names: &Names,
        files: &BTreeMap<String, Vec<PathBuf>>,
    ) -> Self {
        let mut arms: BTreeMap<String, Gathered<'_>> = BTreeMap::new();
        let spelling = |raw: &str| {
            let name = String::from(names.arm(&stored.bandit, raw).pooled());
            files.get(&name).and_then(|paths| paths.first()?.to_str()).map_or(name, str::to_owned)
        };
        for (raw, context, fields) in stored.extras.iter().flat_map(|extras| &extras.arms) {
            arms.entry(spelling(raw)).or_default().extras.push((context.as_deref(), fields));
        }
        for (slot, totals, updated) in &stored.totals {
            let arm = arms.entry(spelling(&slot.arm)).or_default();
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
        stored
            .extras
            .iter()
            .flat_map(|extras| &extras.fields)
            .for_each(|(key, value)| state.fields.put(key, value.clone()));
        for (name, Gathered { overall, by_context, updated, extras }) in arms {
            let arm = |context, totals| {
                let mut arm = Arm::new(&name, totals, updated);
                extras.iter().filter(|it| it.0 == context).for_each(|it| arm.add_extras(it.1));
                arm
            };
            state.arms.0.push((name.clone(), arm(None, overall)));
            let contexts: Vec<_> = by_context
                .into_iter()
                .map(|(context, totals)| (format_context(context), arm(Some(context), totals)))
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
