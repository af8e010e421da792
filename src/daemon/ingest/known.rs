//! Which files were read as they are now, so that `stat` alone tells what to read.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::platform::files::is_readable;
use crate::sessions::End;
use crate::sessions::source::database_stamp;
use crate::store::{self, Transaction};
use crate::util::files::{Found, Stamp};
use crate::util::hash;

/// How many logs of settled sessions are still checked for late side files, at each scan.
const MAX_SETTLED_AWAITING: usize = 256;
/// Finding what changed in a database takes a look at each of its sessions, and it may change
/// without pause.
const DATABASE_REST: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct KnownFiles {
    /// A hash of each file's path and the stamp at which it was last stored.
    stamps: HashSet<u64>,
    /// Side files whose arrival would change what a log says.
    awaited: HashMap<PathBuf, Vec<PathBuf>>,
    /// When each database was last read. A database's changes may be in a file beside it, so it is
    /// looked at in every pass.
    databases: BTreeMap<PathBuf, Instant>,
    /// The logs in `awaited` whose sessions are settled, oldest first.
    settled: VecDeque<PathBuf>,
    pub unreadable: BTreeMap<PathBuf, String>,
}

impl KnownFiles {
    pub fn load(store: &Transaction<'_>) -> store::Result<Self> {
        Ok(Self { stamps: store.stamps(stamped)?, ..Self::default() })
    }

    pub fn changed_databases(&self) -> impl Iterator<Item = PathBuf> {
        self.databases.keys().filter(|file| self.has_changed(file)).cloned()
    }

    pub fn is_resting(&self, path: &Path) -> bool {
        self.databases.get(path).is_some_and(|read| read.elapsed() < DATABASE_REST)
    }

    /// Drops the failures of paths that are gone or mended. Returns those that can now be searched.
    pub fn review_failures(&mut self) -> Vec<PathBuf> {
        let is_over = |path: &PathBuf| {
            !path.exists() || is_readable(path) && (path.is_dir() || !self.has_changed(path))
        };
        let mut over = Vec::from_iter(self.unreadable.keys().filter(|path| is_over(path)).cloned());
        for path in &over {
            self.unreadable.remove(path);
        }
        over.retain(|path| path.is_dir());
        over
    }

    pub fn is_current(&self, path: &Path, stamp: Stamp) -> bool {
        let now = if self.databases.contains_key(path) {
            database_stamp(path).unwrap_or(0)
        } else {
            stamp.fingerprint()
        };
        now != 0 && self.stamps.contains(&stamped(path, now))
    }

    /// Notes that these logs' session is settled. Only the latest go on waiting for side files.
    pub fn note_settled(&mut self, files: &[PathBuf]) {
        for file in files.iter().filter(|file| self.awaited.contains_key(*file)) {
            self.settled.retain(|other| other.as_os_str() != file.as_os_str());
            self.settled.push_back(file.clone());
        }
        let excess = self.settled.len().saturating_sub(MAX_SETTLED_AWAITING);
        for oldest in self.settled.drain(..excess) {
            self.awaited.remove(&oldest);
        }
    }

    /// Returns the path if the file needs reading.
    pub fn consider(&mut self, found: Found) -> Option<PathBuf> {
        match found {
            Found::File(path, stamp) if self.needs_reading(&path, stamp) => Some(path),
            Found::Unreadable(path, error) => {
                self.note_failure(path, &error);
                None
            }
            _ => None,
        }
    }

    pub fn has_changed(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|metadata| self.needs_reading(path, Stamp::of(&metadata)))
    }

    fn needs_reading(&self, path: &Path, stamp: Stamp) -> bool {
        !self.is_current(path, stamp)
            || self.awaited.get(path).is_some_and(|files| files.iter().any(|file| file.exists()))
    }

    pub fn note_read(
        &mut self,
        path: PathBuf,
        earlier: u64,
        End { cursor, awaited, is_database, .. }: End,
    ) {
        if is_database {
            self.databases.insert(path.clone(), Instant::now());
        } else {
            self.databases.remove(&path);
        }
        self.stamps.remove(&stamped(&path, earlier));
        self.stamps.insert(stamped(&path, cursor.stamp));
        self.unreadable.remove(&path);
        if awaited.is_empty() {
            self.awaited.remove(&path);
        } else {
            self.awaited.insert(path, awaited);
        }
    }

    pub fn note_failure(&mut self, path: PathBuf, error: &io::Error) {
        self.awaited.remove(&path);
        if error.kind() == io::ErrorKind::NotFound {
            self.unreadable.remove(&path);
        } else if self.unreadable.get(&path) != Some(&error.to_string()) {
            tracing::warn!("cannot read {}: {error}", path.display());
            self.unreadable.insert(path, error.to_string());
        }
    }
}

fn stamped(path: &Path, stamp: u64) -> u64 {
    hash::of_bytes(path.as_os_str().as_encoded_bytes()) ^ stamp
}
