//! Which arms can run now, whatever their quality: cooldowns, and arms turned off by hand. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::accounts::{Account, BUDGET_SPAN, Expense, exhausted_until};
use super::{Arm, Bandit, Candidate, Settings};
use crate::util::bounded::Span;
use crate::util::text::{clock, dollars};

const MEASURED_SESSIONS: usize = 50;

/// The `[cooldown]` table of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BackOff {
    pub first: Span,
    pub longest: Span,
}

impl Default for BackOff {
    fn default() -> Self {
        Self { first: Span::seconds(5 * 60), longest: Span::seconds(6 * 3600) }
    }
}

impl BackOff {
    fn after(self, earlier_errors: u32) -> Duration {
        self.first.0.saturating_mul(2_u32.saturating_pow(earlier_errors)).min(self.longest.0)
    }
}

/// One provider error, or a run that left no session.
#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    pub arm: String,
    /// When the arm was last tried. It is over if the arm has run well after that.
    pub since: Timestamp,
    pub at: Timestamp,
    /// When the log says that the quota is back.
    pub reset: Option<Timestamp>,
    pub why: Option<String>,
    /// It concerns every arm of the same account.
    pub is_shared: bool,
    /// Waiting will not mend it, so the arm is tried only seldom.
    pub is_lasting: bool,
}

/// What the store holds, with names as they came.
#[derive(Default)]
pub struct History {
    /// Oldest first.
    pub outages: Vec<Outage>,
    /// When each arm last ran well, or was enabled.
    pub recoveries: Vec<(String, Timestamp)>,
    pub disabled: Vec<Disabled>,
    /// Newest first.
    pub expenses: Vec<Expense>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Disabled {
    pub bandit: Bandit,
    pub arm: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cooldown {
    pub arm: String,
    pub until: Timestamp,
    /// Provider errors and failed runs since the arm last ran well.
    pub errors: u32,
    pub why: Option<String>,
}

/// Whether one arm can be picked.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    pub disabled: bool,
    pub cooldown_until: Option<Timestamp>,
    pub cooldown_reason: Option<String>,
}

impl Standing {
    pub fn is_free(&self) -> bool {
        !self.disabled && self.cooldown_until.is_none()
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.disabled, self.cooldown_until.map(clock)) {
            (false, None) => write!(formatter, "free"),
            (true, None) => write!(formatter, "disabled"),
            (false, Some(until)) => write!(formatter, "cooling down until {until}"),
            (true, Some(until)) => write!(formatter, "disabled, and cooling down until {until}"),
        }
    }
}

/// Why there is nothing to pick.
pub struct NoneFree {
    /// When the first candidate is free, and its spelling. `None` if all are disabled.
    pub first: Option<(Timestamp, String)>,
    any_disabled: bool,
    why: Option<String>,
}

impl fmt::Display for NoneFree {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((until, arm)) = &self.first else {
            return write!(formatter, "all candidates are disabled; `enable` one");
        };
        let (or_disabled, until) =
            (if self.any_disabled { " or disabled" } else { "" }, clock(*until));
        write!(
            formatter,
            "all candidates are cooling down{or_disabled}; the first to be free is {arm}, at {until}"
        )?;
        self.why.iter().try_for_each(|why| write!(formatter, " ({why})"))
    }
}

#[derive(Default)]
pub struct Availability {
    settings: Settings,
    cooldowns: BTreeMap<Arm, Cooldown>,
    /// By account. A spent budget is one too.
    account_cooldowns: BTreeMap<String, Cooldown>,
    disabled: BTreeMap<Bandit, BTreeSet<Arm>>,
    recovered: BTreeMap<Arm, Timestamp>,
    /// Newest first.
    expenses: Vec<(Arm, Timestamp, f64)>,
}

impl Cooldown {
    fn new(name: impl ToString) -> Self {
        Self { arm: name.to_string(), until: Timestamp::MIN, errors: 0, why: None }
    }

    fn add(&mut self, Outage { at, reset, why, is_lasting, .. }: &Outage, back_off: BackOff) {
        let wait = if *is_lasting { back_off.longest.0 } else { back_off.after(self.errors) };
        let backed_off = at.checked_add(wait).unwrap_or(Timestamp::MAX);
        self.until = reset.filter(|reset| reset > at).unwrap_or(backed_off.max(self.until));
        (self.errors, self.why) = (self.errors + 1, why.clone());
    }
}

