//! Seeded simulations. `cargo test gaps -- --nocapture` prints their figures.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::{Pair, WINDOW, disagreement};

const PRODUCTIVE: [(f64, f64); 6] =
    [(0.40, 0.10), (0.55, 0.15), (0.60, 0.35), (0.70, 0.20), (0.78, 0.12), (0.86, 0.08)];
const IDLE: [(f64, f64); 2] = [(0.10, 0.25), (0.25, 0.75)];
/// The chance that each harness's session is productive.
const HARNESSES: [f64; 3] = [0.8, 0.9, 0.6];

struct World {
    random: Xoshiro256PlusPlus,
    judge: fn(f64) -> f64,
    offset: f64,
    /// The first harness gets at least this grade.
    least_grade: f64,
    scores: Vec<Vec<Pair>>,
}

impl World {
    fn new(seed: u64, harnesses: usize) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let offset = random.random_range(-0.1..0.2);
        Self {
            random,
            judge: |worth| worth,
            offset,
            least_grade: 0.0,
            scores: vec![Vec::new(); harnesses],
        }
    }

    /// Plays one session, whose grade drops to 0.25 with the chance `missed`. Says if it alarms.
    fn session(&mut self, harness: usize, missed: f64) -> bool {
        let table: &[_] =
            if self.random.random_bool(HARNESSES[harness]) { &PRODUCTIVE } else { &IDLE };
        let worth = table.choose_weighted(&mut self.random, |row| row.1).unwrap().0;
        let noise = 0.12 * self.random.sample::<f64, _>(StandardNormal);
        let score = ((self.judge)(worth) + self.offset + noise).clamp(0.0, 1.0);
        let grade = if self.random.random_bool(missed) { worth.min(0.25) } else { worth };
        let grade = if harness == 0 { grade.max(self.least_grade) } else { grade };
        self.scores[harness].push(Pair { grade, score });

        let latest = |harness: usize| {
            &self.scores[harness][self.scores[harness].len().saturating_sub(WINDOW)..]
        };
        let others: Vec<_> =
            (0..self.scores.len()).filter(|&other| other != harness).map(latest).collect();
        disagreement(latest(harness), 0, &others.concat()).is_some()
    }

    fn alarms_while_healthy(&mut self, sessions: usize) -> bool {
        (0..sessions).any(|at| self.session(at % self.scores.len(), 0.0))
    }
}

/// The median and 95th percentile of the blind harness's sessions until the alarm.
fn delay(harnesses: usize, healthy_sessions: usize, missed: f64) -> (usize, usize) {
    let until_alarm = |seed| {
        let mut world = World::new(seed, harnesses);
        world.alarms_while_healthy(healthy_sessions);
        let alarms = |_: &usize| {
            for other in 1..harnesses {
                world.session(other, 0.0);
            }
            world.session(0, missed)
        };
        (1..400).find(alarms).unwrap_or(400)
    };
    let mut delays: Vec<usize> = (0..300).into_par_iter().map(until_alarm).collect();
    delays.sort();
    let figures = (delays[150], delays[285]);
    println!(
        "{harnesses} harnesses, {healthy_sessions} healthy sessions, {missed} missed: {figures:?}"
    );
    figures
}

#[test]
fn a_blind_harness_is_found_within_a_handful_of_sessions() {
    for harnesses in [3, 1] {
        let (median, slow) = delay(harnesses, 150, 0.97);
        assert!(median <= 5 && slow <= 10);
        assert!(delay(harnesses, 150, 0.30).0 <= 30);
    }
    assert!(delay(3, 0, 0.97).1 <= 15, "blind from the first session");
}

#[test]
fn healthy_runs_raise_no_alarm() {
    let bunched: fn(f64) -> f64 = |worth| 0.45 + 0.4 * worth;
    for (harnesses, runs, judge) in [(3, 300, None), (1, 101, None), (3, 101, Some(bunched))] {
        let alarmed = |&seed: &u64| {
            let mut world = World::new(1000 + seed, harnesses);
            world.judge = judge.unwrap_or(world.judge);
            world.alarms_while_healthy(2000)
        };
        let false_alarms = (0..runs).into_par_iter().filter(alarmed).count() as u64;
        println!(
            "{harnesses} harnesses, bunched {}: {false_alarms} false in {runs} runs",
            judge.is_some()
        );
        assert!(false_alarms * 100 < runs);
    }
}

#[test]
fn a_harness_that_inflates_its_grades_gets_the_alarm_itself() {
    for (harnesses, least_grade) in [(3, 0.92), (2, 0.92), (3, 0.70)] {
        let first_alarm = |seed: u64| {
            let mut world = World::new(5000 + seed, harnesses);
            world.alarms_while_healthy(150);
            world.least_grade = least_grade;
            (0..1500).map(|at| at % harnesses).find(|&harness| world.session(harness, 0.0))
        };
        let blamed: Vec<_> = (0..400).into_par_iter().map(first_alarm).collect();
        let right = blamed.iter().filter(|&&it| it == Some(0)).count();
        let wrong = blamed.iter().filter(|&&it| it > Some(0)).count();
        println!(
            "{harnesses} harnesses, grades of {least_grade}: {right} right, {wrong} wrong of 400"
        );
        assert!(right >= 380 && wrong <= 8);
    }
}
