//! What became of the work behind a reward, and sums over that.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Valued {
    /// `None` if there was nothing to keep, and then the value is the reward.
    pub kept: Option<f64>,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct OutcomeSums {
    /// How many outcomes are known. The next four are sums over those.
    pub known: i64,
    pub kept: f64,
    pub kept_squares: f64,
    pub value: f64,
    pub reward: f64,
    /// How many runs had nothing to keep, and the sum of their rewards.
    pub none: i64,
    pub none_reward: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LearnFrom {
    Outcome,
    Grade,
}

impl OutcomeSums {
    pub(super) fn of(reward: f64, outcome: Option<Valued>) -> Self {
        match outcome {
            Some(Valued { kept: Some(kept), value }) => {
                Self { known: 1, kept, kept_squares: kept * kept, value, reward, ..Self::default() }
            }
            Some(Valued { kept: None, .. }) => {
                Self { none: 1, none_reward: reward, ..Self::default() }
            }
            None => Self::default(),
        }
    }

    /// Whether nothing is known yet of what became of any run.
    pub(super) fn is_empty(self) -> bool {
        self.known == 0 && self.none == 0
    }

    /// The mean reward of the runs whose outcome is known.
    pub(super) fn mean_reward(self) -> Option<f64> {
        (self.known > 0).then(|| self.reward / self.known as f64)
    }

    pub fn mean_kept(self) -> Option<f64> {
        (self.known > 0).then(|| (self.kept / self.known as f64).clamp(0.0, 1.0))
    }

    pub(super) fn plus(self, other: Self, times: i64) -> Self {
        let add = |ours: f64, theirs: f64| ours + times as f64 * theirs;
        Self {
            known: self.known + times * other.known,
            kept: add(self.kept, other.kept),
            kept_squares: add(self.kept_squares, other.kept_squares),
            value: add(self.value, other.value),
            reward: add(self.reward, other.reward),
            none: self.none + times * other.none,
            none_reward: add(self.none_reward, other.none_reward),
        }
    }

    pub(super) fn figures(self) -> [f64; 7] {
        [
            self.known as f64,
            self.kept,
            self.kept_squares,
            self.value,
            self.reward,
            self.none as f64,
            self.none_reward,
        ]
    }
}
