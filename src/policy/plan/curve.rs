//! How an arm's chances fall as a task gets harder.
//!
//! A task's difficulty is never seen. It is one of a few levels, and each failure makes the higher
//! levels likelier. That is all that ties one attempt to the next.

use std::array;

use super::matrix::Vector;

/// How many levels of difficulty are told apart.
const LEVELS: usize = 8;
/// The distance between two levels, in deviations of a fresh task's difficulty.
const SPACING: f64 = 0.65;
/// Averaging a logistic curve over normal difficulties divides its log odds by about
/// √(1 + this × slope²).
const FLATTENING: f64 = 0.35;

/// One figure for each level of difficulty, easiest first.
pub type ByLevel = [f64; LEVELS];

fn difficulty_at(level: usize) -> f64 {
    SPACING * (level as f64 - (LEVELS - 1) as f64 / 2.0)
}

pub fn chance_of(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

pub fn log_odds(chance: f64) -> f64 {
    (chance / (1.0 - chance)).ln()
}

/// The chance of each level of difficulty, for one task.
#[derive(Clone, Copy, Debug)]
pub struct Difficulty(pub ByLevel);

impl Difficulty {
    pub fn of_fresh_task() -> Self {
        Self::in_proportion_to(array::from_fn(|level| (-difficulty_at(level).powi(2) / 2.0).exp()))
    }

    /// The task once an attempt has failed that had these chances of failing.
    pub fn after_failure(self, fails: &ByLevel) -> Self {
        Self::in_proportion_to(array::from_fn(|level| self.0[level] * fails[level]))
    }

    pub fn mean(&self, figures: &ByLevel) -> f64 {
        self.0.iter().zip(figures).map(|(chance, figure)| chance * figure).sum()
    }

    fn in_proportion_to(weights: ByLevel) -> Self {
        let sum = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Self(weights.map(|weight| weight / sum))
    }
}

/// What is learned of an arm, on scales where normal distributions fit.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// The log odds that its work on a fresh task is right, which means that it passes and is kept.
    pub skill: f64,
    /// The log of how fast those log odds fall with difficulty.
    pub steepness: f64,
    /// The log odds that its wrong work passes the check all the same.
    pub fooling: f64,
}

impl From<Vector> for Traits {
    fn from(Vector([skill, steepness, fooling]): Vector) -> Self {
        Self { skill, steepness, fooling }
    }
}

impl From<Traits> for Vector {
    fn from(traits: Traits) -> Self {
        Self([traits.skill, traits.steepness, traits.fooling])
    }
}

/// An arm's chances at each level of difficulty.
#[derive(Clone, Copy, Debug)]
pub struct Curve {
    pub right: ByLevel,
    pub fails: ByLevel,
    /// The chance that wrong work passes.
    pub fools: f64,
}

impl Traits {
    pub fn curve(self) -> Curve {
        let (slope, scale) = self.slope_and_scale();
        let fools = chance_of(self.fooling);
        // The levels are evenly spaced, so two exponentials serve for all. This is a hot spot.
        let growth = (slope * SPACING).exp();
        let mut odds_against = (slope * difficulty_at(0) - scale * self.skill).exp();
        let mut right = [0.0; LEVELS];
        for chance in &mut right {
            *chance = 1.0 / (1.0 + odds_against);
            odds_against *= growth;
        }
        Curve { right, fails: right.map(|right| (1.0 - right) * (1.0 - fools)), fools }
    }

    /// How fast the chances of right work on its `curve` grow with skill, and with steepness.
    pub fn derivatives(self, curve: &Curve) -> (ByLevel, ByLevel) {
        let (slope, scale) = self.slope_and_scale();
        let by_log_odds = curve.right.map(|right| right * (1.0 - right));
        let through_scale = self.skill * FLATTENING * slope * slope / scale;
        let by_steepness =
            |level: usize| by_log_odds[level] * (through_scale - slope * difficulty_at(level));
        (by_log_odds.map(|rate| rate * scale), array::from_fn(by_steepness))
    }

    /// The scale keeps the chance on a fresh task the same, whatever the slope.
    fn slope_and_scale(self) -> (f64, f64) {
        let slope = self.steepness.exp();
        (slope, (1.0 + FLATTENING * slope * slope).sqrt())
    }
}
