//! Asks the repositories what the rest of `outcome` needs to know. It is the only I/O there.

mod claims;
mod search;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use jiff::Timestamp;

pub use claims::locate;
use search::Search;

use super::{Changes, Claim, Error, Outcome, OutcomeState, Period, Settings, verdict};
use crate::repository::History;
use crate::util::hash;

/// How many repositories are kept open, and how many are remembered.
const MAX_OPEN: usize = 4;
const MAX_REMEMBERED: usize = 64;

/// Sessions that are given to one tracker share the work of reading their repositories.
pub struct Tracker {
    settings: Settings,
    now: Timestamp,
    /// The repository of every session, if the operator named one.
    named: Option<String>,
    open: BTreeMap<String, History>,
    /// The repositories of other sessions, latest first. A removed worktree may have been theirs.
    remembered: Vec<String>,
}

impl Tracker {
    pub fn new(settings: Settings, now: Timestamp, named: Option<String>) -> Self {
        Self { settings, now, named, open: BTreeMap::new(), remembered: Vec::new() }
    }

    /// Forgets what was read of the repositories, since they may have changed.
    pub fn reset(&mut self, settings: Settings, now: Timestamp) {
        self.settings = settings;
        self.now = now;
        self.open.clear();
    }

    /// All the steps at once, for a session that is not stored.
    pub fn follow(&mut self, mut changes: Changes, period: Period) -> Outcome {
        if changes.is_empty() {
            return Outcome::nothing();
        }
        if self.named.is_none() {
            locate(&mut changes);
        }
        match self.claim(&changes, period) {
            Ok(claim) => self.outcome(&claim, period),
            Err(error) => error.into(),
        }
    }

    pub fn outcome(&mut self, claim: &Claim, period: Period) -> Outcome {
        let outcome = match claim.outcome_without_work() {
            Some(outcome) => outcome,
            None if self.now < self.settings.deadline(period.ended) => Outcome::before_deadline(),
            None => self.measure(claim, period).unwrap_or_else(Outcome::from),
        };
        let has_given_up = self.now >= self.settings.last_look(period.ended);
        let outcome = if has_given_up { outcome.given_up() } else { outcome };
        let lines =
            if outcome.state == OutcomeState::Known { outcome.lines } else { claim.lines() };
        Outcome { lines, explained: claim.explained, ..outcome }
    }

    /// A hash that changes whenever one of the claim's default branches moves.
    pub fn fingerprint(&mut self, claim: &Claim) -> Option<u64> {
        let mut fingerprint = 0;
        for repository in claim.repositories.keys() {
            for branch in &self.history(repository).ok()?.defaults.candidates {
                fingerprint = hash::chain(fingerprint, &branch.tip());
            }
        }
        Some(fingerprint)
    }

    fn measure(&mut self, claim: &Claim, period: Period) -> Result<Outcome, Error> {
        let (settings, now) = (self.settings.clone(), self.now);
        let mut all = Vec::new();
        for (name, claim) in &claim.repositories {
            let mut search = Search::new(self.history(name)?, claim, period, &settings, now);
            all.push(search.evidence(name).map_err(|cause| Error::in_repository(name, cause))?);
        }
        Ok(verdict::decide(&all))
    }

    fn history(&mut self, name: &str) -> Result<&mut History, Error> {
        if self.open.len() >= MAX_OPEN && !self.open.contains_key(name) {
            self.open.pop_first();
        }
        match self.open.entry(name.to_owned()) {
            Entry::Occupied(open) => Ok(open.into_mut()),
            Entry::Vacant(slot) => {
                let history = History::open(Path::new(name), self.now.as_second())
                    .map_err(|cause| Error::in_repository(name, cause))?;
                self.remembered.retain(|other| other != name);
                self.remembered.insert(0, name.to_owned());
                self.remembered.truncate(MAX_REMEMBERED);
                Ok(slot.insert(history))
            }
        }
    }
}
