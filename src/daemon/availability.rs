//! Cools arms down as sessions fail, and turns them off and on by request.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::state::{State, Write};
use crate::inquiry::Inquiry;
use crate::policy::availability::{Availability, Outage, Standing};
use crate::policy::names::HARNESS_BANDIT;
use crate::rpc::Error;
use crate::rpc::methods::{Disable, Enable, Switch, Switched};
use crate::sessions::event::Turn;
use crate::sessions::{Session, Status};
use crate::store::{self, Durability, Entry, Report, SessionKey};
use crate::text::clock;

/// What `select` goes by once the transaction has committed, if that has changed.
pub fn revised(write: &Write<'_, '_>) -> store::Result<Option<Availability>> {
    let inquiry = Inquiry { ledger: write.ledger, config: write.config, now: write.now };
    write.availability_changed.then(|| inquiry.availability()).transpose()
}

/// Notes the provider error that the session's last turn ended in, if it did.
pub fn note_outage(
    write: &mut Write<'_, '_>,
    key: &SessionKey,
    session: &Session,
    report: Option<&Report>,
) -> store::Result<()> {
    let Turn::ProviderError { reset } = session.last_turn() else { return Ok(()) };
    let at = session.ended().min(write.now);
    let is_recent = write.now.duration_since(at).unsigned_abs() <= write.config.cooldown.longest.0
        || reset > Some(write.now);
    let arm = raw_arm(session).or_else(|| report?.selected.first().cloned());
    if let Some(arm) = arm.filter(|_| is_recent) {
        let outage = Outage { arm, at, reset };
        write.availability_changed |=
            write.ledger.save_outage(key, session.provider_errors(), &outage)?;
    }
    Ok(())
}

/// Notes that the arm works, if the session shows that for the first time.
pub fn note_recovery(
    write: &mut Write<'_, '_>,
    session: &Session,
    earlier: Option<&Entry>,
) -> store::Result<()> {
    let is_known = earlier.is_some_and(|Entry { record, .. }| {
        record.status != Status::Live && record.ended == session.ended()
    });
    let ran_well = session.last_turn() == Turn::Completed && session.has_reply();
    if let Some(arm) = raw_arm(session).filter(|_| ran_well && !is_known) {
        write.ledger.save_recovery(&arm, session.ended().min(write.now))?;
        write.availability_changed = true;
    }
    Ok(())
}

fn raw_arm(session: &Session) -> Option<String> {
    Some(format!("{}:{}", session.harness, session.main_model()?))
}

/// Keeps cooldowns their length when the clock was set back by `jump`, or lies before them.
pub fn follow_clock(write: &mut Write<'_, '_>, jump: SignedDuration) -> store::Result<()> {
    let latest = write.ledger.availability_changed_at()?.unwrap_or(write.now);
    let by = jump.max(latest.duration_since(write.now));
    write.availability_changed = true;
    if by.is_positive() { write.ledger.backdate_availability(by) } else { Ok(()) }
}

impl State {
    pub(super) fn disable(&self, Disable(switch): Disable) -> Result<Switched, Error> {
        self.switch(&switch, |write| write.ledger.disable(&switch.bandit, &switch.arm))
    }

    pub(super) fn enable(&self, Enable(switch): Enable) -> Result<Switched, Error> {
        let Switch { bandit, arm } = &switch;
        self.switch(&switch, |write| {
            let canonical = |arm: &str| write.config.names.arm(bandit, arm);
            for disabled in write.ledger.disabled()? {
                if canonical(&disabled.arm) == canonical(arm) {
                    write.ledger.enable(bandit, &disabled.arm)?;
                }
            }
            if bandit.0 == HARNESS_BANDIT {
                write.ledger.save_recovery(arm, write.now)?;
            }
            Ok(())
        })
    }

    fn switch(
        &self,
        Switch { bandit, arm }: &Switch,
        change: impl FnOnce(&mut Write<'_, '_>) -> store::Result<()>,
    ) -> Result<Switched, Error> {
        self.write(Durability::Synced, |write| {
            write.availability_changed = true;
            change(write)
        })?;
        let arm = self.config().names.arm(bandit, arm);
        let standing = self.availability.lock().standing(bandit, &arm, Timestamp::now());
        Ok(Switched { arm, standing })
    }
}

/// The error for candidates of which none is free.
pub fn none_free(candidates: &[(String, Standing)], now: Timestamp) -> Error {
    let enabled = || candidates.iter().filter(|(_, standing)| !standing.disabled);
    let first = enabled().filter_map(|(arm, standing)| Some((standing.cooldown_until?, arm))).min();
    let Some((until, arm)) = first else {
        let data = json!({ "arm": null, "until": null, "retry_after": null });
        return Error::unavailable("all candidates are disabled; `enable` one".to_owned(), data);
    };
    let or_disabled = if enabled().count() < candidates.len() { " or disabled" } else { "" };
    let message = format!(
        "all candidates are cooling down{or_disabled}; the first to be free is {arm}, at {}",
        clock(until)
    );
    let seconds = until.duration_since(now).as_secs_f64().ceil() as u64;
    Error::unavailable(message, json!({ "arm": arm, "until": until, "retry_after": seconds }))
}
