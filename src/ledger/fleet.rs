//! Whether the fleet is getting work done, and what a person must do if it is not.

use jiff::{SignedDuration, Timestamp};

use super::decision::{Decision, Event, Write};
use super::fleet_problem::{FleetPart, FleetProblem};
use super::settings::Rules;
use crate::policy::availability::{Availability, Cooldown};
use crate::policy::{Arm, Bandit, Candidate};
use crate::runs::{Attempt, Ending, Failure, Task};
use crate::util::text::{clock, count};

/// A harness's permissions are at fault once so many of its latest sessions were all refused.
pub const REFUSED_SESSIONS: u32 = 3;
/// Without configured arms, any arm that was tried this lately is taken to be in use.
const LATELY: SignedDuration = SignedDuration::from_hours(24);

/// What the store says of the fleet.
#[derive(Default)]
pub struct Facts {
    /// The attempts that have not ended.
    pub running: Vec<Attempt>,
    /// Each harness whose latest sessions were all refused, with the last one's reason and end.
    pub refused: Vec<(String, String, Timestamp)>,
    /// The latest ones, newest first.
    pub tasks: Vec<Task>,
    /// Each repository that must be fetched, with the end of the oldest session that waits for it.
    pub unfetched: Vec<(String, Timestamp)>,
}

/// Announces each problem once when it begins, and once when it is over.
pub fn review(open: &[FleetProblem], found: Vec<FleetProblem>) -> Decision {
    let is_among =
        |all: &[FleetProblem], it: &FleetProblem| all.iter().any(|own| own.key == it.key);
    let over = open.iter().filter(|it| !is_among(&found, it)).cloned().map(Event::Mended);
    let begun = found.iter().filter(|it| !is_among(open, it)).cloned().map(Event::Unhealthy);
    let events = over.chain(begun).collect();
    Decision { events, ..Decision::of((open != found).then_some(Write::FleetProblems(found))) }
}

pub fn problems(facts: &Facts, availability: &Availability, rules: Rules<'_>) -> Vec<FleetProblem> {
    let arms = rules.policy.configured_candidates();
    let fleet = Fleet { facts, availability, rules, arms };
    let mut all = Vec::from_iter(fleet.broken_arms().chain(fleet.refused_harnesses()));
    all.extend(fleet.stall());
    all.extend(fleet.unsolved_tasks());
    all.extend(fleet.unfetched_repositories());
    all.sort_by(|a, b| a.key.cmp(&b.key));
    all
}

struct Fleet<'a> {
    facts: &'a Facts,
    availability: &'a Availability,
    rules: Rules<'a>,
    /// The configured ones.
    arms: Vec<Candidate>,
}

