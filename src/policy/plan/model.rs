//! What is believed of each candidate's chances and cost, whatever the task.

use std::collections::BTreeMap;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::chain::{Attempt, Chain, Search};
use super::curve::{Curve, Difficulty};
use super::fit::{Fit, Fitted, Record};
use super::memory::Memory;
use super::tally::{Mean, Tally};
use crate::policy::arm::Arm;
use crate::policy::evidence::BanditEvidence;
use crate::policy::selection::{Candidate, Kind, NEWS_FOR, Query};
use crate::policy::verdicts::History;

/// A task that has been failed is harder, and an attempt at it costs this much more.
const LATER_COST: f64 = 1.2;
/// The deviation of the log of one attempt's cost.
const COST_SCATTER: f64 = 0.7;

/// One task's next attempt. Arms are given by their places among the candidates.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// The arms to choose from.
    pub open: Vec<usize>,
    /// `None` is an arm that is no candidate.
    pub failed: Vec<Option<usize>>,
    pub attempts_left: usize,
    pub worth: f64,
}

impl Question {
    /// The next question, should `arm` fail too.
    pub(super) fn after_failure(&self, arm: usize) -> Self {
        Self {
            open: self.open.iter().copied().filter(|&other| other != arm).collect(),
            failed: self.failed.iter().copied().chain([Some(arm)]).collect(),
            attempts_left: self.attempts_left.saturating_sub(1),
            worth: self.worth,
        }
    }
}

pub struct Model {
    pub(super) arms: Vec<Believed>,
    pub(super) kind: Kind,
    /// The step of the latest verdict.
    pub(super) now: u64,
    typical: Curve,
}

/// One candidate.
pub(super) struct Believed {
    pub candidate: Candidate,
    /// How many verdicts are at hand, and the step of the last.
    pub verdicts: usize,
    pub last_step: Option<u64>,
    pub has_changed: bool,
    /// The dollars of its attempts, as if each had been a first one.
    pub spent: Mean,
    /// The cost of a first attempt, measured or else assumed.
    cost: f64,
    traits: Fitted,
}

impl Model {
    /// The query's candidates have the arms that really run. `named` are the same as they were
    /// named, which is how earlier failures may be given.
    pub fn new(query: &Query, named: &[Candidate], bandit: &BanditEvidence) -> Self {
        let Query { policy, candidates, context, .. } = query;
        let unseen = History::default();
        let history = |it: &Candidate| bandit.arms.get(&it.arm).map_or(&unseen, |it| &it.checks);
        let histories: Vec<&History> = candidates.iter().map(history).collect();
        let memory = Memory::new(policy, context.as_deref(), &histories);

        let places = candidates.iter().enumerate().chain(named.iter().enumerate());
        let places: BTreeMap<&Arm, usize> = places.map(|(at, it)| (&it.arm, at)).collect();
        let place = |arm: &Arm| places.get(arm).or_else(|| places.get(&arm.pooled())).copied();
        let record = |(candidate, history): (&Candidate, &&History)| Record {
            tally: memory.tally(history, bandit.fixed_at(&candidate.arm)),
            followed: history.followed.iter().map(|(arm, times)| (place(arm), *times)).collect(),
        };
        let records: Vec<Record> = candidates.iter().zip(&histories).map(record).collect();
        let fit = Fit::of(&records);

        let spent: Vec<Mean> = records.iter().map(|record| spent(&record.tally)).collect();
        let costs = costs(candidates, &spent);
        let believed = |(at, history): (usize, &&History)| Believed {
            candidate: candidates[at].clone(),
            verdicts: history.attempts.len(),
            last_step: history.last_step(),
            has_changed: policy.kind == Kind::Adaptive
                && history.changed_at.is_some_and(|step| history.count_since(step) < NEWS_FOR),
            spent: spent[at],
            cost: costs[at],
            traits: fit.arms[at],
        };
        let arms = histories.iter().enumerate().map(believed).collect();
        Self { arms, kind: policy.kind, now: memory.now, typical: fit.typical.curve() }
    }

