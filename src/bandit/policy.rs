//! Thompson sampling.

use rand::Rng;
use rand_distr::{Beta, Distribution};
use serde::{Deserialize, Serialize};

use super::Totals;

/// Further draws, from which each pick's probability is estimated.
const DRAWS: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pick {
    pub arm: String,
    /// The chance that this arm was among the picks.
    pub probability: f64,
}

/// The `k` arms whose posteriors give the highest draws.
pub fn pick(candidates: &[(String, Totals)], k: usize, random: &mut impl Rng) -> Vec<Pick> {
    let mut draw = || {
        let sample = |(_, totals): &(String, Totals)| {
            Beta::new(totals.alpha(), totals.beta()).map_or(0.0, |beta| beta.sample(random))
        };
        let mut ranked: Vec<(usize, f64)> = candidates.iter().map(sample).enumerate().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().take(k).map(|(arm, _)| arm).collect::<Vec<_>>()
    };
    let chosen = draw();
    let mut wins = vec![1_u32; candidates.len()];
    for arm in (1..DRAWS).flat_map(|_| draw()) {
        wins[arm] += 1;
    }
    let pick = |arm: usize| Pick {
        arm: candidates[arm].0.clone(),
        probability: f64::from(wins[arm]) / DRAWS as f64,
    };
    chosen.into_iter().map(pick).collect()
}
