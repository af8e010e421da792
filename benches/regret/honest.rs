//! Worlds of honest arms, in which the policy is measured against plain Thompson sampling.

use std::collections::VecDeque;

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::Beta;
use rayon::prelude::*;

use crate::RUNS;
use crate::habits::{FLOOR, IDLE, PRODUCTIVE};
use crate::players::{Ours, Plain, Player};

const NARROW: [&[(f64, f64)]; 2] = [&[(0.5, 0.5), (0.55, 0.5)], &[(0.65, 0.5), (0.7, 0.5)]];
const BINARY: [&[(f64, f64)]; 2] = [&[(0.0, 1.0)], &[(1.0, 1.0)]];

#[derive(Clone)]
struct World {
    name: &'static str,
    goal: f64,
    /// Each arm's chance of a productive session, at the start and at the end.
    first: Vec<f64>,
    last: Vec<f64>,
    /// The chances move bit by bit, not all at once halfway.
    drifts: bool,
    /// Arm 0 is misgraded until a fix halfway, and regret counts from then.
    blind: bool,
    rewards: [&'static [(f64, f64)]; 2],
    delay: usize,
    steps: usize,
    /// For each arm, the share of its work that is kept at the start and at the end, and the share
    /// of its outcomes that are ever known. Empty in a world without outcomes.
    keeps: Vec<[f64; 3]>,
    outcome_delay: usize,
}

fn worlds() -> Vec<World> {
    let steady = |name, goal, chances: &[f64]| World {
        name,
        goal,
        first: chances.to_vec(),
        last: chances.to_vec(),
        drifts: false,
        blind: false,
        rewards: [IDLE, PRODUCTIVE],
        delay: 0,
        steps: 2000,
        keeps: Vec::new(),
        outcome_delay: 600,
    };
    let six = [0.90, 0.80, 0.75, 0.70, 0.60, 0.45];
    let low = six.map(|chance| chance - 0.15);
    let many: Vec<f64> = (0..40).map(|arm| 0.9 - 0.015 * f64::from(arm)).collect();
    let needle: Vec<f64> = (0..25).map(|arm| if arm == 17 { 0.9 } else { 0.5 }).collect();
    let binary = |name, chances: &[f64]| World { rewards: BINARY, ..steady(name, 1.25, chances) };
    let late = |name, goal, kept: [f64; 6], known: [f64; 6]| World {
        keeps: kept.iter().zip(known).map(|(&kept, known)| [kept, kept, known]).collect(),
        steps: 4000,
        ..steady(name, goal, &six)
    };
    vec![
        late("outcomes: busy", 0.33, [0.35, 0.55, 0.85, 0.70, 0.60, 0.60], [0.7; 6]),
        late("outcomes: even", 0.8, [0.65; 6], [0.7; 6]),
        late("outcomes: unseen", 0.9, [0.65; 6], [0.7, 0.1, 0.7, 0.0, 0.7, 0.7]),
        World {
            keeps: vec![[0.85, 0.3, 0.5], [0.6, 0.6, 0.9], [0.5, 0.5, 0.3], [0.75, 0.75, 0.5]],
            steps: 6000,
            outcome_delay: 300,
            ..steady("held out: the best arm's work stops being kept", 1.0, &[0.85, 0.9, 0.6, 0.8])
        },
        steady("steady", 0.5, &six),
        World { last: six.into_iter().rev().collect(), ..steady("shift", 0.5, &six) },
        World { last: [&low[..5], &[0.95]].concat(), ..steady("sleeper", 0.8, &low) },
        World { blind: true, ..steady("blind", 0.5, &six) },
        steady("many arms", 1.25, &many),
        steady("one good arm in 25", 1.25, &needle),
        steady("near ties", 1.25, &[0.72, 0.74, 0.70, 0.73, 0.71]),
        steady("two arms far apart", 1.25, &[0.2, 0.9]),
        World {
            last: vec![0.5, 0.7, 0.9],
            drifts: true,
            ..steady("slow drift", 1.25, &[0.9, 0.7, 0.5])
        },
        World { delay: 20, ..steady("rewards 20 picks late", 1.25, &six) },
        World { steps: 20_000, ..steady("20,000 steps", 1.25, &six) },
        World { rewards: NARROW, ..steady("little noise", 1.25, &[0.3, 0.5, 0.7, 0.9]) },
        World {
            last: vec![0.9, 0.6, 0.8, 0.4],
            steps: 6000,
            ..steady("the best arm fades", 1.25, &[0.7, 0.6, 0.8, 0.95])
        },
        World { steps: 200, ..steady("200 steps", 1.25, &six) },
        binary("0 or 1", &six),
        binary("0 or 1, two arms far apart", &[0.1, 0.9]),
        binary("0 or 1, many arms", &many),
        binary("0 or 1, near ties", &[0.48, 0.5, 0.52, 0.49]),
        binary("0 or 1, rarely 1", &[0.02, 0.05, 0.10, 0.03]),
        binary("0 or 1, rarely 0", &[0.90, 0.98, 0.93, 0.85]),
        World { delay: 20, ..binary("0 or 1, 20 picks late", &six) },
        World { last: vec![0.3, 0.5, 0.7], ..binary("0 or 1, shift", &[0.7, 0.5, 0.3]) },
        World {
            last: vec![0.3, 0.5, 0.7],
            drifts: true,
            ..binary("0 or 1, slow drift", &[0.7, 0.5, 0.3])
        },
    ]
}

impl World {
    fn play(&self, seed: u64, mut player: impl Player) -> f64 {
        let mut random = Random::seed_from_u64(seed);
        let [idle, productive] = self
            .rewards
            .map(|table| table.iter().map(|(grade, chance)| grade * chance).sum::<f64>());
        let mut regret = 0.0;
        let mut on_the_way = VecDeque::new();
        let mut outcomes = VecDeque::new();
        for step in 0..self.steps {
            let halfway = self.steps / 2;
            let moved = if self.drifts {
                step as f64 / self.steps as f64
            } else {
                f64::from(step >= halfway)
            };
            let chance = |arm: usize| self.first[arm] + moved * (self.last[arm] - self.first[arm]);
            if self.blind && step == halfway {
                player.fix_first_arm();
                regret = 0.0;
            }
            let arm = player.pick(&mut random);
            let is_productive = random.random_bool(chance(arm));
            let table = self.rewards[usize::from(is_productive)];
            let reward = table.choose_weighted(&mut random, |row| row.1).map_or(0.0, |row| row.0);
            let is_misgraded = self.blind && step < halfway && arm == 0 && random.random_bool(0.97);
            on_the_way.push_back((arm, if is_misgraded { reward.min(0.25) } else { reward }));
            if on_the_way.len() > self.delay
                && let Some((arm, reward)) = on_the_way.pop_front()
            {
                player.learn(arm, reward);
            }
            let keep = |arm: usize| {
                self.keeps.get(arm).map_or(1.0, |[first, last, _]| first + moved * (last - first))
            };
            if is_productive
                && self.keeps.get(arm).is_some_and(|&[.., known]| random.random_bool(known))
            {
                let kept =
                    Beta::new(keep(arm), 1.0 - keep(arm)).map_or(0.0, |beta| random.sample(beta));
                outcomes.push_back((step, arm, reward, kept));
            }
            while let Some((step, arm, reward, kept)) =
                outcomes.pop_front_if(|first| first.0 + self.outcome_delay <= step)
            {
                player.hear_outcome(step, arm, reward, kept);
            }
            let gain = |arm: usize| chance(arm) * (FLOOR + keep(arm) * (productive - FLOOR) - idle);
            regret += (0..self.first.len()).map(gain).fold(0.0, f64::max) - gain(arm);
        }
        regret
    }

    fn mean_regret<P: Player>(&self, player: impl Fn() -> P + Sync) -> f64 {
        (0..RUNS).into_par_iter().map(|seed| self.play(seed, player())).sum::<f64>() / RUNS as f64
    }
}

/// Prints a table of the wanted worlds, and returns whether all of them met their goals.
pub fn report(is_wanted: impl Fn(&str) -> bool) -> bool {
    println!("| world | regret | plain Thompson | ratio | goal |\n|---|---|---|---|---|");
    let mut all_met = true;
    for world in worlds().into_iter().filter(|world| is_wanted(world.name)) {
        let arms = world.first.len();
        let ours = world.mean_regret(|| Ours::new(arms));
        let plain = |decay| world.mean_regret(|| Plain::new(arms, decay));
        let theirs = [1.0, 0.998, 0.99].map(plain).into_iter().fold(f64::INFINITY, f64::min);
        let ratio = ours / theirs;
        println!("| {} | {ours:.1} | {theirs:.1} | {ratio:.2} | {} |", world.name, world.goal);
        all_met &= ratio <= world.goal;
    }
    all_met
}
