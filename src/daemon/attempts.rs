//! What callers say of their running attempts, and what follows when they fall silent.

use jiff::Timestamp;
use tokio::sync::oneshot;

use super::messages::Message;
use super::state::State;
use crate::ledger::Selected;
use crate::ledger::{Decision, Write, availability};
use crate::policy::Bandit;
use crate::rpc::Error;
use crate::rpc::methods::{Finish, Heartbeat, Noted, SelectionId};
use crate::runs::{Ending, Event};
use crate::store::{self, Durability, Transaction};
use crate::util::bounded::Name;

/// The recorded selections with these ids.
pub fn look_up(state: &State, ids: &[SelectionId]) -> Result<Vec<Selected>, Error> {
    if !ids.is_empty() {
        state.flush_selections(Durability::Derived)?;
    }
    state.read(|store| load(store, ids))
}

/// Renews the leases without waiting for the store. Returns whether there is nothing to record.
pub fn renew(state: &State, request: &Heartbeat) -> bool {
    let clocks = state.clocks(&state.config(), Timestamp::now());
    let mut open_attempts = state.open_attempts.lock();
    let mut is_recorded = true;
    for &SelectionId(id) in &request.selection {
        is_recorded &= open_attempts.renew(id, request.session.as_deref(), clocks);
    }
    is_recorded
}

pub fn record_heartbeat(state: &State, request: Heartbeat) -> Result<Noted, Error> {
    state.write(Durability::Derived, |commit| {
        let selections = load(commit.store, &request.selection)?;
        let of_lessons = selections.iter().filter(|selected| selected.bandit == Bandit::Lessons);
        let lessons = Vec::from_iter(of_lessons.flat_map(|it| &it.picks).map(|it| it.0.clone()));
        let event = Event::Heartbeat { session: request.session.as_deref(), lessons: &lessons };
        for selected in &selections {
            commit.effects.attempts.push((selected.id, selected.attempts.clone()));
            commit.apply(Decision::of(Write::after(selected, event)))?;
        }
        Ok(Noted {})
    })
}

/// Ends one attempt of each selection, and returns the selections.
pub fn stop(
    state: &State,
    ids: &[SelectionId],
    ending: &Ending,
    passed: Option<bool>,
    branch: Option<&str>,
) -> Result<Vec<Selected>, Error> {
    state.write(Durability::Synced, |commit| {
        let selections = load(commit.store, ids)?;
        commit.apply(availability::stop(&selections, ending, passed, branch, commit.rules.now))?;
        Ok(selections)
    })
}

/// Ends the attempts whose callers have gone, and finishes the sessions that they left.
pub fn abandon_lapsed(state: &State) -> store::Result<()> {
    let clocks = state.clocks(&state.config(), Timestamp::now());
    let lapsed = state.open_attempts.lock().lapsed(clocks);
    for id in lapsed {
        let selected = state.write(Durability::Derived, |commit| {
            let selected = commit.store.selection(id)?;
            let write =
                selected.as_ref().and_then(|selected| Write::after(selected, Event::LeaseRanOut));
            commit.apply(Decision::of(write)).map(|()| selected)
        })?;
        let Some(selected) = selected else {
            state.open_attempts.lock().forget(id);
            continue;
        };
        for attempt in selected.attempts.running() {
            let Some(arm) = &attempt.arm else { continue };
            tracing::warn!("the caller of selection {id}, for {arm}, has gone; its place is free");
            if let Some(session) = &attempt.named_session {
                let lessons = attempt.lessons.iter().cloned().map(Name).collect();
                let finish = Finish { lessons, ..Finish::of(session, vec![SelectionId(id)]) };
                // Nobody waits for the answer, and a log that is not found needs none.
                state.tell(Message::Finish(finish, oneshot::channel().0));
            }
        }
    }
    Ok(())
}

pub fn load(store: &Transaction<'_>, ids: &[SelectionId]) -> Result<Vec<Selected>, Error> {
    let find = |&SelectionId(id): &SelectionId| {
        let missing = || Error::parameter("selection", format!("{id} is not on record"));
        store.selection(id)?.ok_or_else(missing)
    };
    ids.iter().map(find).collect()
}
