//! Reads one log into a summary, and goes on from where it stopped when the log grows.

use std::collections::BTreeMap;
use std::io;
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Stamp;
use super::damage::{Piece, pieces};
use super::lines::LogFile;
use super::side_files::Beside;
use super::translator::Translator;
use crate::json::{Index, Json};
use crate::sessions::harness::{self, Harness, LogContext, ToolMap};
use crate::sessions::{Inheritance, Part, Tally};

/// A file whose first lines hold no record that a harness recognises is no log.
const LINES_TO_RECOGNISE: usize = 200;
/// How many bytes at the start, and before the cursor, must be unchanged for reading to go on.
const GUARD_BYTES: u64 = 4096;
const YIELD_EVERY_BYTES: u64 = 64 << 10;

/// What a reading depends on besides the file.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub tools: &'a BTreeMap<&'static str, ToolMap>,
    pub inheritance: Option<&'a Inheritance>,
}

/// Reads a whole file. `None` means that it holds no session of any known harness.
pub fn read(path: &Path, setup: Setup<'_>) -> io::Result<Option<Part>> {
    let Some(mut reading) = Reading::start(path, setup)? else { return Ok(None) };
    while reading.advance(u64::MAX)? == Progress::Rewritten {
        let Some(again) = Reading::start(path, setup)? else { return Ok(None) };
        reading = again;
    }
    Ok(reading.part())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    AtEnd,
    /// The budget ran out first.
    Paused,
    /// What was read has changed since, so a new reading must start.
    Rewritten,
}

pub struct Reading {
    path: PathBuf,
    side_files: Arc<Beside>,
    translator: Translator,
    offset: u64,
    /// The file as it was when last read, and a hash of the guarded bytes.
    last_seen: Option<(Stamp, u64)>,
}

impl Reading {
    /// Tells the file's format by its content. `None` means that no harness recognises it.
    pub fn start(path: &Path, setup: Setup<'_>) -> io::Result<Option<Self>> {
        let Some(harness) = recognise(&LogFile::open(path)?)? else { return Ok(None) };
        let side_files = Arc::new(Beside::new(path));
        let source = LogContext {
            path: path.to_owned(),
            side_files: side_files.clone(),
            tools: setup.tools.get(harness.name).cloned().unwrap_or_default(),
        };
        let tally = Tally::new(setup.inheritance.cloned());
        let translator = Translator::new(harness, (harness.reader)(source), tally);
        Ok(Some(Self { path: path.to_owned(), side_files, translator, offset: 0, last_seen: None }))
    }

    /// Reads on, for about `budget` bytes.
    pub fn advance(&mut self, budget: u64) -> io::Result<Progress> {
        let log = LogFile::open(&self.path)?;
        let stamp = Stamp::of(&log.file.metadata()?);
        if let Some((before, guard)) = self.last_seen {
            let appended = stamp == before || stamp.has_grown_from(before);
            let intact = appended && !log.compressed && self.guard(&log).ok() == Some(guard);
            if !intact || self.side_files.any_appeared() {
                return Ok(Progress::Rewritten);
            }
        }
        let limit = if log.compressed { u64::MAX } else { self.offset.saturating_add(budget) };
        let mut index = Index::default();
        let flow = log.each_line(self.offset, |line| {
            self.translator.line(&line, &mut index);
            if line.end / YIELD_EVERY_BYTES != self.offset / YIELD_EVERY_BYTES {
                // The scheduler would let a waking `select` wait out our whole time slice.
                std::thread::yield_now();
            }
            if line.terminated {
                self.offset = line.end;
            }
            if self.offset < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        let guard = if log.compressed { 0 } else { self.guard(&log)? };
        self.last_seen = Some((stamp, guard));
        Ok(if flow.is_break() { Progress::Paused } else { Progress::AtEnd })
    }

    fn guard(&self, log: &LogFile) -> io::Result<u64> {
        let length = self.offset.min(GUARD_BYTES);
        let mut bytes = vec![0; 2 * length as usize];
        let (head, tail) = bytes.split_at_mut(length as usize);
        log.file.read_exact_at(head, 0)?;
        log.file.read_exact_at(tail, self.offset - length)?;
        Ok(crate::hash::of_bytes(&bytes))
    }

    /// What the log says, as if it ended here. `None` until it has named its session.
    pub fn part(&self) -> Option<Part> {
        let (harness, modified) = (self.translator.harness.name, self.stamp()?.modified());
        self.translator.conclude().into_part(harness, self.path.clone(), modified)
    }

    /// Whether a line that was read to its end held text that is no record.
    pub fn met_damage(&self) -> bool {
        self.translator.met_damage()
    }

    /// The file as it was when last read.
    pub fn stamp(&self) -> Option<Stamp> {
        self.last_seen.map(|(stamp, _)| stamp)
    }

    /// Side files that the reader asked for in vain.
    pub fn awaited(&self) -> Vec<PathBuf> {
        self.side_files.missing()
    }
}

pub(super) fn recognise(log: &LogFile) -> io::Result<Option<&'static Harness>> {
    let writer_of =
        |record: Json<'_>| harness::ALL.iter().copied().find(|known| (known.recognises)(record));
    let (mut found, mut lines, mut index) = (None, 0, Index::default());
    let _ = log.each_line(0, |line| {
        let is_record = |record: Json<'_>| writer_of(record).is_some();
        pieces(line.bytes, &mut index, is_record, |piece| {
            if let Piece::Record(record) = piece {
                found = found.or_else(|| writer_of(record));
            }
        });
        lines += 1;
        let done = found.is_some() || lines == LINES_TO_RECOGNISE;
        if done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(found)
}
