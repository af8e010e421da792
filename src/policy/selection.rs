//! Sets up one selection: what is believed of each candidate, and which get picks set aside.

use serde::Deserialize;

use super::belief::Belief;
use super::estimate::{Estimate, FRESH_OBSERVATIONS, estimate};
use super::evidence::{ArmEvidence, BanditEvidence};
use super::sampler::{Contender, Reserve, Sampler};
use super::{Arm, Bandit};
use crate::bounded::{Fraction, NonNegative};

/// The share of picks set aside for the arms of freshly fixed harnesses, all together.
const PROBATION_SHARE: f64 = 0.2;
/// The share set aside for the longest-unseen arm, so that no arm is ever out of reach.
const RECHECK_SHARE: f64 = 0.005;
/// That share is cut so that it is expected to cost no more than this per selection.
const RECHECK_BUDGET: f64 = 0.001;

/// The `[policy]` table of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub kind: Kind,
    pub decay: Fraction,
    pub cost_weight: NonNegative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Adaptive,
    Plain,
}

impl Default for Policy {
    fn default() -> Self {
        Self { kind: Kind::Adaptive, decay: Fraction(1.0), cost_weight: NonNegative(0.05) }
    }
}

/// All that a selection depends on, besides the evidence and the random source.
#[derive(PartialEq)]
pub struct Query {
    pub policy: Policy,
    pub bandit: Bandit,
    pub candidates: Vec<Candidate>,
    pub context: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub arm: Arm,
    /// The name to answer with.
    pub spelling: String,
    pub cost: f64,
}

impl Policy {
    pub fn sampler(
        &self,
        bandit: &BanditEvidence,
        candidates: Vec<Candidate>,
        context: Option<&str>,
    ) -> Sampler {
        let arms: Vec<&Arm> = candidates.iter().map(|candidate| &candidate.arm).collect();
        let (beliefs, reserves): (Vec<Estimate>, _) = match self.kind {
            Kind::Adaptive => {
                let (estimates, sensitivity) = estimate(bandit, &arms, context);
                let recheck = recheck(bandit, &arms, &estimates, sensitivity);
                (estimates, probation(bandit, &arms).into_iter().chain(recheck).collect())
            }
            Kind::Plain => {
                let plain = |arm: &&Arm| Estimate {
                    belief: self.plain(bandit, arm, context),
                    has_changed: false,
                };
                (arms.iter().map(plain).collect(), Vec::new())
            }
        };
        let contender = |(candidate, Estimate { belief, has_changed }): (Candidate, _)| Contender {
            observations: bandit.totals(&candidate.arm, context).observations,
            penalty: candidate.cost * self.cost_weight.0,
            arm: candidate.spelling,
            belief,
            has_changed,
            chance_alone: Default::default(),
        };
        Sampler {
            contenders: candidates.into_iter().zip(beliefs).map(contender).collect(),
            reserves,
        }
    }

    /// The posterior on record, decayed. Like gptme-sessions, it uses a context from three rewards on.
    fn plain(&self, bandit: &BanditEvidence, arm: &Arm, context: Option<&str>) -> Belief {
        let context = context.filter(|_| bandit.totals(arm, context).observations >= 3);
        let totals = bandit.totals(arm, context);
        match bandit.arms.get(arm).filter(|_| self.decay.0 < 1.0) {
            None => Belief::Beta { alpha: totals.alpha(), beta: totals.beta() },
            Some(evidence) => {
                let (weight, sum) = decayed(evidence, context, self.decay.0, bandit.now());
                Belief::Beta { alpha: 1.0 + sum, beta: 1.0 + (weight - sum).max(0.0) }
            }
        }
    }
}

/// The count and sum of rewards, each weighted by `decay` to the power of its age in steps.
fn decayed(evidence: &ArmEvidence, context: Option<&str>, decay: f64, now: u64) -> (f64, f64) {
    let own = context.map(|context| evidence.latest.split(context).0);
    let (series, totals) = (own.as_ref().unwrap_or(&evidence.latest), evidence.totals(context));
    let fade = |step: u64| decay.powf((now - step) as f64);
    let (mut weight, mut sum) = (0.0, 0.0);
    for reward in &series.rewards {
        (weight, sum) = (weight + fade(reward.step), sum + fade(reward.step) * reward.value);
    }
    // Rewards from before the window are taken as spread evenly over the steps before it.
    let older = totals.weight() - series.rewards.len() as f64;
    if older > 0.0 {
        let steps = series.rewards.first().map_or(now, |first| first.step - 1);
        let mean_fade = if steps == 0 {
            1.0
        } else {
            (1.0 - decay.powf(steps as f64)) / (1.0 - decay) / steps as f64
        };
        weight += fade(steps) * mean_fade * older;
        sum +=
            fade(steps) * mean_fade * (totals.sum - series.sum_of(series.rewards.len())).max(0.0);
    }
    (weight, sum)
}

fn probation(bandit: &BanditEvidence, arms: &[&Arm]) -> Vec<Reserve> {
    let is_on_probation = |&at: &usize| {
        let latest = bandit.arms.get(arms[at]).map(|evidence| &evidence.latest);
        let fresh = |fix| latest.map_or(0, |latest| latest.rewards.len() - latest.count_until(fix));
        bandit.fixed_at(arms[at]).is_some_and(|fix| fresh(fix) < FRESH_OBSERVATIONS)
    };
    let on_probation: Vec<usize> = (0..arms.len()).filter(is_on_probation).collect();
    let share = PROBATION_SHARE / on_probation.len() as f64;
    on_probation
        .into_iter()
        .map(|at| Reserve { at, share, why: "to be measured afresh after a fix" })
        .collect()
}

fn recheck(
    bandit: &BanditEvidence,
    arms: &[&Arm],
    estimates: &[Estimate],
    sensitivity: f64,
) -> Option<Reserve> {
    let last_seen = |&at: &usize| Some(bandit.arms.get(arms[at])?.latest.rewards.last()?.step);
    let at = (0..arms.len()).min_by_key(last_seen)?;
    // Arms that were never observed get their picks from their wide beliefs, and get them evenly.
    bandit.arms.get(arms[at])?;
    let mean = |estimate: &Estimate| estimate.belief.summary().mean;
    let loss = estimates.iter().map(mean).fold(0.0, f64::max) - mean(&estimates[at]);
    let share = sensitivity.powi(2) * RECHECK_SHARE.min(RECHECK_BUDGET / loss);
    Some(Reserve { at, share, why: "as the longest unseen" })
}
