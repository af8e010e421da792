//! Stored grades beside today's.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::Screen;
use super::table::Table;
use crate::ledger::{Entry, Status};
use crate::sessions::work::Signals;
use crate::util::text::count;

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

    /// Nothing, unless it has changed.
    pub fn show(&self, screen: &mut Screen) {
        let (stored, Some(current), true) = (&self.stored, &self.current, self.changed) else {
            return;
        };
        let [before, after] = [stored, current].map(|reading| {
            reading.grade.map_or(reading.status.to_string(), |grade| format!("{grade:.2}"))
        });
        screen.line(format!("{} {}: {before} -> {after}", self.harness, self.session));
        let [before, after] = [stored, current].map(|reading| json!(reading.signals));
        for (signal, was) in
            before.as_object().into_iter().flatten().filter(|&(key, was)| *was != after[key])
        {
            screen.line(format!("  {signal}: {was} -> {}", after[signal]));
        }
        screen.line("");
    }
}

#[derive(Default)]
pub struct Summary {
    by_harness: BTreeMap<String, Sums>,
    gone: u64,
}

#[derive(Default)]
struct Sums {
    sessions: u64,
    changed: u64,
    /// The number and the sum of the grades, before and after.
    grades: [(f64, f64); 2],
}

impl Summary {
    pub fn add(&mut self, comparison: &Comparison) {
        let sums = self.by_harness.entry(comparison.harness.clone()).or_default();
        let Some(current) = &comparison.current else { return self.gone += 1 };
        sums.sessions += 1;
        sums.changed += u64::from(comparison.changed);
        for ((count, sum), grade) in
            sums.grades.iter_mut().zip([comparison.stored.grade, current.grade])
        {
            grade.into_iter().for_each(|grade| (*count, *sum) = (*count + 1.0, *sum + grade));
        }
    }

    pub fn show(&self, screen: &mut Screen) {
        let mut table =
            Table::new(&["HARNESS", ">SESSIONS", ">CHANGED", ">MEAN BEFORE", ">MEAN AFTER"]);
        for (harness, sums) in &self.by_harness {
            let [before, after] = sums.grades.map(|(count, sum)| {
                if count == 0.0 { "-".to_owned() } else { format!("{:.2}", sum / count) }
            });
            table.row([
                harness.clone(),
                sums.sessions.to_string(),
                sums.changed.to_string(),
                before,
                after,
            ]);
        }
        table.show(screen);
        if self.gone > 0 {
            screen.line(format!("{} left out, for want of a log", count(self.gone, "session")));
        }
        screen.line("No stored grade or posterior was changed.");
    }
}
