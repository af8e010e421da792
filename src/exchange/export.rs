//! Builds a state file from a bandit's evidence.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::arm::Arm;
use super::object::Object;
use super::python::{format_context, format_time};
use super::state::StateFile;
use crate::ledger::imports::BanditTotals;
use crate::policy::{Names, Totals};

#[derive(Default)]
struct ArmTotals<'a> {
    overall: Totals,
    by_context: BTreeMap<&'a str, Totals>,
    updated: Option<Timestamp>,
    extras: Vec<(Option<&'a str>, &'a serde_json::Map<String, serde_json::Value>)>,
}

impl StateFile {
    /// Builds the state file of a bandit. An arm with an entry in `files` is named by that file's
    /// path.
    pub fn of(
        stored: &BanditTotals,
        names: &Names,
        files: &BTreeMap<String, Vec<PathBuf>>,
    ) -> Self {
        let mut arms: BTreeMap<String, ArmTotals<'_>> = BTreeMap::new();
        let spelling = |raw: &str| {
            let name = String::from(names.arm(&stored.bandit, raw).pooled());
            files.get(&name).and_then(|paths| paths.first()?.to_str()).map_or(name, str::to_owned)
        };
        for extras in &stored.extras {
            for (raw, context, fields) in &extras.arms {
                arms.entry(spelling(raw)).or_default().extras.push((context.as_deref(), fields));
            }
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
        for extras in &stored.extras {
            for (key, value) in &extras.fields {
                state.fields.put(key, value.clone());
            }
        }
        for (name, ArmTotals { overall, by_context, updated, extras }) in arms {
            let arm = |context, totals| {
                let mut arm = Arm::new(&name, totals, updated);
                for &(extras_context, fields) in &extras {
                    if extras_context == context {
                        arm.add_extras(fields);
                    }
                }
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
    StateFile::parse(text).is_ok_and(|state| state.time("created") == Some(created))
}
