//! Answers to the methods that only read. The daemon and the commands share them, so that a
//! command gives the same answer from the store when no daemon is running.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::arms::{ArmSummary, EvidenceFilter};
use super::status::{AccountStatus, Overview, RunningAttempt};
use crate::ledger::PickCounts;
use crate::ledger::overview::Counts;
use crate::ledger::{Entry, Rules, Status};
use crate::policy::accounts::Account;
use crate::policy::availability::Availability;
use crate::policy::select::Situation;
use crate::policy::{
    Arm, Bandit, BanditEvidence, Evidence, Names, PlannedArm, Posterior, Prospect,
    chances_of_being_best, preferred_chain, spelling,
};
use crate::runs::{self, Event};
use crate::store::{self, Filter, TaskFilter, Transaction};

const MANY_ROWS: u64 = 2000;
const MAX_LISTED_ATTEMPTS: usize = 1000;

pub struct Queries<'a> {
    pub store: &'a Transaction<'a>,
    rules: Rules<'a>,
    now: Timestamp,
}

/// The sessions that a caller asks for. The arm may be spelled in any way.
#[derive(Clone, Copy)]
pub struct SessionFilter<'a> {
    pub harness: Option<&'a str>,
    pub arm: Option<&'a str>,
    pub status: Option<Status>,
    pub since: Option<Timestamp>,
    pub limit: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] rusqlite::Error),
    #[error("{harness:?} is not one of {}", known.join(", "))]
    UnknownHarness { harness: String, known: Vec<String> },
}

impl<'a> Queries<'a> {
    pub fn new(store: &'a Transaction<'a>, rules: Rules<'a>) -> Self {
        Self { store, rules, now: rules.now }
    }

