//! The two that pick arms: banditd's policy, and plain Thompson sampling.

use std::sync::Arc;

use banditd::{Bandit, Candidate, Change, Evidence, Names, Observation, Policy, Slot, Valued};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand_distr::Beta;

use crate::habits::FLOOR;

pub trait Player {
    fn pick(&mut self, random: &mut Random) -> usize;
    fn learn(&mut self, arm: usize, reward: f64);
    fn fix_first_arm(&mut self) {}
    fn hear_outcome(&mut self, _step: usize, _arm: usize, _reward: f64, _kept: f64) {}
}

/// Fractional Beta updates, with all evidence decayed at each one.
pub struct Plain {
    evidence: Vec<(f64, f64)>,
    decay: f64,
}

impl Plain {
    pub fn new(arms: usize, decay: f64) -> Self {
        Self { evidence: vec![(0.0, 0.0); arms], decay }
    }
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
            *good *= self.decay;
            *bad *= self.decay;
        }
        self.evidence[arm].0 += reward;
        self.evidence[arm].1 += 1.0 - reward;
    }
}

/// banditd's policy with its default settings.
pub struct Ours {
    policy: Policy,
    all: Evidence,
    candidates: Vec<Candidate>,
    steps: u64,
}

impl Ours {
    pub fn new(arms: usize) -> Self {
        let candidate = |arm| Candidate {
            arm: Names::default().arm(&Bandit::Harness, &format!("{arm}:m")),
            spelling: format!("{arm}"),
            cost: 0.0,
        };
        let review_categories = Arc::new(["triage".to_owned()].into());
        Self {
            policy: Policy { review_categories, ..Policy::default() },
            all: Evidence::default(),
            candidates: (0..arms).map(candidate).collect(),
            steps: 0,
        }
    }

    pub fn pick_in(&self, context: Option<&str>, random: &mut Random) -> usize {
        let evidence = self.all.get(&Bandit::Harness);
        let sampler = self.policy.sampler(evidence, self.candidates.clone(), context);
        sampler.draw(1, random).winners().next().unwrap_or(0)
    }

    /// A reward whose outcome is not known yet.
    pub fn observation(&self, arm: usize, context: Option<&str>, reward: f64) -> Observation {
        let slot = Slot {
            bandit: Bandit::Harness,
            arm: self.candidates[arm].arm.to_string(),
            context: context.unwrap_or_default().to_owned(),
        };
        Observation { slot, reward, outcome: None, check: None }
    }

    pub fn observe(&mut self, new: Observation) {
        self.steps += 1;
        self.all.apply(&Change { step: self.steps, old: None, new: Some(new) }, &Names::default());
    }

    /// Gives an outcome to the observation of the pick numbered `step`, counted from 0.
    pub fn revise(&mut self, step: usize, old: Observation, outcome: Valued) {
        let new = Observation { outcome: Some(outcome), ..old.clone() };
        let change = Change { step: step as u64 + 1, old: Some(old), new: Some(new) };
        self.all.apply(&change, &Names::default());
    }
}

impl Player for Ours {
    fn pick(&mut self, random: &mut Random) -> usize {
        self.pick_in(None, random)
    }

    fn learn(&mut self, arm: usize, reward: f64) {
        self.observe(self.observation(arm, None, reward));
    }

    fn hear_outcome(&mut self, step: usize, arm: usize, reward: f64, kept: f64) {
        let outcome = Valued { kept: Some(kept), value: FLOOR + kept * (reward - FLOOR) };
        self.revise(step, self.observation(arm, None, reward), outcome);
    }

    fn fix_first_arm(&mut self) {
        self.all.set_fixes([("0".to_owned(), self.steps)].into());
    }
}
