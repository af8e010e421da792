//! Weighted counts of an arm's checked attempts.

use crate::policy::verdicts::STAGES;

/// A weighted sum of values, and the sum of their weights.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mean {
    pub sum: f64,
    pub count: f64,
}

impl Mean {
    pub fn add(&mut self, value: f64, weight: f64) {
        self.add_scaled(Self { sum: value, count: 1.0 }, weight);
    }

    pub fn add_scaled(&mut self, other: Self, weight: f64) {
        self.sum += weight * other.sum;
        self.count += weight * other.count;
    }

    pub fn value(self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum / self.count)
    }

    /// For values from 0 to 1, the sum of what they fall short of 1.
    pub fn misses(self) -> f64 {
        (self.count - self.sum).max(0.0)
    }

    /// The mean, together with a `guess` that counts as so many values.
    pub fn with_guess(self, guess: f64, count: f64) -> f64 {
        (self.sum + guess * count) / (self.count + count)
    }
}

/// The attempts that came after the same number of failures.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stage {
    pub passed: Mean,
    /// Of those that passed, and whose outcome is known.
    pub kept: Mean,
    pub cost: Mean,
}

impl Stage {
    fn add_scaled(&mut self, other: &Self, weight: f64) {
        self.passed.add_scaled(other.passed, weight);
        self.kept.add_scaled(other.kept, weight);
        self.cost.add_scaled(other.cost, weight);
    }
}

/// First attempts, then second ones, and so on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally(pub [Stage; STAGES]);

impl Tally {
    pub fn of_all_stages(&self) -> Stage {
        let mut all = Stage::default();
        for stage in &self.0 {
            all.add_scaled(stage, 1.0);
        }
        all
    }

    pub fn add_scaled(&mut self, other: &Self, weight: f64) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            own.add_scaled(other, weight);
        }
    }
}
