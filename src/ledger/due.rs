//! When a session has been quiet for long enough to be graded.

use std::time::Duration;

use jiff::Timestamp;

use super::settings::Rules;
use crate::sessions::Session;
use crate::sessions::event::Turn;

/// How much longer the session must stay quiet. `hooked` is when a hook last said that it had
/// ended: that holds unless another turn has begun since, and only ever shortens the wait.
pub fn time_left(session: &Session, hooked: Option<Timestamp>, rules: Rules<'_>) -> Duration {
    let settle = rules.ledger.settle;
    let written = session.modified();
    let between =
        |early, late: Timestamp| Duration::try_from(late.duration_since(early)).unwrap_or_default();
    let wait = if session.has_exited() { settle } else { rules.ledger.idle };
    let usual = wait.saturating_sub(between(written, rules.now));
    let Some(hooked) = hooked else { return usual };
    let has_gone_on = session.last_turn() == Turn::Open && between(hooked, written) > settle;
    if has_gone_on {
        return usual;
    }
    usual.min(settle.saturating_sub(between(hooked.max(written), rules.now)))
}