    /// Whether some chain of the open arms is expected to bring more than it costs.
    pub fn is_worth_trying(&self, question: &Question) -> bool {
        self.likeliest().best_chain(question).value > 0.0
    }

    pub(super) fn likeliest(&self) -> Scenario {
        Scenario {
            curves: self.arms.iter().map(|arm| arm.traits.likeliest().curve()).collect(),
            costs: self.arms.iter().map(|arm| arm.cost).collect(),
            typical: self.typical,
        }
    }

    /// Draws from the beliefs, with their deviations scaled by `width`.
    pub(super) fn draw(&self, width: f64, random: &mut impl Rng) -> Scenario {
        let mut noise = || width * random.sample::<f64, _>(StandardNormal);
        let draw = |arm: &Believed| {
            let curve = arm.traits.draw([noise(), noise(), noise()]).curve();
            if arm.spent.value().is_none() {
                return (curve, arm.cost);
            }
            let deviation = COST_SCATTER / arm.spent.count.max(1.0).sqrt();
            (curve, arm.cost * (deviation * noise()).exp())
        };
        let (curves, costs) = self.arms.iter().map(draw).unzip();
        Scenario { curves, costs, typical: self.typical }
    }
}

fn spent(Tally([first, later @ ..]): &Tally) -> Mean {
    let mut spent = first.cost;
    for stage in later {
        spent.add_scaled(Mean { sum: stage.cost.sum / LATER_COST, ..stage.cost }, 1.0);
    }
    spent
}

/// An arm with neither a measured nor a configured cost is as dear as the dearest, so that it
/// never looks cheap.
fn costs(candidates: &[Candidate], spent: &[Mean]) -> Vec<f64> {
    let known = candidates.iter().zip(spent).map(|(candidate, spent)| {
        spent.value().or((candidate.cost > 0.0).then_some(candidate.cost))
    });
    let dearest = known.clone().flatten().fold(0.0, f64::max);
    known.map(|cost| cost.unwrap_or(dearest)).collect()
}

/// One way that the candidates may really be.
pub(super) struct Scenario {
    curves: Vec<Curve>,
    costs: Vec<f64>,
    typical: Curve,
}

/// What one arm's attempt at a task is expected to come to.
#[derive(Clone, Copy)]
pub(super) struct Forecast {
    pub passes: f64,
    /// The chance that it passes and is kept.
    pub right: f64,
    pub cost: f64,
}

impl Scenario {
    /// The chain's arms are places among the candidates.
    pub fn best_chain(&self, question: &Question) -> Chain {
        let attempt = |&arm: &usize| {
            Attempt::new(&self.curves[arm], question.worth, self.cost(arm, question))
        };
        let attempts: Vec<Attempt> = question.open.iter().map(attempt).collect();
        let search = Search { attempts: &attempts, task: self.difficulty(question) };
        let mut chain = search.best(question.attempts_left);
        for arm in &mut chain.arms {
            *arm = question.open[*arm];
        }
        chain
    }

    pub fn forecast(&self, arm: usize, question: &Question) -> Forecast {
        let task = self.difficulty(question);
        Forecast {
            passes: 1.0 - task.mean(&self.curves[arm].fails),
            right: task.mean(&self.curves[arm].right),
            cost: self.cost(arm, question),
        }
    }

    fn cost(&self, arm: usize, question: &Question) -> f64 {
        self.costs[arm] * if question.failed.is_empty() { 1.0 } else { LATER_COST }
    }

    fn difficulty(&self, question: &Question) -> Difficulty {
        let curves =
            question.failed.iter().map(|arm| arm.map_or(&self.typical, |at| &self.curves[at]));
        curves.fold(Difficulty::of_fresh_task(), |task, curve| task.after_failure(&curve.fails))
    }
}
