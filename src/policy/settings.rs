//! The operator's part in picking.

use std::collections::BTreeMap;

use super::accounts::Account;
use super::availability::BackOff;
use super::{Arm, Bandit, Candidate, Names, Policy};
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
    pub names: Names,
}

impl Settings {
    pub fn accounts_of<'a>(&'a self, arm: &Arm) -> impl Iterator<Item = (&'a String, &'a Account)> {
        self.accounts.iter().filter(|(_, account)| account.has(arm, &self.names))
    }

    pub fn arms_of(&self, bandit: &Bandit) -> &[Name] {
        if *bandit == Bandit::Harness { &self.arms } else { &[] }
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
