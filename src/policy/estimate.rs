//! The adaptive policy's beliefs: as sharp as the rewards' real variance allows, and alert to
//! change.

use super::arm::Arm;
use super::belief::{Belief, Normal};
use super::change::{Assumptions, ChangeSearch, Finding, Suspected};
use super::evidence::{ArmEvidence, BanditEvidence};
use super::series::Series;
use super::totals::Totals;

/// An arm stays on probation after a fix until it has this many fresh observations.
pub const FRESH_OBSERVATIONS: usize = 30;

/// The rewards' dispersion until they show their own, and how much scatter that guess is worth.
const USUAL_DISPERSION: (f64, f64) = (0.35, 0.75);
const LEAST_DISPERSION: f64 = 0.02;
const USUAL_REWARD: Usual = Usual { mean: (0.5, 1.0), spread: (0.12, 7.0), optimism: 0.05 };
const USUAL_KEPT: Usual = Usual { mean: (0.67, 3.0), spread: (0.07, 1.0), optimism: 0.0 };
/// How far an arm's mean in one context usually lies from its mean in the others.
const CONTEXT_SPREAD: f64 = 0.10;

/// The chance per step that one of six arms with the noise of typical grades changes.
const HAZARD: f64 = 8e-5;
const GRADE_DISPERSION: f64 = 0.18;
/// The odds that an arm changed when another evidently did, or when its harness was fixed.
const SUSPECTED_ODDS: f64 = 3.0;
/// Draws are narrowed by this factor: exact Thompson sampling explores more than pays.
const SHARPNESS: f64 = 0.65;

/// What is guessed of arms until they show otherwise, each with how many arms the guess is worth.
struct Usual {
    mean: (f64, f64),
    /// How far they lie apart.
    spread: (f64, f64),
    /// An untried arm is expected to be this much better than the average.
    optimism: f64,
}

pub struct Estimate {
    pub belief: Belief,
    /// The step before which its evidence counts for little.
    pub changed_at: Option<u64>,
}

/// What is estimated of each arm.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Reward,
    Kept,
}

impl Measure {
    fn series(self, evidence: &ArmEvidence) -> &Series {
        if self == Self::Kept { &evidence.kept } else { &evidence.latest }
    }

    fn totals(self, evidence: &ArmEvidence, context: Option<&str>) -> Totals {
        if self == Self::Kept {
            evidence.totals(context).of_kept()
        } else {
            evidence.totals(context)
        }
    }

    /// The step of the latest observation.
    pub fn now(self, bandit: &BanditEvidence) -> u64 {
        bandit
            .arms
            .values()
            .filter_map(|evidence| Some(self.series(evidence).rewards.last()?.step))
            .max()
            .unwrap_or(0)
    }
}

/// Returns an estimate for each arm, and the bandit's [`sensitivity`].
pub fn estimate(
    bandit: &BanditEvidence,
    measure: Measure,
    arms: &[&Arm],
    context: Option<&str>,
) -> (Vec<Estimate>, f64) {
    let assumed = assumptions(bandit, measure, arms.len());
    let unseen = ArmEvidence::default();
    let find = |arm: &Arm, suspected: Option<Suspected>| {
        let fix = bandit.fixed_at(arm).map(|step| Suspected { step, odds: SUSPECTED_ODDS });
        find(bandit.arms.get(arm).unwrap_or(&unseen), measure, context, assumed, [suspected, fix])
    };
    let alone: Vec<Finding> = arms.iter().map(|arm| find(arm, None)).collect();

    // When one arm changes, the work itself may have, and then so have the others.
    let unexplained = |(at, finding): (usize, &Finding)| {
        Some((finding.evident.filter(|&step| !follows_fix(bandit, measure, arms[at], step))?, at))
    };
    let latest = alone.iter().enumerate().filter_map(unexplained).max();
    let estimate = |(at, own): (usize, Finding)| {
        let finding = match latest {
            Some((step, source)) if source != at => {
                find(arms[at], Some(Suspected { step, odds: SUSPECTED_ODDS }))
            }
            _ => own,
        };
        let sharpness = if bandit.arms.contains_key(arms[at]) { SHARPNESS } else { 1.0 };
        Estimate { belief: belief(finding, sharpness), changed_at: own.evident }
    };
    (alone.into_iter().enumerate().map(estimate).collect(), sensitivity(assumed.dispersion))
}

