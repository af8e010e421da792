//! Looks for sessions' lines in their repositories.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::daemon::clock::SteadyClock;
use crate::daemon::commit::Commit;
use crate::daemon::job_queue::{Job, Rest, Trigger};
use crate::daemon::state::State;
use crate::ledger::Happening;
use crate::ledger::detectors::outcomes::{Criterion, check};
use crate::outcome::{self, ClaimProgress, Outcome, Round, Settings, Stage, Tracker};
use crate::store::{self, ClaimedWork, Durability, StoredClaim};

const TICK: Rest = Rest::For(Duration::from_secs(1));
const BATCH: usize = 16;

pub struct FindOutcomes<'a> {
    state: &'a State,
    /// A clock that leaps ahead for a moment must not bring deadlines forward.
    clock: SteadyClock,
    tracker: Tracker,
}

impl<'a> FindOutcomes<'a> {
    pub fn new(state: &'a State) -> Self {
        let now = Timestamp::now();
        Self {
            state,
            clock: SteadyClock::new(Instant::now(), now),
            tracker: Tracker::new(Settings::default(), now, None),
        }
    }
}

impl Job for FindOutcomes<'_> {
    const REST_AFTER_STORE_FAILURE: Rest = TICK;

    /// Looks at every claim that is due. A request does not wait for the next regular round.
    fn run(&mut self, trigger: Trigger) -> store::Result<Rest> {
        let now = self.clock.read(Instant::now(), Timestamp::now());
        let round = match trigger {
            Trigger::Timer => Round::regular(now),
            Trigger::Request => Round::immediate(now),
        };
        tidy(self.state, now)?;
        look_at_due(self.state, &mut self.tracker, now, round)?;
        Ok(TICK)
    }
}

fn tidy(state: &State, now: Timestamp) -> store::Result<()> {
    let kept = outcome::closed_claims_kept(now);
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
    let is_due = |progress: ClaimProgress| progress.is_due(&settings, round, now);
    loop {
        let mut due = state.read(|store| store.oldest_claims(BATCH, is_due))?;
        if due.is_empty() {
            return Ok(());
        }
        let looks: Vec<_> =
            due.iter_mut().map(|claim| look(tracker, claim, &settings, now)).collect();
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
            if has_news { check_for_alarms(commit) } else { Ok(()) }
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
            if is_unchanged && stored.progress.stands_until_branches_move(settings, now) {
                return (None, Stage::Rising);
            }
            stored.tips = tips;
            tracker.outcome(claim, period)
        }
    };
    let stage = Stage::after(&outcome, period.ended, settings, now);
    (Some(outcome), stage)
}

fn check_for_alarms(commit: &mut Commit<'_>) -> store::Result<()> {
    let Commit { store, rules, .. } = *commit;
    let counts_from = store.counts_from(rules.now)?;
    for criterion in Criterion::ALL {
        let latest =
            store.latest_outcomes(criterion.applies_until(&rules.ledger.outcome, rules.now))?;
        commit.apply(check(criterion, &latest, &store.alarms()?, counts_from, rules))?;
    }
    Ok(())
}
