//! Reads one source, and turns each of its streams into a part.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::side_files::LogFolder;
use crate::json::{Json, with_json};
use crate::sessions::harness::{self, Content, Harness, LogContext, Reader, ToolMap};
use crate::sessions::settings::Settings;
use crate::sessions::source::{
    Damage, Database, Detection, Document, Head, Log, Progress, Records, Source,
};
use crate::sessions::summary::{Fragment, Inheritance, Losses, Part, Tally};

/// Detects a file's format from its content.
pub fn source_of(
    path: &Path,
    head: &Head,
) -> io::Result<Detection<(Box<dyn Source>, &'static Harness)>> {
    let all = || harness::ALL.iter().copied();
    if head.is_database() {
        let schemas: Vec<_> =
            all().filter_map(|known| Some((known, known.storage.database?))).collect();
        let detection = Database::detect(path, &schemas)?;
        return Ok(detection
            .map(|(harness, schema)| (Box::new(Database::new(path, schema)) as _, harness)));
    }
    let is_marked = |known: &&Harness| {
        known.storage.document_mark.is_some_and(|mark| head.is_document_with(mark))
    };
    if let Some(harness) = all().find(is_marked) {
        return Ok(Detection::Recognised((Box::new(Document::new(path)), harness)));
    }
    let recognise = |record: Json<'_>| all().find(|known| (known.recognises)(record));
    let detection = match head.first_line().and_then(|line| with_json(line, recognise)) {
        Some(harness) => Detection::Recognised(harness),
        None => Log::detect(path, recognise)?,
    };
    Ok(detection.map(|harness| (Box::new(Log::new(path, harness.recognises)) as _, harness)))
}

/// Makes a reader for each stream of one file.
pub struct ReaderFactory {
    harness: &'static Harness,
    path: PathBuf,
    side_files: Arc<LogFolder>,
    tools: ToolMap,
    keeps_lines: bool,
}

impl ReaderFactory {
    pub fn new(harness: &'static Harness, path: &Path, settings: &Settings) -> Self {
        let side_files = Arc::new(LogFolder::of(path));
        let tools = settings.tools_of(harness.name);
        Self {
            harness,
            path: path.to_owned(),
            side_files,
            tools,
            keeps_lines: !settings.skips_lines,
        }
    }

    pub fn new_reader(&self) -> Box<dyn Reader> {
        (self.harness.reader)(LogContext {
            path: self.path.clone(),
            side_files: self.side_files.clone(),
            tools: self.tools.clone(),
        })
    }
}

/// Which streams to read, and how.
#[derive(Clone, Default)]
pub struct Scope {
    /// The one stream to read, or `None` for all of them.
    pub stream: Option<String>,
    pub inheritance: Option<Inheritance>,
    /// Where an earlier cursor stood.
    pub position: Vec<u8>,
    /// If set, only this many of the newest streams are read.
    pub latest: Option<usize>,
}

pub struct Reading {
    pub source: Box<dyn Source>,
    streams: Streams,
}

struct Streams {
    readers: ReaderFactory,
    scope: Scope,
    current: Option<Stream>,
    ended: Vec<Part>,
}

struct Stream {
    name: String,
    reader: Box<dyn Reader>,
    tally: Tally,
    losses: Losses,
    /// The end of a last line that may still be being written.
    unfinished: Option<Fragment>,
}

impl Reading {
    pub fn new(mut source: Box<dyn Source>, readers: ReaderFactory, scope: Scope) -> Self {
        source.skip_to(&scope.position);
        source.skip_all_but_latest(scope.latest.unwrap_or(usize::MAX));
        Self { source, streams: Streams { readers, scope, current: None, ended: Vec::new() } }
    }

    pub fn path(&self) -> &Path {
        &self.streams.readers.path
    }

    /// Reads on for about `budget` bytes. Also returns the streams that were read to their ends.
    pub fn advance(&mut self, budget: u64) -> io::Result<(Progress, Vec<Part>)> {
        if self.awaited().iter().any(|file| file.exists()) {
            return Ok((Progress::Rewritten, Vec::new()));
        }
        if let Some(stream) = &mut self.streams.current {
            stream.unfinished = None;
        }
        let progress = self.source.advance(budget, &mut self.streams)?;
        Ok((progress, std::mem::take(&mut self.streams.ended)))
    }

    /// What the stream that is being read says so far.
    pub fn peek(&self) -> Option<Part> {
        self.streams.part(Timestamp::UNIX_EPOCH)
    }

    /// Whether a line that was read to its end held text that is no record.
    pub fn met_damage(&self) -> bool {
        self.streams.current.as_ref().is_some_and(|stream| stream.losses.any())
    }

    /// Side files that the reader asked for in vain.
    pub fn awaited(&self) -> Vec<PathBuf> {
        self.streams.readers.side_files.missing()
    }
}

impl Streams {
    /// The current stream, as if it ended here. `None` until it has named its session.
    fn part(&self, modified: Timestamp) -> Option<Part> {
        let stream = self.current.as_ref()?;
        let mut tally = stream.tally.clone();
        let mut losses = stream.losses.clone();
        if let Some(fragment) = &stream.unfinished {
            losses.fragment(fragment.clone(), &mut tally);
        }
        losses.conclude(&mut tally);
        stream.reader.conclude(&mut losses.sink(&mut tally));
        tally.into_part(self.readers.harness.name, &self.readers.path, &stream.name, modified)
    }
}

impl Records for Streams {
    fn begin(&mut self, name: &str) -> bool {
        let is_wanted = self.scope.stream.as_ref().is_none_or(|wanted| wanted == name);
        self.current = is_wanted.then(|| Stream {
            name: name.to_owned(),
            reader: self.readers.new_reader(),
            tally: Tally::new(self.scope.inheritance.clone(), self.readers.keeps_lines),
            losses: Losses::default(),
            unfinished: None,
        });
        is_wanted
    }

    fn record(&mut self, record: Json<'_>, line: u64) {
        let Some(Stream { reader, tally, losses, .. }) = &mut self.current else { return };
        losses.record(record.raw(), tally);
        tally.begin_record(line);
        let content = reader.record(record, &mut losses.sink(tally));
        if content == Content::Conversation {
            tally.look_for_judge_marker(record.raw());
        }
        losses.review(&**reader);
    }

    fn damage(&mut self, damage: Damage<'_>) {
        let Some(stream) = &mut self.current else { return };
        let fragment = Fragment::new(damage, self.readers.harness, &*stream.reader, &stream.tally);
        if damage.is_provisional {
            stream.unfinished = Some(fragment);
        } else {
            stream.reader.damage();
            stream.losses.fragment(fragment, &mut stream.tally);
        }
    }

    fn unread(&mut self, kind: &'static str, line: u64) {
        if let Some(stream) = &mut self.current {
            stream.tally.lost(kind, true, line);
        }
    }

    fn end(&mut self, modified: Timestamp) {
        if let Some(stream) = &self.current
            && let Some(part) = self.part(modified)
        {
            self.ended.extend(stream.tally.links.iter().map(|thread| part.link(thread.clone())));
            self.ended.push(part);
        }
    }
}
