//! Compares newly graded sessions with their reflogs. No file is read under the store's lock.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::alarms;
use super::state::{State, Write};
use super::verdict::Stored;
use crate::ledger::audit::commits::{self, Accounts, Visit};
use crate::ledger::audit::{AlarmKind, onset};
use crate::repository::{Checkout, Made, Seconds, shown_being_made};
use crate::sessions::{Record, Rules, Status};
use crate::store::{self, Durability, Ledger, Sighted, Sighting};
use crate::text::count;

/// Sessions sighted between two turns of other work.
const BATCH: usize = 16;
/// Evidence is drawn from this many of the newest sessions.
const WINDOW: usize = 300;
/// The seconds before a session whose commits show how often people commit.
const LOOK_BACK: i64 = 6 * 3600;

/// Works off the queue. `go_on` is asked between batches, with the size of the next.
pub fn compare(state: &State, mut go_on: impl FnMut(usize) -> bool) -> store::Result<()> {
    if !state.config().reflog {
        return Ok(());
    }
    let (mut done, mut earliest) = (Vec::new(), None::<Timestamp>);
    loop {
        let after = done.last().map_or(0, |&(id, _)| id);
        let queued = state.read(|ledger| ledger.reflog_queue(after, BATCH))?;
        if queued.is_empty() {
            break;
        }
        if !done.is_empty() && !go_on(queued.len()) {
            return Ok(());
        }
        let sightings: Vec<_> =
            queued.iter().filter_map(|(id, record)| Some((*id, sight(record)?))).collect();
        state.write(Durability::Derived, |write| {
            let mut sightings = sightings.iter();
            sightings.try_for_each(|(id, (seen, made))| write.ledger.save_sighting(*id, seen, made))
        })?;
        earliest = queued.iter().map(|(_, record)| record.started).chain(earliest).min();
        done.extend(queued.iter().map(|(id, record)| (*id, record.ended)));
    }
    let Some(earliest) = earliest else { return Ok(()) };

    let window = state.read(|ledger| Window::load(ledger, earliest, state.config().rules()))?;
    let visits: Vec<Visit> = window.sessions.iter().map(visit).collect();
    let accounts = commits::account(&visits, &window.commits);
    state.write(Durability::Derived, |write| {
        window.conclude(write, &accounts)?;
        // A session that grew in the meantime stays queued.
        done.iter().try_for_each(|&(id, ended)| write.ledger.leave_reflog_queue(id, ended))
    })
}

fn span(record: &Record) -> Seconds {
    record.started.as_second()..=record.ended.as_second()
}

/// `None` is no opinion.
fn sight(record: &Record) -> Option<(Sighting, Vec<Made>)> {
    let (checkout, span) = (Checkout::of(record.cwd.as_deref()?)?, span(record));
    let commits = checkout.commits(&(span.start() - LOOK_BACK..=*span.end()))?;
    let is_seen = |made: &Made| {
        let mut hashes = record.signals.commits.iter().filter_map(|seen| seen.hash.as_deref());
        hashes.any(|hash| made.hash.starts_with(hash))
    };
    let unseen: Vec<&Made> =
        commits.iter().filter(|made| span.contains(&made.second) && !is_seen(made)).collect();
    let shown = shown_being_made(&record.logs, &unseen);
    Some((Sighting { compared: Timestamp::now(), checkout, shown }, commits))
}

fn visit(Sighted { record, sighting, .. }: &Sighted) -> Visit {
    let checkout = match sighting {
        Some(sighting) => Some(sighting.checkout.clone()),
        None if record.status == Status::Live => record.cwd.as_deref().and_then(Checkout::of),
        None => None,
    };
    Visit {
        harness: record.harness.clone(),
        span: span(record),
        checkout,
        claims: record.signals.commits.clone(),
        shown: sighting.as_ref().map(|sighting| sighting.shown.clone()).unwrap_or_default(),
    }
}

/// The commits since some second, and every session that can have made one of them.
struct Window {
    from: i64,
    sessions: Vec<Sighted>,
    commits: Vec<Made>,
}

impl Window {
    fn load(ledger: &Ledger<'_>, earliest: Timestamp, rules: Rules<'_>) -> store::Result<Self> {
        let from = ledger.end_of_newest(WINDOW)?.map_or(0, |end| end.min(earliest).as_second());
        let mut sessions = ledger.sighted_since(from)?;
        // The stored record of a resumed session lacks what it has committed since.
        for (thread, _) in ledger.pending_threads()? {
            let key = ledger.root_of(&thread)?;
            let mut records = sessions.iter_mut().map(|sighted| &mut sighted.record);
            if let Some(record) =
                records.find(|r| r.session == key.session && r.harness == key.harness)
                && record.status != Status::Live
                && let Some(session) = Stored::load(ledger, key)?.session
            {
                *record = Record::of(&session, rules, None).into_live();
            }
        }
        Ok(Self { from, sessions, commits: ledger.commits_since(from)? })
    }

    /// The compared sessions that lie wholly inside, with their places.
    fn compared(&self) -> impl Iterator<Item = (usize, &Sighted, &Sighting)> {
        self.sessions.iter().enumerate().filter_map(|(at, session)| {
            let is_inside = session.record.started.as_second() >= self.from;
            Some((at, session, session.sighting.as_ref().filter(|_| is_inside)?))
        })
    }

    fn conclude(&self, write: &mut Write<'_, '_>, accounts: &Accounts<'_>) -> store::Result<()> {
        let mut harnesses = BTreeSet::new();
        for (at, session, _) in self.compared() {
            write.ledger.save_reflog_finding(session.id, &accounts.each[at].finding)?;
            harnesses.insert(&session.record.harness);
        }
        harnesses.into_iter().try_for_each(|harness| self.check(write, accounts, harness))
    }

    fn check(
        &self,
        write: &mut Write<'_, '_>,
        accounts: &Accounts<'_>,
        harness: &str,
    ) -> store::Result<()> {
        let epoch = write.ledger.epoch_number(harness)?;
        let dismissed = write.ledger.last_dismissal(harness, AlarmKind::Reflog)?;
        let is_evidence = |(at, session, sighting): &(usize, &Sighted, &Sighting)| {
            at + WINDOW >= self.sessions.len()
                && (&*session.record.harness, session.epoch) == (harness, epoch)
                && session.record.status == Status::Graded
                && Some(sighting.compared) > dismissed
        };
        let suspects: Vec<usize> = self.compared().filter(is_evidence).map(|(at, ..)| at).collect();
        let Some(pile) = commits::pile(accounts, &suspects) else { return Ok(()) };
        let message = format!(
            "the reflog has commits that no session accounts for, made during {}; {}",
            count(pile.sessions, "session"),
            onset(&self.sessions[pile.first].record),
        );
        alarms::raise(write, harness, AlarmKind::Reflog, message)
    }
}
