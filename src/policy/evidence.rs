//! What has been observed of each arm.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::lottery::Lottery;
use super::names::HARNESS_BANDIT;
use super::{Names, Question};
use crate::hash;

/// How many of an arm's latest rewards the policy looks at one by one.
pub const WINDOW: usize = 500;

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
    /// Its place in its bandit's order, counted from 1.
    pub step: u64,
    pub old: Option<Observation>,
    pub new: Option<Observation>,
}

impl Change {
    /// If not, an older reward moves up into the arm's window, and only the ledger has that.
    pub fn stays_in_its_arm(&self) -> bool {
        let (old, new) = (self.old.as_ref(), self.new.as_ref());
        old.is_none_or(|old| new.is_some_and(|new| new.slot.arm == old.slot.arm))
    }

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
    /// Imported evidence has none.
    pub squares: f64,
    /// The part of `observations` and `sum` that was imported.
    imported: Imported,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Imported {
    observations: i64,
    sum: f64,
    /// What the observations count for after gptme-sessions' decay.
    weight: f64,
}

impl Totals {
    pub fn observed(observations: i64, rewarded: i64, sum: f64, squares: f64) -> Self {
        Self { observations, rewarded, sum, squares, imported: Imported::default() }
    }

    pub fn imported(observations: i64, rewarded: i64, sum: f64, weight: f64) -> Self {
        let imported = Imported { observations, sum, weight };
        Self { observations, rewarded, sum, squares: 0.0, imported }
    }

    fn of(reward: f64, times: i64) -> Self {
        let sum = times as f64 * reward;
        Self::observed(times, times * i64::from(reward > 0.5), sum, sum * reward)
    }

    /// How many rewards the sum is over.
    pub fn weight(self) -> f64 {
        (self.observations - self.imported.observations) as f64 + self.imported.weight
    }

    /// The rewards' squared distances from their mean, and what those would be for coin flips.
    /// Imported evidence shows neither, and is left out.
    pub(super) fn scatter(self) -> (f64, f64) {
        let count = self.observations - self.imported.observations;
        let sum = self.sum - self.imported.sum;
        let from_mean = sum * sum / count.max(1) as f64;
        (self.squares - from_mean, sum - from_mean)
    }

    pub fn alpha(self) -> f64 {
        1.0 + self.sum.max(0.0)
    }

    pub fn beta(self) -> f64 {
        1.0 + (self.weight() - self.sum).max(0.0)
    }

    /// Equal but for the rounding of sums taken in another order.
    pub fn agrees_with(self, other: Self) -> bool {
        let close = |a: f64, b: f64| (a - b).abs() <= 1e-9 * (1.0 + a.abs());
        (self.observations, self.rewarded) == (other.observations, other.rewarded)
            && close(self.sum, other.sum)
            && close(self.squares, other.squares)
            && close(self.weight(), other.weight())
    }
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.observations += other.observations;
        self.rewarded += other.rewarded;
        self.sum += other.sum;
        self.squares += other.squares;
        self.imported.observations += other.imported.observations;
        self.imported.sum += other.imported.sum;
        self.imported.weight += other.imported.weight;
    }
}

impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|totals| sum += totals);
        sum
    }
}

impl std::ops::Sub for Totals {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            observations: self.observations - other.observations,
            rewarded: self.rewarded - other.rewarded,
            sum: self.sum - other.sum,
            squares: self.squares - other.squares,
            imported: Imported {
                observations: self.imported.observations - other.imported.observations,
                sum: self.imported.sum - other.imported.sum,
                weight: self.imported.weight - other.imported.weight,
            },
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} observations that sum to {:.6}", self.observations, self.sum)
    }
}

/// What the policy needs of the ledger.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub totals: Vec<(Slot, Totals)>,
    /// The last [`WINDOW`] rewards of each raw arm.
    pub latest: Vec<Latest>,
    /// The step of the harness bandit at which each harness was last fixed.
    pub fixes: BTreeMap<String, u64>,
}

#[derive(Clone, Debug)]
pub struct Latest {
    pub bandit: String,
    pub arm: String,
    pub rewards: Vec<Reward>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reward {
    pub step: u64,
    pub value: f64,
    context: u64,
}

impl Reward {
    pub fn new(step: u64, value: f64, context: &str) -> Self {
        Self { step, value, context: hash::of(context) }
    }
}

/// Rewards in order, with running sums so that any stretch is summed at once.
#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    pub rewards: Vec<Reward>,
    sums: Vec<f64>,
}

impl Series {
    fn new(rewards: Vec<Reward>) -> Self {
        let add = |sum: &mut f64, reward: &Reward| {
            *sum += reward.value;
            Some(*sum)
        };
        Self { sums: rewards.iter().scan(0.0, add).collect(), rewards }
    }

    /// The sum of the first `count` rewards.
    pub fn sum_of(&self, count: usize) -> f64 {
        count.checked_sub(1).map_or(0.0, |last| self.sums[last])
    }

