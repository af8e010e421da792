//! Answers to the methods that only read. The daemon and the commands share them, so that a
//! command gives the same answer from the store when no daemon is running.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::config::Config;
use crate::ledger::overview::Counts;
use crate::ledger::selections::PickCounts;
use crate::policy::accounts::Account;
use crate::policy::availability::Availability;
use crate::policy::{
    Arm, Bandit, BanditEvidence, Evidence, Posterior, Prospect, chances_of_being_best,
};
use crate::report::arms::ArmSummary;
use crate::report::status::{AccountStatus, Overview, RunningAttempt};
use crate::rpc::methods::{Arms, Sessions};
use crate::rpc::{Error, ListedSession};
use crate::runs::{self, Event};
use crate::store::{self, Filter, Transaction};

const MANY_SESSIONS: u64 = 2000;
const MAX_LISTED_ATTEMPTS: usize = 1000;

pub struct Queries<'a> {
    pub store: &'a Transaction<'a>,
    pub config: &'a Config,
    pub now: Timestamp,
}

impl Queries<'_> {
    /// Best first. `evidence` is that of the bandit asked about.
    pub fn arms(
        &self,
        Arms { bandit, context, since }: &Arms,
        evidence: &BanditEvidence,
    ) -> store::Result<Vec<ArmSummary>> {
        let (canonical, context) =
            (|arm: &str| self.config.names().arm(bandit, arm), context.as_deref());
        let (availability, since) = (self.availability()?, since.map(|since| since.0));
        let recent = since
            .map(|since| self.store.snapshot_since(bandit, since, self.config.names()))
            .transpose()?;
        let recent = recent.map(|snapshot| Evidence::new(snapshot, self.config.names()));
        let evidence = recent.as_ref().map_or(evidence, |recent| recent.get(bandit));
        let mut picked = BTreeMap::<Arm, PickCounts>::new();
        for (arm, counts) in self.store.pick_counts(bandit, context, since)? {
            let sum = picked.entry(canonical(&arm)).or_default();
            sum.picks += counts.picks;
            sum.expired += counts.expired;
        }
        let mut arms = availability.disabled_in(bandit);
        arms.extend(evidence.seen().chain(picked.keys()).cloned());
        arms.extend(self.config.policy.arms_of(bandit).iter().map(|arm| canonical(arm)));
        let arms = Vec::from_iter(&arms);
        let posteriors = Vec::from_iter(
            arms.iter().map(|arm| Posterior::new(arm, evidence.totals(arm, context))),
        );
        let run_as = Vec::from_iter(arms.iter().map(|arm| availability.runs_as(arm)));
        let prospects = self.config.policy.policy.prospects(evidence, &run_as, context);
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
        let evidence =
            Evidence::new(self.store.snapshot(self.config.names())?, self.config.names());
        let arms = |bandit: &Bandit| {
            let mut arms = self.arms(
                &Arms { bandit: bandit.clone(), context: None, since: None },
                evidence.get(bandit),
            )?;
            arms.retain(|arm| arm.posterior.observations > 0);
            Ok((bandit.to_string(), arms))
        };
        evidence.observed().map(arms).collect()
    }

    /// A warning for each configured arm that has never run.
    pub fn never_run(&self) -> store::Result<Vec<String>> {
        let (policy, bandit) = (&self.config.policy, Bandit::Harness);
        let candidates =
            policy.candidates(&bandit, &Vec::from_iter(policy.arms.iter().map(|arm| &**arm)));
        let evidence = Evidence::new(self.store.snapshot(&policy.names)?, &policy.names);
        Ok(crate::policy::select::never_run(
            &candidates,
            evidence.get(&bandit),
            &self.availability()?,
        ))
    }

    /// The attempts of harness arms, newest first.
    fn running(&self) -> store::Result<Vec<RunningAttempt>> {
        let overdue = runs::overdue_before(self.config.ledger.selection_expiry, self.now);
        let mut running = Vec::new();
        self.store.each_open_selection(Timestamp::MAX, |mut selected| {
            selected.task.apply(Event::TimeIs { now: self.now, overdue });
            running.extend(selected.task.running().filter_map(|attempt| {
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
        let policy = &self.config.policy;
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
                    budget: account.budget.map(|it| it.0),
                    cooldown_until: cooldown.map(|it| it.until),
                    cooldown_reason: cooldown.and_then(|it| it.why.clone()),
                },
            )
        };
        Ok(accounts.iter().map(status).collect())
    }

    pub fn sessions(&self, request: &Sessions) -> Result<Vec<ListedSession>, Error> {
        let mut sessions = Vec::new();
        self.each_session(request, |session| sessions.push(session)).map(|()| sessions)
    }

    /// Whether the answer may be too long to hold at once.
    pub fn may_list_many(&self, request: &Sessions) -> store::Result<bool> {
        let stored: u64 = self.store.counts()?.values().map(Counts::all).sum();
        Ok(stored.min(request.limit.map_or(u64::MAX, u64::from)) > MANY_SESSIONS)
    }

    pub fn each_session(
        &self,
        request: &Sessions,
        mut visit: impl FnMut(ListedSession),
    ) -> Result<(), Error> {
        let Sessions { harness, arm, status, since, limit } = request;
        let arm = arm.as_ref().map(|arm| self.config.names().arm(&Bandit::Harness, arm));
        harness.as_deref().map(|harness| self.require_harness(harness)).transpose()?;
        let since = since.map(|since| since.0);
        let filter = Filter {
            harness: harness.as_deref(),
            arm: arm.as_ref().map(|arm| (arm, self.config.names())),
            status: *status,
            since,
            limit: *limit,
        };
        Ok(self
            .store
            .each_entry(filter, |entry| visit(ListedSession::of(entry, self.config.names())))?)
    }

    /// Without what only a running daemon knows.
    pub fn status(&self) -> store::Result<Overview> {
        let (store, availability) = (self.store, self.availability()?);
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
            learn_from: self.config.policy.policy.learn_from,
            stale_repositories: store.stale_repositories()?,
            judge: self.config.judge.as_ref().map(|_| store.judge_status(self.now)).transpose()?,
        })
    }

    /// Refuses a harness that has no reader, and that no wrapper has named.
    pub fn require_harness(&self, harness: &str) -> Result<(), Error> {
        let epochs = self.store.epochs()?;
        if epochs.contains_key(harness) {
            return Ok(());
        }
        let known = Vec::from_iter(epochs.into_keys()).join(", ");
        Err(Error::parameter("harness", format!("{harness:?} is not one of {known}")))
    }

    fn availability(&self) -> store::Result<Availability> {
        Ok(Availability::new(
            self.store.availability(&self.config.policy, self.now)?,
            &self.config.policy,
        ))
    }
}
