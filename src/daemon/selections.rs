//! Records selections without making `select` wait, and links them to sessions.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::state::{State, Write};
use crate::config::Config;
use crate::policy::names::{HARNESS_BANDIT, LESSON_BANDIT};
use crate::rpc::Error;
use crate::rpc::methods::{Mismatch, SelectionId};
use crate::store::{self, Durability, Entry, Report, Selected, SessionKey};

/// Roughly how much may wait for a store that is failing.
const BUFFER_BYTES: usize = 32 << 20;

/// Selections on their way to the store.
pub struct Recorder(Mutex<Buffer>);

struct Buffer {
    last_id: u64,
    waiting: Vec<Arc<Selected>>,
    bytes: usize,
}

impl Recorder {
    pub fn new(last_id: u64) -> Self {
        Self(Mutex::new(Buffer { last_id, waiting: Vec::new(), bytes: 0 }))
    }

    /// Ids follow the clock, so that none is given twice even if a crash loses the last few.
    pub fn next_id(&self, now: Timestamp) -> u64 {
        let mut buffer = self.0.lock();
        buffer.last_id = now.as_microsecond().unsigned_abs().max(buffer.last_id + 1);
        buffer.last_id
    }

    /// Returns whether there was room.
    pub fn record(&self, selected: Selected) -> bool {
        let mut buffer = self.0.lock();
        let has_room = buffer.bytes < BUFFER_BYTES;
        if has_room {
            buffer.bytes += weight(&selected);
            buffer.waiting.push(Arc::new(selected));
        }
        has_room
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().waiting.is_empty()
    }

    /// Writes what waits, and returns the number to `forget` once the transaction has committed.
    pub fn save(&self, write: &mut Write<'_, '_>) -> store::Result<usize> {
        let waiting = self.0.lock().waiting.clone();
        if !waiting.is_empty() {
            waiting.iter().try_for_each(|selected| write.ledger.save_selection(selected))?;
            tidy(write)?;
        }
        Ok(waiting.len())
    }

    pub fn forget(&self, saved: usize) {
        let mut buffer = self.0.lock();
        let freed: usize = buffer.waiting.drain(..saved).map(|selected| weight(&selected)).sum();
        buffer.bytes -= freed;
    }
}

fn weight(selected: &Selected) -> usize {
    let picks = selected.picks.iter().map(|(arm, _)| arm);
    let names = selected.candidates.iter().chain(picks).chain(&selected.context);
    let names = names.chain([&selected.bandit]).map(|name| size_of::<String>() + name.len());
    size_of::<Selected>() + names.sum::<usize>()
}

fn tidy(write: &mut Write<'_, '_>) -> store::Result<()> {
    write.ledger.tidy_selections(write.config.selection_expiry.0, write.now)
}

impl State {
    /// Every transaction carries the waiting selections, so an empty one will do.
    pub(super) fn flush_selections(&self, durability: Durability) -> store::Result<()> {
        if self.selections.is_empty() { Ok(()) } else { self.write(durability, |_| Ok(())) }
    }

    pub(super) fn update_pick_counts(&self) -> store::Result<()> {
        let (expiry, now) = (self.config().selection_expiry.0, Timestamp::now());
        if !self.selections.is_empty()
            || self.read(|ledger| ledger.has_overdue_selection(expiry, now))?
        {
            // On a full disk, counts that lag are better than no answer.
            let _ = self.write(Durability::Derived, tidy);
        }
        Ok(())
    }
}

/// The selections that a `finish` names, each with the session that it is already linked to.
pub struct Claim(Vec<(Selected, Option<SessionKey>)>);

impl Claim {
    pub fn look_up(state: &State, ids: &[SelectionId]) -> Result<Self, Error> {
        if !ids.is_empty() {
            state.flush_selections(Durability::Derived)?;
        }
        state.read(|ledger| {
            let find = |&SelectionId(id): &SelectionId| {
                let unknown = || Error::parameter("selection", format!("{id} is not on record"));
                ledger.selection(id)?.ok_or_else(unknown)
            };
            ids.iter().map(find).collect::<Result<_, _>>().map(Self)
        })
    }

    /// What the selections say about the session, unless one of them is another session's.
    pub fn into_report(mut self, key: &SessionKey) -> Result<Report, Error> {
        // The context of the harness's selection comes first.
        self.0.sort_by_key(|(selected, _)| selected.bandit != HARNESS_BANDIT);
        let mut report = Report::default();
        for (Selected { id, bandit, context, picks, trial, .. }, link) in self.0 {
            // Several lessons go to one run, but several arms may each get a run of their own.
            let is_shared = picks.len() > 1 && bandit != LESSON_BANDIT;
            if let Some(SessionKey { harness, session }) =
                link.filter(|link| link != key && !is_shared)
            {
                let cause = format!("{id} is already linked to the {harness} session {session}");
                return Err(Error::parameter("selection", cause));
            }
            report.selections.insert(id);
            report.context = report.context.or(context);
            if bandit == HARNESS_BANDIT {
                report.selected.extend(picks.into_iter().map(|(arm, _)| arm));
            } else if bandit == LESSON_BANDIT {
                report.lessons.extend(picks.into_iter().map(|(arm, _)| arm));
                report.trial.given.extend(trial.given);
                report.trial.withheld.extend(trial.withheld);
                report.trial.share = report.trial.share.max(trial.share);
            }
        }
        Ok(report)
    }
}

/// `None` if the arm that ran was picked, or if either is unknown.
pub fn mismatch(config: &Config, Entry { record, report, .. }: &Entry) -> Option<Mismatch> {
    let canonical = |arm: &str| config.names.arm(HARNESS_BANDIT, arm);
    let ran = canonical(&format!("{}:{}", record.harness, record.raw_model.as_ref()?));
    let picks = &report.as_ref()?.selected;
    let selected = picks.first()?.clone();
    picks.iter().all(|pick| canonical(pick) != ran).then_some(Mismatch { selected, ran })
}
