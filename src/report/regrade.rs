//! Stored grades beside today's.

use std::collections::BTreeMap;

use serde_json::json;

use super::screen::Screen;
use super::table::Table;
use crate::queries::regrade::Comparison;
use crate::util::text::count;

/// Shows how a session's reading has changed, and nothing if it has not.
pub fn change(comparison: &Comparison, screen: &mut Screen) {
    let Comparison { harness, session, stored, current: Some(current), changed: true } = comparison
    else {
        return;
    };
    let [before, after] = [stored, current].map(|reading| {
        reading.grade.map_or(reading.status.to_string(), |grade| format!("{grade:.2}"))
    });
    screen.line(format!("{harness} {session}: {before} -> {after}"));
    let [before, after] = [stored, current].map(|reading| json!(reading.signals));
    for (signal, was) in before.as_object().into_iter().flatten() {
        if *was != after[signal] {
            screen.line(format!("  {signal}: {was} -> {}", after[signal]));
        }
    }
    screen.line("");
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
        let Some(current) = &comparison.current else {
            self.gone += 1;
            return;
        };
        sums.sessions += 1;
        sums.changed += u64::from(comparison.changed);
        for ((count, sum), grade) in
            sums.grades.iter_mut().zip([comparison.stored.grade, current.grade])
        {
            if let Some(grade) = grade {
                *count += 1.0;
                *sum += grade;
            }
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
