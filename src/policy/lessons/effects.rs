//! What each lesson adds to a run: a Bayesian regression, solved by backfitting.
//!
//! A run's score is the sum of a term for its circumstances, the effects of its lessons, and noise.
//! A lesson is measured only on runs for which it was a candidate, so the difficulty of its topic
//! is on both sides of the comparison. All figures are in units of the scores' deviation.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::run::{Run, Score};
use crate::policy::belief::Normal;
use crate::sessions::grade::FLOOR;

/// Somebody wrote a lesson because it should help.
const PRIOR: Normal = Normal { mean: 0.1, deviation: 0.25 };
/// How far the tasks that a lesson fits may lie from other tasks.
const TOPIC_SPREAD: f64 = 0.8;
/// The scores' deviation until they show their own, and how many runs that guess is worth.
const USUAL_DEVIATION: (f64, f64) = (0.2, 5.0);
/// Circumstances are taken to be average, with the weight of this many runs.
const AVERAGE_RUNS: f64 = 2.0;
const SWEEPS: usize = 8;
/// A lesson is called harmful this many deviations below zero, which is a chance of 95%.
const HARM_DEVIATIONS: f64 = 1.645;

#[derive(Clone, Copy, Debug)]
pub struct Effect {
    pub(super) belief: Normal,
    /// Turns the belief into points of value.
    pub(super) unit: f64,
    /// Of the runs for which it was a candidate, how many had it and how many did not.
    pub with: usize,
    pub without: usize,
}

impl Default for Effect {
    fn default() -> Self {
        Self { belief: PRIOR, unit: USUAL_DEVIATION.0, with: 0, without: 0 }
    }
}

impl Effect {
    pub fn is_harmful(self) -> bool {
        self.belief.mean + HARM_DEVIATIONS * self.belief.deviation < 0.0
    }
}

/// The positions of the runs for which one lesson was a candidate.
#[derive(Default)]
struct Comparison {
    with: Vec<usize>,
    without: Vec<usize>,
    effect: f64,
}

/// By the hash of each lesson's name.
pub(super) fn estimate(runs: &[Run]) -> HashMap<u64, Effect> {
    let mut groups = BTreeMap::<u64, (Vec<usize>, f64)>::new();
    let mut lessons = BTreeMap::<u64, Comparison>::new();
    for (at, run) in runs.iter().enumerate() {
        groups.entry(run.circumstances).or_default().0.push(at);
        for &(lesson, was_given) in &run.candidates {
            let comparison = lessons.entry(lesson).or_default();
            if was_given { &mut comparison.with } else { &mut comparison.without }.push(at);
        }
    }
    let (mut residuals, unit) = standardised(scores(runs));
    for _ in 0..SWEEPS {
        for (members, term) in groups.values_mut() {
            let count = members.len() as f64;
            let new = (sum(&residuals, members) + count * *term) / (count + AVERAGE_RUNS);
            revise(term, new, members, &mut residuals);
        }
        for comparison in lessons.values_mut() {
            let new = comparison.belief(&residuals).mean;
            revise(&mut comparison.effect, new, &comparison.with, &mut residuals);
        }
    }
    let effect = |it: Comparison| Effect {
        belief: it.belief(&residuals),
        unit,
        with: it.with.len(),
        without: it.without.len(),
    };
    lessons.into_iter().map(|(lesson, comparison)| (lesson, effect(comparison))).collect()
}

impl Comparison {
    /// The effect, given all other terms, with the topic's own level integrated out.
    fn belief(&self, residuals: &[f64]) -> Normal {
        let with = self.with.len() as f64;
        let without = self.without.len() as f64 + TOPIC_SPREAD.powi(-2);
        let mean_with = sum(residuals, &self.with) / with.max(1.0) + self.effect;
        let gap = mean_with - sum(residuals, &self.without) / without;
        let weight = with * without / (with + without);
        let precision = weight + PRIOR.variance().recip();
        Normal::new((weight * gap + PRIOR.mean / PRIOR.variance()) / precision, precision.recip())
    }
}

fn sum(residuals: &[f64], members: &[usize]) -> f64 {
    members.iter().map(|&at| residuals[at]).sum()
}

fn revise(term: &mut f64, new: f64, members: &[usize], residuals: &mut [f64]) {
    for &at in members {
        residuals[at] -= new - *term;
    }
    *term = new;
}

/// Work whose outcome is not known is taken to be kept as other work was.
fn scores(runs: &[Run]) -> Vec<f64> {
    let (mut promised, mut kept) = (1.0, 1.0);
    for run in runs {
        if let Score::Kept { provisional, value } = run.score {
            promised += (provisional - FLOOR).max(0.0);
            kept += value - FLOOR;
        }
    }
    let score = |run: &Run| match run.score {
        Score::Provisional(score) if score > FLOOR => FLOOR + (score - FLOOR) * kept / promised,
        Score::Provisional(score) | Score::Final(score) | Score::Kept { value: score, .. } => score,
    };
    runs.iter().map(score).collect()
}

/// Also returns the deviation that the scores were divided by.
fn standardised(scores: Vec<f64>) -> (Vec<f64>, f64) {
    let count = scores.len() as f64;
    let mean = scores.iter().sum::<f64>() / count.max(1.0);
    let scatter: f64 = scores.iter().map(|score| (score - mean).powi(2)).sum();
    let (usual, worth) = USUAL_DEVIATION;
    let deviation = ((scatter + worth * usual * usual) / (count + worth)).sqrt();
    (scores.into_iter().map(|score| (score - mean) / deviation).collect(), deviation)
}
