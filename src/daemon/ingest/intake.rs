//! Finds the files that changed, reads them, and stores their parts.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use rayon::prelude::*;

use super::known::KnownFiles;
use super::watch::Watcher;
use crate::daemon::commit::Commit;
use crate::daemon::state::State;
use crate::ledger::FollowUp;
use crate::sessions::source::Cursor;
use crate::sessions::{End, Format, Part, SessionKey, SessionReader, Update};
use crate::store::{self, Durability, PendingPlace, Transaction};
use crate::util::files::Stamp;

/// How many files or sessions go into one transaction.
pub const BATCH: usize = 64;
/// The scan pauses while this many files wait to be read. Touched threads beyond this many are
/// found again in the store.
const MOST_IN_MEMORY: usize = 8192;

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
    pending_after: Option<PendingPlace>,
}

impl Intake {
    /// A new intake knows of no file until [`Self::load`] is called.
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
            pending_after: None,
        })
    }

    pub fn load(&mut self) -> store::Result<()> {
        self.known = self.state.read(KnownFiles::load)?;
        self.touch_pending();
        Ok(())
    }

    /// Has every pending thread in the store touched, some at a time.
    pub fn touch_pending(&mut self) {
        self.pending_after = Some(PendingPlace::default());
    }

    /// Touches the next pending threads. Returns whether any thread is touched.
    pub fn touch_more(&mut self) -> store::Result<bool> {
        if let Some(after) = &self.pending_after {
            let next = self.state.read(|store| store.pending_threads(after, MOST_IN_MEMORY))?;
            self.pending_after = None;
            for (thread, active, place) in next {
                self.touched.insert(thread, active);
                self.pending_after = Some(place);
            }
        }
        Ok(!self.touched.is_empty())
    }

    pub fn is_full(&self) -> bool {
        self.backlog() >= MOST_IN_MEMORY
    }

    pub fn backlog(&self) -> usize {
        self.changed.len() + self.unfinished.len()
    }

    /// Follows the file events, and looks at `live` files without any.
    pub fn look<'a>(&mut self, live: impl Iterator<Item = &'a PathBuf>) -> store::Result<()> {
        let Self { watcher, known, changed, .. } = self;
        let gone = watcher.look(&mut |found| changed.extend(known.consider(found)));
        changed.extend(live.filter(|file| known.has_changed(file)).cloned());
        changed.extend(known.changed_databases());
        for folder in known.review_failures() {
            watcher.hint(folder);
        }
        for file in gone {
            let threads = self.state.read(|store| store.threads_at(&file))?;
            self.touched.extend(threads.into_iter().map(|thread| (thread, Timestamp::now())));
        }
        Ok(())
    }

    /// Leaves the databases that were just read to a later look.
    pub fn put_off_databases(&mut self) {
        self.changed.retain(|file| !self.known.is_resting(file));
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
        for file in &self.unfinished {
            self.changed.remove(file);
        }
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
        self.watcher.await_events();
        self.look(std::iter::empty())?;
        while scans && self.scan_on() {
            while self.is_full() {
                self.read_on()?;
            }
            self.state.watchdog.feed();
        }
        self.read_backlog()
    }

    pub fn read_backlog(&mut self) -> store::Result<()> {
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

    /// Reads some of each file, in parallel, and commits what that gave. Returns the files that
    /// have more.
    fn take_turn(&mut self, files: Vec<PathBuf>) -> store::Result<Vec<PathBuf>> {
        let cursors: Vec<_> =
            self.state.read(|store| files.iter().map(|file| store.cursor(file)).collect())?;
        let reader = &self.reader;
        let earlier = Vec::from_iter(cursors.iter().map(|it: &Cursor| it.stamp));
        let read = |(file, cursor): (&PathBuf, _)| {
            // A fault in one reader must not take the daemon down with it, again and again.
            catch_unwind(AssertUnwindSafe(|| reader.read(file, cursor)))
                .unwrap_or_else(|_| Err(io::Error::other("the reader failed")))
        };
        let updates: Vec<io::Result<Update>> = files.par_iter().zip(cursors).map(read).collect();
        let displaced = self.state.write(Durability::Derived, |commit| {
            let mut displaced = Vec::new();
            for (file, update) in files.iter().zip(&updates) {
                std::thread::yield_now();
                if let Ok(update) = update {
                    displaced.append(&mut save(commit, file, update, &self.watcher)?);
                }
            }
            store::Result::Ok(displaced)
        });
        let displaced = displaced.inspect_err(|_| self.reader.start_over())?;
        self.touched.extend(displaced.into_iter().map(|thread| (thread, Timestamp::now())));
        if self.touched.len() < MOST_IN_MEMORY {
            let parts = updates.iter().flatten().flat_map(|update| &update.parts);
            self.touched.extend(parts.map(|part| (part.thread(), part.ended())));
        } else {
            self.touch_pending();
        }
        let mut unfinished = Vec::new();
        for ((file, update), earlier) in files.into_iter().zip(updates).zip(earlier) {
            match update.map(|update| update.end) {
                Ok(Some(end)) => self.known.note_read(file, earlier, end),
                Ok(None) => unfinished.push(file),
                Err(error) => self.known.note_failure(file, &error),
            }
        }
        Ok(unfinished)
    }
}

/// Returns the threads that the file no longer records.
fn save(
    commit: &mut Commit<'_>,
    file: &Path,
    update: &Update,
    watcher: &Watcher,
) -> store::Result<Vec<SessionKey>> {
    let store = commit.store;
    let mut displaced = Vec::new();
    for part in &update.parts {
        displaced.extend(store.save_part(part)?);
        forget_moved(store, part)?;
    }
    let Some(End { cursor, format, .. }) = &update.end else { return Ok(displaced) };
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
    Ok(displaced)
}

fn forget_moved(store: &Transaction<'_>, part: &Part) -> store::Result<()> {
    for copy in store.copies_of(part)? {
        if !copy.exists() {
            store.forget_copy(&copy, part)?;
        }
    }
    Ok(())
}
