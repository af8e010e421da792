//! The attempts that hold a place in an account or have a lease, as the daemon has them in memory.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::attempts::{Attempt, Attempts, Event};

/// The time, on the two clocks that matter.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    /// Attempts without a lease that started no later than this have expired.
    pub overdue: Timestamp,
    /// How long the daemon has been running. Leases go by this, so that neither a restart nor a
    /// change of the clock ends one.
    pub uptime: Duration,
}

/// By the id of their selection.
#[derive(Debug, Default)]
pub struct OpenAttempts(BTreeMap<u64, OpenSelection>);

#[derive(Debug)]
struct OpenSelection {
    attempts: Attempts,
    /// The uptime at its last heartbeat.
    heard: Duration,
    /// The store is known to have it.
    is_stored: bool,
}

impl OpenAttempts {
    /// Takes attempts that were just selected, and are not in the store yet.
    pub fn start(&mut self, id: u64, attempts: Attempts, now: Now) {
        self.0.insert(id, OpenSelection { attempts, heard: now.uptime, is_stored: false });
    }

    /// Takes a selection's attempts as the store has them now.
    pub fn update(&mut self, id: u64, attempts: Attempts, now: Now) {
        let earlier = self.0.remove(&id);
        if attempts.is_open() {
            let heard = earlier.map_or(now.uptime, |earlier| earlier.heard);
            self.0.insert(id, OpenSelection { attempts, heard, is_stored: true });
        }
    }

    pub fn has(&self, id: u64) -> bool {
        self.0.contains_key(&id)
    }

    /// Renews a lease. Returns whether the store knows all that this heartbeat says.
    pub fn renew(&mut self, id: u64, session: Option<&str>, now: Now) -> bool {
        let Some(open) = self.0.get_mut(&id) else { return false };
        open.heard = now.uptime;
        let is_news = |attempt: &Attempt| {
            let mut heard = Attempts { all: vec![attempt.clone()] };
            heard.apply(Event::Heartbeat { session, lessons: &attempt.lessons });
            heard.all[0] != *attempt
        };
        open.is_stored && !open.attempts.all.iter().any(is_news)
    }

    /// The arms that hold a place, each once for every attempt. This does not wait for the store
    /// to learn that an attempt has expired or was abandoned.
    pub fn running_arms(&self, now: Now) -> Vec<&str> {
        let alive = self.0.values().filter(|open| !open.has_lapsed(now));
        let attempts = alive.flat_map(|open| open.attempts.running());
        attempts
            .filter(|it| !it.is_overdue(now.overdue))
            .filter_map(|it| it.arm.as_deref())
            .collect()
    }

    /// The selections whose leases have run out.
    pub fn lapsed(&self, now: Now) -> Vec<u64> {
        self.0.iter().filter(|(_, open)| open.has_lapsed(now)).map(|(&id, _)| id).collect()
    }

    /// Drops a selection that the store does not have.
    pub fn forget(&mut self, id: u64) {
        self.0.remove(&id);
    }
}

impl OpenSelection {
    fn has_lapsed(&self, now: Now) -> bool {
        let mut leases = self.attempts.running().filter_map(|attempt| attempt.lease);
        leases.any(|lease| now.uptime.saturating_sub(self.heard) > lease)
    }
}
