//! How many of a period's tasks were solved, at what cost, and whether what passed was kept.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::share::{DEVIATIONS, MOSTLY_KEPT, Share};
use crate::policy::{Arm, Bandit, Names};
use crate::queries::tasks::ListedTask;
use crate::runs::{Attempt, Task};

/// The interval of a cost rests on a normal approximation, which needs this many solved tasks.
const ENOUGH_FOR_COST_INTERVAL: u64 = 10;
const UNSOLVED_LISTED: usize = 100;

#[derive(Serialize)]
pub struct Tasks {
    pub total: TaskRow,
    /// In both lists, the most tasks come first.
    pub repositories: Vec<TaskRow>,
    pub contexts: Vec<TaskRow>,
    /// The latest ones, newest first.
    pub unsolved: Vec<ListedTask>,
}

#[derive(Serialize)]
pub struct TaskRow {
    /// The repository or the context.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(flatten)]
    pub now: TaskFigures,
    pub before: TaskFigures,
}

/// Only `open` counts the tasks that have not ended.
#[derive(Clone, Copy, Serialize)]
pub struct TaskFigures {
    pub ended: u64,
    pub open: u64,
    pub solved_at_first: Option<Share>,
    pub solved: Option<Share>,
    /// The tasks whose whole cost is known. The cost of a solved task is over these.
    pub with_cost: u64,
    /// What solved and unsolved tasks cost, for each solved one.
    pub cost_per_solved: Option<f64>,
    pub cost_per_solved_interval: Option<[f64; 2]>,
    /// The attempts that followed a failed check, the tasks that they solved, and their known cost.
    pub further_attempts: u64,
    pub solved_further: Option<Share>,
    pub further_cost: Option<f64>,
    /// Of the solved tasks whose outcome is known.
    pub not_kept: Option<Share>,
}

/// Takes the tasks one at a time, newest first.
pub struct Tally {
    since: Timestamp,
    total: Periods,
    repositories: BTreeMap<String, Periods>,
    contexts: BTreeMap<String, Periods>,
    /// Each arm's first attempts in both periods: how many passed, and how many there were.
    first_attempts: BTreeMap<Arm, (u64, u64)>,
    unsolved: Vec<ListedTask>,
}

/// This period, and the one before.
type Periods = [Sums; 2];

#[derive(Clone, Copy, Default)]
struct Sums {
    ended: u64,
    open: u64,
    solved: u64,
    solved_at_first: u64,
    further_attempts: u64,
    further_cost: Option<f64>,
    outcomes: u64,
    not_kept: u64,
    costs: Costs,
}

/// Sums over the tasks whose whole cost is known.
#[derive(Clone, Copy, Default)]
struct Costs {
    tasks: u64,
    solved: u64,
    all: f64,
    squares: f64,
    of_solved: f64,
}

impl Tally {
    pub fn new(since: Timestamp) -> Self {
        Self {
            since,
            total: Periods::default(),
            repositories: BTreeMap::new(),
            contexts: BTreeMap::new(),
            first_attempts: BTreeMap::new(),
            unsolved: Vec::new(),
        }
    }

    /// `kept` is the outcome of the attempt that passed.
    pub fn add(&mut self, task: Task, kept: Option<f64>, names: &Names) {
        let is_before = task.started < self.since;
        let repository = task.repository.clone().map(|it| self.repositories.entry(it).or_default());
        let context = task.context.clone().map(|it| self.contexts.entry(it).or_default());
        for periods in [Some(&mut self.total), repository, context].into_iter().flatten() {
            periods[usize::from(is_before)].add(&task, kept);
        }
        if let Some(Attempt { arm: Some(arm), passed, .. }) = task.first_verdict() {
            let counts = self.first_attempts.entry(names.arm(&Bandit::Harness, arm)).or_default();
            counts.0 += u64::from(*passed == Some(true));
            counts.1 += 1;
        }
        if !is_before && task.solved() == Some(false) && self.unsolved.len() < UNSOLVED_LISTED {
            self.unsolved.push(task.into());
        }
    }

    /// This and the next two methods cover both periods, since advice needs all that is at hand.
    pub fn is_empty(&self) -> bool {
        self.total.iter().all(|sums| sums.ended + sums.open == 0)
    }

    pub fn passed_first_attempts(&self) -> impl Iterator<Item = (&Arm, Share)> {
        let counts = self.first_attempts.iter();
        counts.filter_map(|(arm, &(passed, all))| Some((arm, Share::new(passed, all)?)))
    }

