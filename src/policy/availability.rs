//! Which arms can run now, whatever their quality: cooldowns, and arms turned off by hand. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::accounts::{Expense, Period, exhausted_until};
use super::arm::{Arm, Bandit};
pub use super::cooldown::{Cooldown, Outage};
use super::quota::QuotaReport;
use super::resolution::Resolutions;
use super::selection::Candidate;
use super::settings::Settings;
use crate::sessions::UNCOUNTED_SESSION;
use crate::util::text::{clock, dollars};

/// An arm's cost is measured on this many of its sessions, among so many of all arms together.
const MEASURED_SESSIONS: usize = 50;
pub const MEASURED_AMONG: u32 = 500;
/// Cooldowns follow from this many of the latest outages.
pub const OUTAGES_KEPT: u32 = 2000;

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
    /// The latest picks, each with the arm that really ran.
    pub pick_runs: Vec<(String, String)>,
    /// Oldest first.
    pub quotas: Vec<QuotaReport>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Disabled {
    pub bandit: Bandit,
    pub arm: String,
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
        let or_disabled = if self.any_disabled { " or disabled" } else { "" };
        let until = clock(*until);
        write!(
            formatter,
            "all candidates are cooling down{or_disabled}; the first to be free is {arm}, at {until}"
        )?;
        match &self.why {
            Some(why) => write!(formatter, " ({why})"),
            None => Ok(()),
        }
    }
}

#[derive(Default)]
pub struct Availability {
    settings: Settings,
    cooldowns: BTreeMap<Arm, Cooldown>,
    /// By account. A spent budget is one too.
    account_cooldowns: BTreeMap<String, Cooldown>,
    /// By harness and account. A harness's arms that are in no account share one quota.
    quota_cooldowns: BTreeMap<(String, Option<String>), Cooldown>,
    disabled: BTreeMap<Bandit, BTreeSet<Arm>>,
    recovered: BTreeMap<Arm, Timestamp>,
    /// When an arm of each account last ran well.
    account_recoveries: BTreeMap<String, Timestamp>,
    /// The cost of each session and whether that is an estimate, newest first.
    costs: Vec<(Arm, f64, bool)>,
    /// When each arm was last charged an estimate that a budget or the policy goes by.
    estimated: BTreeMap<Arm, Timestamp>,
    /// What each account spent and when, newest first.
    charges: BTreeMap<String, Vec<(Timestamp, f64)>>,
    resolutions: Resolutions,
}

impl Availability {
    pub fn new(history: History, settings: &Settings) -> Self {
        let mut all = Self {
            settings: settings.clone(),
            resolutions: Resolutions::of(&history.pick_runs, &settings.names),
            ..Self::default()
        };
        for (arm, at) in &history.recoveries {
            all.add_recovery(arm, *at);
        }
        for outage in &history.outages {
            all.add_outage(outage);
        }
        for Disabled { bandit, arm } in history.disabled {
            let arm = settings.names.arm(&bandit, &arm);
            all.disabled.entry(bandit).or_default().insert(arm);
        }
        for expense in &history.expenses {
            all.add_expense(expense);
        }
        for report in &history.quotas {
            all.add_quota(report);
        }
        all.enforce_budgets();
        all
    }

    fn canonical(&self, arm: &str) -> Arm {
        self.settings.names.arm(&Bandit::Harness, arm)
    }

    fn add_recovery(&mut self, arm: &str, at: Timestamp) {
        for arm in self.canonical(arm).and_pooled() {
            let latest = self.recovered.entry(arm).or_insert(at);
            *latest = at.max(*latest);
        }
        for (name, _) in self.settings.accounts_of(arm) {
            let latest = self.account_recoveries.entry(name.clone()).or_insert(at);
            *latest = at.max(*latest);
        }
    }

