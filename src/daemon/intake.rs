//! Reads the files that changed, and stores what they say.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::Timestamp;
use rayon::prelude::*;

use super::state::{State, Write};
use crate::sessions::source::{Found, Progress, Reading, Setup, Stamp, has_whole_line};
use crate::sessions::{Inheritance, Part};
use crate::store::{self, Durability, FileState, SessionKey};

/// How much of one file is read before other work gets a turn.
const BYTES_PER_TURN: u64 = 32 << 20;
/// Smaller logs are read whole each time, which costs little and trusts no cursor.
const KEEP_READING_FROM: u64 = 1 << 20;
const MAX_KEPT_READINGS: usize = 32;
/// How many logs of graded sessions are still checked for late side files, at each scan.
const MAX_LINGERING: usize = 256;

#[derive(Default)]
pub struct Intake {
    /// The stamp at which each file was last stored, by the hash of its path.
    stamps: HashMap<u64, u64>,
    /// Long logs that may grow, so that only their new lines need reading.
    readings: HashMap<PathBuf, (Reading, Instant)>,
    /// Side files whose arrival would change what a log says.
    awaited: HashMap<PathBuf, Vec<PathBuf>>,
    /// The logs in `awaited` whose sessions are settled, oldest first.
    lingering: VecDeque<PathBuf>,
    pub unreadable: BTreeMap<PathBuf, String>,
    /// Threads whose files have changed, with when they were last active.
    pub touched: HashMap<SessionKey, Timestamp>,
}

enum Outcome {
    Read(Box<Reading>, Option<Box<Part>>),
    Paused(Box<Reading>),
    NoLog { stamp: Stamp, unrecognised: bool },
    Failed(io::Error),
}

impl Intake {
    pub fn load(state: &State) -> store::Result<Self> {
        state.read(|ledger| {
            Ok(Self {
                stamps: ledger.stamps(|path, stamp| (path_hash(path), stamp))?,
                touched: ledger.pending_threads()?.into_iter().collect(),
                ..Self::default()
            })
        })
    }

    pub fn is_current(&self, path: &Path, stamp: Stamp) -> bool {
        self.stamps.get(&path_hash(path)) == Some(&stamp.fingerprint())
    }

    /// The path, if the file needs reading.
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

    /// Notes that these logs' session is settled. Only the latest go on waiting for side files.
    pub fn release(&mut self, files: &[PathBuf]) {
        for file in files.iter().filter(|file| self.awaited.contains_key(*file)) {
            self.lingering.retain(|other| other.as_os_str() != file.as_os_str());
            self.lingering.push_back(file.clone());
        }
        let excess = self.lingering.len().saturating_sub(MAX_LINGERING);
        for oldest in self.lingering.drain(..excess) {
            self.awaited.remove(&oldest);
        }
    }

    /// Reads some of each file, in parallel, and commits those that were read to their end.
    /// Returns the others.
    pub fn take_turn(
        &mut self,
        state: &State,
        paths: &[PathBuf],
        setup: Setup<'_>,
    ) -> store::Result<Vec<PathBuf>> {
        let jobs: Vec<_> = paths.iter().map(|path| (path, self.readings.remove(path))).collect();
        let outcomes: Vec<Outcome> = jobs
            .into_par_iter()
            .map(|(path, kept)| {
                // A fault in one reader must not take the daemon down with it, again and again.
                let read = AssertUnwindSafe(|| read(path, kept.map(|(reading, _)| reading), setup));
                let outcome = catch_unwind(read)
                    .unwrap_or_else(|_| Err(io::Error::other("the reader failed")));
                outcome.unwrap_or_else(Outcome::Failed)
            })
            .collect();
        let displaced = state.write(Durability::Derived, |write| {
            let saved =
                paths.iter().zip(&outcomes).map(|(path, outcome)| save(write, path, outcome));
            saved.collect::<store::Result<Vec<_>>>()
        })?;
        self.touched
            .extend(displaced.into_iter().flatten().map(|thread| (thread, Timestamp::now())));
        let unfinished =
            paths.iter().zip(outcomes).filter_map(|(path, outcome)| self.remember(path, outcome));
        Ok(unfinished.collect())
    }

    /// Reads the files to their ends.
    pub fn read_now(
        &mut self,
        state: &State,
        mut paths: Vec<PathBuf>,
        setup: Setup<'_>,
    ) -> store::Result<()> {
        while !paths.is_empty() {
            paths = self.take_turn(state, &paths, setup)?;
        }
        Ok(())
    }

    /// Reads a fork's files again, leaving out the steps that it inherited.
    pub fn reread_fork(
        &mut self,
        state: &State,
        parts: Vec<Part>,
        inheritance: &Inheritance,
    ) -> store::Result<()> {
        let config = state.config();
        let setup = Setup { inheritance: Some(inheritance), ..config.setup() };
        for mut part in parts {
            self.readings.remove(&part.path);
            self.read_now(state, vec![part.path.clone()], setup)?;
            let key = thread_of(&part);
            state.write(Durability::Derived, |write| {
                let is_stale = |now: &Part| now.path == part.path && !now.summary.own_steps_only;
                if write.ledger.parts(&key)?.iter().any(is_stale) {
                    part.summary.give_up_on_copied_history();
                    write.ledger.save_part(&part, 0)?;
                }
                store::Result::Ok(())
            })?;
        }
        Ok(())
    }

