//! Reads one log into a summary, and goes on from where it stopped when the log grows.

use std::collections::BTreeMap;
use std::io;
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::damage::{Piece, pieces};
use super::lines::{Line, LogFile};
use super::side_files::Beside;
use super::walk::Stamp;
use crate::event::{Event, Sink};
use crate::harness::{self, Content, Harness, Reader, Source, ToolMap};
use crate::json::{Index, Json};
use crate::session::{Inheritance, Part, Tally};

/// A file whose first lines hold no record that a harness recognises is no log.
const LINES_TO_RECOGNISE: usize = 200;
/// How many bytes at the start, and before the cursor, must be unchanged for reading to go on.
const GUARD_BYTES: u64 = 4096;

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
        let source = Source {
            path: path.to_owned(),
            side_files: side_files.clone(),
            tools: setup.tools.get(harness.name).cloned().unwrap_or_default(),
        };
        let translator = Translator {
            harness,
            reader: (harness.reader)(source),
            tally: Tally::new(setup.inheritance.cloned()),
            lines: 0,
            fragment: None,
            unfinished: None,
        };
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
        self.translator.unfinished = None;
        let flow = log.each_line(self.offset, |line| {
            if self.translator.line(&line, &mut index) {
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
        let Translator { harness, reader, tally, fragment, unfinished, .. } = &self.translator;
        let mut tally = tally.clone();
        for fragment in fragment.iter().chain(unfinished) {
            fragment.report(harness, &mut tally);
        }
        reader.conclude(&mut tally);
        tally.into_part(harness.name, self.path.clone(), self.last_seen?.0.modified())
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

/// Passes whole records to a reader, and accounts for everything else on a line.
struct Translator {
    harness: &'static Harness,
    reader: Box<dyn Reader>,
    tally: Tally,
    lines: u64,
    /// A cut record. Nothing is lost if the next record turns out to be all of it.
    fragment: Option<Fragment>,
    /// A last line that may still be being written.
    unfinished: Option<Fragment>,
}

impl Translator {
    /// Returns false for a line that is to be read again when the file has grown.
    fn line(&mut self, line: &Line<'_>, index: &mut Index) -> bool {
        let number = self.lines + 1;
        if line.too_long {
            let fragment = Fragment::new("line-too-long", line.bytes, number);
            if !line.terminated {
                self.unfinished = Some(fragment);
                return false;
            }
            fragment.report(self.harness, &mut self.tally);
        } else if line.terminated {
            self.translate(line.bytes, number, index);
        } else {
            return self.last_line(line.bytes, number, index);
        }
        self.lines = number;
        true
    }

    /// A line without a newline is taken only if it ends in a whole record.
    fn last_line(&mut self, bytes: &[u8], number: u64, index: &mut Index) -> bool {
        let mut cut = None;
        pieces(bytes, index, self.harness.recognises, |piece| {
            cut = match piece {
                Piece::Record(_) => None,
                Piece::Fragment(_) => Some(Fragment::new("unfinished-line", bytes, number)),
            };
        });
        if cut.is_none() {
            self.translate(bytes, number, index);
        }
        self.unfinished = cut;
        self.unfinished.is_none()
    }

    fn translate(&mut self, bytes: &[u8], number: u64, index: &mut Index) {
        pieces(bytes, index, self.harness.recognises, |piece| {
            let earlier = self.fragment.take();
            match piece {
                Piece::Record(record) => {
                    match earlier {
                        Some(cut) if record.raw().starts_with(&cut.text) => {
                            self.tally.emit(Event::harmless("record-written-twice"));
                        }
                        Some(cut) => cut.report(self.harness, &mut self.tally),
                        None => {}
                    }
                    self.tally.begin_record(number);
                    if self.reader.record(record, &mut self.tally) == Content::Story {
                        self.tally.look_for_judge_marker(record.raw());
                    }
                }
                Piece::Fragment(text) => {
                    if let Some(cut) = earlier {
                        cut.report(self.harness, &mut self.tally);
                    }
                    self.fragment = Some(Fragment::new("damaged-line", text.as_bytes(), number));
                }
            }
        });
    }
}

struct Fragment {
    kind: &'static str,
    text: String,
    line: u64,
}

impl Fragment {
    fn new(kind: &'static str, bytes: &[u8], line: u64) -> Self {
        let text = String::from_utf8_lossy(bytes);
        // A cut may fall inside a character.
        Self { kind, text: text.trim_end_matches(char::REPLACEMENT_CHARACTER).to_owned(), line }
    }

    fn report(&self, harness: &Harness, tally: &mut Tally) {
        let work = harness.work_marks.iter().any(|mark| self.text.contains(mark));
        tally.lost(self.kind, work, self.line);
    }
}
