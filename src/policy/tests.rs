use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::selection::Kind;
use super::{Bandit, Candidate, Change, Evidence, Names, Observation, Policy, Slot};
use crate::util::bounded::Fraction;

/// Four arms, one of them thinly observed, one fixed, and one that has just dropped.
fn history(random: &mut Xoshiro256PlusPlus) -> Evidence {
    let mut all = Evidence::default();
    let runs =
        [("a:m", 0.6, 600), ("b:m", 0.58, 40), ("c:m", 0.5, 3), ("d:m", 0.3, 50), ("a:m", 0.2, 3)];
    let rewards =
        runs.into_iter().flat_map(|(arm, mean, times)| std::iter::repeat_n((arm, mean), times));
    for ((arm, mean), step) in rewards.zip(1..) {
        let slot = Slot {
            bandit: Bandit::Harness,
            arm: arm.into(),
            context: ["x", "y"][step as usize % 2].into(),
        };
        let new = Observation {
            check: None,
            slot,
            reward: mean + random.random_range(-0.2..0.2),
            outcome: (step % 3 == 0).then_some(super::Valued { kept: Some(0.5), value: 0.4 }),
        };
        all.apply(&Change { step, old: None, new: Some(new) }, &Names::default());
    }
    all.set_fixes([("d".to_owned(), 690)].into());
    all
}

#[test]
fn reported_probabilities_match_pick_frequencies() {
    const DRAWS: u32 = 20_000;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    let all = history(&mut random);
    let candidates = [("a:m", 0.0), ("b:m", 0.5), ("c:m", 0.0), ("d:m", 0.0), ("e:m", 1.0)].map(
        |(arm, cost)| Candidate {
            arm: Names::default().arm(&Bandit::Harness, arm),
            spelling: arm.into(),
            cost,
        },
    );
    let adaptive = Policy::default();
    let plain = Policy { kind: Kind::Plain, ..Policy::default() };
    let decayed = Policy { decay: Fraction(0.99), ..plain.clone() };
    for (policy, k, context) in [
        (&adaptive, 1, None),
        (&adaptive, 3, None),
        (&adaptive, 2, Some("x")),
        (&plain, 1, None),
        (&decayed, 2, None),
    ] {
        let sampler = policy.sampler(all.get(&Bandit::Harness), candidates.to_vec(), context);
        let mut picked = [0_u32; 5];
        for _ in 0..DRAWS {
            for at in sampler.draw(k, &mut random).winners() {
                picked[at] += 1;
            }
        }
        for explained in sampler.draw(k, &mut random).explanation() {
            let at = candidates
                .iter()
                .position(|candidate| candidate.spelling == explained.arm)
                .unwrap();
            let frequency = f64::from(picked[at]) / f64::from(DRAWS);
            let reported = explained.probability;
            let tolerance = 0.002 + 3.5 * (reported * (1.0 - reported) / f64::from(DRAWS)).sqrt();
            assert!(
                (frequency - reported).abs() < tolerance,
                "{policy:?} k={k}: {frequency} for {explained:?}"
            );
        }
    }
}
