//! Sets up one selection: what is believed of each candidate, and which get picks set aside.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;

use super::arm::{Arm, Bandit};
use super::belief::Belief;
use super::estimate::{Estimate, FRESH_OBSERVATIONS, Measure, estimate};
use super::evidence::{ArmEvidence, BanditEvidence};
use super::outcomes::LearnFrom;
use super::posterior::chances_among;
use super::review::Reviews;
use super::sampler::{Contender, Reserve, Sampler};
use super::value;
use crate::util::bounded::{Fraction, NonNegative};

/// The share of picks set aside for the arms of freshly fixed harnesses, all together.
const PROBATION_SHARE: f64 = 0.2;
/// The share set aside for the least tried arm, in a context where no arm has delivered yet.
const TRIAL_SHARE: f64 = 0.1;
/// The share set aside for the longest-unseen arm, so that no arm is ever out of reach.
const RECHECK_SHARE: f64 = 0.005;
/// That share is cut so that it is expected to cost no more than this per selection.
const RECHECK_BUDGET: f64 = 0.001;

/// How many of an arm's rewards a change is reported for.
pub(super) const NEWS_FOR: usize = 100;

/// The `[policy]` table of the configuration.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub kind: Kind,
    pub decay: Fraction,
    pub cost_weight: NonNegative,
    pub learn_from: LearnFrom,
    /// An arm costs what its latest sessions did, in dollars.
    pub measured_costs: bool,
    /// The review categories, which are configured under `[grade]`.
    #[serde(skip)]
    pub review_categories: Arc<BTreeSet<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Adaptive,
    Plain,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            kind: Kind::Adaptive,
            decay: Fraction(1.0),
            cost_weight: NonNegative(0.05),
            learn_from: LearnFrom::Outcome,
            measured_costs: false,
            review_categories: Arc::default(),
        }
    }
}

/// All that a selection depends on, besides the evidence and the random source.
#[derive(Clone, PartialEq)]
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

/// What `select` expects of an arm.
#[derive(Clone, Copy, Debug)]
pub struct Prospect {
    pub value: f64,
    /// The chance that no other arm's is higher. `None` if outcomes play no part.
    pub best: Option<f64>,
}

impl Policy {
    pub fn sampler(
        &self,
        bandit: &BanditEvidence,
        candidates: Vec<Candidate>,
        context: Option<&str>,
    ) -> Sampler {
        let arms: Vec<&Arm> = candidates.iter().map(|candidate| &candidate.arm).collect();
        let (estimates, reserves) = self.estimates(bandit, &arms, context);
        let contender = |(candidate, Estimate { belief, changed_at }): (Candidate, _)| Contender {
            observations: bandit.totals(&candidate.arm, context).observations,
            penalty: candidate.cost * self.cost_weight.0,
            has_changed: changed_at.is_some_and(|step| is_news(bandit, &candidate.arm, step)),
            arm: candidate.spelling,
            belief,
            chance_alone: Default::default(),
        };
        Sampler {
            contenders: candidates.into_iter().zip(estimates).map(contender).collect(),
            reserves,
        }
    }

    pub fn prospects(
        &self,
        bandit: &BanditEvidence,
        arms: &[&Arm],
        context: Option<&str>,
    ) -> Vec<Prospect> {
        let beliefs =
            Vec::from_iter(self.estimates(bandit, arms, context).0.iter().map(|it| it.belief));
        let chances = (self.uses_outcomes() && !bandit.outcomes().is_empty())
            .then(|| chances_among(&beliefs));
        let prospect = |(at, belief): (usize, &Belief)| Prospect {
            value: belief.summary().mean,
            best: chances.as_ref().map(|all| all[at]),
        };
        beliefs.iter().enumerate().map(prospect).collect()
    }

    fn uses_outcomes(&self) -> bool {
        self.learn_from == LearnFrom::Outcome
    }

    fn estimates(
        &self,
        bandit: &BanditEvidence,
        arms: &[&Arm],
        context: Option<&str>,
    ) -> (Vec<Estimate>, Vec<Reserve>) {
        let reviews = Reviews { bandit, arms, categories: &self.review_categories };
        let valued = |rewards| {
            if self.uses_outcomes() {
                value::of_rewards(reviews, context, rewards)
            } else {
                rewards
            }
        };
        match self.kind {
            Kind::Adaptive => {
                let (rewards, sensitivity) = estimate(bandit, Measure::Reward, arms, context);
                let estimates = valued(rewards);
                let recheck = recheck(bandit, arms, &estimates, sensitivity);
                let mut reserves = probation(bandit, arms);
                if self.uses_outcomes() {
                    reserves.extend(trial(reviews, context));
                }
                reserves.extend(recheck);
                (estimates, reserves)
            }
            Kind::Plain => {
                let plain = |arm: &&Arm| Estimate {
                    belief: self.plain(bandit, arm, context),
                    changed_at: None,
                };
                (valued(arms.iter().map(plain).collect()), Vec::new())
            }
        }
    }

    /// The posterior on record, decayed. Like gptme-sessions, it uses a context from three rewards
    /// on.
    fn plain(&self, bandit: &BanditEvidence, arm: &Arm, context: Option<&str>) -> Belief {
        let context = context.filter(|_| bandit.totals(arm, context).observations >= 3);
        let totals = bandit.totals(arm, context);
        match bandit.arms.get(arm).filter(|_| self.decay.0 < 1.0) {
            None => Belief::Beta { alpha: totals.alpha(), beta: totals.beta() },
            Some(evidence) => {
                let (weight, sum) =
                    decayed(evidence, context, self.decay.0, Measure::Reward.now(bandit));
                Belief::Beta { alpha: 1.0 + sum, beta: 1.0 + (weight - sum).max(0.0) }
            }
        }
    }
}

/// The count and sum of rewards, each weighted by `decay` to the power of its age in steps.
fn decayed(evidence: &ArmEvidence, context: Option<&str>, decay: f64, now: u64) -> (f64, f64) {
    let own = context.map(|context| evidence.latest.split(context).0);
    let series = own.as_ref().unwrap_or(&evidence.latest);
    let totals = evidence.totals(context);
    let fade = |step: u64| decay.powf((now - step) as f64);
    let mut weight = 0.0;
    let mut sum = 0.0;
    for reward in &series.rewards {
        weight += fade(reward.step);
        sum += fade(reward.step) * reward.value;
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

/// A change stops being news once the arm has been measured well since.
fn is_news(bandit: &BanditEvidence, arm: &Arm, step: u64) -> bool {
    let latest = bandit.arms.get(arm).map(|evidence| &evidence.latest);
    latest.is_some_and(|latest| latest.rewards.len() - latest.count_until(step) < NEWS_FOR)
}

pub(super) fn probation(bandit: &BanditEvidence, arms: &[&Arm]) -> Vec<Reserve> {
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

fn trial(reviews: Reviews<'_>, context: Option<&str>) -> Option<Reserve> {
    let at = reviews.arm_on_trial(context)?;
    Some(Reserve { at, share: TRIAL_SHARE, why: "to see whether it delivers work to keep" })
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
