//! The tracker itself, which keeps repositories open for the sessions that follow.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use jiff::Timestamp;

use crate::outcome::error::Error;
use crate::outcome::settings::Settings;
use crate::repository::History;

/// How many repositories are kept open, and how many are remembered.
const MAX_OPEN: usize = 4;
const MAX_REMEMBERED: usize = 64;

/// Sessions that are given to one tracker share the work of reading their repositories.
pub struct Tracker {
    pub(super) settings: Settings,
    pub(super) now: Timestamp,
    /// The repository of every session, if the operator named one.
    pub(super) named: Option<String>,
    open: BTreeMap<String, History>,
    /// The repositories of other sessions, latest first. A removed worktree may have been theirs.
    pub(super) remembered: Vec<String>,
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

    pub(super) fn history(&mut self, name: &str) -> Result<&mut History, Error> {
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
