//! Sums sessions and picks by period, for the dashboard's charts.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::ledger::Entry;
use crate::policy::Names;
use crate::store::CheckedSession;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const LONGEST_PERIOD: (i64, &str) = (14 * DAY, "2 weeks");
const SHORTER_PERIODS: [(i64, &str); 6] = [
    (300, "5 minutes"),
    (HOUR, "hour"),
    (6 * HOUR, "6 hours"),
    (DAY, "day"),
    (3 * DAY, "3 days"),
    (7 * DAY, "week"),
];
/// With more periods than this a longer one is taken, since a mean of few grades is mostly noise.
const PERIODS: i64 = 32;
const RECENT: usize = 20;
/// Judged sessions are gathered on a grid, so that a plot's size does not grow with them.
pub const GRID_STEPS: f64 = 20.0;

#[derive(Default)]
pub struct History {
    pub recent: Vec<Entry>,
    pub scale: Option<Scale>,
    /// By arm, and then by period.
    pub arms: BTreeMap<String, BTreeMap<usize, Activity>>,
    /// By harness, and then by judge.
    pub judged: BTreeMap<String, BTreeMap<String, Judged>>,
}

/// The periods that the charts show.
#[derive(Clone, Copy)]
pub struct Scale {
    /// In seconds, like `step`.
    pub start: i64,
    pub step: i64,
    pub step_name: &'static str,
    pub periods: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub picks: u32,
    pub sessions: u32,
    pub graded: u32,
    pub grade_sum: f64,
}

#[derive(Default)]
pub struct Judged {
    pub cells: BTreeMap<[u8; 2], u32>,
    pub sessions: u64,
    /// The sum of score minus grade.
    pub gap_sum: f64,
}

impl Judged {
    fn add(&mut self, grade: f64, score: f64) {
        let cell = [grade, 1.0 - score].map(|value| (value * GRID_STEPS).round() as u8);
        *self.cells.entry(cell).or_default() += 1;
        self.sessions += 1;
        self.gap_sum += score - grade;
    }
}

impl History {
    /// `span` is what the charts are to cover.
    pub fn new(span: Option<[Timestamp; 2]>) -> Self {
        let scale = span.map(|span| {
            let [first, last] = span.map(Timestamp::as_second);
            let fits = |&(step, _): &(i64, _)| last - first <= PERIODS * step;
            let (step, step_name) =
                SHORTER_PERIODS.into_iter().find(fits).unwrap_or(LONGEST_PERIOD);
            let start = first - first.rem_euclid(step);
            Scale { start, step, step_name, periods: ((last - start) / step + 1) as usize }
        });
        Self { scale, ..Self::default() }
    }

    pub fn add_pick(&mut self, at: Timestamp, arm: String) {
        if let Some(activity) = self.activity(arm, at) {
            activity.picks += 1;
        }
    }

    /// Sessions must come newest first.
    pub fn add_session(
        &mut self,
        CheckedSession { entry, scores, .. }: CheckedSession,
        names: &Names,
    ) {
        if let Some(activity) =
            entry.arm(names).and_then(|arm| self.activity(arm.into(), entry.record.ended))
        {
            activity.sessions += 1;
            activity.graded += u32::from(entry.grade().is_some());
            activity.grade_sum += entry.grade().unwrap_or_default();
        }
        if let Some(grade) = entry.grade() {
            for (judge, score) in scores {
                let by_judge = self.judged.entry(entry.record.harness.clone()).or_default();
                by_judge.entry(judge).or_default().add(grade, score);
            }
        }
        if self.recent.len() < RECENT {
            self.recent.push(entry);
        }
    }

    fn activity(&mut self, arm: String, at: Timestamp) -> Option<&mut Activity> {
        let scale = self.scale?;
        let period = usize::try_from((at.as_second() - scale.start).div_euclid(scale.step)).ok()?;
        (period < scale.periods)
            .then(|| self.arms.entry(arm).or_default().entry(period).or_default())
    }
}
