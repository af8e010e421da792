//! Records selections without making `select` wait.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::commit::Commit;

use crate::ledger::Selected;

use crate::store;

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
    pub fn save(&self, commit: &mut Commit<'_>) -> store::Result<usize> {
        let waiting = self.0.lock().waiting.clone();
        if !waiting.is_empty() {
            waiting.iter().try_for_each(|selected| commit.save_selection(selected))?;
            commit.expire_selections()?;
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
    let names = names.map(|name| size_of::<String>() + name.len());
    size_of::<Selected>() + selected.bandit.name().len() + names.sum::<usize>()
}
