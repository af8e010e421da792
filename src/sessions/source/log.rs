//! A log of one JSON record a line, which may be damaged, compressed or still growing.

use std::io;
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::damage::{Piece, pieces};
use super::interface::{Cursor, Damage, Detection, Progress, Records, Source};
use super::lines::{Line, LogFile};
use crate::json::{Index, Json};
use crate::util::files::Stamp;
use crate::util::hash;

/// A file whose first lines hold no record that a harness recognises is no log.
const LINES_TO_RECOGNISE: usize = 200;
/// How many bytes at the start, and before the offset, must be unchanged for reading to go on.
const GUARD_BYTES: u64 = 4096;
const YIELD_EVERY_BYTES: u64 = 64 << 10;

pub struct Log {
    path: PathBuf,
    /// Tells a record from an object nested in a cut one.
    is_record: fn(Json<'_>) -> bool,
    /// The start of the first line that has no newline yet, and how many lines come before it.
    offset: u64,
    lines: u64,
    /// How many pieces of that line were handed over already.
    taken: usize,
    /// The file as it was when last read, and a hash of the guarded bytes.
    last_seen: Option<(Stamp, u64)>,
}

impl Log {
    pub fn new(path: &Path, is_record: fn(Json<'_>) -> bool) -> Self {
        Self { path: path.to_owned(), is_record, offset: 0, lines: 0, taken: 0, last_seen: None }
    }

    /// Passes a file's first records to `recognise`, until it recognises one.
    pub fn detect<T>(
        path: &Path,
        recognise: impl Fn(Json<'_>) -> Option<T>,
    ) -> io::Result<Detection<T>> {
        let mut found = None;
        let mut has_whole_line = false;
        let mut lines = 0;
        let mut index = Index::default();
        let _ = LogFile::open(path)?.each_line(0, |line| {
            let is_record = |record: Json<'_>| recognise(record).is_some();
            pieces(line.bytes, &mut index, is_record, |piece| {
                if let (Piece::Record(record), None) = (piece, &found) {
                    found = recognise(record);
                }
            });
            let is_whole = line.terminated || line.bytes.ends_with(b"}");
            has_whole_line |= is_whole && !line.bytes.trim_ascii().is_empty();
            lines += 1;
            let done = found.is_some() || lines == LINES_TO_RECOGNISE;
            if done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let otherwise = if has_whole_line { Detection::Unrecognised } else { Detection::Empty };
        Ok(found.map_or(otherwise, Detection::Recognised))
    }

    fn line(&mut self, line: &Line<'_>, index: &mut Index, records: &mut dyn Records) {
        let number = self.lines + 1;
        if line.too_long {
            let text = &String::from_utf8_lossy(line.bytes);
            let is_provisional = !line.terminated;
            records.damage(Damage { kind: "line-too-long", text, line: number, is_provisional });
        } else {
            let settled = if line.terminated { usize::MAX } else { self.settled(line, index) };
            let mut seen = 0;
            pieces(line.bytes, index, self.is_record, |piece| {
                seen += 1;
                let is_provisional = seen > settled;
                match piece {
                    _ if seen <= self.taken => {}
                    Piece::Record(_) if is_provisional => {}
                    Piece::Record(record) => records.record(record, number),
                    Piece::Fragment(text) => {
                        let kind = if is_provisional { "unfinished-line" } else { "damaged-line" };
                        records.damage(Damage { kind, text, line: number, is_provisional });
                    }
                }
            });
            self.taken = self.taken.max(settled);
        }
        if line.terminated {
            self.offset = line.end;
            self.lines = number;
            self.taken = 0;
        }
    }

    /// How many pieces of a growing line will stay as they are. An object after a fragment may be
    /// only a part of the record that is being written, unless it is plainly a record.
    fn settled(&self, line: &Line<'_>, index: &mut Index) -> usize {
        let mut seen = 0;
        let mut settled = 0;
        pieces(line.bytes, index, self.is_record, |piece| {
            seen += 1;
            if let Piece::Record(record) = piece
                && (settled + 1 == seen || (self.is_record)(record))
            {
                settled = seen;
            }
        });
        settled
    }

    fn has_only_grown(&self, log: &LogFile) -> bool {
        self.last_seen.is_none_or(|(before, guard)| {
            (log.stamp == before || log.stamp.has_grown_from(before))
                && !log.compressed
                && self.guard(log).ok() == Some(guard)
        })
    }

    fn guard(&self, log: &LogFile) -> io::Result<u64> {
        let length = self.offset.min(GUARD_BYTES);
        let mut bytes = vec![0; 2 * length as usize];
        let (head, tail) = bytes.split_at_mut(length as usize);
        log.file.read_exact_at(head, 0)?;
        log.file.read_exact_at(tail, self.offset - length)?;
        Ok(hash::of_bytes(&bytes))
    }
}

impl Source for Log {
    fn advance(&mut self, budget: u64, records: &mut dyn Records) -> io::Result<Progress> {
        let log = LogFile::open(&self.path)?;
        if !self.has_only_grown(&log) {
            return Ok(Progress::Rewritten);
        }
        if self.last_seen.is_none() && !records.begin("") {
            return Ok(Progress::AtEnd);
        }
        let limit = if log.compressed { u64::MAX } else { self.offset.saturating_add(budget) };
        let mut index = Index::default();
        let flow = log.each_line(self.offset, |line| {
            if line.end / YIELD_EVERY_BYTES != self.offset / YIELD_EVERY_BYTES {
                crate::util::pool::give_way();
            }
            self.line(&line, &mut index, records);
            if self.offset < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        self.last_seen = Some((log.stamp, if log.compressed { 0 } else { self.guard(&log)? }));
        if flow.is_break() {
            return Ok(Progress::Paused);
        }
        records.end(log.stamp.modified());
        Ok(Progress::AtEnd)
    }

    fn cursor(&self) -> Cursor {
        let stamp = self.last_seen.map_or(0, |(stamp, _)| stamp.fingerprint());
        Cursor { stamp, position: Vec::new() }
    }
}
