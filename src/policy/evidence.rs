//! What has been observed of each arm.

use std::collections::BTreeMap;

use super::arm::{Arm, Bandit};
use super::check::Check;
use super::names::Names;
use super::observation::{Observation, Slot};
use super::outcomes::OutcomeSums;
use super::series::{Reward, Series};
use super::totals::Totals;
use super::verdicts::History;
use crate::util::hash;

/// An observation was added, revised or withdrawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Its place in its bandit's order, counted from 1.
    pub step: u64,
    pub old: Option<Observation>,
    pub new: Option<Observation>,
}

impl Change {
    /// What to add to each slot's totals.
    pub fn deltas(&self) -> impl Iterator<Item = (&Slot, Totals)> {
        let removed = self.old.iter().map(|old| (&old.slot, Totals::of(old, -1)));
        removed.chain(self.new.iter().map(|new| (&new.slot, Totals::of(new, 1))))
    }

    /// Whether a reward, an outcome or a check goes without another taking its place.
    pub fn withdraws(&self) -> bool {
        self.new.as_ref().is_none_or(|new| {
            self.old.as_ref().is_some_and(|old| {
                old.kept().is_some() && new.kept().is_none()
                    || old.check.is_some() && new.check.is_none()
            })
        })
    }

    /// Whether a check's verdict is new or another.
    pub fn is_verdict(&self) -> bool {
        let passed = |it: &Option<Observation>| Some(it.as_ref()?.check.as_ref()?.passed);
        passed(&self.old) != passed(&self.new)
    }

    /// Whether the reward stays as it was.
    pub fn is_outcome(&self) -> bool {
        self.old
            .as_ref()
            .zip(self.new.as_ref())
            .is_some_and(|(old, new)| (&old.slot, old.reward) == (&new.slot, new.reward))
    }
}

/// What the policy needs of the ledger.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub totals: Vec<(Slot, Totals)>,
    /// The last [`WINDOW`] rewards of each raw arm, and as many outcomes.
    pub latest: Vec<Latest>,
    /// The step of the harness bandit at which each harness was last fixed.
    pub fixes: BTreeMap<String, u64>,
}

#[derive(Clone, Debug)]
pub struct Latest {
    pub bandit: Bandit,
    pub arm: String,
    pub rewards: Vec<Reward>,
    pub kept: Vec<Reward>,
    /// Each with its step and context.
    pub checks: Vec<(u64, String, Check)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ArmEvidence {
    pub overall: Totals,
    by_context: BTreeMap<String, Totals>,
    pub latest: Series,
    /// The latest shares kept, each at the step of its reward.
    pub kept: Series,
    /// No task is planned over lessons, so they have none.
    pub checks: History,
}

impl ArmEvidence {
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
pub struct BanditEvidence {
    pub(super) arms: BTreeMap<Arm, ArmEvidence>,
    fixes: BTreeMap<String, u64>,
    pub(super) floor: f64,
}

impl BanditEvidence {
    pub fn outcomes(&self) -> OutcomeSums {
        self.pooled().map(|evidence| evidence.overall).sum::<Totals>().outcomes
    }
    /// The arms that have been observed, in order, but for those that name an effort.
    pub fn seen(&self) -> impl Iterator<Item = &Arm> {
        self.arms.keys().filter(|arm| arm.effort().is_none())
    }

    /// Each observation once.
    pub(super) fn pooled(&self) -> impl Iterator<Item = &ArmEvidence> {
        self.arms.iter().filter(|(arm, _)| arm.effort().is_none()).map(|(_, evidence)| evidence)
    }

    pub fn totals(&self, arm: &Arm, context: Option<&str>) -> Totals {
        self.arms.get(arm).map(|evidence| evidence.totals(context)).unwrap_or_default()
    }

    /// The totals of the arm's last `count` runs in a context, as far as they show which had
    /// nothing to keep. With fewer at hand, they are the totals of all its runs there.
    pub(super) fn recent_totals(&self, arm: &Arm, context: Option<&str>, count: usize) -> Totals {
        let wanted = context.map(hash::of);
        let latest = self.arms.get(arm).into_iter().flat_map(|it| it.latest.rewards.iter().rev());
        let mut recent = Totals::default();
        for reward in latest.filter(|it| wanted.is_none_or(|hash| it.context == hash)).take(count) {
            recent.observations += 1;
            if reward.had_nothing_to_keep {
                recent.outcomes.none += 1;
                recent.outcomes.none_reward += reward.value;
            }
        }
        if recent.observations == count as i64 { recent } else { self.totals(arm, context) }
    }

