//! The thread that looks for sessions' lines in their repositories. It holds no lock while it reads.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::clock::SteadyClock;
use super::commit::Commit;
use super::messages::Answer;
use super::state::State;
use crate::ledger::Happening;
use crate::ledger::audit::outcomes::{Sign, check};
use crate::outcome::{self, Outcome, Settings};
use crate::rpc::Error;
use crate::store::{self, Durability, Following, Hashes};
use crate::tracking::{self, Run, Tracker};

const TICK: Duration = Duration::from_secs(1);
/// How soon a repository that was stale or unreadable is tried again.
const RETRY: Duration = Duration::from_mins(10);
const BATCH: usize = 16;

/// Runs for as long as the process does. Each of `syncs` is answered once all that is due was tried.
pub fn run(state: &State, syncs: &mpsc::Receiver<Answer<()>>) {
    crate::platform::process::lower_thread_priority();
    // An outcome is final, so a wrong clock must not bring its deadline forward.
    let (mut was_failing, mut clock) = (false, SteadyClock::new(Instant::now(), Timestamp::now()));
    loop {
        let waiting = Vec::from_iter(syncs.recv_timeout(TICK).into_iter().chain(syncs.try_iter()));
        let now = clock.read(Instant::now(), Timestamp::now());
        let result = pass(state, now, if waiting.is_empty() { RETRY } else { Duration::ZERO });
        if let (Err(error), false) = (&result, was_failing) {
            tracing::error!("the store failed, and outcomes wait for it: {error}");
        }
        was_failing = result.is_err();
        let result = result.map_err(Error::from);
        waiting.into_iter().for_each(|answer| drop(answer.send(result.clone())));
    }
}

fn pass(state: &State, now: Timestamp, retry: Duration) -> store::Result<()> {
    let settings = state.config().ledger.outcome;
    let (mut tracker, tried_before) =
        (Tracker::new(settings, now, None), now.checked_sub(retry).unwrap_or(now));
    loop {
        let mut due = state.read(|store| store.due_claims(settings, now, tried_before, BATCH))?;
        if due.is_empty() {
            return Ok(());
        }
        let found = Vec::from_iter(
            due.iter_mut().map(|following| look(&mut tracker, following, settings, now)),
        );
        state.write(Durability::Derived, |commit| {
            for (following, (outcome, is_done)) in due.iter().zip(found) {
                if commit.store.note_look(following, is_done, now)? {
                    commit.session(&following.key, Happening::Measured(outcome))?;
                }
            }
            check_signs(commit)
        })?;
    }
}

/// Also returns whether looking again can change nothing.
fn look(
    tracker: &mut Tracker,
    following: &mut Following,
    settings: Settings,
    now: Timestamp,
) -> (Outcome, bool) {
    let run = Run { started: following.started, ended: following.ended };
    match find(tracker, &mut following.hashes, run) {
        Ok(outcome) => {
            let is_done = outcome.state != outcome::State::Pending;
            (outcome, is_done)
        }
        Err(error) => {
            (Outcome::unknown(&error), !error.may_pass() || settings.has_given_up(run.ended, now))
        }
    }
}

fn find(tracker: &mut Tracker, hashes: &mut Hashes, run: Run) -> Result<Outcome, tracking::Error> {
    match hashes {
        Hashes::WorkedOut(claim) => tracker.outcome(claim, run),
        Hashes::Logged(changes) => {
            *hashes = Hashes::WorkedOut(tracker.claim(changes, run)?);
            find(tracker, hashes, run)
        }
    }
}

fn check_signs(commit: &mut Commit<'_>) -> store::Result<()> {
    let (store, rules) = (commit.store, commit.rules);
    [Sign::Explained, Sign::Known].into_iter().try_for_each(|sign| {
        let trials = store.outcome_trials(sign, rules.ledger.outcome, rules.now)?;
        commit.apply(check(sign, &trials, &store.alarms()?, store.counts_from(rules.now)?, rules))
    })
}
