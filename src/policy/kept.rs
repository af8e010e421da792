//! The share of each arm's work that is expected to be kept.

use super::arm::Arm;
use super::belief::{Belief, Normal};
use super::estimate::{Estimate, Measure, estimate};
use super::evidence::BanditEvidence;
use super::totals::Totals;

/// After this many runs without an outcome, an arm has lost half the benefit of the doubt.
const UNCHECKED_RUNS: f64 = 20.0;
/// With this many outcomes, an arm counts as half checked.
const CHECKED_RUNS: f64 = 3.0;

/// Until some outcome is known, all work is taken to be kept, so that values are grades.
pub fn shares_kept(bandit: &BanditEvidence, arms: &[&Arm], context: Option<&str>) -> Vec<Estimate> {
    if bandit.outcomes().known == 0 {
        let everything = || Estimate { belief: Belief::exactly(1.0), changed_at: None };
        return arms.iter().map(|_| everything()).collect();
    }
    let (mut shares, _) = estimate(bandit, Measure::Kept, arms, context);
    let totals: Vec<Totals> = arms.iter().map(|arm| bandit.totals(arm, None)).collect();
    let Some(usual) = usual_share(&shares, &totals) else { return shares };

    // A hopeful and wide belief earns an arm picks so that it gets measured. Picks teach nothing
    // about an arm whose outcomes never come, so its belief settles on the usual share instead.
    for (share, totals) in shares.iter_mut().zip(totals) {
        let unchecked = (totals.with_work_to_keep() - totals.outcomes.known as f64).max(0.0);
        let settled = (1.0 - how_checked(totals)) * unchecked / (unchecked + UNCHECKED_RUNS);
        share.belief = share.belief.map(|own| Normal {
            mean: own.mean + settled * (usual - own.mean),
            deviation: own.deviation * (1.0 - settled).sqrt(),
        });
    }
    shares
}

/// The mean over the arms that have outcomes, or `None` if none has.
fn usual_share(shares: &[Estimate], totals: &[Totals]) -> Option<f64> {
    let weights = totals.iter().copied().map(how_checked);
    let weight: f64 = weights.clone().sum();
    let means = shares.iter().map(|share| share.belief.summary().mean);
    let sum: f64 = means.zip(weights).map(|(mean, weight)| mean * weight).sum();
    (weight > 0.0).then(|| sum / weight)
}

/// From 0, for an arm without outcomes, towards 1.
fn how_checked(totals: Totals) -> f64 {
    let known = totals.outcomes.known as f64;
    known / (known + CHECKED_RUNS)
}
