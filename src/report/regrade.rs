//! Stored grades beside today's.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::Screen;
use super::table::Table;
use crate::ledger::{Entry, Status};
use crate::sessions::work::Signals;
use crate::text::count;

#[derive(Serialize)]
pub struct Comparison {
    harness: String,
    session: String,
    changed: bool,
    stored: Reading,
    /// `None` if one of the session's logs is gone.
    current: Option<Reading>,
}

#[derive(PartialEq, Serialize)]
struct Reading {
    status: Status,
    grade: Option<f64>,
    signals: Signals,
}

impl Comparison {
    pub fn of(stored: Entry, current: Option<Entry>) -> Self {
        let reading = |entry: Entry| Reading {
            status: entry.status(),
            grade: entry.grade(),
            signals: entry.record.signals,
        };
        let (key, stored, current) = (stored.record.key(), reading(stored), current.map(reading));
        let differs = |now: &Reading| (now.grade, &now.signals) != (stored.grade, &stored.signals);
        let changed = current.as_ref().is_some_and(differs);
        Self { harness: key.harness, session: key.session, changed, stored, current }
    }
}

pub fn show(comparisons: &[Comparison], screen: &mut Screen) {
    show_changes(comparisons, screen);
    show_summary(comparisons, screen);
}

fn show_changes(comparisons: &[Comparison], screen: &mut Screen) {
    for comparison in comparisons.iter().filter(|comparison| comparison.changed) {
        let (stored, Some(current)) = (&comparison.stored, &comparison.current) else { continue };
        let [before, after] = [stored, current].map(|reading| {
            reading.grade.map_or(reading.status.to_string(), |grade| format!("{grade:.2}"))
        });
        screen.line(format!("{} {}: {before} -> {after}", comparison.harness, comparison.session));
        let [before, after] = [stored, current].map(|reading| json!(reading.signals));
        for (signal, was) in
            before.as_object().into_iter().flatten().filter(|&(key, was)| *was != after[key])
        {
            screen.line(format!("  {signal}: {was} -> {}", after[signal]));
        }
        screen.line("");
    }
}

fn show_summary(comparisons: &[Comparison], screen: &mut Screen) {
    let mut by_harness: BTreeMap<&str, Vec<(&Comparison, &Reading)>> = BTreeMap::new();
    for comparison in comparisons {
        by_harness
            .entry(&comparison.harness)
            .or_default()
            .extend(comparison.current.iter().map(|now| (comparison, now)));
    }
    let mean = |grades: Vec<f64>| match grades.len() {
        0 => "-".to_owned(),
        graded => format!("{:.2}", grades.iter().sum::<f64>() / graded as f64),
    };
    let mut table =
        Table::new(&["HARNESS", ">SESSIONS", ">CHANGED", ">MEAN BEFORE", ">MEAN AFTER"]);
    for (harness, pairs) in by_harness {
        table.row([
            harness.to_owned(),
            pairs.len().to_string(),
            pairs.iter().filter(|(comparison, _)| comparison.changed).count().to_string(),
            mean(pairs.iter().filter_map(|(comparison, _)| comparison.stored.grade).collect()),
            mean(pairs.iter().filter_map(|(_, now)| now.grade).collect()),
        ]);
    }
    table.show(screen);
    match comparisons.iter().filter(|comparison| comparison.current.is_none()).count() {
        0 => {}
        gone => {
            screen.line(format!("{} left out, for want of a log", count(gone as u64, "session")));
        }
    }
    screen.line("No stored grade or posterior was changed.");
}