    pub fn names(&self) -> &'a Names {
        &self.rules.policy.names
    }

    /// Reads every bandit's evidence, for a caller that has none in memory.
    pub fn evidence(&self) -> store::Result<Evidence> {
        Ok(Evidence::new(self.store.snapshot(self.names())?, self.names()))
    }

    /// Best first. `evidence` is that of the bandit asked about.
    pub fn arms(
        &self,
        EvidenceFilter { bandit, context, since }: EvidenceFilter<'_>,
        evidence: &BanditEvidence,
    ) -> store::Result<Vec<ArmSummary>> {
        let canonical = |arm: &str| self.names().arm(bandit, arm);
        let availability = self.availability()?;
        let recent = since
            .map(|since| self.store.snapshot_since(bandit, since, self.names()))
            .transpose()?;
        let recent = recent.map(|snapshot| Evidence::new(snapshot, self.names()));
        let evidence = recent.as_ref().map_or(evidence, |recent| recent.get(bandit));
        let mut picked = BTreeMap::<Arm, PickCounts>::new();
        for (arm, counts) in self.store.pick_counts(bandit, context, since)? {
            let sum = picked.entry(canonical(&arm)).or_default();
            sum.picks += counts.picks;
            sum.expired += counts.expired;
        }
        let mut arms = availability.disabled_in(bandit);
        arms.extend(evidence.seen().chain(picked.keys()).cloned());
        arms.extend(self.rules.policy.arms_of(bandit).iter().map(|arm| canonical(arm)));
        let arms = Vec::from_iter(&arms);
        let posteriors = Vec::from_iter(
            arms.iter().map(|arm| Posterior::new(arm, evidence.totals(arm, context))),
        );
        let run_as = Vec::from_iter(arms.iter().map(|arm| availability.runs_as(arm)));
        let prospects = self.rules.policy.policy.prospects(evidence, &run_as, context);
        let mut rows = Vec::from_iter(posteriors.into_iter().zip(prospects).zip(arms));
        let rank = |(posterior, prospect): &(Posterior, Prospect)| {
            prospect.best.map_or(posterior.mean, |_| prospect.value)
        };
        rows.sort_by(|a, b| rank(&b.0).total_cmp(&rank(&a.0)));
        let chances = chances_of_being_best(&Vec::from_iter(rows.iter().map(|((it, _), _)| it)));
        let summary =
            |(((posterior, prospect), arm), best): (((_, Prospect), &Arm), _)| ArmSummary {
                counts: picked.get(arm).copied().unwrap_or_default(),
                standing: availability.standing(bandit, arm, arm.as_str(), self.now),
                posterior,
                value: (prospect.value * 1e6).round() / 1e6,
                best: prospect.best.unwrap_or(best),
            };
        Ok(rows.into_iter().zip(chances).map(summary).collect())
    }

    /// Every bandit that has been observed.
    pub fn bandits(&self) -> store::Result<BTreeMap<String, Vec<ArmSummary>>> {
        let evidence = self.evidence()?;
        let arms = |bandit: &Bandit| {
            let filter = EvidenceFilter { bandit, context: None, since: None };
            let mut arms = self.arms(filter, evidence.get(bandit))?;
            arms.retain(|arm| arm.posterior.observations > 0);
            Ok((bandit.to_string(), arms))
        };
        evidence.observed().map(arms).collect()
    }

    pub fn preferred_chain(
        &self,
        evidence: &Evidence,
        terms: runs::Terms,
    ) -> store::Result<Vec<PlannedArm>> {
        let situation = Situation {
            settings: self.rules.policy,
            evidence,
            availability: &self.availability()?,
            running: &[],
            spending: &[],
            now: self.now,
        };
        Ok(preferred_chain(situation, terms.limit, terms.worth))
    }

    /// A warning for each configured arm that has never run, and each whose cost is estimated.
    pub fn arm_warnings(&self) -> store::Result<Vec<String>> {
        let candidates = self.rules.policy.configured_candidates();
        let evidence = self.evidence()?;
        let availability = self.availability()?;
        let never_run =
            spelling::never_run(&candidates, evidence.get(&Bandit::Harness), &availability);
        Ok(never_run.into_iter().chain(availability.estimates(self.now)).collect())
    }

    /// The attempts of harness arms, newest first.
    fn running(&self) -> store::Result<Vec<RunningAttempt>> {
        let overdue = runs::overdue_before(self.rules.ledger.selection_expiry, self.now);
        let mut running = Vec::new();
        self.store.each_open_selection(Timestamp::MAX, |mut selected| {
            selected.attempts.apply(Event::TimeIs { now: self.now, overdue });
            running.extend(selected.attempts.running().filter_map(|attempt| {
                Some(RunningAttempt {
                    selection: selected.id,
                    arm: attempt.arm.clone()?,
                    started: attempt.started,
                    session: attempt.named_session.clone(),
                    lessons: attempt.lessons.clone(),
                    cost: None,
                })
            }));
        })?;
        Ok(running)
    }

    /// The latest, each with what its session has cost so far.
    fn list_running(&self, mut running: Vec<RunningAttempt>) -> store::Result<Vec<RunningAttempt>> {
        running.truncate(MAX_LISTED_ATTEMPTS);
        for attempt in &mut running {
            if let Some(session) = &attempt.session {
                attempt.cost = self.store.cost_of(session)?;
            }
        }
        Ok(running)
    }

    fn accounts(
        &self,
        availability: &Availability,
        running: &[RunningAttempt],
    ) -> store::Result<BTreeMap<String, AccountStatus>> {
        let policy = self.rules.policy;
        let accounts = &policy.accounts;
        let arms = Vec::from_iter(running.iter().map(|attempt| &*attempt.arm));
        let status = |(name, account): (&String, &Account)| {
            let cooldown = availability.account_cooldown(name, self.now);
            (
                name.clone(),
                AccountStatus {
                    running: policy.places_taken(name, &arms),
                    max_running: account.max_running,
                    spent: availability.spent(name, self.now),
                    period: account.period,
                    budget: account.budget.map(|it| it.0),
                    cooldown_until: cooldown.map(|it| it.until),
                    cooldown_reason: cooldown.and_then(|it| it.why.clone()),
                },
            )
        };
        Ok(accounts.iter().map(status).collect())
    }

    /// Whether the answer may be too long to hold at once.
    pub fn may_list_many(&self, request: SessionFilter<'_>) -> store::Result<bool> {
        let stored: u64 = self.store.counts()?.values().map(Counts::all).sum();
        Ok(stored.min(request.limit.map_or(u64::MAX, u64::from)) > MANY_ROWS)
    }

    pub fn may_list_many_tasks(&self, filter: TaskFilter) -> store::Result<bool> {
        let stored: i64 = self.store.task_totals()?.values().map(|totals| totals.tasks).sum();
        Ok(stored.unsigned_abs().min(filter.limit.map_or(u64::MAX, u64::from)) > MANY_ROWS)
    }

    /// Visits the sessions one at a time, newest first.
    pub fn each_session(
        &self,
        SessionFilter { harness, arm, status, since, limit }: SessionFilter<'_>,
        visit: impl FnMut(Entry),
    ) -> Result<(), Error> {
        if let Some(harness) = harness {
            self.require_harness(harness)?;
        }
        let arm = arm.map(|arm| self.names().arm(&Bandit::Harness, arm));
        let arm = arm.as_ref().map(|arm| (arm, self.names()));
        Ok(self.store.each_entry(Filter { harness, arm, status, since, limit }, visit)?)
    }

    /// Leaves out what only a running daemon knows.
    pub fn status(&self) -> store::Result<Overview> {
        let store = self.store;
        let availability = self.availability()?;
        let counts_by_harness = store.counts()?;
        let running = self.running()?;
        Ok(Overview {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            started: None,
            health: Default::default(),
            watchers: Vec::new(),
            backlog: 0,
            counts: counts_by_harness.values().copied().sum(),
            counts_by_harness,
            cooldowns: availability.cooldowns(self.now),
            disabled: availability.disabled(),
            obstacles: Vec::new(),
            estimates: availability.estimates(self.now).collect(),
            alarms: store.open_alarms()?,
            epochs: store
                .epochs()?
                .into_iter()
                .map(|(harness, epoch)| (harness, epoch.number))
                .collect(),
            unrecognised: store.unrecognised_logs()?,
            unreadable: BTreeMap::new(),
            accounts: self.accounts(&availability, &running)?,
            running: self.list_running(running)?,
            quotas: store.quotas()?,
            learn_from: self.rules.policy.policy.learn_from,
            stale_repositories: store.stale_repositories()?,
            judge: self
                .rules
                .ledger
                .judged_share
                .map(|_| store.judge_status(self.now))
                .transpose()?,
        })
    }

    /// Refuses a harness that has no reader, and that no wrapper has named.
    pub fn require_harness(&self, harness: &str) -> Result<(), Error> {
        let epochs = self.store.epochs()?;
        if epochs.contains_key(harness) {
            return Ok(());
        }
        let known = epochs.into_keys().collect();
        Err(Error::UnknownHarness { harness: harness.to_owned(), known })
    }

    fn availability(&self) -> store::Result<Availability> {
        Ok(Availability::new(
            self.store.availability(self.rules.policy, self.now)?,
            self.rules.policy,
        ))
    }
}
