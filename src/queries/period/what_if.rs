//! What another way of picking would have got. Each run is weighted by how much likelier that way
//! was to pick its arm than `select` was.

use std::collections::BTreeMap;

use serde::Serialize;

/// With uneven weights, runs count for fewer than they are. Below this many, there is no estimate.
const LEAST_EFFECTIVE_RUNS: f64 = 15.0;
/// The weights should add up to the number of selections. Far less means picks that were never
/// seen.
const LEAST_WEIGHT: f64 = 0.6;
/// This many standard errors give a 95% interval at the least number of runs.
const DEVIATIONS: f64 = 2.15;

#[derive(Default)]
pub struct WhatIf {
    actual: Weighted,
    uniform: Weighted,
    always: BTreeMap<String, Weighted>,
}

#[derive(Serialize)]
pub struct Estimate {
    /// `as picked`, `uniform`, or `always` and an arm.
    pub policy: String,
    pub measure: &'static str,
    /// The selections that it could have made.
    pub selections: u64,
    pub estimate: Option<f64>,
    pub interval: Option<[f64; 2]>,
    /// Why there is no estimate.
    pub why: Option<String>,
}

#[derive(Default)]
struct Weighted {
    selections: u64,
    /// Sums of the weight, and of its square, times the reward to the powers 0, 1 and 2.
    by_weight: [f64; 3],
    by_square: [f64; 3],
}

impl WhatIf {
    pub fn add(&mut self, candidates: &[String], pick: &str, chance: f64, reward: f64) {
        self.actual.add(1.0, reward);
        self.uniform.add(1.0 / candidates.len() as f64 / chance, reward);
        for arm in candidates {
            self.always
                .entry(arm.clone())
                .or_default()
                .add(f64::from(arm == pick) / chance, reward);
        }
    }

    /// Yields an estimate for each way of picking that could have made any of the selections.
    pub fn estimates(self, measure: &'static str) -> impl Iterator<Item = Estimate> {
        let always = self.always.into_iter().map(|(arm, sums)| (format!("always {arm}"), sums));
        let all = [("as picked".to_owned(), self.actual), ("uniform".to_owned(), self.uniform)]
            .into_iter()
            .chain(always);
        all.filter(|(_, sums)| sums.selections > 0).map(move |(policy, sums)| {
            let found = sums.estimate();
            let (estimate, interval) = found.ok().unzip();
            Estimate {
                policy,
                measure,
                selections: sums.selections,
                estimate,
                interval,
                why: found.err().map(str::to_owned),
            }
        })
    }
}

impl Weighted {
    fn add(&mut self, weight: f64, reward: f64) {
        self.selections += 1;
        for (at, power) in [1.0, reward, reward * reward].into_iter().enumerate() {
            self.by_weight[at] += weight * power;
            self.by_square[at] += weight * weight * power;
        }
    }

    fn estimate(&self) -> Result<(f64, [f64; 2]), &'static str> {
        let weight = self.by_weight[0];
        let squares = self.by_square[0];
        if weight == 0.0 || weight * weight / squares < LEAST_EFFECTIVE_RUNS {
            return Err("too few of the runs were picked that way");
        }
        if weight < LEAST_WEIGHT * self.selections as f64 {
            return Err("for much of the period such picks had almost no chance");
        }
        let mean = self.by_weight[1] / weight;
        let scatter = |[ones, rewards, squares]: [f64; 3]| {
            (squares - 2.0 * mean * rewards + mean * mean * ones).max(0.0)
        };
        // The heaviest runs may lie near the mean by luck, so the usual scatter is a floor.
        let half = DEVIATIONS
            * scatter(self.by_square).max(scatter(self.by_weight) / weight * squares).sqrt()
            / weight;
        Ok((mean, [(mean - half).max(0.0), (mean + half).min(1.0)]))
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const CHANCES: [f64; 4] = [0.8, 0.75, 0.6, 0.3];

    /// A week of a loop that favours whatever has done well so far, and ever more so.
    fn week(seed: u64) -> WhatIf {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut what_if = WhatIf::default();
        let arms = ["0", "1", "2", "3"].map(String::from);
        let mut seen = [(1.0, 0.6); 4];
        for step in 0..700 {
            let weights =
                seen.map(|(runs, sum): (f64, f64)| (f64::from(step).sqrt() * sum / runs).exp());
            let arm = *[0, 1, 2, 3].choose_weighted(&mut random, |&arm| weights[arm]).unwrap();
            let reward = if random.random_bool(CHANCES[arm]) { 0.75 } else { 0.25 };
            seen[arm] = (seen[arm].0 + 1.0, seen[arm].1 + reward);
            what_if.add(&arms, &arms[arm], weights[arm] / weights.iter().sum::<f64>(), reward);
        }
        what_if
    }

    #[test]
    fn intervals_cover_the_truth_and_a_starved_arm_gets_none() {
        let truths = [CHANCES.iter().sum::<f64>() / 4.0]
            .into_iter()
            .chain(CHANCES)
            .map(|chance| 0.25 + chance / 2.0);
        let mut given = [0; 5];
        let mut covered = 0;
        for seed in 0..300 {
            for (at, (estimate, truth)) in
                week(seed).estimates("grade").skip(1).zip(truths.clone()).enumerate()
            {
                let Some([low, high]) = estimate.interval else { continue };
                given[at] += 1;
                covered += i32::from((low..=high).contains(&truth));
            }
        }
        let share = f64::from(covered) / f64::from(given.iter().sum::<i32>());
        println!("{covered} of {given:?} intervals cover the truth");
        assert!(
            (0.93..0.995).contains(&share) && given[1] > 250 && given[4] < 30,
            "{share} of {given:?}"
        );
    }
}
