//! Learns every arm's traits from its tally.
//!
//! Arms scatter around a typical arm, which is learned with them, so each borrows from the others
//! what its own attempts do not show. Fisher scoring finds the likeliest traits, and its curvature
//! says how sure they are.

use std::array;

use super::curve::{ByLevel, Curve, Difficulty, Traits, chance_of, log_odds};
use super::matrix::{Matrix, Vector};
use super::tally::{Mean, Tally};

/// The typical arm until the attempts show otherwise. It is right on 60% of fresh tasks and on
/// about 40% of those that another failed, and 18% of its wrong work passes.
const GUESS: Traits = Traits { skill: 0.4, steepness: 0.85, fooling: -1.5 };
/// How far off that guess may be.
const GUESS_DEVIATION: Traits = Traits { skill: 1.0, steepness: 0.45, fooling: 3.0 };
/// How far an arm usually lies from the typical one. All arms face the same checks, so they differ
/// less in fooling than in skill.
const USUAL_DISTANCE: Traits = Traits { skill: 0.8, steepness: 0.3, fooling: 0.25 };

/// What a guess counts for in the traits that the fit starts from, in attempts.
const STARTING_GUESS: f64 = 3.0;
/// More rounds than this pick no better.
const ROUNDS: usize = 6;
/// A step is cut to this length and then damped, since the arms all move at once.
const LONGEST_STEP: f64 = 1.0;
const DAMPING: f64 = 0.8;

/// What one arm has shown.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub tally: Tally,
    /// The arms whose failures it took over, by their places among the records, and how often.
    /// `None` is an arm that is not among them.
    pub followed: Vec<(Option<usize>, f64)>,
}

/// A normal belief about one arm's traits.
#[derive(Clone, Copy, Debug)]
pub struct Fitted {
    mean: Vector,
    root: Matrix,
}

impl Fitted {
    pub fn likeliest(&self) -> Traits {
        self.mean.into()
    }

    /// Takes three independent normal numbers around zero.
    pub fn draw(&self, noise: [f64; 3]) -> Traits {
        (self.mean + self.root * Vector(noise)).into()
    }
}

pub struct Fit {
    pub typical: Traits,
    /// In the order of the records.
    pub arms: Vec<Fitted>,
}

impl Fit {
    pub fn of(records: &[Record]) -> Self {
        let mut all = Tally::default();
        for record in records {
            all.add_scaled(&record.tally, 1.0);
        }
        let mut typical = rough_traits(&all, GUESS);
        let start = |record: &Record| Estimate {
            traits: rough_traits(&record.tally, typical).into(),
            ..Estimate::default()
        };
        let mut estimates: Vec<Estimate> = records.iter().map(start).collect();
        for _ in 0..ROUNDS {
            typical = improve(records, typical, &mut estimates);
        }
        let fitted = |it: &Estimate| Fitted { mean: it.traits, root: it.covariance.root() };
        Self { typical, arms: estimates.iter().map(fitted).collect() }
    }
}

/// One arm, while the fit goes on.
#[derive(Default)]
struct Estimate {
    traits: Vector,
    covariance: Matrix,
    /// The precision with which it is expected to be like the typical arm.
    pull: Matrix,
    /// Where it would go in this round if the typical arm stayed.
    step: Vector,
}

impl Estimate {
    /// The further an arm lies from the typical one, the less it is pulled back. That makes the
    /// scatter a Cauchy distribution, in which one arm can be quite unlike all the others.
    fn loosen(&mut self, typical: Vector) {
        let Vector(usual) = USUAL_DISTANCE.into();
        let Vector(own) = self.traits - typical;
        let precision = |at: usize| {
            2.0 / (usual[at].powi(2) + own[at].powi(2) + self.covariance.on_diagonal(at))
        };
        self.pull = Matrix::diagonal(array::from_fn(precision));
    }
}

