//! Accounts: arms that share a quota, a budget, and a limit on runs at once. Pure.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::{Arm, Bandit, Names};
use crate::util::bounded::{Name, NonNegative};

/// What a budget is for.
pub const BUDGET_SPAN: Duration = Duration::from_hours(24);

/// One `[accounts.NAME]` table of the configuration.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    /// In these, `*` stands for any text.
    pub arms: Vec<Name>,
    pub max_running: Option<usize>,
    pub budget: Option<NonNegative>,
}

impl Account {
    pub fn has(&self, arm: &Arm, names: &Names) -> bool {
        let mut patterns = self.arms.iter().map(|pattern| {
            WildMatch::new_case_insensitive(names.arm(&Bandit::Harness, pattern).as_str())
        });
        patterns.any(|pattern| arm.and_pooled().any(|arm| pattern.matches(arm.as_str())))
    }
}

/// What one session cost.
pub struct Expense {
    pub arm: String,
    pub at: Timestamp,
    pub dollars: f64,
}

/// When spending falls below the budget again. `expenses` are newest first.
pub(super) fn exhausted_until(budget: f64, expenses: &[(Timestamp, f64)]) -> Option<Timestamp> {
    let mut spent = 0.0;
    let last = expenses.iter().find(|(_, dollars)| {
        spent += dollars;
        spent >= budget
    });
    if budget == 0.0 { Some(Timestamp::MAX) } else { last?.0.checked_add(BUDGET_SPAN).ok() }
}

/// The selections that are neither finished nor expired. Kept only if there are accounts.
#[derive(Default)]
pub struct Running(BTreeMap<u64, (Timestamp, Vec<Arm>)>);

impl Running {
    pub fn start(&mut self, id: u64, at: Timestamp, arms: Vec<Arm>) {
        self.0.insert(id, (at, arms));
    }

    pub fn end(&mut self, id: u64) {
        self.0.remove(&id);
    }

    pub fn expire(&mut self, expiry: Duration, now: Timestamp) {
        self.0.retain(|_, (at, _)| at.checked_add(expiry).is_ok_and(|end| end > now));
    }

    pub fn count(&self, account: &Account, names: &Names) -> usize {
        self.0.values().flat_map(|(_, arms)| arms).filter(|arm| account.has(arm, names)).count()
    }

    /// An account of the arm's that has no room, if the arms in `besides` were running too.
    pub fn full_account<'a>(
        &self,
        arm: &Arm,
        besides: &[Arm],
        settings: &'a super::Settings,
    ) -> Option<&'a str> {
        let names = &settings.names;
        let is_full = |account: &Account| {
            account.max_running.is_some_and(|most| {
                self.count(account, names)
                    + besides.iter().filter(|arm| account.has(arm, names)).count()
                    >= most
            })
        };
        settings
            .accounts_of(arm)
            .find(|(_, account)| is_full(account))
            .map(|(name, _)| name.as_str())
    }
}
