//! Finds the files that changed, reads them, and stores their parts.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use rayon::prelude::*;

use super::watch::Watcher;
use crate::daemon::commit::Commit;
use crate::daemon::state::State;
use crate::files::{Found, Stamp};
use crate::ledger::FollowUp;
use crate::sessions::source::database_stamp;
use crate::sessions::{End, Format, Part, SessionKey, SessionReader, Update};
use crate::store::{self, Durability, Transaction};

/// Files or sessions in one transaction.
pub const BATCH: usize = 64;
/// How many logs of settled sessions are still checked for late side files, at each scan.
const MAX_SETTLED_AWAITING: usize = 256;

pub struct Intake {
    state: Arc<State>,
    pub reader: SessionReader,
    pub watcher: Watcher,
    pub known: KnownFiles,
    /// Files that wait to be read, and those of them that are partly read.
    changed: BTreeSet<PathBuf>,
    unfinished: Vec<PathBuf>,
    /// Threads whose parts have changed, with when they were last active.
    pub touched: HashMap<SessionKey, Timestamp>,
}

#[derive(Default)]
pub struct KnownFiles {
    /// The stamp at which each file was last stored, by the hash of its path.
    stamps: HashMap<u64, u64>,
    /// Side files whose arrival would change what a log says.
    awaited: HashMap<PathBuf, Vec<PathBuf>>,
    /// Their news may be in a file beside them, so they are looked at in every pass.
    databases: BTreeSet<PathBuf>,
    /// The logs in `awaited` whose sessions are settled, oldest first.
    settled: VecDeque<PathBuf>,
    pub unreadable: BTreeMap<PathBuf, String>,
}

impl Intake {
    /// Knows of no file until it is loaded.
    pub fn new(state: Arc<State>) -> anyhow::Result<Self> {
        let settings = &state.config().sessions;
        let watcher = Watcher::new(settings, state.mailbox.clone())?;
        state.progress.lock().watchers = watcher.describe();
        Ok(Self {
            reader: SessionReader::for_growing_logs(settings),
            watcher,
            state,
            known: KnownFiles::default(),
            changed: BTreeSet::new(),
            unfinished: Vec::new(),
            touched: HashMap::new(),
        })
    }

    pub fn load(&mut self) -> store::Result<()> {
        let stamps = |store: &Transaction<'_>| store.stamps(|path, stamp| (path_hash(path), stamp));
        self.known.stamps = self.state.read(stamps)?;
        self.touch_pending()
    }

    pub fn touch_pending(&mut self) -> store::Result<()> {
        self.touched.extend(self.state.read(|store| store.pending_threads())?);
        Ok(())
    }

    pub fn backlog(&self) -> usize {
        self.changed.len() + self.unfinished.len()
    }

    /// Follows the file events, and looks at `live` files without any.
    pub fn look<'a>(&mut self, live: impl Iterator<Item = &'a PathBuf>) -> store::Result<()> {
        let Self { watcher, known, changed, .. } = self;
        let gone = watcher.look(&mut |found| changed.extend(known.consider(found)));
        changed.extend(live.filter(|file| known.has_changed(file)).cloned());
        changed.extend(known.databases.iter().filter(|file| known.has_changed(file)).cloned());
        known.unreadable.retain(|path, _| path.exists());
        for file in gone {
            let threads = self.state.read(|store| store.threads_at(&file))?;
            self.touched.extend(threads.into_iter().map(|thread| (thread, Timestamp::now())));
        }
        Ok(())
    }

    /// Goes a little further with the scan, if one is under way. Returns whether there is more.
    pub fn scan_on(&mut self) -> bool {
        let Self { watcher, known, changed, .. } = self;
        let unfinished = watcher.scan_on(&mut |found| changed.extend(known.consider(found)));
        self.state.progress.lock().watchers = self.watcher.describe();
        unfinished
    }

    /// Reads one batch of the backlog.
    pub fn read_on(&mut self) -> store::Result<()> {
        self.unfinished.iter().for_each(|file| _ = self.changed.remove(file));
        let room = BATCH.saturating_sub(self.unfinished.len());
        self.unfinished.extend(std::iter::from_fn(|| self.changed.pop_first()).take(room));
        self.unfinished = self.take_turn(self.unfinished.clone())?;
        Ok(())
    }

    /// Looks and reads in one go, for a request that cannot be answered otherwise.
    pub fn catch_up(&mut self, scans: bool) -> store::Result<()> {
        if scans {
            self.watcher.scan_soon();
        }
        self.look(std::iter::empty())?;
        while scans && self.scan_on() {
            self.state.watchdog.feed();
        }
        while self.backlog() > 0 {
            self.read_on()?;
            self.state.watchdog.feed();
        }
        Ok(())
    }

    /// Reads to their ends those of the files that have changed.
    pub fn read_now(&mut self, files: impl IntoIterator<Item = PathBuf>) -> store::Result<()> {
        let files: BTreeSet<_> =
            files.into_iter().filter(|file| self.known.has_changed(file)).collect();
        let mut files = Vec::from_iter(files);
        while !files.is_empty() {
            files = self.take_turn(files)?;
        }
        Ok(())
    }

    /// Reads some of each file, in parallel, and commits what that gave. Returns the files that have more.
    fn take_turn(&mut self, files: Vec<PathBuf>) -> store::Result<Vec<PathBuf>> {
        let cursors: Vec<_> =
            self.state.read(|store| files.iter().map(|file| store.cursor(file)).collect())?;
        let reader = &self.reader;
        let read = |(file, cursor): (&PathBuf, _)| {
            // A fault in one reader must not take the daemon down with it, again and again.
            catch_unwind(AssertUnwindSafe(|| reader.read(file, cursor)))
                .unwrap_or_else(|_| Err(io::Error::other("the reader failed")))
        };
        let updates: Vec<io::Result<Update>> = files.par_iter().zip(cursors).map(read).collect();
        let touched = self.state.write(Durability::Derived, |commit| {
            let mut touched = Vec::new();
            for (file, update) in files.iter().zip(&updates) {
                std::thread::yield_now();
                if let Ok(update) = update {
                    touched.append(&mut save(commit, file, update, &self.watcher)?);
                }
            }
            store::Result::Ok(touched)
        });
        self.touched.extend(touched.inspect_err(|_| self.reader.start_over())?);
        let mut unfinished = Vec::new();
        for (file, update) in files.into_iter().zip(updates) {
            match update.map(|update| update.end) {
                Ok(Some(end)) => self.known.note_read(file, end),
                Ok(None) => unfinished.push(file),
                Err(error) => self.known.note_failure(file, &error),
            }
        }
        Ok(unfinished)
    }
}

