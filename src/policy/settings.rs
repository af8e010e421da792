//! The operator's part in picking.

use std::collections::BTreeMap;

use super::accounts::{Account, provider};
use super::arm::{Arm, Bandit};
use super::back_off::BackOff;
use super::fleet::Fleet;
use super::names::Names;
use super::selection::{Candidate, Policy};
use crate::util::bounded::{Name, NonNegative};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub policy: Policy,
    /// The candidates of the harness bandit.
    pub arms: Vec<Name>,
    /// What a run on each arm costs, in any unit.
    pub costs: BTreeMap<String, NonNegative>,
    pub cooldown: BackOff,
    pub accounts: BTreeMap<String, Account>,
    pub fleet: Fleet,
    pub names: Names,
}

impl Settings {
    /// `arm` is as it was spelled. Where it names no provider, the configured arm's stands in.
    pub fn accounts_of<'a>(
        &'a self,
        arm: &str,
    ) -> impl Iterator<Item = (&'a String, &'a Account)> + use<'a> {
        let spelling = self.with_provider(arm).to_owned();
        self.accounts.iter().filter(move |(_, account)| account.has(&spelling, &self.names))
    }

    pub fn is_in_account(&self, arm: &str, account: &str) -> bool {
        self.accounts_of(arm).any(|(name, _)| name == account)
    }

    /// How many of the `running` arms are in the account of this name.
    pub fn places_taken(&self, account: &str, running: &[&str]) -> usize {
        running.iter().filter(|arm| self.is_in_account(arm, account)).count()
    }

    pub fn needs_expenses(&self) -> bool {
        self.policy.measured_costs || !self.accounts.is_empty()
    }

    pub fn limits_running(&self) -> bool {
        self.accounts.values().any(Account::limits_running)
    }

    fn with_provider<'a>(&'a self, arm: &'a str) -> &'a str {
        let mut patterns = self.accounts.values().flat_map(|account| &account.arms);
        if !patterns.any(|pattern| pattern.contains('/')) || provider(arm).is_some() {
            return arm;
        }
        let pooled = |arm: &str| self.names.arm(&Bandit::Harness, arm).pooled();
        let wanted = pooled(arm);
        self.arms.iter().find(|configured| pooled(configured) == wanted).map_or(arm, |it| it)
    }

    pub fn arms_of(&self, bandit: &Bandit) -> &[Name] {
        if *bandit == Bandit::Harness { &self.arms } else { &[] }
    }

    /// The configured arms of the harness bandit.
    pub fn configured_candidates(&self) -> Vec<Candidate> {
        self.candidates(&Bandit::Harness, &Vec::from_iter(self.arms.iter().map(|arm| &**arm)))
    }

    /// One for each arm, under its first spelling. They are sorted by canonical name, so that a
    /// seed replays whatever the order given.
    pub fn candidates(&self, bandit: &Bandit, spellings: &[&str]) -> Vec<Candidate> {
        let canonical = |raw: &str| self.names.arm(bandit, raw);
        let costs: BTreeMap<Arm, f64> =
            self.costs.iter().map(|(arm, cost)| (canonical(arm), cost.0)).collect();
        let by_arm: BTreeMap<Arm, &str> =
            spellings.iter().rev().map(|&spelling| (canonical(spelling), spelling)).collect();
        let candidate = |(arm, spelling): (Arm, &str)| Candidate {
            cost: arm.and_pooled().find_map(|arm| costs.get(&arm)).copied().unwrap_or(0.0),
            spelling: spelling.to_owned(),
            arm,
        };
        by_arm.into_iter().map(candidate).collect()
    }
}
