//! Finds the session that a request names, and brings all its files up to date.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::intake::{BATCH, Intake};
use crate::daemon::state::State;
use crate::rpc::Error;
use crate::sessions::harness::{self, is_named_like_log};
use crate::sessions::{Format, Part, SessionKey};
use crate::store;
use crate::util::files::{Found, absolute, walk};

pub fn session(
    state: &State,
    intake: &mut Intake,
    log: Option<&Path>,
    id: Option<&str>,
) -> Result<SessionKey, Error> {
    let thread = match (log, id) {
        (Some(log), None) => thread_at(state, intake, log)?,
        (None, Some(id)) => thread_named(state, intake, id)?,
        _ => return Err(Error::parameter("log", "give exactly one of `log` and `session`")),
    };
    Ok(catch_up(state, intake, &thread)?)
}

pub fn thread_at(state: &State, intake: &mut Intake, log: &Path) -> Result<SessionKey, Error> {
    let refuse = |cause: &str| Error::parameter("log", format!("{}: {cause}", log.display()));
    if log.is_relative() {
        return Err(refuse("the path must be absolute"));
    }
    let mut files = logs_at(&absolute(log));
    intake.read_now(files.clone())?;
    // The store remembers what a path last held, which may be an earlier run than the caller's.
    files.retain(|file| !matches!(intake.reader.format(file), Ok(Format::Unknown | Format::Empty)));
    let mut threads = BTreeSet::new();
    for file in &files {
        threads.extend(state.read(|store| store.threads_at(file))?);
    }
    match (threads.pop_first(), threads.is_empty()) {
        (Some(thread), true) => Ok(thread),
        (Some(_), false) => Err(refuse("it holds more than one session; give `session`")),
        (None, _) => Err(match (log.metadata(), intake.known.unreadable.get(log)) {
            (Err(error), _) => refuse(&error.to_string()),
            (_, Some(cause)) => refuse(cause),
            _ => refuse("it holds no session of a harness that banditd can read"),
        }),
    }
}

fn thread_named(state: &State, intake: &mut Intake, id: &str) -> Result<SessionKey, Error> {
    let mut threads = state.read(|store| store.threads_named(id))?;
    // File events usually lead to a new log, and cost far less than a scan.
    for scans in [false, true] {
        if threads.is_empty() {
            intake.catch_up(scans)?;
            threads = state.read(|store| store.threads_named(id))?;
        }
    }
    if threads.is_empty() {
        // An imported session has no log of its own.
        threads = state.read(|store| store.sessions_beginning(id))?;
        threads.retain(|key| key.session == id);
    }
    match (threads.pop(), threads.is_empty()) {
        (Some(thread), true) => Ok(thread),
        (Some(_), false) => {
            Err(Error::parameter("session", "more than one session has this id; give `log`"))
        }
        (None, _) => Err(Error::parameter("session", format!("no log of {id:?} was found"))),
    }
}

/// Reads what the files of a thread's session hold by now, without waiting for file events.
pub fn catch_up(
    state: &State,
    intake: &mut Intake,
    thread: &SessionKey,
) -> store::Result<SessionKey> {
    let stored_parts = || state.read(|store| store.parts(&store.root_of(thread)?));
    let mut parts = stored_parts()?;
    // A search of the session's folders costs as much as they have logs, so events are tried first.
    if intake.backlog() <= BATCH
        && intake.watcher.await_events()
        && parts.iter().all(|part| intake.watcher.covers(&part.path))
    {
        intake.read_now(parts.into_iter().map(|part| part.path))?;
        intake.look(std::iter::empty())?;
        if intake.backlog() <= BATCH {
            intake.read_backlog()?;
            if Part::are_whole(&stored_parts()?) {
                return state.read(|store| store.root_of(thread));
            }
        }
        parts = stored_parts()?;
    }
    let is_known = |path: &Path, stamp| intake.known.is_current(path, stamp);
    let relatives = intake.reader.relatives(&Vec::from_iter(&parts), is_known);
    intake.read_now(relatives.into_iter().chain(parts.into_iter().map(|part| part.path)))?;
    state.read(|store| store.root_of(thread))
}

/// The path itself, or the logs directly in it: gptme's hook names a session's folder.
fn logs_at(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let is_log = |path: &Path, is_folder: bool| {
        !is_folder && is_named_like_log(path) && !harness::is_side_file(path)
    };
    let mut logs = Vec::new();
    walk(path, is_log, |found| {
        if let Found::File(log, _) = found {
            logs.push(log);
        }
    });
    logs
}
