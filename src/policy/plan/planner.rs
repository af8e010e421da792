//! Thompson sampling over chains, and the honest probability of what it picked.
//!
//! No formula gives the chance that an arm heads the best chain. So a number of scenarios are drawn
//! beforehand, and a selection takes one of them at random. An arm's probability is then exactly
//! the share of them in which it goes first.

use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};

use super::model::{Model, Question, Scenario};
use crate::policy::evidence::BanditEvidence;
use crate::policy::sampler::{self, Explained, Pick, Reserve, round};
use crate::policy::selection::{Kind, probation};

const SCENARIOS: usize = 64;
/// Draws are narrowed by this factor: exact Thompson sampling explores more than pays.
const SHARPNESS: f64 = 0.5;
/// The share of first attempts set aside for the arms with fewer verdicts than `TRIAL_VERDICTS`.
/// Draws alone might never try them, since they are taken to be dear.
const TRIAL_SHARE: f64 = 0.25;
const TRIAL_VERDICTS: usize = 2;
/// The share set aside for the longest-unseen arm, so that no arm is ever out of reach.
const RECHECK_SHARE: f64 = 0.005;
/// An explanation gives costs as shares of the worth, and so needs one above zero.
const LEAST_WORTH: f64 = 0.01;

/// How a task's remaining attempts are meant to go.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The pick, and then the arms that are to follow if it fails.
    pub chain: Vec<String>,
    /// The chance that the pick passes.
    pub chance: f64,
    /// The pick's usual cost, in dollars.
    pub cost: Option<f64>,
}

pub struct Planner {
    model: Arc<Model>,
    question: Question,
    likeliest: Scenario,
    /// Each with the arm that heads its best chain.
    scenarios: Vec<(Scenario, usize)>,
    reserves: Vec<Reserve>,
}

pub struct Draw<'a> {
    planner: &'a Planner,
    scenario: &'a Scenario,
    arm: usize,
    reserved: Option<&'a Reserve>,
}

impl Planner {
    /// The question must have an open arm.
    pub fn new(model: Arc<Model>, question: Question, bandit: &BanditEvidence) -> Self {
        let is_adaptive = model.kind == Kind::Adaptive;
        let width = if is_adaptive { SHARPNESS } else { 1.0 };
        // The scenarios follow from the evidence, so that a seed replays and they can be cached.
        let mut random = Xoshiro256PlusPlus::seed_from_u64(model.now);
        let draw = |_| {
            let scenario = model.draw(width, &mut random);
            let first = scenario.best_chain(&question).arms.first().copied();
            (scenario, first.unwrap_or(question.open[0]))
        };
        let scenarios = (0..SCENARIOS).map(draw).collect();
        // A first attempt tells most about an arm, and others can still make up for it.
        let has_reserves = is_adaptive && question.failed.is_empty();
        let reserves = if has_reserves { reserves(&model, &question.open, bandit) } else { vec![] };
        Self { likeliest: model.likeliest(), model, question, scenarios, reserves }
    }

    pub fn answers(&self, question: &Question) -> bool {
        self.question == *question
    }

    pub fn draw(&self, random: &mut impl Rng) -> Draw<'_> {
        let reserved = Reserve::roll(&self.reserves, random);
        let (scenario, first) = &self.scenarios[random.random_range(..SCENARIOS)];
        Draw { planner: self, scenario, arm: reserved.map_or(*first, |it| it.at), reserved }
    }

    fn probability(&self, arm: usize) -> f64 {
        let open = 1.0 - self.reserves.iter().map(|it| it.share).sum::<f64>();
        let reserved: f64 = self.reserves.iter().filter(|it| it.at == arm).map(|it| it.share).sum();
        let wins = self.scenarios.iter().filter(|&&(_, first)| first == arm).count();
        round(open * wins as f64 / SCENARIOS as f64 + reserved)
    }

    fn spelling(&self, arm: usize) -> String {
        self.model.arms[arm].candidate.spelling.clone()
    }

    /// The arms that are expected to be worth trying if `arm` fails, in order.
    fn followers(&self, arm: usize) -> Vec<usize> {
        let chain = self.likeliest.best_chain(&self.question.after_failure(arm));
        if chain.value > 0.0 { chain.arms } else { Vec::new() }
    }

    /// The deviation, among the scenarios, of the chance that the arm's work is right.
    fn spread(&self, arm: usize) -> f64 {
        let right = |scenario: &Scenario| scenario.forecast(arm, &self.question).right;
        let likeliest = right(&self.likeliest);
        let squares = self.scenarios.iter().map(|(it, _)| (right(it) - likeliest).powi(2));
        (squares.sum::<f64>() / SCENARIOS as f64).sqrt()
    }
}

