//! Reads files into parts, and assembles parts into sessions.

use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::reading::{self, ReaderFactory, Reading, Scope};
use crate::sessions::assembly::{self, Assembly};
use crate::sessions::settings::Settings;
use crate::sessions::source::{Cursor, Detection, Head, Progress, Source, database_stamp};
use crate::sessions::summary::{Inheritance, Part};

const BYTES_PER_TURN: u64 = 32 << 20;
/// Smaller logs are read whole each time, which costs little and trusts no offset.
const KEEP_OPEN_FROM: u64 = 1 << 20;
const MAX_KEPT_OPEN: usize = 32;

pub struct SessionReader {
    settings: Settings,
    /// How much of one file is read before other work gets a turn.
    pub bytes_per_turn: u64,
    /// If set, a search reads only this many of the newest sessions in a database.
    pub sessions_per_file: Option<usize>,
    /// Readings that used up their turn before the end of their file.
    paused: Mutex<Vec<Reading>>,
    /// Readings that reached the end of a log which may still grow.
    kept_open: Option<Mutex<Vec<Reading>>>,
}

/// What one turn of reading a file gave.
pub struct Update {
    pub parts: Vec<Part>,
    /// How the file ended, or `None` if there is more to read.
    pub end: Option<End>,
}

pub struct End {
    pub cursor: Cursor,
    pub format: Format,
    /// Whether the file is a database, in which case the cursor's stamp is [`database_stamp`].
    pub is_database: bool,
    /// Side files whose arrival would change what the file says.
    pub awaited: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// The file is a harness's log, whether or not it holds a session yet.
    Known,
    /// The file is a harness's log, but so damaged that it names no session.
    Damaged,
    Unknown,
    Empty,
}

impl SessionReader {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            bytes_per_turn: BYTES_PER_TURN,
            sessions_per_file: None,
            paused: Mutex::default(),
            kept_open: None,
        }
    }

    /// Creates a reader that keeps the latest long logs open, so that only their new lines need
    /// reading.
    pub fn for_growing_logs(settings: &Settings) -> Self {
        Self { kept_open: Some(Mutex::default()), ..Self::new(settings) }
    }

    /// Reads what is new in a file since `cursor`. Call it again until there is an end.
    pub fn read(&self, path: &Path, cursor: Cursor) -> io::Result<Update> {
        self.read_turn(path, &Scope { position: cursor.position, ..Scope::default() })
    }

    /// Drops the readings that are under way, when what they gave so far could not be stored.
    pub fn start_over(&self) {
        self.paused.lock().clear();
    }

    /// Sorts parts into sessions, and reads forks again where what they copied has changed. The
    /// result depends on which parts are given, and not on their order or on earlier calls.
    pub fn assemble(&self, mut parts: Vec<Part>) -> Assembly {
        // Among equal copies the first is kept, and it should be one that still exists.
        parts.sort_by_cached_key(|part| (!part.path.exists(), part.path.clone()));
        assembly::assemble(parts, |part, inheritance| self.read_again(part, inheritance))
    }

    /// Reads the streams of `parts` again from their files, leaving out those that are gone.
    pub fn read_anew(&self, parts: &[Part]) -> Vec<Part> {
        let read = |part: &Part| {
            let scope = Scope { stream: Some(part.stream.clone()), ..Scope::default() };
            self.read_whole(&part.path, &scope).map(|(parts, _)| parts).unwrap_or_default()
        };
        parts.par_iter().filter(|part| !part.is_link()).flat_map_iter(read).collect()
    }

    /// Detects a file's format from its first lines.
    pub fn format(&self, path: &Path) -> io::Result<Format> {
        Ok(Format::of(&self.open(path)?))
    }

    /// Detects a file's format, and prepares a source and readers for it.
    pub fn open(&self, path: &Path) -> io::Result<Detection<(Box<dyn Source>, ReaderFactory)>> {
        let detection = reading::source_of(path, &Head::of(path)?)?;
        Ok(detection
            .map(|(source, harness)| (source, ReaderFactory::new(harness, path, &self.settings))))
    }

    pub(super) fn read_whole(&self, path: &Path, scope: &Scope) -> io::Result<(Vec<Part>, End)> {
        let mut parts = Vec::new();
        loop {
            let mut update = self.read_turn(path, scope)?;
            parts.append(&mut update.parts);
            if let Some(end) = update.end {
                return Ok((parts, end));
            }
        }
    }

    fn read_again(&self, part: &Part, inheritance: Option<Inheritance>) -> Option<Part> {
        // An open reading of this file was begun with another inheritance, so it is discarded.
        self.take_open_reading(&part.path);
        let scope = Scope { stream: Some(part.stream.clone()), inheritance, ..Scope::default() };
        let (mut parts, _) = self.read_whole(&part.path, &scope).ok()?;
        parts.pop().filter(|again| again.identity == part.identity)
    }

    fn read_turn(&self, path: &Path, scope: &Scope) -> io::Result<Update> {
        let mut resumed = self.take_open_reading(path);
        loop {
            let head = Head::of(path)?;
            let stamp = head.stamp;
            let is_database = head.is_database();
            let fingerprint = if is_database { database_stamp(path)? } else { stamp.fingerprint() };
            let mut reading = match resumed.take() {
                Some(reading) => reading,
                None => match reading::source_of(path, &head)? {
                    Detection::Recognised((source, harness)) => {
                        let readers = ReaderFactory::new(harness, path, &self.settings);
                        Reading::new(source, readers, scope.clone())
                    }
                    other => {
                        let cursor = Cursor { stamp: fingerprint, position: Vec::new() };
                        let end = End {
                            cursor,
                            format: Format::of(&other),
                            is_database,
                            awaited: Vec::new(),
                        };
                        return Ok(Update { parts: Vec::new(), end: Some(end) });
                    }
                },
            };
            match reading.advance(self.bytes_per_turn)? {
                (Progress::Rewritten, _) => {}
                (Progress::Paused, parts) => {
                    self.paused.lock().push(reading);
                    return Ok(Update { parts, end: None });
                }
                (Progress::AtEnd, parts) => {
                    let is_damaged = !is_database && parts.is_empty() && reading.met_damage();
                    let end = End {
                        cursor: reading.source.cursor(),
                        format: if is_damaged { Format::Damaged } else { Format::Known },
                        is_database,
                        awaited: if parts.is_empty() { Vec::new() } else { reading.awaited() },
                    };
                    if stamp.size >= KEEP_OPEN_FROM && !is_database {
                        self.keep_open(reading);
                    }
                    return Ok(Update { parts, end: Some(end) });
                }
            }
        }
    }

    fn take_open_reading(&self, path: &Path) -> Option<Reading> {
        self.kept_open.iter().chain([&self.paused]).find_map(|readings| {
            readings.lock().extract_if(.., |reading| reading.path() == path).next()
        })
    }

    fn keep_open(&self, reading: Reading) {
        if let Some(mut readings) = self.kept_open.as_ref().map(Mutex::lock) {
            readings.push(reading);
            if readings.len() > MAX_KEPT_OPEN {
                readings.remove(0);
            }
        }
    }
}

impl Format {
    fn of<T>(detection: &Detection<T>) -> Self {
        match detection {
            Detection::Recognised(_) => Self::Known,
            Detection::Unrecognised => Self::Unknown,
            Detection::Empty => Self::Empty,
        }
    }
}
