//! The thread that stores waiting selections, ends abandoned attempts, keeps the store in its place,
//! and notices when the clock is set back.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::attempts;
use super::state::State;
use crate::store::Durability;

const TICK: Duration = Duration::from_millis(500);
const SMALLEST_JUMP: SignedDuration = SignedDuration::from_secs(1);

/// Runs for as long as the process does. What fails is tried again at the next tick.
pub fn run(state: &State) {
    // The clock may be set back before this thread first runs.
    let mut before = (state.started_at, state.started);
    let mut was_failing = false;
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