    /// Updates what we know of a file once the store knows it too. Returns it if it is unfinished.
    fn remember(&mut self, path: &Path, outcome: Outcome) -> Option<PathBuf> {
        let stamp = match outcome {
            Outcome::Paused(reading) => {
                self.readings.insert(path.to_owned(), (*reading, Instant::now()));
                return Some(path.to_owned());
            }
            Outcome::Failed(error) => {
                self.awaited.remove(path);
                self.note_failure(path.to_owned(), &error);
                return None;
            }
            Outcome::NoLog { stamp, .. } => {
                self.awaited.remove(path);
                stamp
            }
            Outcome::Read(reading, part) => {
                let stamp = reading.stamp()?;
                match reading.awaited() {
                    files if files.is_empty() || part.is_none() => self.awaited.remove(path),
                    files => self.awaited.insert(path.to_owned(), files),
                };
                self.touched.extend(part.map(|part| (thread_of(&part), part.ended())));
                if stamp.size >= KEEP_READING_FROM {
                    self.readings.insert(path.to_owned(), (*reading, Instant::now()));
                }
                stamp
            }
        };
        self.stamps.insert(path_hash(path), stamp.fingerprint());
        self.unreadable.remove(path);
        None
    }

    /// Drops the readings that have been idle longest, but none of `unfinished`.
    pub fn trim(&mut self, unfinished: &[PathBuf]) {
        let mut idle: Vec<(Instant, PathBuf)> = self
            .readings
            .iter()
            .filter(|(path, _)| !unfinished.contains(path))
            .map(|(path, (_, used))| (*used, path.clone()))
            .collect();
        idle.sort();
        for (_, path) in idle.iter().rev().skip(MAX_KEPT_READINGS) {
            self.readings.remove(path);
        }
    }

    fn note_failure(&mut self, path: PathBuf, error: &io::Error) {
        if error.kind() == io::ErrorKind::NotFound {
            self.unreadable.remove(&path);
        } else if self.unreadable.get(&path) != Some(&error.to_string()) {
            tracing::warn!("cannot read {}: {error}", path.display());
            self.unreadable.insert(path, error.to_string());
        }
    }
}

fn read(path: &Path, kept: Option<Reading>, setup: Setup<'_>) -> io::Result<Outcome> {
    // Taken first, so that a write during the reading makes the file look changed again.
    let stamp = Stamp::of(&path.metadata()?);
    let mut kept = kept;
    loop {
        let Some(mut reading) =
            kept.take().map_or_else(|| Reading::start(path, setup), |kept| Ok(Some(kept)))?
        else {
            return Ok(Outcome::NoLog { stamp, unrecognised: has_whole_line(path)? });
        };
        match reading.advance(BYTES_PER_TURN)? {
            Progress::Rewritten => {}
            Progress::Paused => return Ok(Outcome::Paused(Box::new(reading))),
            Progress::AtEnd => {
                let part = reading.part().map(Box::new);
                return Ok(Outcome::Read(Box::new(reading), part));
            }
        }
    }
}

/// Returns the thread that the file recorded before, if it now records another.
fn save(
    write: &mut Write<'_, '_>,
    path: &Path,
    outcome: &Outcome,
) -> store::Result<Option<SessionKey>> {
    std::thread::yield_now();
    let (stamp, unrecognised) = match outcome {
        Outcome::Paused(_) | Outcome::Failed(_) => return Ok(None),
        Outcome::NoLog { stamp, unrecognised } => (Some(*stamp), *unrecognised),
        Outcome::Read(reading, None) => (reading.stamp(), reading.met_damage()),
        Outcome::Read(reading, Some(part)) => {
            let before = write.ledger.thread_at(path)?;
            super::epochs::introduce(write, &part.harness)?;
            write.ledger.save_part(part, reading.stamp().map_or(0, Stamp::fingerprint))?;
            for moved in write.ledger.copies_of(part)?.iter().filter(|copy| !copy.exists()) {
                write.ledger.forget_log(moved)?;
            }
            let thread = thread_of(part);
            if !part.is_main() {
                write.ledger.forget_provisional(&thread)?;
            }
            return Ok(before.filter(|before| *before != thread));
        }
    };
    if let Some(stamp) = stamp {
        let state = FileState { stamp: stamp.fingerprint(), modified: stamp.modified() };
        if write.ledger.save_blank(path, state, unrecognised)? {
            tracing::warn!("no reader recognises {}, so it is not graded", path.display());
        }
    }
    Ok(None)
}

fn thread_of(part: &Part) -> SessionKey {
    SessionKey { harness: part.harness.clone(), session: part.identity.thread.clone() }
}

fn path_hash(path: &Path) -> u64 {
    crate::hash::of_bytes(path.as_os_str().as_bytes())
}
