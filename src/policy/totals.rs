//! Sums over rewards, from which the posterior on record follows.

use std::fmt;

use super::observation::Observation;
use super::outcomes::OutcomeSums;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub observations: i64,
    /// Rewards above 0.5.
    pub rewarded: i64,
    pub sum: f64,
    /// Imported evidence has none.
    pub squares: f64,
    pub outcomes: OutcomeSums,
    /// The part of `observations` and `sum` that was imported.
    imported: Imported,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Imported {
    observations: i64,
    sum: f64,
    /// What the observations count for after gptme-sessions' decay.
    weight: f64,
}

impl Totals {
    pub fn observed(observations: i64, rewarded: i64, sum: f64, squares: f64) -> Self {
        Self { observations, rewarded, sum, squares, ..Self::default() }
    }

    pub fn imported(observations: i64, rewarded: i64, sum: f64, weight: f64) -> Self {
        let imported = Imported { observations, sum, weight };
        Self { observations, rewarded, sum, imported, ..Self::default() }
    }

    pub fn of(&Observation { reward, outcome, .. }: &Observation, times: i64) -> Self {
        let sum = times as f64 * reward;
        let outcomes = OutcomeSums::default().plus(OutcomeSums::of(reward, outcome), times);
        Self {
            outcomes,
            ..Self::observed(times, times * i64::from(reward > 0.5), sum, sum * reward)
        }
    }

    /// The same sums over the shares that were kept.
    pub fn of_kept(self) -> Self {
        Self::observed(self.outcomes.known, 0, self.outcomes.kept, self.outcomes.kept_squares)
    }

    /// How many rewards the sum is over.
    pub fn weight(self) -> f64 {
        (self.observations - self.imported.observations) as f64 + self.imported.weight
    }

    /// How many runs may have had something to keep, whether or not their outcome is known.
    pub(super) fn with_work_to_keep(self) -> f64 {
        self.weight() - self.outcomes.none as f64
    }

    /// The rewards' squared distances from their mean, and what those would be for coin flips.
    /// Imported evidence shows neither, and is left out.
    pub(super) fn scatter(self) -> (f64, f64) {
        let count = self.observations - self.imported.observations;
        let sum = self.sum - self.imported.sum;
        let from_mean = sum * sum / count.max(1) as f64;
        (self.squares - from_mean, sum - from_mean)
    }

    pub fn alpha(self) -> f64 {
        1.0 + self.sum.max(0.0)
    }

    pub fn beta(self) -> f64 {
        1.0 + (self.weight() - self.sum).max(0.0)
    }

    /// Equal but for the rounding of sums taken in another order.
    pub fn agrees_with(self, other: Self) -> bool {
        let close = |a: f64, b: f64| (a - b).abs() <= 1e-9 * (1.0 + a.abs());
        (self.observations, self.rewarded) == (other.observations, other.rewarded)
            && close(self.sum, other.sum)
            && close(self.squares, other.squares)
            && close(self.weight(), other.weight())
            && self
                .outcomes
                .figures()
                .into_iter()
                .zip(other.outcomes.figures())
                .all(|(a, b)| close(a, b))
    }
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.observations += other.observations;
        self.rewarded += other.rewarded;
        self.sum += other.sum;
        self.squares += other.squares;
        self.outcomes = self.outcomes.plus(other.outcomes, 1);
        self.imported.observations += other.imported.observations;
        self.imported.sum += other.imported.sum;
        self.imported.weight += other.imported.weight;
    }
}

impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        for totals in all {
            sum += totals;
        }
        sum
    }
}

impl std::ops::Sub for Totals {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            observations: self.observations - other.observations,
            rewarded: self.rewarded - other.rewarded,
            sum: self.sum - other.sum,
            squares: self.squares - other.squares,
            outcomes: self.outcomes.plus(other.outcomes, -1),
            imported: Imported {
                observations: self.imported.observations - other.imported.observations,
                sum: self.imported.sum - other.imported.sum,
                weight: self.imported.weight - other.imported.weight,
            },
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} observations that sum to {:.6}", self.observations, self.sum)?;
        match self.outcomes.known {
            0 => Ok(()),
            known => write!(formatter, ", with {known} outcomes worth {:.6}", self.outcomes.value),
        }
    }
}
