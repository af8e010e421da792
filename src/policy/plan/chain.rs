//! Finds the best chain of arms for a task, when their chances and costs are taken as known.

use std::array;

use super::curve::{ByLevel, Curve, Difficulty};

/// A plan looks this many attempts ahead. Later ones are too seldom reached to change the first.
const HORIZON: usize = 4;

/// One arm's attempt at the task.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    /// What it is expected to bring in dollars, less its cost.
    gain: ByLevel,
    fails: ByLevel,
}

impl Attempt {
    pub fn new(curve: &Curve, worth: f64, cost: f64) -> Self {
        Self { gain: curve.right.map(|right| worth * right - cost), fails: curve.fails }
    }

    /// The value of this attempt and, should it fail, of others that have the value `rest`.
    fn followed_by(&self, rest: &ByLevel) -> ByLevel {
        array::from_fn(|level| self.gain[level] + self.fails[level] * rest[level])
    }
}

/// Distinct arms in order, each tried if all before it failed.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// Places among the attempts to choose from.
    pub arms: Vec<usize>,
    /// In dollars.
    pub value: f64,
}

pub struct Search<'a> {
    pub attempts: &'a [Attempt],
    pub task: Difficulty,
}

impl Search<'_> {
    /// The best chain of one to `attempts_left` arms, even if it loses money.
    ///
    /// It grows by the arm that adds most, wherever that fits best. Then each arm gives up its
    /// place to a better one, if there is one, since the best arm alone may not be in the best chain.
    pub fn best(&self, attempts_left: usize) -> Chain {
        let mut arms = Vec::with_capacity(HORIZON);
        while arms.len() < attempts_left.min(HORIZON) && self.insert_best(&mut arms) {}
        if arms.len() > 1 {
            for arm in arms.clone() {
                arms.retain(|&other| other != arm);
                self.insert_best(&mut arms);
            }
        }
        Chain { value: self.task.mean(&self.value_of(&arms)), arms }
    }

    fn value_of(&self, arms: &[usize]) -> ByLevel {
        let attempts = arms.iter().rev().map(|&arm| &self.attempts[arm]);
        attempts.fold(ByLevel::default(), |rest, attempt| attempt.followed_by(&rest))
    }

    /// Returns whether any arm was worth adding. To an empty chain, one always is.
    fn insert_best(&self, arms: &mut Vec<usize>) -> bool {
        let mut most = if arms.is_empty() { f64::NEG_INFINITY } else { 0.0 };
        let mut best = None;
        // The chance of each level, and that the chain gets as far as the place.
        let mut reached = self.task;
        for place in 0..=arms.len() {
            let rest = self.value_of(&arms[place..]);
            let without = reached.mean(&rest);
            for (arm, attempt) in self.attempts.iter().enumerate() {
                let added = reached.mean(&attempt.followed_by(&rest)) - without;
                if added > most && !arms.contains(&arm) {
                    most = added;
                    best = Some((place, arm));
                }
            }
            if let Some(&arm) = arms.get(place) {
                let fails = &self.attempts[arm].fails;
                reached.0 = array::from_fn(|level| reached.0[level] * fails[level]);
            }
        }
        let Some((place, arm)) = best else { return false };
        arms.insert(place, arm);
        true
    }
}
