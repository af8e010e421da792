//! Bounded memory for readers: calls that await their results, and ids that were already seen.

use std::collections::VecDeque;

use crate::sessions::event::{Action, Event, Operation, Outcome, Output, Remedy, Sink, Unread};
use crate::util::hash;

/// Sends one action.
pub fn report(operation: &Operation, outcome: Outcome, output: &dyn Output, sink: &mut dyn Sink) {
    sink.emit(Event::Action(Action { operation, outcome, output }));
}

/// What could not be read in a call. It is kept back until the result shows that the call was
/// not simply the model's mistake.
#[derive(Default)]
pub struct Deferred {
    unread: Vec<(String, bool, Option<Remedy>)>,
    skips_edits: bool,
}

impl Sink for Deferred {
    fn emit(&mut self, event: Event<'_>) {
        if let Event::Unread(Unread { kind, work, remedy }) = event {
            self.unread.push((kind.to_owned(), work, remedy.cloned()));
        }
    }

    fn wants_edits(&self) -> bool {
        !self.skips_edits
    }
}

impl Deferred {
    /// Creates an empty list that will be reported to `sink`, and wants edits if `sink` does.
    pub fn before(sink: &dyn Sink) -> Self {
        Self { unread: Vec::new(), skips_edits: !sink.wants_edits() }
    }

    pub fn is_empty(&self) -> bool {
        self.unread.is_empty()
    }

    pub fn report(&self, sink: &mut dyn Sink) {
        for (kind, work, remedy) in &self.unread {
            sink.emit(Event::Unread(Unread { kind, work: *work, remedy: remedy.as_ref() }));
        }
    }
}

/// Things that wait for a later record, by id, oldest first.
#[derive(Clone)]
pub struct Waiting<T> {
    entries: VecDeque<(String, T)>,
}

impl<T> Default for Waiting<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new() }
    }
}

impl<T> Waiting<T> {
    const LIMIT: usize = 1024;

    /// Adds an entry. Returns the one that it displaces, which the caller must account for: an
    /// earlier one with the same id, or the oldest when there are too many.
    #[must_use]
    pub fn insert(&mut self, id: &str, value: T) -> Option<T> {
        let displaced = self.take(id).or_else(|| {
            if self.entries.len() < Self::LIMIT {
                return None;
            }
            self.entries.pop_front().map(|(_, oldest)| oldest)
        });
        self.entries.push_back((id.to_owned(), value));
        displaced
    }

    pub fn take(&mut self, id: &str) -> Option<T> {
        let at = self.entries.iter().rposition(|(known, _)| known == id)?;
        self.entries.remove(at).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut T> {
        self.entries.iter_mut().rev().find(|(known, _)| known == id).map(|(_, value)| value)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn values_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T> {
        self.entries.iter_mut().map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.entries.iter().map(|(id, value)| (id.as_str(), value))
    }
}

/// The most recent ids, for telling a repeated record from a new one.
#[derive(Clone, Default)]
pub struct Seen {
    newer: hash::Set<u64>,
    older: hash::Set<u64>,
}

impl Seen {
    const GENERATION: usize = 50_000;
    /// This capacity is enough for most logs, which then need no rehashing.
    const INITIAL_CAPACITY: usize = 400;

    /// Notes an id, and says whether it is new.
    pub fn insert(&mut self, id: &str) -> bool {
        self.insert_hash(hash::of(id))
    }

    /// Notes an id that is unique only within `scope`, and says whether it is new.
    pub fn insert_within(&mut self, scope: &str, id: &str) -> bool {
        self.insert_hash(hash::chain(hash::of(scope), id))
    }

    pub fn insert_hash(&mut self, hash: u64) -> bool {
        if self.newer.is_empty() {
            self.newer.reserve(Self::INITIAL_CAPACITY);
        } else if self.newer.len() >= Self::GENERATION {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        !self.older.contains(&hash) && self.newer.insert(hash)
    }

    pub fn contains(&self, id: &str) -> bool {
        let hash = hash::of(id);
        self.newer.contains(&hash) || self.older.contains(&hash)
    }
}