impl Availability {
    pub fn new(history: History, settings: &Settings) -> Self {
        let canonical = |arm: &str| settings.names.arm(&Bandit::Harness, arm);
        let mut all = Self { settings: settings.clone(), ..Self::default() };
        for (arm, at) in history.recoveries {
            for arm in canonical(&arm).and_pooled() {
                all.recovered
                    .entry(arm)
                    .and_modify(|latest| *latest = at.max(*latest))
                    .or_insert(at);
            }
        }
        history.outages.iter().for_each(|outage| all.add_outage(canonical(&outage.arm), outage));
        for Disabled { bandit, arm } in history.disabled {
            let arm = settings.names.arm(&bandit, &arm);
            all.disabled.entry(bandit).or_default().insert(arm);
        }
        all.expenses =
            history.expenses.iter().map(|it| (canonical(&it.arm), it.at, it.dollars)).collect();
        for (name, account) in &settings.accounts {
            let Some(budget) = account.budget else { continue };
            let Some(until) = exhausted_until(budget.0, &all.expenses_of(account)) else {
                continue;
            };
            let cooldown = all.account_cooldowns.entry(name.clone()).or_insert(Cooldown::new(name));
            if until > cooldown.until {
                (cooldown.until, cooldown.why) =
                    (until, Some(format!("its budget of {} is spent", dollars(budget.0))));
            }
        }
        all
    }

    fn add_outage(&mut self, arm: Arm, outage: &Outage) {
        let Settings { names, cooldown: back_off, .. } = &self.settings;
        for (name, account) in self.settings.accounts_of(&arm).filter(|_| outage.is_shared) {
            if !self
                .recovered
                .iter()
                .any(|(other, &at)| at > outage.since && account.has(other, names))
            {
                self.account_cooldowns
                    .entry(name.clone())
                    .or_insert(Cooldown::new(name))
                    .add(outage, *back_off);
            }
        }
        if self.recovered.get(&arm).is_none_or(|&recovered| recovered <= outage.since) {
            self.cooldowns
                .entry(arm)
                .or_insert_with_key(|arm| Cooldown::new(arm))
                .add(outage, *back_off);
        }
    }

    fn expenses_of(&self, account: &Account) -> Vec<(Timestamp, f64)> {
        let own = self.expenses.iter().filter(|(arm, ..)| account.has(arm, &self.settings.names));
        own.map(|&(_, at, dollars)| (at, dollars)).collect()
    }

    /// Over the span of a budget.
    pub fn spent(&self, account: &Account, now: Timestamp) -> f64 {
        let is_recent = |at: Timestamp| at.checked_add(BUDGET_SPAN).is_ok_and(|end| end > now);
        self.expenses_of(account)
            .into_iter()
            .filter(|&(at, _)| is_recent(at))
            .fold(0.0, |sum, (_, dollars)| sum + dollars)
    }

    pub fn account_cooldown(&self, name: &str, now: Timestamp) -> Option<&Cooldown> {
        self.account_cooldowns.get(name).filter(|cooldown| cooldown.until > now)
    }

    /// Gives each candidate the mean cost of its latest sessions. One that has had none, and has no
    /// configured cost, gets the mean of all, so that it does not look free.
    pub fn measure_costs(&self, candidates: &mut [Candidate]) {
        let mean = |fits: &dyn Fn(&Arm) -> bool| {
            let latest = Vec::from_iter(
                self.expenses.iter().filter(|(arm, ..)| fits(arm)).take(MEASURED_SESSIONS),
            );
            (!latest.is_empty()).then(|| {
                latest.iter().map(|(.., dollars)| dollars).sum::<f64>() / latest.len() as f64
            })
        };
        for Candidate { arm, cost, .. } in candidates {
            let own = mean(&|other| {
                other == arm
                    || arm.effort().is_none() && other.effort().is_some() && other.pooled() == *arm
            });
            *cost =
                own.or((*cost > 0.0).then_some(*cost)).or_else(|| mean(&|_| true)).unwrap_or(0.0);
        }
    }

    /// The arms of the harness bandit that have ever run well, counted or not.
    pub fn known_to_run(&self) -> impl Iterator<Item = &Arm> {
        self.recovered.keys()
    }