    fn add_outage(&mut self, outage: &Outage) {
        let back_off = self.settings.cooldown;
        let still_holds =
            |recovered: Option<&Timestamp>| recovered.is_none_or(|&at| at <= outage.since);
        for (name, _) in self.settings.accounts_of(&outage.arm) {
            if outage.is_shared && still_holds(self.account_recoveries.get(name)) {
                let cooldown = self.account_cooldowns.entry(name.clone());
                cooldown.or_insert_with(|| Cooldown::new(name)).add(outage, back_off);
            }
        }
        let arm = self.canonical(&outage.arm);
        if still_holds(self.recovered.get(&arm)) {
            let cooldown = self.cooldowns.entry(arm);
            cooldown.or_insert_with_key(|arm| Cooldown::new(arm)).add(outage, back_off);
        }
    }

    /// An account may name the arm that ran, or the one that was picked.
    fn add_expense(&mut self, expense: &Expense) {
        let arm = self.canonical(&expense.arm);
        self.costs.push((arm.clone(), expense.dollars, expense.is_estimate));
        let spellings = expense.pick.iter().chain([&expense.arm]);
        let accounts = spellings.flat_map(|arm| self.settings.accounts_of(arm));
        let accounts = BTreeMap::from_iter(accounts);
        let has_budget = accounts.values().any(|account| account.budget.is_some());
        if expense.is_estimate && (has_budget || self.settings.policy.measured_costs) {
            self.estimated.entry(arm.pooled()).or_insert(expense.ended);
        }
        for name in accounts.into_keys() {
            self.charges.entry(name.clone()).or_default().extend(expense.charges());
        }
    }

    /// The latest report on a quota stands.
    fn add_quota(&mut self, report: &QuotaReport) {
        for key in self.quotas_of(&self.canonical(&report.arm), &report.arm) {
            let account = key.1.as_ref().and_then(|name| self.settings.accounts.get(name));
            let share =
                account.and_then(|it| it.quota_share).unwrap_or(self.settings.fleet.quota_share);
            self.quota_cooldowns.remove(&key);
            if let Some((until, window)) = report.used_up(share.0) {
                let why = Some(format!("{} has used {window}", key.0));
                let cooldown = Cooldown {
                    until,
                    why,
                    since: report.at,
                    ..Cooldown::new(format!("{}:*", key.0))
                };
                self.quota_cooldowns.insert(key, cooldown);
            }
        }
    }

    fn quotas_of(&self, arm: &Arm, spelling: &str) -> Vec<(String, Option<String>)> {
        let mut accounts = Vec::from_iter(self.settings.accounts_of(spelling).map(|it| Some(it.0)));
        if accounts.is_empty() {
            accounts.push(None);
        }
        let harness = arm.harness().unwrap_or_default();
        accounts.into_iter().map(|account| (harness.to_owned(), account.cloned())).collect()
    }

    fn enforce_budgets(&mut self) {
        for (name, account) in &self.settings.accounts {
            let charges = self.charges.entry(name.clone()).or_default();
            charges.sort_by_key(|&(at, _)| std::cmp::Reverse(at));
            let Some(budget) = account.budget else { continue };
            let Some(until) = exhausted_until(budget.0, account.period, charges) else { continue };
            let cooldown =
                self.account_cooldowns.entry(name.clone()).or_insert(Cooldown::new(name));
            if until > cooldown.until {
                cooldown.until = until;
                cooldown.since = charges.first().map_or(Timestamp::UNIX_EPOCH, |last| last.0);
                cooldown.why = Some(format!("its budget of {} is spent", dollars(budget.0)));
            }
        }
    }

    /// What the account of this name spent over the span of a budget.
    pub fn spent(&self, account: &str, now: Timestamp) -> f64 {
        let period = self.settings.accounts.get(account).map(|it| it.period).unwrap_or_default();
        let is_recent = |at: Timestamp| period.includes(at, now);
        let charges = self.charges.get(account).into_iter().flatten();
        charges.filter(|&&(at, _)| is_recent(at)).fold(0.0, |sum, (_, dollars)| sum + dollars)
    }