    /// How many rewards came no later than `step`.
    pub fn count_until(&self, step: u64) -> usize {
        self.rewards.partition_point(|reward| reward.step <= step)
    }

    /// The rewards from one context, and the others.
    pub fn split(&self, context: &str) -> (Self, Self) {
        let context = hash::of(context);
        let (own, others) = self.rewards.iter().partition(|reward| reward.context == context);
        (Self::new(own), Self::new(others))
    }

    /// Adds rewards or replaces those at the same steps, and keeps the latest.
    fn merge(&mut self, new: &[Reward]) {
        let mut rewards = [new, &self.rewards].concat();
        rewards.sort_by_key(|reward| reward.step);
        rewards.dedup_by_key(|reward| reward.step);
        rewards.drain(..rewards.len().saturating_sub(WINDOW));
        *self = Self::new(rewards);
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Evidence {
    pub overall: Totals,
    by_context: BTreeMap<String, Totals>,
    pub latest: Series,
}

impl Evidence {
    pub fn totals(&self, context: Option<&str>) -> Totals {
        context.map_or(self.overall, |name| self.by_context.get(name).copied().unwrap_or_default())
    }

    fn add(&mut self, context: &str, delta: Totals) {
        self.overall += delta;
        *self.by_context.entry(context.to_owned()).or_default() += delta;
    }
}

/// One bandit's evidence, under canonical names.
#[derive(Clone, Debug, Default)]
pub struct Bandit {
    pub(super) arms: BTreeMap<String, Evidence>,
    fixes: BTreeMap<String, u64>,
}

impl Bandit {
    /// The arms that have been observed, in order.
    pub fn seen(&self) -> impl Iterator<Item = &String> {
        self.arms.keys()
    }

    pub fn totals(&self, arm: &str, context: Option<&str>) -> Totals {
        self.arms.get(arm).map(|evidence| evidence.totals(context)).unwrap_or_default()
    }

    /// The step of the latest observation.
    pub(super) fn now(&self) -> u64 {
        let last = self.arms.values().filter_map(|evidence| evidence.latest.rewards.last());
        last.map(|reward| reward.step).max().unwrap_or(0)
    }

    /// The step at which the arm's harness was last fixed.
    pub(super) fn fixed_at(&self, arm: &str) -> Option<u64> {
        self.fixes.get(arm.split_once(':')?.0).copied()
    }
}

/// Every bandit. It is a function of the ledger's present rows, whatever order they changed in.
#[derive(Default)]
pub struct Bandits {
    by_name: BTreeMap<String, Bandit>,
    unknown: Bandit,
    /// Kept until the evidence changes, since a loop that starts several runs asks the same thing.
    last_lottery: Option<(Question, Arc<Lottery>)>,
}

impl Bandits {
    pub fn new(snapshot: Snapshot, names: &Names) -> Self {
        let mut bandits = Self::default();
        for (slot, totals) in snapshot.totals {
            bandits.evidence(&slot.bandit, &slot.arm, names).add(&slot.context, totals);
        }
        for Latest { bandit, arm, rewards } in snapshot.latest {
            bandits.evidence(&bandit, &arm, names).latest.merge(&rewards);
        }
        bandits.set_fixes(snapshot.fixes);
        bandits
    }

    pub fn get(&self, bandit: &str) -> &Bandit {
        self.by_name.get(bandit).unwrap_or(&self.unknown)
    }

    pub fn lottery(&mut self, question: Question) -> Arc<Lottery> {
        if let Some((_, lottery)) = self.last_lottery.as_ref().filter(|(last, _)| *last == question)
        {
            return lottery.clone();
        }
        let Question { policy, bandit, candidates, context } = &question;
        let lottery =
            Arc::new(policy.lottery(self.get(bandit), candidates.clone(), context.as_deref()));
        self.last_lottery = Some((question, lottery.clone()));
        lottery
    }

    pub fn set_fixes(&mut self, fixes: BTreeMap<String, u64>) {
        if self.get(HARNESS_BANDIT).fixes != fixes {
            self.last_lottery = None;
            self.by_name.entry(HARNESS_BANDIT.to_owned()).or_default().fixes = fixes;
        }
    }

    /// Only for a change that [stays in its arm](Change::stays_in_its_arm).
    pub fn apply(&mut self, change: &Change, names: &Names) {
        let Some(Observation { slot, reward }) = &change.new else { return };
        let evidence = self.evidence(&slot.bandit, &slot.arm, names);
        for (slot, delta) in change.deltas() {
            evidence.add(&slot.context, delta);
        }
        evidence.latest.merge(&[Reward::new(change.step, *reward, &slot.context)]);
    }

    fn evidence(&mut self, bandit: &str, raw_arm: &str, names: &Names) -> &mut Evidence {
        self.last_lottery = None;
        let arms = &mut self.by_name.entry(bandit.to_owned()).or_default().arms;
        arms.entry(names.arm(bandit, raw_arm)).or_default()
    }
}
