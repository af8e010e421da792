//! What `select` must know of a task, and what it notes when it gives one up.

use super::state::State;
use crate::config::Config;
use crate::ledger::tasks;
use crate::policy::Bandit;
use crate::rpc::Error;
use crate::rpc::methods::Select;
use crate::runs::{self, Assignment, TaskEnd, Terms};
use crate::store::Durability;

/// The task that a request names, if a further attempt may be made. Verdicts are stored before
/// they are acknowledged, so the store has all that matters here.
pub fn assignment(
    state: &State,
    request: &Select,
    config: &Config,
) -> Result<Option<Assignment>, Error> {
    let Some(key) = &request.task else {
        return match (request.worth, request.attempts, &request.repository) {
            (None, None, None) => Ok(None),
            (None, None, _) => Err(Error::parameter("task", "`repository` is for a task; name it")),
            _ => Err(Error::parameter("task", "`worth` and `attempts` are for a task; name it")),
        };
    };
    if request.bandit != Bandit::Harness {
        return Err(Error::parameter("task", "only the harness bandit's arms work on tasks"));
    }
    if request.k.is_some_and(|k| k.get() > 1) {
        return Err(Error::parameter("k", "a task gets one attempt at a time"));
    }
    let stored = state.read(|store| store.task(key))?;
    let usual = stored.as_ref().map_or(config.tasks.terms(), |task| task.terms);
    let terms = Terms {
        limit: request.attempts.map_or(usual.limit, |limit| limit.0),
        worth: request.worth.map_or(usual.worth, |worth| worth.0),
    };
    if let Some(end) = stored.as_ref().and_then(|task| task.end(terms)) {
        return Err(Error::no_further_attempt(key, end));
    }
    Ok(Some(Assignment {
        key: key.0.clone(),
        title: request.prompt.as_deref().and_then(runs::title_of),
        repository: request.repository.as_deref().map(str::to_owned),
        terms,
        failed_before: stored.map(|task| task.failed_arms()).unwrap_or_default(),
    }))
}

/// Notes that a further attempt is not worth its cost, and returns the refusal that says so.
pub fn give_up(state: &State, assignment: &Assignment, is_dry_run: bool) -> Error {
    let note = || {
        state.write(Durability::Derived, |commit| match commit.store.task(&assignment.key)? {
            Some(task) => commit.apply(tasks::give_up(&task, assignment.terms)),
            None => Ok(()),
        })
    };
    match if is_dry_run { Ok(()) } else { note() } {
        Ok(()) => Error::no_further_attempt(&assignment.key, TaskEnd::NotWorthIt),
        Err(error) => error.into(),
    }
}