    pub fn account_cooldown(&self, name: &str, now: Timestamp) -> Option<&Cooldown> {
        self.account_cooldowns.get(name).filter(|cooldown| cooldown.until > now)
    }

    /// The arm that a pick of the harness bandit really runs.
    pub fn runs_as<'a>(&'a self, pick: &'a Arm) -> &'a Arm {
        self.resolutions.resolve(pick)
    }

    /// Gives each candidate the mean cost of its latest sessions, or else its configured one. One
    /// whose cost is not known is at least as dear as any other.
    pub fn measure_costs(&self, candidates: &mut [Candidate]) {
        let known = Vec::from_iter(
            candidates
                .iter()
                .map(|it| self.mean_cost(&it.arm, false).or((it.cost > 0.0).then_some(it.cost))),
        );
        let dearest = known.iter().flatten().copied().fold(0.0, f64::max);
        for (Candidate { arm, cost, .. }, known) in candidates.iter_mut().zip(known) {
            *cost = known.unwrap_or_else(|| self.mean_cost(arm, true).unwrap_or(0.0).max(dearest));
        }
    }

    fn mean_cost(&self, arm: &Arm, of_estimates: bool) -> Option<f64> {
        let own = self.costs.iter().filter(|(other, _, is_estimate)| {
            *is_estimate == of_estimates && other.and_pooled().any(|other| other == *arm)
        });
        let latest: Vec<f64> = own.take(MEASURED_SESSIONS).map(|cost| cost.1).collect();
        (!latest.is_empty()).then(|| latest.iter().sum::<f64>() / latest.len() as f64)
    }

    /// What one more run of this arm is expected to cost, in dollars.
    pub fn usual_cost(&self, spelling: &str) -> f64 {
        let pick = self.canonical(spelling);
        let arm = self.runs_as(&pick).pooled();
        self.mean_cost(&arm, false)
            .or_else(|| self.mean_cost(&arm, true))
            .unwrap_or(UNCOUNTED_SESSION)
    }

    /// The arms that have not run well since their last error, whether or not they still cool down.
    pub fn unrecovered(&self) -> impl Iterator<Item = (&Arm, &Cooldown)> {
        self.cooldowns.iter()
    }

    pub fn last_recovery(&self) -> Option<Timestamp> {
        self.recovered.values().copied().max()
    }

    pub fn cooling_since(&self, arm: &Arm, spelling: &str, now: Timestamp) -> Option<Timestamp> {
        self.cooldowns_of(arm, spelling, now).map(|(_, cooldown)| cooldown.since).min()
    }

    /// A warning for each arm that was lately charged an estimate.
    pub fn estimates(&self, now: Timestamp) -> impl Iterator<Item = String> {
        self.estimated.iter().filter(move |(_, at)| Period::Day.includes(**at, now)).map(
            |(arm, _)| {
                format!(
                    "the cost of {arm} is unknown, so it is charged a cautious estimate; \
                 give its price in the file that `prices` names, or log its tokens"
                )
            },
        )
    }

    /// The arms of the harness bandit that have ever run well, counted or not.
    pub fn known_to_run(&self) -> impl Iterator<Item = &Arm> {
        self.recovered.keys()
    }

    /// A pick is out if it is under its own name, or under that of the arm that it really runs.
    pub fn standing(&self, bandit: &Bandit, arm: &Arm, spelling: &str, now: Timestamp) -> Standing {
        let is_disabled = |arm: &Arm| {
            let disabled = self.disabled.get(bandit);
            disabled.is_some_and(|arms| arm.and_pooled().any(|arm| arms.contains(&arm)))
        };
        if *bandit != Bandit::Harness {
            return Standing { disabled: is_disabled(arm), ..Standing::default() };
        }
        let ran = self.runs_as(arm);
        let described = self.cooldowns_of(arm, spelling, now).map(|(account, cooldown)| {
            let why = cooldown.why.as_deref().unwrap_or_default();
            let why = account.map(|name| format!("account {name}: {why}"));
            (cooldown.until, why.or_else(|| cooldown.why.clone()))
        });
        let (cooldown_until, why) = described.max_by_key(|(until, _)| *until).unzip();
        let disabled = is_disabled(arm) || is_disabled(ran);
        Standing { disabled, cooldown_until, cooldown_reason: why.flatten() }
    }

