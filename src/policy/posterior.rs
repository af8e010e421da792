//! The posterior on record, Beta(1 + Σr, 1 + Σ(1 − r)).

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::arm::Arm;
use super::belief::Belief;
use super::totals::Totals;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Posterior {
    pub arm: String,
    pub alpha: f64,
    pub beta: f64,
    pub mean: f64,
    /// The central 95% interval.
    pub low: f64,
    pub high: f64,
    pub observations: i64,
    pub rewarded: i64,
    /// How many outcomes are known, and the mean of their shares kept.
    pub outcomes: i64,
    pub kept: Option<f64>,
}

impl Posterior {
    pub fn new(arm: &Arm, totals: Totals) -> Self {
        let alpha = totals.alpha();
        let beta = totals.beta();
        let (low, high) = interval(alpha, beta);
        let arm = arm.to_string();
        let Totals { observations, rewarded, .. } = totals;
        Self {
            arm,
            alpha,
            beta,
            mean: alpha / (alpha + beta),
            low,
            high,
            observations,
            rewarded,
            outcomes: totals.outcomes.known,
            kept: totals.outcomes.mean_kept(),
        }
    }
}

/// Estimated from seeded draws, so the same posteriors always give the same chances.
pub fn chances_of_being_best(arms: &[&Posterior]) -> Vec<f64> {
    chances_among(&Vec::from_iter(
        arms.iter().map(|arm| Belief::Beta { alpha: arm.alpha, beta: arm.beta }),
    ))
}

pub(super) fn chances_among(arms: &[Belief]) -> Vec<f64> {
    const DRAWS: u32 = 4000;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut wins = vec![0_u32; arms.len()];
    for _ in 0..DRAWS {
        let draws = arms.iter().map(|arm| arm.sample(&mut random));
        if let Some((best, _)) = draws.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) {
            wins[best] += 1;
        }
    }
    wins.into_iter().map(|wins| f64::from(wins) / f64::from(DRAWS)).collect()
}

/// The central 95% of a Beta distribution.
pub fn interval(alpha: f64, beta: f64) -> (f64, f64) {
    let quantile = |share: f64| {
        let mut low = 0.0_f64;
        let mut high = 1.0_f64;
        for _ in 0..32 {
            let middle = low.midpoint(high);
            if (Belief::Beta { alpha, beta }).below(middle) < share {
                low = middle;
            } else {
                high = middle;
            }
        }
        low
    };
    (quantile(0.025), quantile(0.975))
}

#[cfg(test)]
mod tests {
    use super::interval;

    #[test]
    fn intervals_match_closed_forms() {
        let close =
            |a: (f64, f64), b: (f64, f64)| (a.0 - b.0).abs() < 1e-4 && (a.1 - b.1).abs() < 1e-4;
        assert!(close(interval(1.0, 1.0), (0.025, 0.975)));
        assert!(close(interval(10.0, 1.0), (0.025_f64.powf(0.1), 0.975_f64.powf(0.1))));
        assert!(close(interval(2000.0, 3000.0), interval(2000.01, 3000.01)));
    }
}
