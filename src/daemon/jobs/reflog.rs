//! Compares newly graded sessions with their reflogs.
//!
//! A commit looks unaccounted for until the session that made it has been read. So this job has no
//! timer: the ingest thread requests it when it has caught up, and grades no backlog meanwhile.

use std::collections::BTreeSet;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use jiff::Timestamp;

use crate::daemon::job_queue::{Job, JobError, JobKind, JobResult, Rest, Trigger};
use crate::daemon::state::State;
use crate::ledger;
use crate::ledger::reflog::{self, LOOK_BACK, WINDOW, Window, span};
use crate::repository::{Checkout, ReflogCommit};
use crate::sessions::{Record, SessionReader, Sought, commits_shown};
use crate::store::{self, Durability};

/// How many sessions' reflogs are stored in one transaction.
const BATCH: usize = 16;
/// How often a thread that waits for the comparison gets to do other work.
const WAIT_SLICE: Duration = Duration::from_millis(20);

/// Has the queued sessions compared, and waits for that. Meanwhile `keep_waiting` is called now and
/// then, with the number of sessions that were queued.
pub fn compare(state: &State, mut keep_waiting: impl FnMut(usize) -> bool) -> JobResult {
    if !state.config().ledger.reflog {
        return Ok(());
    }
    let queued = state.read(|store| store.reflog_queue_length())?;
    if queued == 0 {
        return Ok(());
    }
    let request = state.jobs.request(JobKind::Reflog);
    loop {
        match request.recv_timeout(WAIT_SLICE) {
            // Grading goes on without this check. The panic shows in the daemon's health.
            Ok(Err(JobError::Panic { .. })) => return Ok(()),
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) if keep_waiting(queued) => {}
            Err(_) => return Ok(()),
        }
    }
}

pub struct CompareReflogs<'a> {
    pub state: &'a State,
}

impl Job for CompareReflogs<'_> {
    const REST_AT_START: Rest = Rest::UntilRequested;
    const REST_AFTER_STORE_FAILURE: Rest = Rest::UntilRequested;

    fn run(&mut self, _: Trigger) -> store::Result<Rest> {
        let mut after = 0;
        while let Some(last) = compare_window(self.state, after)? {
            after = last;
        }
        Ok(Rest::UntilRequested)
    }
}

/// Compares about one window of the queued sessions that follow the row `after`. Returns the last
/// row that it took, or `None` if there was none.
fn compare_window(state: &State, mut after: i64) -> store::Result<Option<i64>> {
    let mut taken = Vec::new();
    while taken.len() < WINDOW {
        let queued = state.read(|store| store.reflog_queue(after, BATCH))?;
        let Some(&(last, _)) = queued.last() else { break };
        after = last;
        let read: Vec<_> =
            queued.iter().filter_map(|(id, record)| Some((*id, read_reflog(record)?))).collect();
        state.write(Durability::Derived, |commit| {
            for (id, (checkout, commits, shown)) in &read {
                commit.store.save_reflog(*id, checkout, commits, shown, commit.rules.now)?;
            }
            store::Result::Ok(())
        })?;
        // The ingest thread waits for this job, so a hang here must starve the watchdog too.
        state.watchdog.feed();
        taken.extend(queued.iter().map(|(id, record)| (*id, record.started, record.ended)));
    }
    let earliest = taken.iter().map(|&(_, started, _)| started).min();
    let latest = taken.iter().map(|&(_, _, ended)| ended).max();
    let (Some(earliest), Some(latest)) = (earliest, latest) else { return Ok(None) };
    let window = window(state, earliest, latest)?;
    state.write(Durability::Derived, |commit| {
        let store = commit.store;
        commit.apply(reflog::check(&window, &store.epochs()?, &store.alarms()?, commit.rules))?;
        // A session that grew in the meantime stays queued.
        for &(id, _, ended) in &taken {
            store.leave_reflog_queue(id, ended)?;
        }
        Ok(Some(after))
    })
}

/// Reads the commits around a session, and finds those that its raw log shows being made although
/// its reader missed them. Returns `None` if the session has no reflog.
fn read_reflog(record: &Record) -> Option<(Checkout, Vec<ReflogCommit>, BTreeSet<String>)> {
    let checkout = Checkout::of(record.cwd.as_deref()?)?;
    let span = span(record);
    let commits = checkout.commits(&(span.start() - LOOK_BACK..=*span.end()))?;
    let is_seen = |commit: &ReflogCommit| {
        let mut hashes = record.signals.commits.iter().filter_map(|seen| seen.hash.as_deref());
        hashes.any(|hash| commit.hash.starts_with(hash))
    };
    let unseen = commits.iter().filter(|commit| span.contains(&commit.second) && !is_seen(commit));
    let sought =
        unseen.map(|commit| Sought { hash: &commit.hash, subject: commit.subject.as_deref() });
    let shown = commits_shown(record, sought);
    Some((checkout, commits, shown))
}

/// The stored window, with what running sessions have committed by now.
fn window(state: &State, earliest: Timestamp, latest: Timestamp) -> store::Result<Window> {
    let (mut window, parts) = state.read(|store| {
        let running =
            store.latest_pending(WINDOW)?.into_iter().map(|thread| store.root_of(&thread));
        let parts = store.parts_with_families(&running.collect::<store::Result<Vec<_>>>()?)?;
        store.reflog_window(earliest, latest).map(|window| (window, parts))
    })?;
    let mut running = SessionReader::new(&state.config().sessions).assemble(parts);
    for session in &mut window.sessions {
        let entry = &mut session.entry;
        let now = running
            .take(&entry.record.key())
            .map(|running| running.assess(&Default::default()).record);
        if let Some(record) = now.filter(|record| record.ended != entry.record.ended) {
            entry.record = record;
            entry.state = ledger::EntryState::Live;
        }
        if entry.is_live() && session.checkout.is_none() {
            session.checkout = entry.record.cwd.as_deref().and_then(Checkout::of);
        }
    }
    Ok(window)
}
