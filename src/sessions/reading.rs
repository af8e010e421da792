//! One source, and the reader that turns each of its streams into a part.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::harness::{self, Content, Harness, LogContext, Reader, ToolMap};
use super::losses::{Fragment, Losses};
use super::side_files::LogFolder;
use super::source::{Damage, Log, Opening, Progress, Records, Source};
use super::summary::Inheritance;
use super::tally::Tally;
use super::{Part, Settings};
use crate::json::Json;

/// Tells a file's format by its content.
pub fn open(path: &Path, settings: &Settings) -> io::Result<Opening<(Box<dyn Source>, Readers)>> {
    let writer_of =
        |record: Json<'_>| harness::ALL.iter().copied().find(|known| (known.recognises)(record));
    Ok(Log::opening(path, writer_of)?.map(|harness| {
        let source: Box<dyn Source> = Box::new(Log::new(path, harness.recognises));
        (source, Readers::new(harness, path, settings))
    }))
}

/// Makes a reader for each stream of one file.
pub struct Readers {
    harness: &'static Harness,
    path: PathBuf,
    side_files: Arc<LogFolder>,
    tools: ToolMap,
    keeps_lines: bool,
}

impl Readers {
    pub fn new(harness: &'static Harness, path: &Path, settings: &Settings) -> Self {
        let (side_files, tools) = (Arc::new(LogFolder::of(path)), settings.tools_of(harness.name));
        Self {
            harness,
            path: path.to_owned(),
            side_files,
            tools,
            keeps_lines: !settings.skips_lines,
        }
    }

    pub fn make(&self) -> Box<dyn Reader> {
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
    /// `None` is all of them.
    pub stream: Option<String>,
    pub inheritance: Option<Inheritance>,
    /// Where an earlier cursor stood.
    pub position: Vec<u8>,
}

pub struct Reading {
    pub source: Box<dyn Source>,
    streams: Streams,
}

struct Streams {
    readers: Readers,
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
    pub fn new((mut source, readers): (Box<dyn Source>, Readers), scope: Scope) -> Self {
        source.skip_to(&scope.position);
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
        let (mut tally, mut losses) = (stream.tally.clone(), stream.losses.clone());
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
            reader: self.readers.make(),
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

    fn end(&mut self, modified: Timestamp) {
        if let Some((part, stream)) = self.part(modified).zip(self.current.as_ref()) {
            self.ended.extend(stream.tally.links.iter().map(|thread| part.link(thread.clone())));
            self.ended.push(part);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::json::Index;
    use crate::sessions::source::Cursor;

    /// Many sessions in one file. Its position is how many of them were handed over.
    struct Database {
        sessions: Vec<&'static str>,
        read: usize,
    }

    impl Source for Database {
        fn advance(&mut self, _: u64, records: &mut dyn Records) -> io::Result<Progress> {
            for id in &self.sessions[self.read..] {
                let row = json!({ "type": "session", "banditd": 1, "harness": "h", "session": id });
                if records.begin(id) {
                    records.record(Index::default().parse(&row.to_string()).unwrap(), 1);
                    records.end(Timestamp::UNIX_EPOCH);
                }
            }
            self.read = self.sessions.len();
            Ok(Progress::AtEnd)
        }

        fn cursor(&self) -> Cursor {
            Cursor { stamp: 0, position: vec![0; self.read] }
        }

        fn skip_to(&mut self, position: &[u8]) {
            self.read = position.len();
        }
    }

    fn read(sessions: &[&'static str], scope: Scope) -> (Vec<String>, Cursor) {
        let readers =
            Readers::new(harness::reader_of("events"), Path::new("/db"), &Settings::default());
        let database = Box::new(Database { sessions: sessions.to_vec(), read: 0 });
        let mut reading = Reading::new((database, readers), scope);
        let (_, parts) = reading.advance(u64::MAX).unwrap();
        assert!(parts.iter().all(|part| part.stream == part.identity.thread));
        (parts.into_iter().map(|part| part.stream).collect(), reading.source.cursor())
    }

    #[test]
    fn one_source_gives_many_sessions_and_goes_on_from_its_cursor() {
        let (first, Cursor { position, .. }) = read(&["a", "b"], Scope::default());
        assert_eq!(first, ["a", "b"]);
        assert_eq!(read(&["a", "b", "c"], Scope { position, ..Scope::default() }).0, ["c"]);
        assert_eq!(
            read(&["a", "b"], Scope { stream: Some("b".into()), ..Scope::default() }).0,
            ["b"]
        );
    }
}