/// How much looking for change is worth, up to 1: the noisier the rewards, the more it costs.
fn sensitivity(dispersion: f64) -> f64 {
    (GRADE_DISPERSION / dispersion).min(1.0)
}

fn belief(Finding { stable, changed, change, .. }: Finding, sharpness: f64) -> Belief {
    let [stable, changed] = [stable, changed]
        .map(|normal| Normal { deviation: normal.deviation * sharpness, ..normal });
    Belief::Mixture { stable, changed, change }
}

/// A context starts from what the arm's other contexts show, and its own rewards take over.
fn find(
    evidence: &ArmEvidence,
    measure: Measure,
    context: Option<&str>,
    assumed: Assumptions,
    suspected_changes: [Option<Suspected>; 2],
) -> Finding {
    let run = |series: &Series, totals, assumed| {
        ChangeSearch::new(series, totals, assumed).find(suspected_changes.into_iter().flatten())
    };
    let series = measure.series(evidence);
    let overall = measure.totals(evidence, None);
    let own_totals = measure.totals(evidence, context);
    let Some(context) = context.filter(|_| own_totals.weight() < overall.weight()) else {
        return run(series, overall, assumed);
    };
    let (own, others) = series.split(context);
    let borrowed = belief(run(&others, overall - own_totals, assumed), 1.0).summary();
    let prior = Normal::new(borrowed.mean, borrowed.variance() + CONTEXT_SPREAD.powi(2));
    run(&own, own_totals, Assumptions { prior, ..assumed })
}

fn follows_fix(bandit: &BanditEvidence, measure: Measure, arm: &Arm, step: u64) -> bool {
    let since_fix = |(fix, evidence): (u64, &ArmEvidence)| {
        measure
            .series(evidence)
            .count_until(step)
            .saturating_sub(measure.series(evidence).count_until(fix))
    };
    bandit
        .fixed_at(arm)
        .zip(bandit.arms.get(arm))
        .is_some_and(|fixed| since_fix(fixed) < FRESH_OBSERVATIONS)
}

/// Learns what to assume of any one arm from all of the bandit's arms together.
fn assumptions(bandit: &BanditEvidence, measure: Measure, candidates: usize) -> Assumptions {
    let Usual { mean: usual_mean, spread: usual_spread, optimism } =
        if measure == Measure::Kept { USUAL_KEPT } else { USUAL_REWARD };
    let totals = || {
        bandit
            .pooled()
            .map(|evidence| measure.totals(evidence, None))
            .filter(|totals| totals.weight() > 0.0)
    };
    let (scatter, of_coins) =
        totals().map(Totals::scatter).fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
    let (usual, worth) = USUAL_DISPERSION;
    let dispersion = ((scatter + usual * worth) / (of_coins + worth)).max(LEAST_DISPERSION);

    // An arm's mean counts as far as it is known.
    let means = || {
        let thin = dispersion / 4.0 / usual_spread.0.powi(2);
        totals().map(move |totals| {
            (totals.weight() / (totals.weight() + thin), totals.sum / totals.weight())
        })
    };
    let known: f64 = means().map(|(weight, _)| weight).sum();
    let average = (usual_mean.0 * usual_mean.1
        + means().map(|(weight, mean)| weight * mean).sum::<f64>())
        / (usual_mean.1 + known);
    let apart: f64 = means().map(|(weight, mean)| weight * (mean - average).powi(2)).sum();
    let spread = (apart + usual_spread.1 * usual_spread.0.powi(2)) / (known + usual_spread.1);

    // Each arm is rechecked at a rate that goes with the root of its hazard, so this keeps the
    // cost of rechecking the same however many arms there are, and however noisy.
    let hazard = HAZARD * (6.0 / candidates.max(4) as f64).powi(2) * sensitivity(dispersion);
    let typical = average + optimism;
    Assumptions {
        prior: Normal::new(typical, spread),
        typical,
        dispersion,
        hazard,
        now: measure.now(bandit),
    }
}