fn reserves(model: &Model, open: &[usize], bandit: &BanditEvidence) -> Vec<Reserve> {
    let arms = Vec::from_iter(open.iter().map(|&at| &model.arms[at].candidate.arm));
    let on_probation = probation(bandit, &arms).into_iter();
    let mut reserves = Vec::from_iter(on_probation.map(|it| Reserve { at: open[it.at], ..it }));

    let on_trial = open.iter().filter(|&&at| model.arms[at].verdicts < TRIAL_VERDICTS);
    let share = TRIAL_SHARE / on_trial.clone().count() as f64;
    reserves.extend(on_trial.map(|&at| Reserve { at, share, why: "to be tried on a task" }));

    let last_seen = |&at: &usize| Some((model.arms[at].last_step?, at));
    if let Some((_, at)) = open.iter().filter_map(last_seen).min() {
        reserves.push(Reserve { at, share: RECHECK_SHARE, why: "as the longest unseen" });
    }
    reserves
}

impl Draw<'_> {
    pub fn pick(&self) -> Pick {
        Pick {
            arm: self.planner.spelling(self.arm),
            probability: self.planner.probability(self.arm),
        }
    }

    pub fn plan(&self) -> Plan {
        let planner = self.planner;
        let chain = [self.arm].into_iter().chain(planner.followers(self.arm));
        let forecast = planner.likeliest.forecast(self.arm, &planner.question);
        Plan {
            chain: chain.map(|arm| planner.spelling(arm)).collect(),
            chance: round(forecast.passes),
            cost: planner.model.arms[self.arm].spent.value().map(|_| round(forecast.cost)),
        }
    }

    /// Every open arm, the pick first. Estimates and draws are chances that the attempt passes and
    /// is kept, and a penalty is its cost as a share of the task's worth.
    pub fn explanation(&self) -> Vec<Explained> {
        let Planner { model, question, likeliest, .. } = self.planner;
        let followers = self.planner.followers(self.arm);
        let explained = |&arm: &usize| {
            let forecast = likeliest.forecast(arm, question);
            let penalty = forecast.cost / question.worth.max(LEAST_WORTH);
            Explained {
                arm: self.planner.spelling(arm),
                observations: model.arms[arm].verdicts as i64,
                estimate: round(forecast.right),
                spread: round(self.planner.spread(arm)),
                penalty: round(penalty),
                draw: round(self.scenario.forecast(arm, question).right - penalty),
                probability: self.planner.probability(arm),
                notes: self.notes(arm, &followers),
            }
        };
        let others = question.open.iter().filter(|&&arm| arm != self.arm);
        let mut all: Vec<Explained> =
            [&self.arm].into_iter().chain(others).map(explained).collect();
        all[1..].sort_by(|a, b| b.draw.total_cmp(&a.draw));
        all
    }

    fn notes(&self, arm: usize, followers: &[usize]) -> Vec<String> {
        let Planner { model, question, reserves, .. } = self.planner;
        let mut notes = Vec::new();
        if arm == self.arm {
            let why = self.reserved.map_or("as the start of the best chain drawn", |it| it.why);
            notes.push(format!("picked {why}"));
        }
        if let Some(place) = followers.iter().position(|&follower| follower == arm) {
            notes.push(format!("is planned for attempt {}", question.failed.len() + place + 2));
        }
        notes.extend(reserves.iter().filter(|it| it.at == arm).map(Reserve::note));
        if model.arms[arm].has_changed {
            notes.push(sampler::CHANGE_NOTE.to_owned());
        }
        notes
    }
}
