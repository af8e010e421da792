//! What a selection is asked, what it goes by, and why it may be refused.

use jiff::Timestamp;

use super::accounts::{Account, Limit};
use super::arm::{Arm, Bandit};
use super::availability::{Availability, NoneFree};
use super::evidence::Evidence;
use super::selection::{Candidate, Query};
use super::settings::Settings;

/// Everything that a selection goes by.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub settings: &'a Settings,
    pub evidence: &'a Evidence,
    pub availability: &'a Availability,
    /// The arms that hold a place, each once for every attempt.
    pub running: &'a [&'a str],
    /// Those of them that are taken to be spending money.
    pub spending: &'a [&'a str],
    pub now: Timestamp,
}

pub struct Request<'a> {
    pub bandit: &'a Bandit,
    /// `None` stands for the configured arms, or else those that were seen.
    pub arms: Option<Vec<&'a str>>,
    pub context: Option<&'a str>,
    pub k: usize,
    /// The chance that each pick is withheld.
    pub withhold: f64,
    pub explain: bool,
    pub task: Option<TaskRequest<'a>>,
}

#[derive(Clone, Copy)]
pub struct TaskRequest<'a> {
    /// The arms that have failed it, as they were spelled, oldest first.
    pub failed: &'a [String],
    pub attempts_left: usize,
    /// In dollars.
    pub worth: f64,
}

pub enum Refusal {
    NoCandidates,
    TooManyCandidates,
    NoneFree(NoneFree),
    /// Every free candidate is in a full account, such as this one.
    AccountFull(String, Limit),
    /// A further attempt would cost more than it can bring.
    NotWorthIt,
}

impl<'a> Situation<'a> {
    /// The arm whose evidence says how a pick will do.
    pub(super) fn runs_as(self, bandit: &Bandit, pick: &'a Arm) -> &'a Arm {
        if *bandit == Bandit::Harness { self.availability.runs_as(pick) } else { pick }
    }

    /// The candidates that can start now. There is at least one.
    pub(super) fn ready(
        self,
        bandit: &Bandit,
        all: Vec<Candidate>,
    ) -> Result<Vec<Candidate>, Refusal> {
        let mut free = self.availability.free(bandit, all, self.now).map_err(Refusal::NoneFree)?;
        if *bandit == Bandit::Harness {
            keep_those_with_room(&mut free, self)?;
        }
        Ok(free)
    }

    /// The accounts that can start no further run, once `also` have started.
    pub(super) fn full_accounts(self, also: &[&str]) -> Vec<(&'a String, Limit)> {
        let Self { settings, availability, now, .. } = self;
        let (running, spending) = ([self.running, also].concat(), [self.spending, also].concat());
        let limit = |name: &String, account: &Account| {
            if account.max_running.is_some_and(|most| settings.places_taken(name, &running) >= most)
            {
                return Some(Limit::MaxRunning);
            }
            let left = account.budget?.0 - availability.spent(name, now);
            let own = spending.iter().filter(|arm| settings.is_in_account(arm, name));
            let expected: f64 = own.map(|arm| availability.usual_cost(arm)).sum();
            (expected > 0.0 && expected >= left).then_some(Limit::Budget)
        };
        settings.accounts.iter().filter_map(|(name, it)| Some((name, limit(name, it)?))).collect()
    }

    pub(super) fn query(
        self,
        bandit: &Bandit,
        context: Option<&str>,
        mut candidates: Vec<Candidate>,
    ) -> Query {
        for candidate in &mut candidates {
            candidate.arm = self.runs_as(bandit, &candidate.arm).clone();
        }
        Query {
            policy: self.settings.policy.clone(),
            bandit: bandit.clone(),
            candidates,
            context: context.map(str::to_owned),
        }
    }
}

fn keep_those_with_room(
    candidates: &mut Vec<Candidate>,
    situation: Situation<'_>,
) -> Result<(), Refusal> {
    let full = situation.full_accounts(&[]);
    let mut blocking = None;
    candidates.retain(|candidate| {
        let mut accounts = situation.settings.accounts_of(&candidate.spelling);
        let account = accounts.find_map(|(name, _)| full.iter().find(|it| it.0 == name));
        blocking = blocking.or(account);
        account.is_none()
    });
    match blocking {
        Some(&(name, limit)) if candidates.is_empty() => {
            Err(Refusal::AccountFull(name.clone(), limit))
        }
        _ => Ok(()),
    }
}
