//! An epoch opens when a harness's grader is fixed or changes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::alarms::Alarms;
use super::decision::{Decision, Event, Write};
use super::settings::Rules;
use crate::sessions::{harness, reader_revision};

pub const FIRST: u32 = 1;
const REVISIONS: &str = "reader revision";
const TOOLS: &str = "tool mappings";

/// A harness's present epoch.
#[derive(Clone, Debug)]
pub struct Epoch {
    pub number: u32,
    /// Everything that decides its grades, under the names that the log uses for a change.
    pub grader: Value,
}

/// The operator says that a harness's grader was mended.
pub fn fix(
    harness: &str,
    present: u32,
    alarms: &Alarms,
    note: Option<String>,
    rules: Rules<'_>,
) -> Decision {
    let open = alarms.open.iter().filter(|alarm| alarm.harness == harness);
    let mut decision =
        Decision::of(open.map(|alarm| Write::CloseAlarm { id: alarm.id, is_dismissed: false }));
    decision.add(open_next(harness, present, note, true, rules));
    decision
}

/// Puts a configuration or a release in force, with a new epoch for each grader that it changes.
pub fn adopt(epochs: &BTreeMap<String, Epoch>, alarms: &Alarms, rules: Rules<'_>) -> Decision {
    // `import` may have created the store, but this is the first start.
    let mut decision =
        Decision::of(epochs.is_empty().then_some(Write::Backfill(rules.ledger.backfill)));
    let read_again = |harness: &str| Write::ReadAgain { harness: harness.to_owned() };
    for new in harness::ALL.iter().filter(|harness| !epochs.contains_key(harness.name)) {
        decision.writes.extend([first(new.name, rules), read_again(new.name)]);
    }
    for (harness, epoch) in epochs {
        let current = grader(harness, rules);
        let aspects = current.as_object().into_iter().flatten();
        let changed = aspects.filter(|&(aspect, value)| epoch.grader.get(aspect) != Some(value));
        let changed: Vec<&str> = changed.map(|(aspect, _)| aspect.as_str()).collect();
        if changed.is_empty() {
            continue;
        }
        let note = Some(format!("changed: {}", changed.join(", ")));
        let is_alarmed = alarms.open.iter().any(|alarm| alarm.harness == *harness);
        decision.add(if is_alarmed && reading(&current) != reading(&epoch.grader) {
            fix(harness, epoch.number, alarms, note, rules)
        } else {
            // An upgrade that mends nothing known to be broken leaves the picks as they were.
            open_next(harness, epoch.number, note, is_alarmed || changed != [REVISIONS], rules)
        });
        decision.writes.push(read_again(harness));
    }
    decision
}

/// Opens the first epoch of a harness that the store has not met.
pub(super) fn first(harness: &str, rules: Rules<'_>) -> Write {
    let grader = grader(harness, rules);
    Write::OpenEpoch {
        harness: harness.to_owned(),
        epoch: FIRST,
        grader,
        note: None,
        is_fix: false,
    }
}

fn open_next(
    harness: &str,
    present: u32,
    note: Option<String>,
    is_fix: bool,
    rules: Rules<'_>,
) -> Decision {
    let grader = grader(harness, rules);
    let harness = harness.to_owned();
    let epoch = present + 1;
    Decision {
        writes: vec![Write::OpenEpoch {
            harness: harness.clone(),
            epoch,
            grader,
            note: note.clone(),
            is_fix,
        }],
        events: vec![Event::Fix { harness, epoch, note }],
        follow_ups: Vec::new(),
    }
}

fn grader(harness: &str, rules: Rules<'_>) -> Value {
    json!({
        REVISIONS: reader_revision(harness),
        "grade settings": rules.sessions.weights,
        TOOLS: rules.sessions.tools_of(harness),
    })
}

/// What decides how much of a log a grader sees: the harness's own reader, and the tool mappings.
/// A change to anything else is not known to mend it, and leaves its alarms open.
fn reading(grader: &Value) -> (Option<&str>, &Value) {
    (grader[REVISIONS].as_str().and_then(|revisions| revisions.split('.').next()), &grader[TOOLS])
}