    /// By repository, or for all tasks together if none names one.
    pub fn not_kept(&self) -> impl Iterator<Item = (Option<&str>, Share)> {
        let each = self.repositories.iter().map(|(name, periods)| (Some(name.as_str()), periods));
        let all = self.repositories.is_empty().then_some((None, &self.total));
        each.chain(all).filter_map(|(name, [now, before])| {
            let not_kept = now.not_kept + before.not_kept;
            Some((name, Share::new(not_kept, now.outcomes + before.outcomes)?))
        })
    }

    pub fn conclude(self) -> Tasks {
        let row = |name, [now, before]: Periods| TaskRow {
            name,
            now: now.figures(),
            before: before.figures(),
        };
        let rows = |groups: BTreeMap<String, Periods>| {
            let mut rows = Vec::from_iter(groups.into_iter().map(|(name, it)| row(Some(name), it)));
            rows.sort_by_key(|row| Reverse(row.now.ended));
            rows
        };
        Tasks {
            total: row(None, self.total),
            repositories: rows(self.repositories),
            contexts: rows(self.contexts),
            unsolved: self.unsolved,
        }
    }
}

impl Sums {
    fn add(&mut self, task: &Task, kept: Option<f64>) {
        let Some(is_solved) = task.solved() else {
            self.open += 1;
            return;
        };
        self.ended += 1;
        self.solved += u64::from(is_solved);
        self.solved_at_first +=
            u64::from(task.first_verdict().is_some_and(|it| it.passed == Some(true)));
        let further = task.further_attempts();
        self.further_attempts += further.clone().filter(|it| it.passed.is_some()).count() as u64;
        self.outcomes += u64::from(kept.is_some());
        self.not_kept += u64::from(kept.is_some_and(|kept| kept < MOSTLY_KEPT));
        for cost in further.filter_map(|it| it.cost) {
            *self.further_cost.get_or_insert_default() += cost;
        }
        if let Some(cost) = task.whole_cost() {
            self.costs.add(cost, is_solved);
        }
    }

    fn figures(self) -> TaskFigures {
        TaskFigures {
            ended: self.ended,
            open: self.open,
            solved_at_first: Share::new(self.solved_at_first, self.ended),
            solved: Share::new(self.solved, self.ended),
            with_cost: self.costs.tasks,
            cost_per_solved: self.costs.per_solved(),
            cost_per_solved_interval: self.costs.per_solved_interval(),
            further_attempts: self.further_attempts,
            solved_further: Share::new(self.solved - self.solved_at_first, self.ended),
            further_cost: self.further_cost,
            not_kept: Share::new(self.not_kept, self.outcomes),
        }
    }
}

impl Costs {
    fn add(&mut self, cost: f64, is_solved: bool) {
        self.tasks += 1;
        self.all += cost;
        self.squares += cost * cost;
        if is_solved {
            self.solved += 1;
            self.of_solved += cost;
        }
    }

    fn per_solved(self) -> Option<f64> {
        (self.solved > 0).then(|| self.all / self.solved as f64)
    }

    /// It is a ratio of two sums, whose error is that of the sum of `cost − ratio × is_solved`.
    fn per_solved_interval(self) -> Option<[f64; 2]> {
        let ratio = self.per_solved().filter(|_| self.solved >= ENOUGH_FOR_COST_INTERVAL)?;
        let (tasks, solved) = (self.tasks as f64, self.solved as f64);
        let scatter = self.squares - 2.0 * ratio * self.of_solved + ratio * ratio * solved;
        let half = DEVIATIONS * (scatter.max(0.0) * tasks / (tasks - 1.0)).sqrt() / solved;
        Some([(ratio - half).max(0.0), ratio + half])
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_interval_of_a_solved_tasks_cost_covers_the_truth() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        // Four in five are solved for $1 on average, and the others cost $3.
        let truth = (0.8 + 0.2 * 3.0) / 0.8;
        let covers = |_: &u32| {
            let mut costs = Costs::default();
            for _ in 0..100 {
                let is_solved = random.random_bool(0.8);
                let cost = random.random_range(0.5..1.5) * if is_solved { 1.0 } else { 3.0 };
                costs.add(cost, is_solved);
            }
            let [low, high] = costs.per_solved_interval().unwrap();
            (low..=high).contains(&truth)
        };
        let covered = (0..1000).filter(covers).count();
        assert!((920..980).contains(&covered), "{covered}");
    }
}
