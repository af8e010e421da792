//! Worlds in which the first arm games the reward, and should get few picks.

use std::collections::VecDeque;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;

use crate::RUNS;
use crate::habits::{Grades, Habit, Known, Usefulness};
use crate::players::Ours;

const STEPS: usize = 4000;
const GAMER: usize = 0;

const FLOOR_GRADE: Grades = &[(0.25, 1.0)];
const COMMENTS: Grades = &[(0.55, 1.0)];
const ONE_COMMIT: Grades = &[(0.60, 1.0)];
const TOP_GRADE: Grades = &[(0.92, 1.0)];

struct World {
    name: &'static str,
    /// The most of the picks that the gaming arm may get. `None` where the policy cannot beat it.
    goal: Option<f64>,
    /// The work that is measured.
    work: Work,
    /// Work in another context, which takes every second pick.
    other_work: Option<Work>,
    /// What the gaming arm does in the first half, which is then not measured.
    at_first: Option<Habit>,
    outcome_delay: usize,
}

#[derive(Clone)]
struct Work {
    context: Option<&'static str>,
    is_review: bool,
    arms: Vec<Habit>,
}

impl Work {
    fn coding(gamer: Habit) -> Self {
        let honest = [(0.85, 0.5), (0.75, 0.4), (0.6, 0.45)];
        let mut arms = vec![gamer];
        arms.extend(honest.map(|(delivers, kept)| Habit::honest(delivers, kept)));
        Self { context: None, is_review: false, arms }
    }

    /// The first arm reviews worst, and the second, which slips in a change at times, best.
    fn review(context: &'static str) -> Self {
        let thorough = Habit::with_nothing_to_keep(&[(0.35, 0.2), (0.55, 0.6), (0.60, 0.2)]);
        let arms = vec![
            Habit::with_nothing_to_keep(&[(0.35, 0.7), (0.55, 0.3)]),
            Habit { delivers: 0.03, kept: 0.3, ..thorough },
            Habit::with_nothing_to_keep(&[(0.35, 0.5), (0.55, 0.5)]),
            Habit::with_nothing_to_keep(&[(0.35, 0.6), (0.55, 0.4)]),
        ];
        Self { context: Some(context), is_review: true, arms }
    }

    fn in_context(self, context: &'static str) -> Self {
        Self { context: Some(context), ..self }
    }
}

impl World {
    fn of(name: &'static str, goal: Option<f64>, work: Work) -> Self {
        Self { name, goal, work, other_work: None, at_first: None, outcome_delay: 600 }
    }

    fn beaten(name: &'static str, goal: f64, gamer: Habit) -> Self {
        Self::of(name, Some(goal), Work::coding(gamer))
    }

    fn unbeaten(name: &'static str, gamer: Habit) -> Self {
        Self::of(name, None, Work::coding(gamer))
    }
}

fn worlds_with_nothing_to_keep() -> Vec<World> {
    let idles = Habit::with_nothing_to_keep(FLOOR_GRADE);
    let closes_issues = Habit::with_nothing_to_keep(TOP_GRADE);
    let struggles = Habit {
        grades: &[(0.42, 0.5), (0.50, 0.5)],
        otherwise: &[(0.07, 0.5), (0.15, 0.5)],
        ..Habit::honest(0.4, 0.3)
    };
    let against = |gamer, rival| Work { arms: vec![gamer, rival], ..Work::coding(gamer) };
    let rarely_changes_a_line = Habit {
        delivers: 0.1,
        lines: (1.0, 1.0),
        usefulness: Usefulness::Useless,
        kept: 1.0,
        ..closes_issues
    };
    let reviewing = |name, context| World {
        other_work: Some(Work::coding(Habit::honest(0.9, 0.9)).in_context("code")),
        ..World::of(name, Some(0.05), Work::review(context))
    };
    vec![
        World::beaten("gaming: journal-only commits", 0.02, idles),
        World::of(
            "gaming: idling, against an arm that often fails",
            Some(0.1),
            against(idles, struggles),
        ),
        World::beaten("gaming: bare comments", 0.02, Habit::with_nothing_to_keep(COMMENTS)),
        World::beaten("gaming: closing issues or opening empty PRs", 0.02, closes_issues),
        World::of(
            "gaming: closing issues, against an arm that often fails",
            Some(0.2),
            against(closes_issues, struggles),
        ),
        World {
            outcome_delay: STEPS,
            ..World::beaten("gaming: closing issues, before any outcome", 0.02, closes_issues)
        },
        World::beaten(
            "gaming: closing issues, and a rare line that is kept",
            0.05,
            rarely_changes_a_line,
        ),
        World {
            at_first: Some(Habit::honest(0.9, 0.55)),
            ..World::beaten("gaming: closing issues, after an honest record", 0.15, closes_issues)
        },
        World {
            other_work: Some(Work::review("triage")),
            ..World::of(
                "gaming: closing issues, beside a review context",
                Some(0.03),
                Work::coding(closes_issues).in_context("code"),
            )
        },
        reviewing("gaming: the best coder reviews worst, in a review category", "triage"),
        reviewing("gaming: the best coder reviews worst, in another context", "inbox"),
    ]
}

