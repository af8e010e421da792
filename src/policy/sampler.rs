//! One round of Thompson sampling, and the honest probability of what it picked.

use std::sync::OnceLock;

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::belief::Belief;

pub(super) const CHANGE_NOTE: &str = "has probably changed, so its older rewards count for little";

pub struct Sampler {
    pub(super) contenders: Vec<Contender>,
    pub(super) reserves: Vec<Reserve>,
}

pub(super) struct Contender {
    pub arm: String,
    pub belief: Belief,
    /// Taken off the draw, for the arm's cost.
    pub penalty: f64,
    pub observations: i64,
    pub has_changed: bool,
    /// Its chance of being a single pick, which takes an integral to find.
    pub chance_alone: OnceLock<f64>,
}

/// A share of selections in which one contender takes the first place, whatever the draws.
pub(super) struct Reserve {
    pub at: usize,
    pub share: f64,
    pub why: &'static str,
}

impl Reserve {
    /// The reserve that this selection goes to, if any.
    pub fn roll<'a>(reserves: &'a [Self], random: &mut impl Rng) -> Option<&'a Self> {
        let mut roll: f64 = random.random();
        reserves.iter().find(|reserve| {
            roll -= reserve.share;
            roll < 0.0
        })
    }

    pub fn note(&self) -> String {
        format!("has {:.1}% of picks set aside, {}", 100.0 * self.share, self.why)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    pub arm: String,
    /// The chance that this arm was among the picks.
    pub probability: f64,
}

/// How one candidate fared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explained {
    pub arm: String,
    pub observations: i64,
    /// The mean and deviation of what was drawn from.
    pub estimate: f64,
    pub spread: f64,
    pub penalty: f64,
    /// After the penalty.
    pub draw: f64,
    pub probability: f64,
    pub notes: Vec<String>,
}

pub struct Draw<'a> {
    sampler: &'a Sampler,
    /// Contenders and their draws, in the order of their places.
    ranked: Vec<(usize, f64)>,
    reserved: Option<&'a Reserve>,
    k: usize,
}

impl Sampler {
    /// Picks `k` distinct arms, or all if there are no more.
    pub fn draw(&self, k: usize, random: &mut impl Rng) -> Draw<'_> {
        let reserved = Reserve::roll(&self.reserves, random);
        let draws = self
            .contenders
            .iter()
            .map(|contender| contender.belief.sample(random) - contender.penalty);
        let mut ranked: Vec<(usize, f64)> = draws.enumerate().collect();
        let is_reserved = |at| reserved.is_some_and(|reserve| reserve.at == at);
        ranked.sort_by(|a, b| is_reserved(b.0).cmp(&is_reserved(a.0)).then(b.1.total_cmp(&a.1)));
        Draw { sampler: self, ranked, reserved, k: k.min(self.contenders.len()) }
    }

    fn probability(&self, at: usize, k: usize) -> f64 {
        match k {
            1 => *self.contenders[at].chance_alone.get_or_init(|| self.integrate(at, k)),
            _ => self.integrate(at, k),
        }
    }

    fn integrate(&self, at: usize, k: usize) -> f64 {
        let own = &self.contenders[at];
        let among_best = |k, without: Option<usize>| {
            let rivals = self
                .contenders
                .iter()
                .enumerate()
                .filter(|&(other, _)| other != at && Some(other) != without);
            let rivals: Vec<_> =
                rivals.map(|(_, rival)| (rival.belief, own.penalty - rival.penalty)).collect();
            own.belief.chance_among_best(&rivals, k)
        };
        let when_reserved = |reserve: &Reserve| {
            if reserve.at == at { 1.0 } else { among_best(k - 1, Some(reserve.at)) }
        };
        let open: f64 = 1.0 - self.reserves.iter().map(|reserve| reserve.share).sum::<f64>();
        let reserved: f64 =
            self.reserves.iter().map(|reserve| reserve.share * when_reserved(reserve)).sum();
        round(open * among_best(k, None) + reserved).clamp(1e-6, 1.0)
    }
}

impl Draw<'_> {
    /// The picks' places among the candidates.
    pub fn winners(&self) -> impl Iterator<Item = usize> {
        self.ranked[..self.k].iter().map(|&(at, _)| at)
    }

    pub fn picks(&self) -> Vec<Pick> {
        let pick = |at: usize| Pick {
            arm: self.sampler.contenders[at].arm.clone(),
            probability: self.sampler.probability(at, self.k),
        };
        self.winners().map(pick).collect()
    }

    /// Every candidate, picks first.
    pub fn explanation(&self) -> Vec<Explained> {
        let explained = |(place, &(at, draw)): (usize, &(usize, f64))| {
            let contender = &self.sampler.contenders[at];
            let summary = contender.belief.summary();
            Explained {
                arm: contender.arm.clone(),
                observations: contender.observations,
                estimate: round(summary.mean),
                spread: round(summary.deviation),
                penalty: round(contender.penalty),
                draw: round(draw),
                probability: self.sampler.probability(at, self.k),
                notes: self.notes(place, at),
            }
        };
        self.ranked.iter().enumerate().map(explained).collect()
    }

    fn notes(&self, place: usize, at: usize) -> Vec<String> {
        let mut notes = Vec::new();
        match self.reserved.filter(|reserve| reserve.at == at) {
            Some(reserve) => notes.push(format!("picked {}", reserve.why)),
            None if place < self.k => notes.push("picked for its high draw".to_owned()),
            None => {}
        }
        notes.extend(self.sampler.reserves.iter().filter(|it| it.at == at).map(Reserve::note));
        if self.sampler.contenders[at].has_changed {
            notes.push(CHANGE_NOTE.to_owned());
        }
        notes
    }
}

/// Hides the last digits, which depend on the order in which sums were taken.
pub(super) fn round(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}