/// Returns the threads that have changed, with when they were last active.
fn save(
    commit: &mut Commit<'_>,
    file: &Path,
    update: &Update,
    watcher: &Watcher,
) -> store::Result<Vec<(SessionKey, Timestamp)>> {
    let store = commit.store;
    let mut touched = Vec::new();
    for part in &update.parts {
        touched.extend(store.save_part(part)?.map(|displaced| (displaced, Timestamp::now())));
        touched.push((part.thread(), part.ended()));
        forget_moved(store, part)?;
    }
    let Some(End { cursor, format, .. }) = &update.end else { return Ok(touched) };
    let is_unrecognised = matches!(format, Format::Unknown | Format::Damaged);
    if store.save_cursor(file, cursor, is_unrecognised)? {
        tracing::warn!("no reader recognises {}, so it is not graded", file.display());
    }
    if is_unrecognised
        && let Some(harness) = watcher.harness_of(file)
        && let Ok(metadata) = file.metadata()
    {
        store.place_unrecognised(file, harness, Stamp::of(&metadata).modified())?;
        commit.follow_up(FollowUp::CheckHolds(harness.to_owned()))?;
    }
    Ok(touched)
}

fn forget_moved(store: &Transaction<'_>, part: &Part) -> store::Result<()> {
    let mut gone = store.copies_of(part)?.into_iter().filter(|copy| !copy.exists());
    gone.try_for_each(|copy| store.forget_copy(&copy, part))
}

impl KnownFiles {
    pub fn is_current(&self, path: &Path, stamp: Stamp) -> bool {
        let now = match self.databases.contains(path) {
            true => database_stamp(path).unwrap_or(0),
            false => stamp.fingerprint(),
        };
        now != 0 && self.stamps.get(&path_hash(path)) == Some(&now)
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

    /// The path, if the file needs reading.
    fn consider(&mut self, found: Found) -> Option<PathBuf> {
        match found {
            Found::File(path, stamp) if self.needs_reading(&path, stamp) => Some(path),
            Found::Unreadable(path, error) => {
                self.note_failure(path, &error);
                None
            }
            _ => None,
        }
    }

    fn has_changed(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|metadata| self.needs_reading(path, Stamp::of(&metadata)))
    }

    fn needs_reading(&self, path: &Path, stamp: Stamp) -> bool {
        !self.is_current(path, stamp)
            || self.awaited.get(path).is_some_and(|files| files.iter().any(|file| file.exists()))
    }

    fn note_read(&mut self, path: PathBuf, End { cursor, awaited, is_database, .. }: End) {
        match is_database {
            true => self.databases.insert(path.clone()),
            false => self.databases.remove(&path),
        };
        self.stamps.insert(path_hash(&path), cursor.stamp);
        self.unreadable.remove(&path);
        if awaited.is_empty() {
            self.awaited.remove(&path)
        } else {
            self.awaited.insert(path, awaited)
        };
    }

    fn note_failure(&mut self, path: PathBuf, error: &io::Error) {
        self.awaited.remove(&path);
        if error.kind() == io::ErrorKind::NotFound {
            self.unreadable.remove(&path);
        } else if self.unreadable.get(&path) != Some(&error.to_string()) {
            tracing::warn!("cannot read {}: {error}", path.display());
            self.unreadable.insert(path, error.to_string());
        }
    }
}

fn path_hash(path: &Path) -> u64 {
    crate::hash::of_bytes(path.as_os_str().as_encoded_bytes())
}