    pub fn standing(&self, bandit: &Bandit, arm: &Arm, now: Timestamp) -> Standing {
        let own = arm
            .and_pooled()
            .filter_map(|arm| self.cooldowns.get(&arm))
            .map(|it| (it.until, it.why.clone()));
        let shared =
            self.settings.accounts_of(arm).filter_map(|(name, _)| self.account_cooldown(name, now));
        let shared = shared.map(|it| {
            (
                it.until,
                Some(format!("account {}: {}", it.arm, it.why.as_deref().unwrap_or_default())),
            )
        });
        let (cooldown_until, why) = shared
            .chain(own)
            .max_by_key(|it| it.0)
            .filter(|it| it.0 > now && *bandit == Bandit::Harness)
            .unzip();
        let disabled = self
            .disabled
            .get(bandit)
            .is_some_and(|arms| arm.and_pooled().any(|arm| arms.contains(&arm)));
        Standing { disabled, cooldown_until, cooldown_reason: why.flatten() }
    }

    /// The candidates that are neither cooling down nor disabled.
    pub fn free(
        &self,
        bandit: &Bandit,
        mut candidates: Vec<Candidate>,
        now: Timestamp,
    ) -> Result<Vec<Candidate>, NoneFree> {
        let standing = |candidate: &Candidate| self.standing(bandit, &candidate.arm, now);
        let out: Vec<_> = candidates.extract_if(.., |arm| !standing(arm).is_free()).collect();
        if !candidates.is_empty() {
            return Ok(candidates);
        }
        let cooling = out.iter().filter(|arm| !standing(arm).disabled);
        let ends = cooling.filter_map(|arm| {
            Some((
                (standing(arm).cooldown_until?, arm.spelling.clone()),
                standing(arm).cooldown_reason,
            ))
        });
        let (first, why) = ends.min().unzip();
        Err(NoneFree {
            first,
            why: why.flatten(),
            any_disabled: out.iter().any(|arm| standing(arm).disabled),
        })
    }

    pub fn cooldowns(&self, now: Timestamp) -> Vec<Cooldown> {
        self.cooldowns.values().filter(|cooldown| cooldown.until > now).cloned().collect()
    }

    pub fn disabled(&self) -> Vec<Disabled> {
        let each = self.disabled.iter().flat_map(|(bandit, arms)| {
            arms.iter().map(|arm| Disabled { bandit: bandit.clone(), arm: arm.to_string() })
        });
        each.collect()
    }

    pub fn disabled_in(&self, bandit: &Bandit) -> BTreeSet<Arm> {
        self.disabled.get(bandit).cloned().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minute(minute: i64) -> Timestamp {
        Timestamp::from_second(minute * 60).unwrap()
    }

    /// Errors are `(minute, reset)`. Spellings differ in case only.
    fn free_at(errors: &[(i64, Option<i64>)], recovered: i64) -> Option<i64> {
        let outage = |&(at, reset): &(i64, Option<i64>)| Outage {
            arm: "codex:Model".into(),
            since: minute(at),
            at: minute(at),
            reset: reset.map(minute),
            why: None,
            is_shared: false,
            is_lasting: false,
        };
        let history = History {
            outages: errors.iter().map(outage).collect(),
            recoveries: vec![("Codex:MODEL".into(), minute(recovered))],
            ..History::default()
        };
        let settings = Settings::default();
        let arm = settings.names.arm(&Bandit::Harness, "codex:model");
        let arms = Availability::new(history, &settings);
        let until = arms.standing(&Bandit::Harness, &arm, minute(0)).cooldown_until;
        until.map(|until| until.as_second() / 60)
    }

    #[test]
    fn the_wait_doubles_up_to_the_longest_and_starts_over_after_a_recovery() {
        let errors = [(10, None), (20, None), (30, None)];
        assert_eq!(free_at(&errors, 0), Some(50));
        assert_eq!(free_at(&errors, 25), Some(35));
        assert_eq!(free_at(&errors, 31), None);
        assert_eq!(free_at(&[(10, None); 100], 0), Some(370));
    }

    #[test]
    fn a_reset_time_rules_unless_it_had_passed() {
        assert_eq!(free_at(&[(10, Some(11))], 0), Some(11));
        assert_eq!(free_at(&[(10, Some(5000)), (20, None)], 0), Some(5000));
        assert_eq!(free_at(&[(10, Some(9))], 0), Some(15));
    }
}