    /// The contexts in which the arm has run, each with its totals.
    pub(super) fn contexts(&self, arm: &Arm) -> impl Iterator<Item = (&str, Totals)> {
        let contexts = self.arms.get(arm).into_iter().flat_map(|evidence| &evidence.by_context);
        contexts.map(|(name, totals)| (name.as_str(), *totals))
    }

    /// Whether a check has given a verdict on any attempt of the arm.
    pub(super) fn has_verdict(&self, arm: &Arm) -> bool {
        self.arms.get(arm).is_some_and(|evidence| !evidence.checks.is_empty())
    }

    /// The step at which the arm's harness was last fixed.
    pub(super) fn fixed_at(&self, arm: &Arm) -> Option<u64> {
        self.fixes.get(arm.harness()?).copied()
    }
}

/// Every bandit. It is a function of the ledger's present rows, whatever order they changed in.
#[derive(Clone, Default)]
pub struct Evidence {
    by_name: BTreeMap<Bandit, BanditEvidence>,
    unknown: BanditEvidence,
}

impl Evidence {
    pub fn new(snapshot: Snapshot, names: &Names) -> Self {
        let mut all = Self::default();
        for (slot, totals) in snapshot.totals {
            all.update(&slot.bandit, &slot.arm, names, |evidence| {
                evidence.add(&slot.context, totals)
            });
        }
        for Latest { bandit, arm, rewards, kept, checks } in snapshot.latest {
            all.update(&bandit, &arm, names, |evidence| {
                evidence.latest.merge(&rewards);
                evidence.kept.merge(&kept);
                let checks = checks.iter().map(|(step, context, it)| (*step, &**context, it));
                if bandit != Bandit::Lessons {
                    evidence.checks.merge(checks, |arm| names.arm(&bandit, arm));
                }
            });
        }
        all.set_fixes(snapshot.fixes);
        all
    }

    pub fn get(&self, bandit: &Bandit) -> &BanditEvidence {
        self.by_name.get(bandit).unwrap_or(&self.unknown)
    }

    pub fn observed(&self) -> impl Iterator<Item = &Bandit> {
        self.by_name
            .iter()
            .filter(|(_, evidence)| !evidence.arms.is_empty())
            .map(|(bandit, _)| bandit)
    }

    pub fn fixes(&self) -> &BTreeMap<String, u64> {
        &self.get(&Bandit::Harness).fixes
    }

    pub fn set_fixes(&mut self, fixes: BTreeMap<String, u64>) {
        if *self.fixes() != fixes {
            self.by_name.entry(Bandit::Harness).or_default().fixes = fixes;
        }
    }

    /// Not for a withdrawal, which moves an older reward up into the window: only the store has
    /// that.
    pub fn apply(&mut self, change: &Change, names: &Names) {
        let Some(new @ Observation { slot, reward, .. }) = &change.new else { return };
        self.update(&slot.bandit, &slot.arm, names, |evidence| {
            for (slot, delta) in change.deltas() {
                evidence.add(&slot.context, delta);
            }
            let had_nothing_to_keep = new.outcome.is_some_and(|outcome| outcome.kept.is_none());
            let reward = Reward::new(change.step, *reward, &slot.context);
            evidence.latest.merge(&[reward.with_nothing_to_keep(had_nothing_to_keep)]);
            if let Some(kept) = new.kept() {
                evidence.kept.merge(&[Reward::new(change.step, kept, &slot.context)]);
            }
            if let Some(check) = new.check.as_ref().filter(|_| slot.bandit != Bandit::Lessons) {
                let checks = [(change.step, &*slot.context, check)];
                evidence.checks.merge(checks, |arm| names.arm(&slot.bandit, arm));
            }
        });
    }

    fn update(
        &mut self,
        bandit: &Bandit,
        raw_arm: &str,
        names: &Names,
        change: impl Fn(&mut ArmEvidence),
    ) {
        let evidence = self.by_name.entry(bandit.clone()).or_default();
        evidence.floor = bandit.floor();
        for arm in names.arm(bandit, raw_arm).and_pooled() {
            change(evidence.arms.entry(arm).or_default());
        }
    }
}
