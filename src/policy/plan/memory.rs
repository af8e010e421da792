//! How much each of an arm's checked attempts counts for in one selection.

use super::tally::Tally;
use crate::policy::outcomes::LearnFrom;
use crate::policy::selection::{Kind, Policy};
use crate::policy::series::WINDOW;
use crate::policy::verdicts::{Checked, History};
use crate::util::hash;

/// An attempt counts for a quarter once this many have followed for each candidate. So an arm that
/// goes unused becomes uncertain again, and is tried.
const FADING: f64 = 500.0;
/// Attempts in other contexts, or from before a fix, together count for at most this many.
const BORROWED_ATTEMPTS: f64 = 30.0;

pub struct Memory<'a> {
    policy: &'a Policy,
    context: Option<u64>,
    /// The step of the latest verdict.
    pub now: u64,
    /// Outcomes come days late, so they age from the latest one.
    last_outcome: u64,
    fading_per_step: f64,
}

impl<'a> Memory<'a> {
    pub fn new(policy: &'a Policy, context: Option<&str>, histories: &[&History]) -> Self {
        let now = histories.iter().filter_map(|it| it.last_step()).max().unwrap_or(0);
        Self {
            policy,
            context: context.map(hash::of),
            now,
            last_outcome: histories.iter().filter_map(|it| it.last_outcome).max().unwrap_or(0),
            fading_per_step: verdicts_per_step(histories, now)
                / (FADING * histories.len().max(4) as f64),
        }
    }

    /// `fixed_at` is the step at which the arm's harness was last fixed.
    pub fn tally(&self, history: &History, fixed_at: Option<u64>) -> Tally {
        let is_adaptive = self.policy.kind == Kind::Adaptive;
        let mut own = Tally::default();
        let mut borrowed = Tally::default();
        for attempt in &history.attempts {
            if is_adaptive && history.has_changed_since(attempt) {
                continue;
            }
            let is_elsewhere = self.context.is_some_and(|context| attempt.context != context);
            let is_before_fix = is_adaptive && fixed_at.is_some_and(|step| attempt.step <= step);
            self.add(attempt, if is_elsewhere || is_before_fix { &mut borrowed } else { &mut own });
        }
        let attempts = borrowed.of_all_stages().passed.count;
        own.add_scaled(&borrowed, BORROWED_ATTEMPTS / (BORROWED_ATTEMPTS + attempts));
        own
    }

    fn add(&self, attempt: &Checked, tally: &mut Tally) {
        let Some(stage) = tally.0.get_mut(attempt.failed_before.len()) else { return };
        let weight = self.weight(self.now - attempt.step);
        stage.passed.add(f64::from(attempt.passed), weight);
        if let Some(cost) = attempt.cost {
            stage.cost.add(cost, weight);
        }
        if let Some(kept) = attempt.kept.filter(|_| self.policy.learn_from == LearnFrom::Outcome) {
            stage.kept.add(kept, self.weight(self.last_outcome - attempt.step));
        }
    }

    fn weight(&self, age_in_steps: u64) -> f64 {
        let age = age_in_steps as f64;
        match self.policy.kind {
            Kind::Adaptive => (1.0 + age * self.fading_per_step).powi(-2),
            Kind::Plain => self.policy.decay.0.powf(age),
        }
    }
}

/// Runs without a task take steps too, but do not age what is known of tasks.
fn verdicts_per_step(histories: &[&History], now: u64) -> f64 {
    let start = |history: &&History| Some(history.attempts.first()?.step);
    // Before the start of a full window, verdicts are missing.
    let full = histories.iter().filter(|history| history.attempts.len() == WINDOW);
    let since = full.filter_map(start).max().or(histories.iter().filter_map(start).min());
    let since = since.unwrap_or(now);
    let verdicts: usize = histories.iter().map(|history| history.count_since(since)).sum();
    verdicts as f64 / (now - since).max(1) as f64
}