    /// The cooldowns that keep a pick of the harness bandit out now, each with its account's name
    /// if it is shared.
    fn cooldowns_of<'a>(
        &'a self,
        arm: &'a Arm,
        spelling: &'a str,
        now: Timestamp,
    ) -> impl Iterator<Item = (Option<&'a String>, &'a Cooldown)> {
        let ran = self.runs_as(arm);
        let own = [arm, ran].into_iter().filter(|_| !self.cooldowns.is_empty());
        let own = own.flat_map(Arm::and_pooled).filter_map(|arm| self.cooldowns.get(&arm));
        let own = own.filter(move |cooldown| cooldown.until > now).map(|cooldown| (None, cooldown));
        let spellings = std::iter::once(spelling).chain((ran != arm).then(|| ran.as_str()));
        let accounts = spellings.flat_map(|arm| self.settings.accounts_of(arm));
        let shared = accounts
            .filter_map(move |(name, _)| Some((Some(name), self.account_cooldown(name, now)?)));
        let quotas = (!self.quota_cooldowns.is_empty()).then(|| self.quotas_of(arm, spelling));
        let quotas = quotas.into_iter().flatten().filter_map(|key| self.quota_cooldowns.get(&key));
        let quotas = quotas.filter(move |cooldown| cooldown.until > now).map(|it| (None, it));
        shared.chain(own).chain(quotas)
    }

    /// Whether the candidate is free, or can be expected to run well after a wait of at most `span`.
    pub fn is_back_within(
        &self,
        span: Duration,
        bandit: &Bandit,
        Candidate { arm, spelling, .. }: &Candidate,
        now: Timestamp,
    ) -> bool {
        let standing = self.standing(bandit, arm, spelling, now);
        let is_brief = |until: Timestamp| {
            until <= now.checked_add(span).unwrap_or(Timestamp::MAX)
                && !self.cooldowns_of(arm, spelling, now).any(|(_, cooldown)| cooldown.is_lasting)
        };
        !standing.disabled && standing.cooldown_until.is_none_or(is_brief)
    }

    /// The candidates that are neither cooling down nor disabled.
    pub fn free(
        &self,
        bandit: &Bandit,
        candidates: Vec<Candidate>,
        now: Timestamp,
    ) -> Result<Vec<Candidate>, NoneFree> {
        let mut free = Vec::with_capacity(candidates.len());
        let mut none = NoneFree { first: None, any_disabled: false, why: None };
        for candidate in candidates {
            let standing = self.standing(bandit, &candidate.arm, &candidate.spelling, now);
            match (standing.disabled, standing.cooldown_until) {
                (true, _) => none.any_disabled = true,
                (false, None) => free.push(candidate),
                (false, Some(until)) => {
                    if none.first.as_ref().is_none_or(|(first, _)| until < *first) {
                        none.first = Some((until, candidate.spelling));
                        none.why = standing.cooldown_reason;
                    }
                }
            }
        }
        if free.is_empty() { Err(none) } else { Ok(free) }
    }

    pub fn cooldowns(&self, now: Timestamp) -> Vec<Cooldown> {
        let all = self.cooldowns.values().chain(self.quota_cooldowns.values());
        all.filter(|cooldown| cooldown.until > now).cloned().collect()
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
        let until = arms.standing(&Bandit::Harness, &arm, arm.as_str(), minute(0)).cooldown_until;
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