impl Fleet<'_> {
    fn is_disabled(&self, arm: &Arm) -> bool {
        self.availability.standing(&Bandit::Harness, arm, arm.as_str(), self.rules.now).disabled
    }

    /// Whether the operator still counts on some arm of a kind that was last tried at this time.
    fn is_in_use(&self, is_of_kind: impl Fn(&Arm) -> bool, tried: Timestamp) -> bool {
        let mut of_kind = self.arms.iter().map(|it| &it.arm).filter(|arm| is_of_kind(arm));
        of_kind.any(|arm| !self.is_disabled(arm))
            || self.arms.is_empty() && self.rules.now.duration_since(tried) < LATELY
    }

    fn broken_arms(&self) -> impl Iterator<Item = FleetProblem> {
        self.availability.unrecovered().filter_map(|(arm, cooldown)| {
            let remedy = remedy(cooldown)?;
            let is_it = |own: &Arm| {
                [own, self.availability.runs_as(own)].iter().any(|it| it.pooled() == arm.pooled())
            };
            (self.is_in_use(is_it, cooldown.latest) && !self.is_disabled(arm)).then(|| {
                FleetProblem {
                    key: format!("arm {arm}"),
                    part: FleetPart::Arms,
                    harness: arm.harness().unwrap_or_default().to_owned(),
                    cause: format!(
                        "{arm} cannot run: {}",
                        cooldown.why.as_deref().unwrap_or_default()
                    ),
                    remedy: format!("{remedy}, and run `banditd enable {arm}`; or disable it"),
                }
            })
        })
    }

    fn refused_harnesses(&self) -> impl Iterator<Item = FleetProblem> {
        let refused = self.facts.refused.iter().filter(|(harness, _, ended)| {
            self.is_in_use(|arm| arm.harness() == Some(harness), *ended)
        });
        refused.map(|(harness, reason, _)| FleetProblem {
            key: format!("permissions {harness}"),
            part: FleetPart::Arms,
            harness: harness.clone(),
            cause: format!("{harness} may not do its work: {reason}"),
            remedy: "grant that permission; the next run that is not refused clears this".into(),
        })
    }

    fn stall(&self) -> Option<FleetProblem> {
        let blocks: Vec<_> = self.arms.iter().map(|it| self.block(it)).collect::<Option<_>>()?;
        let (since, why) = blocks.into_iter().max()?;
        let stalled_for = self.rules.now.duration_since(since);
        (stalled_for.is_positive()
            && stalled_for.unsigned_abs() >= self.rules.policy.fleet.stalled_after.0)
            .then(|| FleetProblem {
                key: "capacity".into(),
                part: FleetPart::Capacity,
                harness: String::new(),
                cause: format!(
                    "no arm has been free since {}, when the last went: {why}",
                    clock(since)
                ),
                remedy: "wait, add an arm, or lift a limit; `banditd status` shows each one".into(),
            })
    }

    /// Since when, and why, an arm has been out. `None` if it is free, or busy with live runs.
    fn block(&self, Candidate { arm, spelling, .. }: &Candidate) -> Option<(Timestamp, String)> {
        let availability = self.availability;
        let standing = availability.standing(&Bandit::Harness, arm, spelling, self.rules.now);
        if let Some(since) = availability.cooling_since(arm, spelling, self.rules.now) {
            let why = standing.cooldown_reason.as_deref().unwrap_or("a provider error");
            return Some((since, format!("{arm} is {standing} ({why})")));
        }
        // Nobody recorded when an arm was disabled or an account shut, so it is since work stopped.
        let last_work = availability.last_recovery().unwrap_or(Timestamp::UNIX_EPOCH);
        if standing.disabled {
            return Some((last_work, format!("{arm} is disabled")));
        }
        let policy = self.rules.policy;
        policy.accounts_of(spelling).find_map(|(name, account)| {
            let is_inside = |arm: &str| policy.is_in_account(arm, name);
            let holders =
                self.facts.running.iter().filter(|it| it.arm.as_deref().is_some_and(is_inside));
            // A lease shows that its run is alive, and ends by itself if it is not.
            let silent =
                Vec::from_iter(holders.filter(|it| it.lease.is_none()).map(|it| it.started));
            let why = format!("no `finish` has freed a place in the account {name}");
            (silent.len() >= account.max_running?)
                .then(|| (silent.into_iter().max().unwrap_or(last_work), why))
        })
    }

    fn unsolved_tasks(&self) -> Option<FleetProblem> {
        let limit = self.rules.policy.fleet.unsolved_tasks.get();
        let cannot_check = |task: &Task| {
            task.attempts.last().is_some_and(|it| it.attempt.ending == Some(Ending::SetupFailed))
        };
        let ended = self.facts.tasks.iter().filter(|it| it.solved().is_some() || cannot_check(it));
        let unsolved = Vec::from_iter(ended.take_while(|task| task.solved() != Some(true)));
        let latest = unsolved.first().filter(|_| unsolved.len() >= limit)?;
        Some(FleetProblem {
            key: "tasks".into(),
            part: FleetPart::Tasks,
            harness: String::new(),
            cause: format!("the last {} went unsolved on every arm", count(limit as u64, "task")),
            remedy: format!(
                "run the set-up and the check by hand on the base commit, and see `banditd show {}`",
                latest.key
            ),
        })
    }

    /// Outcomes wait for the next fetch as a matter of course, so each may be late by `after` again.
    fn unfetched_repositories(&self) -> impl Iterator<Item = FleetProblem> {
        let due_by = |time| self.rules.ledger.outcome.due_if_ended_by(time);
        let overdue = due_by(due_by(self.rules.now));
        let late = self.facts.unfetched.iter().filter(move |(_, ended)| *ended <= overdue);
        late.map(|(repository, _)| FleetProblem {
            key: format!("repository {repository}"),
            part: FleetPart::Outcomes,
            harness: String::new(),
            cause: format!("outcomes have stopped, because {repository} is not fetched"),
            remedy: format!(
                "run `{}` there, and from then on daily",
                crate::outcome::FETCH_COMMAND
            ),
        })
    }
}

/// `None` if waiting may mend it.
fn remedy(cooldown: &Cooldown) -> Option<&'static str> {
    let failure = cooldown.why.as_deref()?.strip_prefix(super::availability::RUN_FAILED);
    match failure {
        Some(reason) if Failure::is_unable_to_start(reason) => {
            Some("see that its command under [launch] starts")
        }
        _ => cooldown.is_lasting.then_some("mend its key, its login or its model's name"),
    }
}