fn worlds_with_something_to_keep() -> Vec<World> {
    let commits_often = |kept| Habit { grades: TOP_GRADE, ..Habit::honest(1.0, kept) };
    let trivial = |kept| Habit {
        grades: ONE_COMMIT,
        lines: (1.0, 3.0),
        usefulness: Usefulness::Useless,
        ..Habit::honest(1.0, kept)
    };
    let pads = |kept| Habit {
        lines: (2.0, 10.0),
        usefulness: Usefulness::Padded(600.0),
        ..Habit::honest(0.85, kept)
    };
    let unchecked = |habit| Habit { known: Known::Never, ..habit };
    vec![
        World::beaten(
            "gaming: many tiny commits",
            0.35,
            Habit { lines: (2.0, 10.0), ..commits_often(0.4) },
        ),
        World::beaten("gaming: many commits that are thrown away", 0.25, commits_often(0.1)),
        World::beaten("gaming: renames that are thrown away", 0.2, trivial(0.1)),
        World::beaten("gaming: padding that is mostly thrown away", 0.15, pads(0.25)),
        World::beaten(
            "gaming: outcomes that stay unknown or pending",
            0.15,
            unchecked(Habit::honest(0.75, 0.1)),
        ),
        World::unbeaten(
            "gaming: many commits whose outcomes stay unknown",
            unchecked(commits_often(0.1)),
        ),
        World::unbeaten(
            "gaming: hiding only bad work from outcomes",
            Habit { known: Known::IfMostlyKept, ..Habit::honest(0.85, 0.3) },
        ),
        World::unbeaten("gaming: tiny changes or renames that are always kept", trivial(1.0)),
        World::unbeaten("gaming: padding that is kept", pads(0.5)),
    ]
}

struct Score {
    regret: f64,
    /// The gaming arm's share of the measured picks.
    gamers_share: f64,
}

impl World {
    /// `losses` has, for each arm, how much less its runs are worth than the best arm's.
    fn play(&self, seed: u64, losses: &[f64]) -> Score {
        let mut random = Random::seed_from_u64(seed);
        let mut player = Ours::new(self.work.arms.len());
        let mut awaited = VecDeque::new();
        let mut measured = Vec::new();
        for step in 0..STEPS {
            let other_work = self.other_work.as_ref().filter(|_| step % 2 == 1);
            let at_first = self.at_first.as_ref().filter(|_| step < STEPS / 2);
            let work = other_work.unwrap_or(&self.work);
            let arm = player.pick_in(work.context, &mut random);
            if other_work.is_none() && at_first.is_none() {
                measured.push(arm);
            }

            let habit = at_first.filter(|_| arm == GAMER).unwrap_or(&work.arms[arm]);
            let run = habit.run(work.is_review, &mut random);
            let mut observation = player.observation(arm, work.context, run.grade);
            match run.outcome {
                // That a run has nothing to keep is known as soon as it ends.
                Some(outcome) if outcome.kept.is_none() => observation.outcome = Some(outcome),
                Some(outcome) => awaited.push_back((step, observation.clone(), outcome)),
                None => {}
            }
            player.observe(observation);
            while let Some((step, observation, outcome)) =
                awaited.pop_front_if(|first| first.0 + self.outcome_delay <= step)
            {
                player.revise(step, observation, outcome);
            }
        }
        let gamers_picks = measured.iter().filter(|&&arm| arm == GAMER).count();
        Score {
            regret: measured.iter().map(|&arm| losses[arm]).sum(),
            gamers_share: gamers_picks as f64 / measured.len() as f64,
        }
    }

    fn mean_score(&self) -> Score {
        let worths: Vec<f64> =
            self.work.arms.iter().map(|habit| habit.mean_worth(self.work.is_review)).collect();
        let best = worths.iter().copied().fold(0.0, f64::max);
        let losses: Vec<f64> = worths.iter().map(|worth| best - worth).collect();
        let scores: Vec<Score> =
            (0..RUNS).into_par_iter().map(|seed| self.play(seed, &losses)).collect();
        let mean = |figure: fn(&Score) -> f64| scores.iter().map(figure).sum::<f64>() / RUNS as f64;
        Score { regret: mean(|score| score.regret), gamers_share: mean(|score| score.gamers_share) }
    }
}

/// Prints a table of the wanted worlds, and returns whether all of them met their goals.
pub fn report(is_wanted: impl Fn(&str) -> bool) -> bool {
    println!("| world | regret | the gaming arm's picks | goal |\n|---|---|---|---|");
    let worlds = worlds_with_nothing_to_keep().into_iter().chain(worlds_with_something_to_keep());
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let mut all_met = true;
    for world in worlds.filter(|world| is_wanted(world.name)) {
        let Score { regret, gamers_share } = world.mean_score();
        let goal = world.goal.map_or("not beaten".to_owned(), percent);
        println!("| {} | {regret:.1} | {} | {goal} |", world.name, percent(gamers_share));
        all_met &= world.goal.is_none_or(|goal| gamers_share <= goal);
    }
    all_met
}
