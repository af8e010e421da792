//! Seeded worlds whose true effects are known.

use std::ops::Range;

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::*;

const SEEDS: Range<u64> = 0..40;
/// Grades and their chances, as in the regret benchmark.
const PRODUCTIVE: [(f64, f64); 6] =
    [(0.40, 0.10), (0.55, 0.15), (0.60, 0.35), (0.70, 0.20), (0.78, 0.12), (0.86, 0.08)];
const IDLE: [(f64, f64); 2] = [(0.10, 0.25), (0.25, 0.75)];
/// What each adds to the chance of a productive session.
const MODELS: [(&str, f64); 3] = [("strong", 0.15), ("fair", 0.0), ("weak", -0.15)];
const CATEGORIES: [(&str, f64); 3] = [("easy", 0.1), ("usual", 0.0), ("hard", -0.1)];

struct SimulatedRun {
    stratum: Stratum,
    chance: f64,
    /// Added to the chance of a productive session, in points of grade.
    lift: f64,
    lessons: Vec<String>,
    coins: BTreeMap<String, Coin>,
}

fn mean(grades: &[(f64, f64)]) -> f64 {
    grades.iter().map(|(grade, chance)| grade * chance).sum()
}

fn simulate(
    seed: u64,
    sessions: usize,
    inject: impl Fn(&mut SimulatedRun, &mut Random),
) -> LessonEffects {
    let random = &mut Random::seed_from_u64(seed);
    let mut play = |_| {
        let (model, skill) = *MODELS.choose(random).unwrap();
        let (category, ease) = *CATEGORIES.choose(random).unwrap();
        let stratum = Stratum {
            arm: format!("{}:{model}", ["codex", "gptme"].choose(random).unwrap()),
            category: Some(category.to_owned()),
            epoch: random.random_range(1..=2),
        };
        let chance = 0.5 + skill + ease;
        let lessons = Vec::new();
        let coins = BTreeMap::new();
        let mut run = SimulatedRun { stratum, chance, lift: 0.0, lessons, coins };
        inject(&mut run, random);
        let chance = run.chance + run.lift / (mean(&PRODUCTIVE) - mean(&IDLE));
        let grades = if random.random::<f64>() < chance { &PRODUCTIVE[..] } else { &IDLE };
        (grades.choose_weighted(random, |grade| grade.1).unwrap().0, run)
    };
    let runs: Vec<_> = (0..sessions).map(&mut play).collect();
    let cases = runs.iter().map(|(grade, run)| Case {
        stratum: run.stratum.clone(),
        grade: *grade,
        fitting: Vec::new(),
        lessons: run.lessons.clone(),
        coins: run.coins.clone(),
        share: 0.2,
    });
    let mut study = Study::default();
    for case in cases {
        study.add(case);
    }
    study.effects([], |lesson| lesson == "deleted")
}

impl SimulatedRun {
    fn give(&mut self, lesson: impl ToString, effect: f64) {
        self.lessons.push(lesson.to_string());
        self.lift += effect;
    }
}

fn finding<'a>(report: &'a LessonEffects, lesson: &str) -> &'a Finding {
    report.lessons.iter().find(|finding| finding.lesson == lesson).unwrap()
}

fn is_flagged(finding: &Finding) -> bool {
    matches!(finding.verdict, Verdict::Helpful | Verdict::Harmful)
}

#[track_caller]
fn assert_holds(at_least: usize, world: impl Fn(u64) -> bool + Sync) {
    let passed = SEEDS.into_par_iter().filter(|&seed| world(seed)).count();
    println!("{passed} of {} seeds pass", SEEDS.end);
    assert!(passed >= at_least);
}

/// Lessons 0 to 9 are real, 10 to 49 go with the strong model, 50 to 89 with the easy category.
fn crowd(run: &mut SimulatedRun, random: &mut Random) {
    for lesson in 0..150 {
        let (chance, effect) = match lesson {
            0..5 => (0.045, 0.1),
            5..10 => (0.045, -0.1),
            10..50 if run.stratum.arm.ends_with("strong") => (0.15, 0.0),
            50..90 if run.stratum.category.as_deref() == Some("easy") => (0.15, 0.0),
            10..90 => (0.005, 0.0),
            _ => (0.001 * f64::from(lesson - 89), 0.0),
        };
        if random.random_bool(chance) {
            run.give(lesson, effect);
        }
    }
}

#[test]
fn ten_real_effects_are_found_among_150_lessons() {
    assert_holds(37, |seed| {
        let report = simulate(seed, 3000, crowd);
        let verdict = |lesson: u32| finding(&report, &lesson.to_string()).verdict;
        let found = (0..5).filter(|&lesson| verdict(lesson) == Verdict::Helpful).count()
            + (5..10).filter(|&lesson| verdict(lesson) == Verdict::Harmful).count();
        let flagged = report.lessons.iter().filter(|finding| is_flagged(finding)).count();
        found >= 8 && flagged - found <= 2
    });
}

#[test]
fn a_lesson_takes_no_credit_from_one_that_it_fires_with() {
    assert_holds(35, |seed| {
        let report = simulate(seed, 3000, |run, random| {
            let real = random.random_bool(0.2);
            if real {
                run.give("real", 0.1);
            }
            if random.random_bool(if real { 0.8 } else { 0.03 }) {
                run.give("companion", 0.0);
            }
        });
        let [low, high] = finding(&report, "real").estimate.unwrap().interval;
        low > 0.0 && (low..high).contains(&0.1) && !is_flagged(finding(&report, "companion"))
    });
}

#[test]
fn withholding_shows_that_a_recovery_lesson_helps() {
    let verdict = |seed, withholds: bool| {
        let report = simulate(seed, 3000, |run, random| {
            if random.random_bool(0.7) {
                return;
            }
            run.chance = 0.1;
            let withheld = withholds && random.random_bool(0.2);
            if withholds {
                let coin = if withheld { Coin::Withheld } else { Coin::Given };
                run.coins.insert("recover".into(), coin);
            }
            if !withheld {
                run.give("recover", 0.1);
            }
        });
        (report.lessons[0].verdict, report.lessons[0].basis)
    };
    assert_holds(39, |seed| {
        verdict(seed, false) == (Verdict::Harmful, Basis::Observational)
            && verdict(seed, true) == (Verdict::Helpful, Basis::Randomised)
    });
}

#[test]
fn what_cannot_be_measured_is_said() {
    let report = simulate(0, 2000, |run, random| {
        if run.stratum.arm.ends_with("strong") {
            run.give("always with one model", 0.0);
        }
        if random.random_bool(0.2) {
            run.give("deleted", -0.2);
        }
        if random.random_bool(0.2) {
            run.give("twin", 0.2);
            run.give("other twin", 0.0);
        }
    });
    let one_sided = finding(&report, "always with one model");
    assert_eq!((one_sided.verdict, one_sided.with), (Verdict::TooLittleData, 0));
    assert_eq!(finding(&report, "deleted").verdict, Verdict::Missing);
    assert!(finding(&report, "twin").entangled && finding(&report, "other twin").entangled);
    assert_eq!((report.measured, report.harmful_share), (2, Some(0.0)));
}
