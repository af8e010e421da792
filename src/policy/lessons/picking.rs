//! Picks among the lessons that fit a task: by relevance first, and then by a draw of each effect.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::effects::Effect;
use super::runs::Runs;
use crate::policy::arm::Arm;
use crate::policy::sampler::{Explained, Pick, round};
use crate::policy::select::Choice;
use crate::policy::withholding::withhold;

/// Every run records its candidates, so there are no more than this unless more are asked for.
const MOST_CANDIDATES: usize = 24;
/// The most relevant lesson is this far ahead of one that fits every task, in units of effect.
const RELEVANCE_WEIGHT: f64 = 1.5;
/// Draws are narrowed by this factor: exact Thompson sampling explores more than pays.
const SHARPNESS: f64 = 0.6;
/// A lesson whose drawn effect is below this is left out, even if there is room for it.
const LEAST_EFFECT: f64 = -0.1;
/// That does not happen before it has been given this often.
const FIRST_RUNS: usize = 10;
/// From then on it is also left out with this chance, until this many runs have gone without it.
const CONTROLS: (f64, usize) = (0.25, 20);
/// The picks are those of one round among this many, so their shares are exact probabilities.
const ROUNDS: usize = 100;

/// A lesson that fits the task.
#[derive(Clone)]
pub struct Fit<'a> {
    pub arm: &'a Arm,
    /// The name to answer with.
    pub spelling: &'a str,
    pub bytes: usize,
    /// 0 for a lesson that fits only because it fits every task, and about 1 for a plain fit.
    pub relevance: f64,
    pub reasons: Vec<String>,
}

impl<'a> Fit<'a> {
    pub fn for_every_task(arm: &'a Arm, spelling: &'a str, bytes: usize) -> Self {
        Self { arm, spelling, bytes, relevance: 0.0, reasons: Vec::new() }
    }
}

pub struct Request {
    pub k: usize,
    /// The most bytes that the picks may have together.
    pub budget: usize,
    /// The chance that each pick is withheld.
    pub withhold: f64,
    pub explain: bool,
}

struct Contender<'a> {
    fit: Fit<'a>,
    effect: Effect,
    head_start: f64,
}

/// One draw of every contender's effect, and what it picks.
struct Round {
    draws: Vec<f64>,
    /// The most relevant first.
    picks: Vec<usize>,
    over_budget: Vec<usize>,
}

pub fn pick(fits: Vec<Fit<'_>>, runs: &Runs, request: &Request, random: &mut impl Rng) -> Choice {
    let contenders = shortlist(fits, runs, request.k.max(MOST_CANDIDATES), random);
    let chosen = Round::play(&contenders, request, random);
    let mut wins = vec![0_u32; contenders.len()];
    let others = (1..ROUNDS).flat_map(|_| Round::play(&contenders, request, random).picks);
    for at in others.chain(chosen.picks.iter().copied()) {
        wins[at] += 1;
    }
    let probability = |at: usize| f64::from(wins[at]) / ROUNDS as f64;
    let spelling = |at: usize| contenders[at].fit.spelling.to_owned();

    let picks =
        chosen.picks.iter().map(|&at| Pick { arm: spelling(at), probability: probability(at) });
    let (picks, trial) = withhold(picks.collect(), request.withhold, random);
    let passed_over = (0..contenders.len()).filter(|at| !chosen.picks.contains(at));
    let explained = chosen.picks.iter().copied().chain(passed_over).filter(|_| request.explain);
    Choice {
        candidates: (0..contenders.len()).map(spelling).collect(),
        explanation: explained
            .map(|at| chosen.explain(at, &contenders[at], probability(at)))
            .collect(),
        picks,
        trial,
        ..Choice::default()
    }
}

fn shortlist<'a>(
    fits: Vec<Fit<'a>>,
    runs: &Runs,
    most: usize,
    random: &mut impl Rng,
) -> Vec<Contender<'a>> {
    let highest = fits.iter().map(|fit| fit.relevance).fold(1.0, f64::max);
    let mut ranked = Vec::from_iter(fits.into_iter().map(|fit| {
        let head_start = RELEVANCE_WEIGHT * fit.relevance / highest;
        let contender = Contender { effect: runs.effect(fit.arm), head_start, fit };
        (contender.draw(random) + head_start, contender)
    }));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(most).map(|(_, contender)| contender).collect()
}

impl Contender<'_> {
    fn draw(&self, random: &mut impl Rng) -> f64 {
        let belief = self.effect.belief;
        belief.mean + SHARPNESS * belief.deviation * random.sample::<f64, _>(StandardNormal)
    }

    fn seems_harmful(&self, draw: f64) -> bool {
        draw < LEAST_EFFECT && self.effect.with >= FIRST_RUNS
    }

    /// A lesson that is always given cannot be told from its topic.
    fn needs_controls(&self) -> bool {
        self.effect.with >= FIRST_RUNS && self.effect.without < CONTROLS.1
    }
}

impl Round {
    fn play(all: &[Contender<'_>], request: &Request, random: &mut impl Rng) -> Self {
        let draws = Vec::from_iter(all.iter().map(|contender| contender.draw(random)));
        let score = |at: usize| draws[at] + all[at].head_start;
        let is_left_out = |at: usize, roll: f64| {
            all[at].seems_harmful(draws[at]) || all[at].needs_controls() && roll < CONTROLS.0
        };
        let mut picks =
            Vec::from_iter((0..all.len()).filter(|&at| !is_left_out(at, random.random())));
        picks.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
        picks.truncate(request.k);

        picks.sort_by(|&a, &b| all[b].head_start.total_cmp(&all[a].head_start));
        let mut room = request.budget;
        let (picks, over_budget) = picks.into_iter().partition(|&at| {
            let left = room.checked_sub(all[at].fit.bytes);
            room = left.unwrap_or(room);
            left.is_some()
        });
        Self { draws, picks, over_budget }
    }

    fn explain(&self, at: usize, contender: &Contender<'_>, probability: f64) -> Explained {
        let Contender { fit, effect, .. } = contender;
        let mut notes = vec![if fit.reasons.is_empty() {
            "fits every task, since it does not say which it is for".to_owned()
        } else {
            format!("fits by {} (relevance {:.1})", fit.reasons.join(", "), fit.relevance)
        }];
        if contender.seems_harmful(self.draws[at]) {
            notes.push("left out, since it may do harm".to_owned());
        } else if self.over_budget.contains(&at) {
            notes.push(format!("left out, since its {} bytes would pass the budget", fit.bytes));
        }
        if contender.needs_controls() {
            notes.push("is sometimes left out for now, so that it can be measured".to_owned());
        }
        Explained {
            arm: fit.spelling.to_owned(),
            observations: effect.with as i64,
            estimate: round(effect.belief.mean * effect.unit),
            spread: round(effect.belief.deviation * effect.unit),
            penalty: 0.0,
            draw: round(self.draws[at] * effect.unit),
            probability,
            notes,
        }
    }
}
