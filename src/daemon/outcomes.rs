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
use crate::outcome::{self, KEEP_CLOSED, Outcome, Round, Settings, Stage, Tracker};
use crate::rpc::Error;
use crate::store::{self, ClaimedWork, Durability, StoredClaim};

const TICK: Duration = Duration::from_secs(1);
const BATCH: usize = 16;

/// Runs for as long as the process does. Each of `syncs` is answered once all that is due was tried.
pub fn run(state: &State, syncs: &mpsc::Receiver<Answer<()>>) {
    crate::platform::process::lower_thread_priority();
    // A clock that leaps ahead for a moment must not bring deadlines forward.
    let mut clock = SteadyClock::new(Instant::now(), Timestamp::now());
    let mut tracker = Tracker::new(Settings::default(), Timestamp::now(), None);
    let mut was_failing = false;
    loop {
        let waiting = Vec::from_iter(syncs.recv_timeout(TICK).into_iter().chain(syncs.try_iter()));
        let now = clock.read(Instant::now(), Timestamp::now());
        let round = if waiting.is_empty() { Round::regular(now) } else { Round::immediate(now) };
        let result = tidy(state, now).and_then(|()| look_at_due(state, &mut tracker, now, round));
        if let (Err(error), false) = (&result, was_failing) {
            tracing::error!("the store failed, and outcomes wait for it: {error}");
        }
        was_failing = result.is_err();
        let result = result.map_err(Error::from);
        for answer in waiting {
            // The caller may have stopped waiting.
            let _ = answer.send(result.clone());
        }
    }
}

/// A claim that was closed in the future was closed by a wrong clock.
fn tidy(state: &State, now: Timestamp) -> store::Result<()> {
    let kept = now.checked_sub(KEEP_CLOSED).unwrap_or(Timestamp::MIN)..=now;
    if state.read(|store| store.has_closed_claims_outside(&kept))? {
        state.write(Durability::Derived, |commit| commit.store.tidy_closed_claims(&kept))?;
    }
    Ok(())
}

fn look_at_due(
    state: &State,
    tracker: &mut Tracker,
    now: Timestamp,
    round: Round,
) -> store::Result<()> {
    let settings = state.config().ledger.outcome.clone();
    tracker.reset(settings.clone(), now);
    loop {
        let mut due = state.read(|store| store.due_claims(&settings, now, round, BATCH))?;
        if due.is_empty() {
            return Ok(());
        }
        let looks: Vec<_> = due.iter_mut().map(|it| look(tracker, it, &settings, now)).collect();
        state.write(Durability::Derived, |commit| {
            let mut has_news = false;
            for (stored, (outcome, stage)) in due.iter().zip(looks) {
                if commit.store.note_look(stored, stage, now)?
                    && let Some(outcome) = outcome
                {
                    commit.session(&stored.key, Happening::Measured(outcome))?;
                    has_news = true;
                }
            }
            if has_news { check_signs(commit) } else { Ok(()) }
        })?;
    }
}

/// Gives no outcome if the branches have not moved since the last one.
fn look(
    tracker: &mut Tracker,
    stored: &mut StoredClaim,
    settings: &Settings,
    now: Timestamp,
) -> (Option<Outcome>, Stage) {
    let period = stored.period;
    let outcome = match &stored.work {
        ClaimedWork::Changes(changes) => match tracker.claim(changes, period) {
            Ok(claim) => {
                stored.work = ClaimedWork::Claim(claim);
                return look(tracker, stored, settings, now);
            }
            Err(error @ outcome::Error::OverLimit) => return (Some(error.into()), Stage::Closed),
            Err(error) => error.into(),
        },
        ClaimedWork::Claim(claim) => {
            let tips = tracker.fingerprint(claim);
            let is_unchanged = tips.is_some() && tips == stored.tips;
            if is_unchanged && now < settings.last_look(period.ended) {
                return (None, Stage::Rising);
            }
            stored.tips = tips;
            tracker.outcome(claim, period)
        }
    };
    let stage = Stage::after(&outcome, period.ended, settings, now);
    (Some(outcome), stage)
}

fn check_signs(commit: &mut Commit<'_>) -> store::Result<()> {
    let (store, rules) = (commit.store, commit.rules);
    [Sign::Explained, Sign::Known].into_iter().try_for_each(|sign| {
        let trials = store.outcome_trials(sign, &rules.ledger.outcome, rules.now)?;
        commit.apply(check(sign, &trials, &store.alarms()?, store.counts_from(rules.now)?, rules))
    })
}
