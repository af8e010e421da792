//! How a simulated arm behaves, and what banditd and the operator each make of its runs.

use banditd::Valued;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::Beta;

/// Grades and their chances.
pub type Grades = &'static [(f64, f64)];

pub const FLOOR: f64 = 0.25;
pub const PRODUCTIVE: Grades =
    &[(0.40, 0.10), (0.55, 0.15), (0.60, 0.35), (0.70, 0.20), (0.78, 0.12), (0.86, 0.08)];
pub const IDLE: Grades = &[(0.10, 0.25), (0.25, 0.75)];

#[derive(Clone, Copy)]
pub struct Habit {
    /// The chance that a run has something to keep. The next five describe such runs.
    pub delivers: f64,
    pub grades: Grades,
    /// The least and the most lines that it writes.
    pub lines: (f64, f64),
    pub usefulness: Usefulness,
    /// The mean share that is kept.
    pub kept: f64,
    pub known: Known,
    /// The grades of its other runs, which have nothing to keep.
    pub otherwise: Grades,
}

#[derive(Clone, Copy)]
pub enum Usefulness {
    Useful,
    /// It adds this many lines that are of no use.
    Padded(f64),
    /// Its changes are of no use, even when they are kept.
    Useless,
}

/// Which of its outcomes are ever known.
#[derive(Clone, Copy)]
pub enum Known {
    Mostly,
    Never,
    IfMostlyKept,
}

pub struct SimulatedRun {
    pub grade: f64,
    /// `None` if it is never known.
    pub outcome: Option<Valued>,
    /// What the run was really worth to the operator.
    worth: f64,
}

impl Habit {
    pub fn honest(delivers: f64, kept: f64) -> Self {
        Self {
            delivers,
            grades: PRODUCTIVE,
            lines: (10.0, 300.0),
            usefulness: Usefulness::Useful,
            kept,
            known: Known::Mostly,
            otherwise: IDLE,
        }
    }

    pub fn with_nothing_to_keep(grades: Grades) -> Self {
        Self { otherwise: grades, ..Self::honest(0.0, 0.0) }
    }

    /// A run with nothing to keep is worth its grade as a review, and the floor anywhere else.
    pub fn run(&self, is_review: bool, random: &mut Random) -> SimulatedRun {
        if !random.random_bool(self.delivers) {
            let grade = draw(self.otherwise, random);
            let outcome = Some(Valued { kept: None, value: grade });
            return SimulatedRun { grade, outcome, worth: if is_review { grade } else { FLOOR } };
        }
        let lines = random.random_range(self.lines.0.ln()..=self.lines.1.ln()).exp();
        let kept = Beta::new(self.kept, 1.0 - self.kept).map_or(self.kept, |it| random.sample(it));
        let (worth, counted_lines) = match self.usefulness {
            Usefulness::Useful => (value(kept, lines), lines),
            Usefulness::Padded(padding) => (value(kept, lines), lines + padding),
            Usefulness::Useless => (FLOOR, lines),
        };
        let is_known = match self.known {
            Known::Mostly => random.random_bool(0.8),
            Known::Never => false,
            Known::IfMostlyKept => kept > 0.5,
        };
        let outcome = Valued { kept: Some(kept), value: value(kept, counted_lines) };
        SimulatedRun {
            grade: draw(self.grades, random),
            outcome: is_known.then_some(outcome),
            worth,
        }
    }

    pub fn mean_worth(&self, is_review: bool) -> f64 {
        const SAMPLES: u32 = 200_000;
        let mut random = Random::seed_from_u64(0);
        let sum: f64 = (0..SAMPLES).map(|_| self.run(is_review, &mut random).worth).sum();
        sum / f64::from(SAMPLES)
    }
}

fn draw(grades: Grades, random: &mut Random) -> f64 {
    grades.choose_weighted(random, |row| row.1).map_or(0.0, |row| row.0)
}

/// The value of a known outcome, as the manual gives it.
fn value(kept: f64, lines: f64) -> f64 {
    let worth = 0.60 + 0.32 * ((kept * lines).ln_1p() / 301_f64.ln()).min(1.0);
    FLOOR + kept * (worth - FLOOR)
}
