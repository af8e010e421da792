//! When each changed session falls due. It runs on the monotonic clock, which cannot jump.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use crate::sessions::SessionKey;

#[derive(Default)]
pub struct Schedule(HashMap<SessionKey, (Instant, Vec<PathBuf>)>);

impl Schedule {
    pub fn set(&mut self, key: SessionKey, due: Instant, files: Vec<PathBuf>) {
        self.0.insert(key, (due, files));
    }

    pub fn remove(&mut self, key: &SessionKey) {
        self.0.remove(key);
    }

    pub fn contains(&self, key: &SessionKey) -> bool {
        self.0.contains_key(key)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.0.values().map(|(due, _)| *due).min()
    }

    /// Earliest first.
    pub fn due(&self, now: Instant) -> Vec<SessionKey> {
        let mut due: Vec<_> = self.0.iter().filter(|(_, (due, _))| *due <= now).collect();
        due.sort_by_key(|(_, (due, _))| *due);
        due.into_iter().map(|(key, _)| key.clone()).collect()
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.values().flat_map(|(_, files)| files)
    }
}
