//! What has been observed of each arm.

use std::collections::BTreeMap;
use std::fmt;

use super::names;

/// Where an observation goes, under the names that it came with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub bandit: String,
    pub arm: String,
    /// Empty when there is none.
    pub context: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub slot: Slot,
    pub reward: f64,
}

/// An observation was added, revised or withdrawn.
#[derive(Clone, Debug)]
pub struct Change {
    pub old: Option<Observation>,
    pub new: Option<Observation>,
}

impl Change {
    /// What to add to each slot's totals.
    pub fn deltas(&self) -> impl Iterator<Item = (&Slot, Totals)> {
        let removed = self.old.iter().map(|old| (&old.slot, Totals::of(old.reward, -1)));
        removed.chain(self.new.iter().map(|new| (&new.slot, Totals::of(new.reward, 1))))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub observations: i64,
    /// Rewards above 0.5.
    pub rewarded: i64,
    pub sum: f64,
    pub squares: f64,
}

impl Totals {
    fn of(reward: f64, times: i64) -> Self {
        Self {
            observations: times,
            rewarded: times * i64::from(reward > 0.5),
            sum: times as f64 * reward,
            squares: times as f64 * reward * reward,
        }
    }

    pub fn alpha(self) -> f64 {
        1.0 + self.sum.max(0.0)
    }

    pub fn beta(self) -> f64 {
        1.0 + (self.observations as f64 - self.sum).max(0.0)
    }

    /// Equal but for the rounding of sums taken in another order.
    pub fn agrees_with(self, other: Self) -> bool {
        let close = |a: f64, b: f64| (a - b).abs() <= 1e-9 * (1.0 + a.abs());
        (self.observations, self.rewarded) == (other.observations, other.rewarded)
            && close(self.sum, other.sum)
            && close(self.squares, other.squares)
    }
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.observations += other.observations;
        self.rewarded += other.rewarded;
        self.sum += other.sum;
        self.squares += other.squares;
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} observations that sum to {:.6}", self.observations, self.sum)
    }
}

#[derive(Clone, Debug, Default)]
struct Evidence {
    overall: Totals,
    by_context: BTreeMap<String, Totals>,
}

/// Every bandit's evidence, under canonical names.
#[derive(Clone, Debug, Default)]
pub struct Bandits(BTreeMap<String, BTreeMap<String, Evidence>>);

impl Bandits {
    pub fn new(totals: Vec<(Slot, Totals)>) -> Self {
        let mut bandits = Self::default();
        for (slot, totals) in totals {
            bandits.add(&slot, totals);
        }
        bandits
    }

    pub fn apply(&mut self, change: &Change) {
        for (slot, delta) in change.deltas() {
            self.add(slot, delta);
        }
    }

    fn add(&mut self, slot: &Slot, delta: Totals) {
        let arms = self.0.entry(slot.bandit.clone()).or_default();
        let name = names::arm(&slot.bandit, &slot.arm);
        let evidence = arms.entry(name.clone()).or_default();
        evidence.overall += delta;
        *evidence.by_context.entry(slot.context.clone()).or_default() += delta;
        if evidence.overall.observations == 0 {
            arms.remove(&name);
        }
    }

    /// The arms that have been observed, in order.
    pub fn seen(&self, bandit: &str) -> impl Iterator<Item = &String> {
        self.0.get(bandit).into_iter().flat_map(BTreeMap::keys)
    }

    pub fn totals(&self, bandit: &str, arm: &str, context: Option<&str>) -> Totals {
        let evidence = self.0.get(bandit).and_then(|arms| arms.get(arm));
        let totals = evidence.and_then(|evidence| match context {
            Some(context) => evidence.by_context.get(context),
            None => Some(&evidence.overall),
        });
        totals.copied().unwrap_or_default()
    }
}
