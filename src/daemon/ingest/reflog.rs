//! Compares newly graded sessions with their reflogs. No file is read under the store's lock.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::daemon::state::State;
use crate::ledger::State::Live;
use crate::ledger::reflog::{self, LOOK_BACK, WINDOW, Window, span};
use crate::repository::{Checkout, ReflogCommit};
use crate::sessions::{Record, SessionReader, Sought, commits_shown};
use crate::store::{self, Durability};

/// Sessions compared between two turns of other work.
const BATCH: usize = 16;

/// Works off the queue. `go_on` is asked between batches, with the size of the next.
pub fn compare(state: &State, mut go_on: impl FnMut(usize) -> bool) -> store::Result<()> {
    if !state.config().ledger.reflog {
        return Ok(());
    }
    let mut after = 0;
    while let Some(last) = compare_some(state, after, &mut go_on)? {
        after = last;
    }
    Ok(())
}

/// Returns the last row that it took from the queue, unless that is all for now.
fn compare_some(
    state: &State,
    mut after: i64,
    go_on: &mut impl FnMut(usize) -> bool,
) -> store::Result<Option<i64>> {
    let (mut done, mut earliest) = (Vec::new(), None::<Timestamp>);
    while done.len() < WINDOW {
        let queued = state.read(|store| store.reflog_queue(after, BATCH))?;
        let Some(&(last, _)) = queued.last() else { break };
        if std::mem::replace(&mut after, last) > 0 && !go_on(queued.len()) {
            return Ok(None);
        }
        let read: Vec<_> =
            queued.iter().filter_map(|(id, record)| Some((*id, read_reflog(record)?))).collect();
        state.write(Durability::Derived, |commit| {
            read.iter().try_for_each(|(id, (checkout, commits, shown))| {
                commit.store.save_reflog(*id, checkout, commits, shown, commit.rules.now)
            })
        })?;
        earliest = queued.iter().map(|(_, record)| record.started).chain(earliest).min();
        done.extend(queued.iter().map(|(id, record)| (*id, record.ended)));
    }
    let Some((earliest, latest)) = earliest.zip(done.iter().map(|&(_, ended)| ended).max()) else {
        return Ok(None);
    };
    let window = window(state, earliest, latest)?;
    state.write(Durability::Derived, |commit| {
        let store = commit.store;
        commit.apply(reflog::check(&window, &store.epochs()?, &store.alarms()?, commit.rules))?;
        // A session that grew in the meantime stays queued.
        done.iter().try_for_each(|&(id, ended)| store.leave_reflog_queue(id, ended))
    })?;
    Ok(Some(after))
}

/// The commits around a session, and those of them that its raw log shows being made although its
/// reader saw none. `None` is no opinion.
fn read_reflog(record: &Record) -> Option<(Checkout, Vec<ReflogCommit>, BTreeSet<String>)> {
    let (checkout, span) = (Checkout::of(record.cwd.as_deref()?)?, span(record));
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
            (entry.record, entry.state) = (record, Live);
        }
        if entry.is_live() && session.checkout.is_none() {
            session.checkout = entry.record.cwd.as_deref().and_then(Checkout::of);
        }
    }
    Ok(window)
}
