//! An arm's latest rewards, in order.

use crate::util::hash;

/// How many of an arm's latest rewards the policy looks at one by one.
pub const WINDOW: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reward {
    pub step: u64,
    pub value: f64,
    pub(super) context: u64,
    pub(super) had_nothing_to_keep: bool,
}

impl Reward {
    pub fn new(step: u64, value: f64, context: &str) -> Self {
        Self { step, value, context: hash::of(context), had_nothing_to_keep: false }
    }

    pub fn with_nothing_to_keep(self, had_nothing_to_keep: bool) -> Self {
        Self { had_nothing_to_keep, ..self }
    }
}

/// Rewards in order, with running sums so that any stretch is summed at once.
#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    pub rewards: Vec<Reward>,
    sums: Vec<f64>,
}

impl Series {
    pub fn new(rewards: Vec<Reward>) -> Self {
        let add = |sum: &mut f64, reward: &Reward| {
            *sum += reward.value;
            Some(*sum)
        };
        Self { sums: rewards.iter().scan(0.0, add).collect(), rewards }
    }

    /// The sum of the first `count` rewards.
    pub fn sum_of(&self, count: usize) -> f64 {
        count.checked_sub(1).map_or(0.0, |last| self.sums[last])
    }

    /// How many rewards came no later than `step`.
    pub fn count_until(&self, step: u64) -> usize {
        self.rewards.partition_point(|reward| reward.step <= step)
    }

    /// The rewards from one context, and the others.
    pub fn split(&self, context: &str) -> (Self, Self) {
        let context = hash::of(context);
        let (own, others) = self.rewards.iter().partition(|reward| reward.context == context);
        (Self::new(own), Self::new(others))
    }

    /// Adds rewards or replaces those at the same steps, and keeps the latest.
    pub fn merge(&mut self, new: &[Reward]) {
        let mut rewards = [new, &self.rewards].concat();
        rewards.sort_by_key(|reward| reward.step);
        rewards.dedup_by_key(|reward| reward.step);
        rewards.drain(..rewards.len().saturating_sub(WINDOW));
        *self = Self::new(rewards);
    }
}
