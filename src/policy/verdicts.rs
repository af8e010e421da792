//! One arm's latest checked attempts, and the changes that they show.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::arm::Arm;
use super::belief::Normal;
use super::change::{Assumptions, ChangeSearch};
use super::check::Check;
use super::series::{Reward, Series, WINDOW};
use super::totals::Totals;
use crate::util::hash;

/// Attempts after this many failures are too rare to learn chances from.
pub const STAGES: usize = 4;
/// The chance that an arm changes at any one step. It is far above that for rewards, because only
/// a change that it makes certain is acted on.
const HAZARD: f64 = 3e-3;

/// One attempt that has a verdict.
#[derive(Clone, Debug)]
pub struct Checked {
    pub step: u64,
    /// The hash of its name.
    pub context: u64,
    pub passed: bool,
    pub kept: Option<f64>,
    pub cost: Option<f64>,
    pub failed_before: Arc<[Arm]>,
}

impl Checked {
    fn is_first(&self) -> bool {
        self.failed_before.is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// Oldest first.
    pub(super) attempts: Vec<Checked>,
    /// The arms whose failures it took over, and how often.
    pub(super) followed: Vec<(Arm, f64)>,
    /// The step of its latest attempt whose outcome is known.
    pub(super) last_outcome: Option<u64>,
    /// The last step before its first attempts changed for certain.
    pub(super) changed_at: Option<u64>,
    /// The same for its later attempts, which also change with the arms that go before it.
    later_changed_at: Option<u64>,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.attempts.is_empty()
    }

    /// Adds attempts or replaces those at the same steps, and keeps the latest. Each comes with its
    /// step and context.
    pub fn merge<'a>(
        &mut self,
        checks: impl IntoIterator<Item = (u64, &'a str, &'a Check)>,
        canonical: impl Fn(&str) -> Arm,
    ) {
        for (step, context, check) in checks {
            let attempt = Checked {
                step,
                context: hash::of(context),
                passed: check.passed,
                kept: check.kept,
                cost: check.cost,
                failed_before: check.failed_before.iter().map(|arm| canonical(arm)).collect(),
            };
            match self.attempts.binary_search_by_key(&step, |it| it.step) {
                Ok(at) => self.attempts[at] = attempt,
                Err(at) => self.attempts.insert(at, attempt),
            }
        }
        self.attempts.drain(..self.attempts.len().saturating_sub(WINDOW));
        self.followed = self.count_followed();
        self.last_outcome = self.attempts.iter().rfind(|it| it.kept.is_some()).map(|it| it.step);
        self.changed_at = self.certain_change(Checked::is_first);
        self.later_changed_at = self.certain_change(|it| !it.is_first()).max(self.changed_at);
    }

    pub(super) fn last_step(&self) -> Option<u64> {
        Some(self.attempts.last()?.step)
    }

    /// How many of the attempts came after `step`.
    pub(super) fn count_since(&self, step: u64) -> usize {
        self.attempts.len() - self.attempts.partition_point(|it| it.step <= step)
    }

    /// Whether the arm has changed since this attempt of its own.
    pub(super) fn has_changed_since(&self, attempt: &Checked) -> bool {
        let changed_at = if attempt.is_first() { self.changed_at } else { self.later_changed_at };
        changed_at.is_some_and(|step| attempt.step <= step)
    }

    fn count_followed(&self) -> Vec<(Arm, f64)> {
        let mut times = BTreeMap::<&Arm, f64>::new();
        for attempt in self.attempts.iter().filter(|it| it.failed_before.len() < STAGES) {
            for arm in attempt.failed_before.iter() {
                *times.entry(arm).or_default() += 1.0;
            }
        }
        times.into_iter().map(|(arm, times)| (arm.clone(), times)).collect()
    }

    /// The last step before a change in how often these attempts pass, or in how much is kept.
    fn certain_change(&self, is_wanted: impl Fn(&Checked) -> bool) -> Option<u64> {
        let attempts = || self.attempts.iter().filter(|it| is_wanted(it));
        let passes = attempts().map(|it| Reward::new(it.step, f64::from(it.passed), ""));
        let kept = attempts().filter_map(|it| Some(Reward::new(it.step, it.kept?, "")));
        certain_change(passes.collect()).max(certain_change(kept.collect()))
    }
}

fn certain_change(flips: Vec<Reward>) -> Option<u64> {
    let assumed = Assumptions {
        prior: Normal::of_beta(1.0, 1.0),
        typical: 0.5,
        dispersion: 1.0,
        hazard: HAZARD,
        now: flips.last()?.step,
    };
    ChangeSearch::new(&Series::new(flips), Totals::default(), assumed).certain()
}
