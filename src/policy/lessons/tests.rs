use jiff::Timestamp;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::policy::{Arm, Bandit, Names};
use crate::util::hash;

const THREE: Request = Request { k: 3, budget: 1000, withhold: 0.0, explain: false };

fn arm(name: &str) -> Arm {
    Names::default().arm(&Bandit::Lessons, name)
}

fn picks(fits: Vec<Fit<'_>>, runs: &Runs, random: &mut Random) -> Vec<String> {
    pick(fits, runs, &THREE, random).picks.into_iter().map(|pick| pick.arm).collect()
}

/// A kind of task: its chance of success, and the lessons that fit with what each adds to that.
struct Topic(f64, &'static [(&'static str, f64)]);

/// The share of each lesson's last 100 tasks in which it was given, over several seeds. A strong
/// arm gets the topic `strong_on` more often than the others.
fn play(topics: &[Topic], strong_on: usize) -> impl Fn(&str) -> f64 + use<> {
    let mut last = Vec::new();
    for seed in 0..4 {
        let (random, mut runs) = (&mut Random::seed_from_u64(seed), Runs::default());
        for step in 0..300 * topics.len() {
            let Topic(chance, lessons) = topics[step % topics.len()];
            let arms = Vec::from_iter(lessons.iter().map(|(name, _)| arm(name)));
            let fits = arms.iter().map(|arm| Fit::for_every_task(arm, arm.as_str(), 1));
            let given = picks(fits.collect(), &runs, random);
            let has = |name: &str| given.iter().any(|it| it == name);
            let is_strong =
                random.random_bool(if step % topics.len() == strong_on { 0.9 } else { 0.1 });
            let lift: f64 = lessons.iter().filter(|it| has(it.0)).map(|it| it.1).sum();
            let is_done = random.random::<f64>() < chance + lift + 0.3 * f64::from(is_strong);
            let run = Run {
                session: step as u64,
                ended: Timestamp::from_second(step as i64).unwrap(),
                circumstances: is_strong.into(),
                score: Score::Provisional(if is_done { 0.6 } else { 0.25 }),
                candidates: lessons.iter().map(|it| (hash::of(it.0), has(it.0))).collect(),
            };
            runs.replace(run.session, Some(run));
            if step >= 200 * topics.len() {
                last.extend(given);
            }
        }
    }
    move |name| last.iter().filter(|it| *it == name).count() as f64 / 400.0
}

#[test]
fn a_lesson_that_harms_stops_being_given_even_when_nothing_else_fits() {
    let share = play(&[Topic(0.5, &[("harms", -0.3)])], 0);
    assert!(share("harms") < 0.1, "{}", share("harms"));
}

#[test]
fn a_lesson_is_judged_by_its_effect_and_not_by_its_topic_or_its_arm() {
    let share = play(&[Topic(0.05, &[("hard", 0.2)]), Topic(0.65, &[("easy", -0.25)])], 1);
    assert!(share("hard") > 0.9 && share("easy") < 0.15, "{} {}", share("hard"), share("easy"));
}

#[test]
fn the_lesson_that_helps_is_found_among_those_that_fit_alike() {
    let lessons =
        &[("helps", 0.3), ("harms", -0.2), ("a", 0.0), ("b", 0.0), ("c", 0.0), ("d", 0.0)];
    let share = play(&[Topic(0.35, lessons)], 1);
    assert!(share("helps") > 0.9 && share("harms") < 0.1, "{} {}", share("helps"), share("harms"));
}

#[test]
fn the_budget_drops_the_least_relevant() {
    let arms = ["near", "far", "nearest"].map(arm);
    let fit = |at: usize, relevance| Fit {
        relevance,
        ..Fit::for_every_task(&arms[at], arms[at].as_str(), 400)
    };
    let fits = vec![fit(0, 2.0), fit(1, 1.0), fit(2, 3.0)];
    assert_eq!(picks(fits, &Runs::default(), &mut Random::seed_from_u64(0)), ["nearest", "near"]);
}

#[test]
fn work_that_was_thrown_away_counts_against_its_lesson() {
    let run = |step: u64| {
        let was_given = step.is_multiple_of(2);
        Run {
            session: step,
            ended: Timestamp::UNIX_EPOCH,
            circumstances: 0,
            score: Score::Kept { provisional: 0.6, value: if was_given { 0.25 } else { 0.7 } },
            candidates: vec![(hash::of("busy"), was_given)],
        }
    };
    assert!(Runs::new((0..40).map(run).collect()).effect(&arm("busy")).is_harmful());
}
