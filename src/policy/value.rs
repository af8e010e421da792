//! An arm's expected value: its activity, which grades show at once, times the share of its work
//! that is kept, which outcomes show later. An arm without outcomes is taken to keep the usual share.

use super::belief::{Belief, Normal};
use super::estimate::{Estimate, Measure, estimate};
use super::evidence::BanditEvidence;
use super::{Arm, OutcomeSums, Totals};

/// What the figures of all arms, or of all contexts, count for beside an arm's own, in runs.
const BORROWED_RUNS: f64 = 10.0;

/// Turns estimates of the arms' rewards into estimates of their values.
pub fn of_rewards(
    bandit: &BanditEvidence,
    arms: &[&Arm],
    context: Option<&str>,
    rewards: Vec<Estimate>,
) -> Vec<Estimate> {
    let (all, floor) = (bandit.outcomes(), bandit.floor);
    if all.known == 0 {
        return rewards;
    }
    let (usual_surplus, (kept, _)) =
        (surplus(all, floor, 0.0), estimate(bandit, Measure::Kept, arms, context));
    let value = |((arm, reward), kept): ((&&Arm, Estimate), Estimate)| {
        let overall = bandit.totals(arm, None);
        let (none_share, none_gain) =
            with_nothing_to_keep(bandit.totals(arm, context), overall, floor);
        let sure = floor + none_gain;
        let shift = (1.0 - none_share) * surplus(overall.outcomes, floor, usual_surplus) - sure;
        let product = |reward: Normal, kept: Normal| {
            let at_stake = reward.mean + shift;
            let variance = (kept.mean.powi(2) + kept.variance()) * reward.variance()
                + at_stake.powi(2) * kept.variance();
            Normal::new(sure + kept.mean * at_stake, variance)
        };
        Estimate {
            belief: Belief::joint(reward.belief, kept.belief, product),
            changed_at: reward.changed_at.max(kept.changed_at),
        }
    };
    arms.iter().zip(rewards).zip(kept).map(value).collect()
}

/// How much more work that is kept is worth than its reward said.
fn surplus(sums: OutcomeSums, floor: f64, usual: f64) -> f64 {
    let floors = sums.known as f64 * floor;
    let unexplained =
        sums.value - floors - sums.mean_kept().unwrap_or(0.0) * (sums.reward - floors);
    (unexplained + BORROWED_RUNS * usual) / (sums.kept + BORROWED_RUNS)
}

/// The share of such runs, and what they add to the mean reward above the floor.
fn with_nothing_to_keep(own: Totals, overall: Totals, floor: f64) -> (f64, f64) {
    let borrowed = BORROWED_RUNS / overall.weight().max(BORROWED_RUNS);
    let runs = (own.weight() + borrowed * overall.weight()).max(1.0);
    let share = (own.outcomes.none as f64 + borrowed * overall.outcomes.none as f64) / runs;
    (
        share,
        (own.outcomes.none_reward + borrowed * overall.outcomes.none_reward) / runs - share * floor,
    )
}
