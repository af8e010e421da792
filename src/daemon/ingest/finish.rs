//! The methods that name a session.

use std::path::Path;

use super::grading::{Grading, Occasion};
use super::locate;
use crate::daemon::attempts::look_up;
use crate::daemon::jobs::reflog;
use crate::daemon::state::State;
use crate::ledger::overrides::{self, Action};
use crate::ledger::selections;
use crate::ledger::{Happening, Score};
use crate::rpc::methods::{Finish, Finished, Judge, Outcome, OutcomeReply, Override};
use crate::rpc::{Error, ListedSession};
use crate::sessions::SessionKey;
use crate::store::Durability;

/// The judge of a score that names none.
const CALLER: &str = "caller";

pub fn finish(state: &State, grading: &mut Grading, request: Finish) -> Result<Finished, Error> {
    let selected = look_up(state, &request.selection)?;
    let key = locate::session(
        state,
        &mut grading.intake,
        request.log.as_deref(),
        request.session.as_deref(),
    )?;
    let mut said = selections::link(selected, &key, jiff::Timestamp::now())
        .map_err(|taken| Error::parameter("selection", taken))?;
    said.effort_ignored = request.effort_ignored;
    said.passed = request.passed;
    said.branch = request.branch.map(|name| name.0);
    said.commit = request.commit.map(|name| name.0);
    said.category = request.category.map(|name| name.0);
    let config = state.config();
    let unconfirmed =
        Vec::from_iter(request.unconfirmed.iter().map(|it| config.names().lesson(it)));
    said.lessons.retain(|picked| !unconfirmed.contains(&config.names().lesson(picked)));
    said.lessons.extend(request.lessons.into_iter().map(|name| name.0));
    grading.review(std::slice::from_ref(&key), &Occasion::Finished(Box::new(said)))?;
    let entry = state.read(|store| store.entry(&key))?.ok_or_else(not_listed)?;
    if let Some(score) = request.judge {
        let score = Score { judge: CALLER.to_owned(), prompt: None, score: score.0, reason: None };
        state.write(Durability::Synced, |commit| commit.session(&key, Happening::Scored(score)))?;
    }
    // Amid a backlog, the sessions that account for a commit may not have been read yet.
    if state.progress.lock().backlog == 0 {
        reflog::compare(state, |_| true)?;
    }
    let mismatch = selections::mismatch(&entry, config.names());
    if let Some(mismatch) = &mismatch {
        tracing::warn!("{key}: {mismatch}");
    }
    Ok(Finished::Graded { session: Box::new(ListedSession::of(entry, config.names())), mismatch })
}

pub fn judge(state: &State, grading: &mut Grading, request: Judge) -> Result<Score, Error> {
    let key = listed(state, grading, request.log.as_deref(), request.session.as_deref())?;
    let score = Score {
        judge: request.judge.map_or(CALLER.to_owned(), |name| name.0),
        prompt: request.prompt.map(|name| name.0),
        score: request.score.0,
        reason: request.reason,
    };
    state.write(Durability::Synced, |commit| {
        commit.store.entry(&key)?.ok_or_else(not_listed)?;
        commit.session(&key, Happening::Scored(score.clone()))?;
        Ok(score)
    })
}

pub fn overrule(
    state: &State,
    grading: &mut Grading,
    request: Override,
) -> Result<ListedSession, Error> {
    let action = match (request.accept, request.grade, request.exclude) {
        (true, None, false) => Action::Accept,
        (false, Some(grade), false) => Action::Grade { grade: grade.0 },
        (false, None, true) => Action::Exclude,
        _ => {
            return Err(Error::parameter(
                "accept",
                "give exactly one of `accept`, `grade` and `exclude`",
            ));
        }
    };
    let key = listed(state, grading, request.log.as_deref(), request.session.as_deref())?;
    state.write(Durability::Synced, |commit| {
        let entry = commit.store.entry(&key)?.ok_or_else(not_listed)?;
        if let Some(objection) = overrides::objection(&entry, action) {
            return Err(Error::parameter("session", objection));
        }
        let word = overrides::Override { action, note: request.note.0, at: commit.rules.now };
        commit.session(&key, Happening::Overridden(word))?;
        Ok(ListedSession::of(
            commit.store.entry(&key)?.unwrap_or(entry),
            &commit.rules.policy.names,
        ))
    })
}

pub fn outcome(
    state: &State,
    grading: &mut Grading,
    request: Outcome,
) -> Result<OutcomeReply, Error> {
    let key = listed(state, grading, request.log.as_deref(), request.session.as_deref())?;
    state.write(Durability::Synced, |commit| {
        commit.session(&key, Happening::KeptReported(request.kept.0))?;
        let entry = commit.store.entry(&key)?.ok_or_else(not_listed)?;
        Ok(OutcomeReply::Session(Box::new(ListedSession::of(entry, &commit.rules.policy.names))))
    })
}

/// Finds a session, and sees that it has an entry. Its log may be gone.
fn listed(
    state: &State,
    grading: &mut Grading,
    log: Option<&Path>,
    id: Option<&str>,
) -> Result<SessionKey, Error> {
    let key = locate::session(state, &mut grading.intake, log, id)?;
    if state.read(|store| store.entry(&key))?.is_none() {
        grading.review(std::slice::from_ref(&key), &Occasion::Changed)?;
    }
    Ok(key)
}

fn not_listed() -> Error {
    Error::parameter("log", "it holds no session")
}
