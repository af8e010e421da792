//! The policy's regret against plain Thompson sampling's, in simulated worlds. It is seeded and
//! untimed, and fails if a world misses its goal.
//!
//!     cargo bench --bench regret [-- PART_OF_A_NAME...]

// The policy is private to the library, so its source is compiled in here.
#[allow(dead_code)]
#[path = "../src/bounded.rs"]
mod bounded;
#[allow(dead_code, unused_imports)]
#[path = "../src/bytes.rs"]
mod bytes;
#[allow(dead_code)]
#[path = "../src/hash.rs"]
mod hash;
#[allow(dead_code, unused_imports)]
#[path = "../src/policy/mod.rs"]
mod policy;
#[allow(dead_code)]
#[path = "../src/text.rs"]
mod text;
#[path = "../src/sessions"]
mod sessions {
    #[allow(dead_code, unused_imports)]
    pub mod model;
}

use std::collections::VecDeque;
use std::process::ExitCode;

use policy::{Bandit, Candidate, Change, Evidence, Names, Observation, Policy, Slot, Valued};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::Beta;
use rayon::prelude::*;

const RUNS: u64 = 60;
const FLOOR: f64 = 0.25;
/// Grades and their chances, for a session that delivers and for one that does not.
const PRODUCTIVE: [(f64, f64); 6] =
    [(0.40, 0.10), (0.55, 0.15), (0.60, 0.35), (0.70, 0.20), (0.78, 0.12), (0.86, 0.08)];
const IDLE: [(f64, f64); 2] = [(0.10, 0.25), (0.25, 0.75)];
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
    /// For each arm, the share of its work that is kept at the start and at the end, and the share of
    /// its outcomes that are ever known. Empty in a world without outcomes.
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
        rewards: [&IDLE, &PRODUCTIVE],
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

trait Player {
    fn pick(&mut self, random: &mut Random) -> usize;
    fn learn(&mut self, arm: usize, reward: f64);
    fn fix_first_arm(&mut self) {}
    fn hear_outcome(&mut self, _step: usize, _arm: usize, _reward: f64, _kept: f64) {}
}

/// Fractional Beta updates, with all evidence decayed at each one.
struct Plain {
    evidence: Vec<(f64, f64)>,
    decay: f64,
}

impl Player for Plain {
    fn pick(&mut self, random: &mut Random) -> usize {
        let draw = |&(good, bad): &(f64, f64)| {
            Beta::new(1.0 + good, 1.0 + bad).map_or(0.0, |beta| random.sample(beta))
        };
        let draws = self.evidence.iter().map(draw).enumerate();
        draws.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(arm, _)| arm)
    }

    fn learn(&mut self, arm: usize, reward: f64) {
        for (good, bad) in &mut self.evidence {
            (*good, *bad) = (*good * self.decay, *bad * self.decay);
        }
        self.evidence[arm].0 += reward;
        self.evidence[arm].1 += 1.0 - reward;
    }
}

struct Ours {
    all: Evidence,
    candidates: Vec<Candidate>,
    steps: u64,
}

impl Ours {
    fn observation(&self, arm: usize, reward: f64) -> Observation {
        let slot = Slot {
            bandit: Bandit::Harness,
            arm: self.candidates[arm].arm.to_string(),
            context: String::new(),
        };
        Observation { slot, reward, outcome: None }
    }

    fn new(arms: usize) -> Self {
        let candidate = |arm| Candidate {
            arm: Names::default().arm(&Bandit::Harness, &format!("{arm}:m")),
            spelling: format!("{arm}"),
            cost: 0.0,
        };
        Self { all: Evidence::default(), candidates: (0..arms).map(candidate).collect(), steps: 0 }
    }
}

impl Player for Ours {
    fn pick(&mut self, random: &mut Random) -> usize {
        let sampler = Policy::default().sampler(
            self.all.get(&Bandit::Harness),
            self.candidates.clone(),
            None,
        );
        sampler.draw(1, random).winners().next().unwrap_or(0)
    }

    fn learn(&mut self, arm: usize, reward: f64) {
        self.steps += 1;
        let change =
            Change { step: self.steps, old: None, new: Some(self.observation(arm, reward)) };
        self.all.apply(&change, &Names::default());
    }

    fn hear_outcome(&mut self, step: usize, arm: usize, reward: f64, kept: f64) {
        let (old, value) = (self.observation(arm, reward), FLOOR + kept * (reward - FLOOR));
        let new = Observation { outcome: Some(Valued { kept: Some(kept), value }), ..old.clone() };
        self.all.apply(
            &Change { step: step as u64 + 1, old: Some(old), new: Some(new) },
            &Names::default(),
        );
    }

    fn fix_first_arm(&mut self) {
        self.all.set_fixes([("0".to_owned(), self.steps)].into());
    }
}

impl World {
    fn play(&self, seed: u64, mut player: impl Player) -> f64 {
        let mut random = Random::seed_from_u64(seed);
        let [idle, productive] = self
            .rewards
            .map(|table| table.iter().map(|(grade, chance)| grade * chance).sum::<f64>());
        let (mut regret, mut on_the_way) = (0.0, VecDeque::new());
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

fn main() -> ExitCode {
    println!("| world | regret | plain Thompson | ratio | goal |\n|---|---|---|---|---|");
    let mut missed = false;
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let is_wanted =
        |world: &World| wanted.is_empty() || wanted.iter().any(|part| world.name.contains(part));
    for world in worlds().into_iter().filter(is_wanted) {
        let arms = world.first.len();
        let ours = world.mean_regret(|| Ours::new(arms));
        let plain = |decay| world.mean_regret(|| Plain { evidence: vec![(0.0, 0.0); arms], decay });
        let theirs = [1.0, 0.998, 0.99].map(plain).into_iter().fold(f64::INFINITY, f64::min);
        println!(
            "| {} | {ours:.1} | {theirs:.1} | {:.2} | {} |",
            world.name,
            ours / theirs,
            world.goal
        );
        missed |= ours / theirs > world.goal;
    }
    if missed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