/// Takes one step for all arms and the typical one together, and returns the latter.
fn improve(records: &[Record], typical: Traits, estimates: &mut [Estimate]) -> Traits {
    let curves: Vec<Curve> = estimates.iter().map(|it| Traits::from(it.traits).curve()).collect();
    let typical_curve = typical.curve();
    let typical = Vector::from(typical);
    let mut information = Matrix::diagonal(Vector::from(GUESS_DEVIATION).0.map(|it| it.powi(-2)));
    let mut score = information * (Vector::from(GUESS) - typical);

    for ((arm, record), curve) in estimates.iter_mut().zip(records).zip(&curves) {
        let earlier_fails = earlier_fails(record, &curves, &typical_curve);
        let own = Likelihood::of(&record.tally, arm.traits.into(), curve, &earlier_fails);
        arm.loosen(typical);
        arm.covariance = (own.information + arm.pull).inverse();
        arm.step = arm.covariance * (own.score + arm.pull * (typical - arm.traits));
        score = score + arm.pull * (arm.traits + arm.step - typical);
        information = information + arm.pull * arm.covariance * own.information;
    }

    let shift = (information.inverse() * score).at_most(LONGEST_STEP);
    for arm in estimates {
        let step = arm.step + arm.covariance * (arm.pull * shift);
        arm.traits = arm.traits + step.at_most(LONGEST_STEP) * DAMPING;
    }
    (typical + shift * DAMPING).into()
}

/// Traits from plain shares, so that few rounds are needed.
fn rough_traits(tally: &Tally, guess: Traits) -> Traits {
    let all = tally.of_all_stages();
    // Only so many of the failures would have an outcome by now, had they passed.
    let known = all.kept.count / all.passed.sum.max(all.kept.count).max(f64::MIN_POSITIVE);
    let fooled =
        Mean { sum: all.kept.misses(), count: all.kept.misses() + known * all.passed.misses() };
    let usually_fools = chance_of(guess.fooling);
    let fools = fooled.with_guess(usually_fools, STARTING_GUESS);

    let usually_fails = (1.0 - chance_of(guess.skill)) * (1.0 - usually_fools);
    let fails = 1.0 - tally.0[0].passed.with_guess(1.0 - usually_fails, STARTING_GUESS);
    let right = (1.0 - fails / (1.0 - fools)).clamp(0.1, 0.99);
    Traits { skill: log_odds(right), fooling: log_odds(fools), ..guess }
}

/// The chances of failing of the arms that went before this one, up to a common factor.
fn earlier_fails(record: &Record, curves: &[Curve], typical: &Curve) -> ByLevel {
    let mut fails = ByLevel::default();
    for &(arm, times) in &record.followed {
        let curve = arm.map_or(typical, |at| &curves[at]);
        for (sum, chance) in fails.iter_mut().zip(curve.fails) {
            *sum += times * chance;
        }
    }
    fails
}

/// The gradient and the expected curvature of the log likelihood of one arm's tally.
#[derive(Default)]
struct Likelihood {
    score: Vector,
    information: Matrix,
}

impl Likelihood {
    fn of(tally: &Tally, traits: Traits, curve: &Curve, earlier_fails: &ByLevel) -> Self {
        let (by_skill, by_steepness) = traits.derivatives(curve);
        let mut likelihood = Self::default();
        let mut task = Difficulty::of_fresh_task();
        for stage in &tally.0 {
            if stage.passed.count > 0.0 {
                let right = task.mean(&curve.right);
                let fooled = (1.0 - right) * curve.fools;
                let passes = right + fooled;
                let kept = right / passes;
                let of_right = Vector([task.mean(&by_skill), task.mean(&by_steepness), 0.0]);
                let of_passes = (of_right + Vector([0.0, 0.0, fooled])) * (1.0 - curve.fools);
                let of_kept = (of_right - of_passes * kept) * passes.recip();
                likelihood.add(stage.passed, passes, of_passes);
                likelihood.add(stage.kept, kept, of_kept);
            }
            task = task.after_failure(earlier_fails);
        }
        likelihood
    }

    /// Adds flips of a coin with this `chance`, which has this `gradient` in the traits.
    fn add(&mut self, flips: Mean, chance: f64, gradient: Vector) {
        let precision = (chance * (1.0 - chance)).max(1e-9).recip();
        self.score = self.score + gradient * ((flips.sum - flips.count * chance) * precision);
        self.information = self.information + Matrix::outer(gradient, flips.count * precision);
    }
}
