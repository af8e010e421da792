//! An arm's expected value: its activity, which grades show at once, times the share of its work
//! that is kept, which outcomes show later. An arm without outcomes is taken to keep the usual
//! share.
//!
//! Activity that leaves nothing to keep can never be checked, so outside review it counts for
//! little. A "gain" is the part of a reward or a value that lies above the bandit's floor.

use super::arm::Arm;
use super::belief::{Belief, Normal};
use super::estimate::Estimate;
use super::kept::shares_kept;
use super::outcomes::OutcomeSums;
use super::review::Reviews;
use super::totals::Totals;

/// The part of its gain that a run with nothing to keep is credited with. The highest grade then
/// earns less than one written file does, while such runs stay in the order of their grades.
const NOTHING_TO_KEEP_CREDIT: f64 = 0.1;
/// What the worth of all arms' work counts for beside an arm's own, in runs that were kept.
const BORROWED_OUTCOMES: f64 = 10.0;
/// What an arm's other contexts count for beside the one asked about, in runs.
const BORROWED_RUNS: f64 = 2.0;
/// Only this many of an arm's latest runs say how often it has nothing to keep, since that may
/// change.
const RECENT_RUNS: usize = 200;

/// Turns estimates of the candidates' rewards into estimates of their values.
pub fn of_rewards(
    reviews: Reviews<'_>,
    context: Option<&str>,
    rewards: Vec<Estimate>,
) -> Vec<Estimate> {
    let Reviews { bandit, arms, .. } = reviews;
    let all = bandit.outcomes();
    if all.is_empty() {
        return rewards;
    }
    if reviews.include(context) {
        let value = |(arm, reward): (&&Arm, _)| of_review(reward, bandit.totals(arm, context));
        return arms.iter().zip(rewards).map(value).collect();
    }
    let shares_kept = shares_kept(bandit, arms, context);
    let value = |((arm, reward), kept): ((&&Arm, Estimate), Estimate)| {
        let nothing_to_keep = NothingToKeep::of(arm, context, reviews);
        let worth = Worth::of(bandit.totals(arm, None).outcomes, all, bandit.floor);
        let combine = |reward: Normal, kept: Normal| {
            let gain = nothing_to_keep.discount(reward, bandit.floor);
            let surplus = (1.0 - nothing_to_keep.share) * worth.surplus;
            let at_stake = (gain.mean + surplus).min(worth.highest_gain);
            let variance = (kept.mean.powi(2) + kept.variance()) * gain.variance()
                + at_stake.powi(2) * kept.variance();
            Normal::new(bandit.floor + kept.mean * at_stake, variance)
        };
        Estimate {
            belief: Belief::joint(reward.belief, kept.belief, combine),
            changed_at: reward.changed_at.max(kept.changed_at),
        }
    };
    arms.iter().zip(rewards).zip(shares_kept).map(value).collect()
}

/// A review is worth its grade, unless it has a known outcome of its own.
fn of_review(reward: Estimate, own: Totals) -> Estimate {
    if own.outcomes.known == 0 {
        return reward;
    }
    let correction = (own.outcomes.value - own.outcomes.reward) / own.weight();
    let belief = reward.belief.map(|own| Normal { mean: own.mean + correction, ..own });
    Estimate { belief, ..reward }
}

/// What an arm's work is worth when it is kept.
struct Worth {
    /// How much more that is than its reward said.
    surplus: f64,
    /// The gain of its checked work. Higher grades do not make unchecked work worth more than that.
    highest_gain: f64,
}

impl Worth {
    fn of(own: OutcomeSums, all: OutcomeSums, floor: f64) -> Self {
        let usual = Self::shown_by(all, floor, 0.0, all.mean_reward().map_or(0.0, |it| it - floor));
        // One arm's inflated grades say nothing against another's, so a shortfall is not borrowed.
        let worth = Self::shown_by(own, floor, usual.surplus.max(0.0), usual.highest_gain);
        // A caller's own bandit has no floor and no grades: its rewards are the worth.
        if floor == 0.0 || all.known == 0 {
            return Self { highest_gain: f64::INFINITY, ..worth };
        }
        worth
    }

    fn shown_by(sums: OutcomeSums, floor: f64, usual_surplus: f64, usual_gain: f64) -> Self {
        let floors = sums.known as f64 * floor;
        let gain = sums.value - floors;
        let explained = sums.mean_kept().unwrap_or(0.0) * (sums.reward - floors);
        let mean = |sum: f64, usual: f64| {
            (sum + BORROWED_OUTCOMES * usual) / (sums.kept + BORROWED_OUTCOMES)
        };
        Self {
            surplus: mean(gain - explained, usual_surplus),
            highest_gain: mean(gain, usual_gain),
        }
    }
}

/// An arm's runs that had nothing to keep, in a context where there could have been something.
struct NothingToKeep {
    /// Their share of its runs.
    share: f64,
    /// The mean gain of their rewards.
    gain: f64,
    /// How many runs those figures rest on.
    runs: f64,
}

impl NothingToKeep {
    fn of(arm: &Arm, context: Option<&str>, reviews: Reviews<'_>) -> Self {
        let bandit = reviews.bandit;
        let own = bandit.recent_totals(arm, context, RECENT_RUNS);
        let others = bandit.totals(arm, None) - bandit.totals(arm, context);
        // A review is no sign that the arm will idle where there is work to do.
        let is_borrowed =
            |name: &str| context.is_some_and(|own| own != name) && !reviews.include(Some(name));
        let borrowed = bandit.contexts(arm).filter(|(name, _)| is_borrowed(name));
        let borrowed = borrowed.map(|(_, totals)| totals).sum::<Totals>().outcomes;

        let weight = BORROWED_RUNS / others.weight().max(BORROWED_RUNS);
        let runs = own.weight() + weight * others.weight();
        let count = own.outcomes.none as f64 + weight * borrowed.none as f64;
        if count == 0.0 {
            return Self { share: 0.0, gain: 0.0, runs };
        }
        let rewards = own.outcomes.none_reward + weight * borrowed.none_reward;
        Self { share: count / runs, gain: rewards / count - bandit.floor, runs }
    }

    /// The gain of a mean reward, less what these runs are not credited with. That lifts a run
    /// with penalties too, so trying and failing costs hardly more than idling.
    fn discount(&self, reward: Normal, floor: f64) -> Normal {
        let withheld = (1.0 - NOTHING_TO_KEEP_CREDIT) * self.gain;
        let count = self.share * self.runs;
        let doubt = Normal::of_beta(0.5 + count, 0.5 + self.runs - count).variance();
        Normal::new(
            reward.mean - floor - self.share * withheld,
            reward.variance() + withheld.powi(2) * doubt,
        )
    }
}

#[cfg(test)]
mod tests;
