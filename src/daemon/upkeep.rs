//! The thread that stores waiting selections, ends abandoned attempts, keeps the store in its place,
//! reviews the fleet, and notices when the clock is set back.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::state::State;
use super::{attempts, fleet};
use crate::store::Durability;

const TICK: Duration = Duration::from_millis(500);
/// Time alone can stall the fleet or free it, so it is reviewed this often even if nothing happens.
const FLEET_REVIEW: Duration = Duration::from_secs(3);
const SMALLEST_JUMP: SignedDuration = SignedDuration::from_secs(1);

/// Runs for as long as the process does. What fails is tried again at the next tick.
pub fn run(state: &State) {
    // The clock may be set back before this thread first runs.
    let mut before = (state.started_at, state.started);
    let mut was_failing = false;
    let mut reviewed = Instant::now();
    loop {
        std::thread::sleep(TICK);
        let now = (Instant::now(), Timestamp::now());
        let elapsed = SignedDuration::try_from(now.0 - before.0).unwrap_or_default();
        let jump = elapsed - now.1.duration_since(before.1);
        let outcome = if jump < SMALLEST_JUMP {
            before = now;
            state
                .check_store()
                .and_then(|()| state.flush_selections(Durability::Derived))
                .and_then(|()| attempts::abandon_lapsed(state))
                .and_then(|()| review_fleet_if_due(state, &mut reviewed))
        } else {
            let to = before.1.saturating_sub(jump).unwrap_or(now.1);
            let followed = state.write(Durability::Derived, |commit| commit.follow_clock(jump, to));
            followed.inspect(|()| before = now)
        };
        if let (Err(error), false) = (&outcome, was_failing) {
            tracing::error!("the store failed, and writes wait for it: {error}");
        }
        was_failing = outcome.is_err();
    }
}

fn review_fleet_if_due(state: &State, reviewed: &mut Instant) -> crate::store::Result<()> {
    let is_due =
        state.fleet_stale.swap(false, Ordering::SeqCst) || reviewed.elapsed() >= FLEET_REVIEW;
    // Amid a backlog, an old error may have been read and the run that followed it not yet.
    if !is_due || state.progress.lock().backlog > 0 {
        return Ok(());
    }
    *reviewed = Instant::now();
    fleet::review(state)
}
