//! A session's own conversation as text, record by record, for a judge.

use std::io;

use jiff::Timestamp;

use super::record_text::record_text;
use crate::json::Json;
use crate::sessions::assembly::Session;
use crate::sessions::event::{Event, Sink};
use crate::sessions::harness::{Content, Reader};
use crate::sessions::reader::{ReaderFactory, SessionReader};
use crate::sessions::source::{Damage, Records};
use crate::sessions::summary::{Inheritance, Part};

/// How important it is that a digest keeps a record. The judge does not see this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    #[default]
    Understood,
    /// The reader does not know the record, and takes it to be harmless.
    Novel,
    /// The reader does not know the record, and it may hide work.
    Suspect,
}

type Visit<'a> = &'a mut dyn FnMut(&str, Priority);

impl SessionReader {
    /// Visits the text of each record. The main thread's last record comes after the sub-agents'
    /// records, because it shows how the session ended.
    pub fn transcript(&self, session: &Session, visit: Visit<'_>) -> io::Result<()> {
        let mut last = None;
        for part in session.main_parts() {
            self.transcribe(part, session.inheritance.as_ref(), &mut |text, priority| {
                if let Some((text, priority)) = last.replace((text.to_owned(), priority)) {
                    visit(&text, priority);
                }
            })?;
        }
        for part in session.parts().filter(|part| !part.is_main()) {
            self.transcribe(part, None, &mut |text, priority| {
                visit(&format!("(sub-agent) {text}"), priority);
            })?;
        }
        if let Some((text, priority)) = last {
            visit(&text, priority);
        }
        Ok(())
    }

    fn transcribe(
        &self,
        part: &Part,
        inheritance: Option<&Inheritance>,
        visit: Visit<'_>,
    ) -> io::Result<()> {
        let mut read = || {
            let opened = self.open(&part.path)?.recognised();
            let (mut source, readers) = opened.ok_or(io::Error::other("it is no longer a log"))?;
            let flags = RecordFlags { inheritance, in_copy: false, priority: Priority::default() };
            let stream = &part.stream;
            source
                .advance(u64::MAX, &mut Transcriber { stream, readers, reader: None, flags, visit })
        };
        read().map(drop).map_err(|error| {
            io::Error::other(format!("cannot read {}: {error}", part.path.display()))
        })
    }
}

struct Transcriber<'a> {
    stream: &'a str,
    readers: ReaderFactory,
    reader: Option<Box<dyn Reader>>,
    flags: RecordFlags<'a>,
    visit: Visit<'a>,
}

impl Records for Transcriber<'_> {
    fn begin(&mut self, stream: &str) -> bool {
        self.reader = (stream == self.stream).then(|| self.readers.new_reader());
        self.reader.is_some()
    }

    fn record(&mut self, record: Json<'_>, _: u64) {
        let Some(reader) = &mut self.reader else { return };
        let content = reader.record(record, &mut self.flags);
        let priority = std::mem::take(&mut self.flags.priority);
        let is_included = content == Content::Conversation || priority == Priority::Suspect;
        if is_included && !self.flags.in_copy {
            (self.visit)(&record_text(record), priority);
        }
    }

    fn damage(&mut self, damage: Damage<'_>) {
        (self.visit)(damage.text, Priority::Suspect);
    }

    fn unread(&mut self, _: &'static str, _: u64) {}

    fn end(&mut self, _: Timestamp) {}
}

/// All that a transcript takes from a reader's events.
struct RecordFlags<'a> {
    inheritance: Option<&'a Inheritance>,
    in_copy: bool,
    priority: Priority,
}

impl Sink for RecordFlags<'_> {
    fn emit(&mut self, event: Event<'_>) {
        match event {
            Event::Step(step) => {
                self.in_copy = self.inheritance.is_some_and(|steps| steps.contains(step));
            }
            Event::Unread(unread) if unread.work => self.priority = Priority::Suspect,
            Event::Unread(_) => self.priority = self.priority.max(Priority::Novel),
            _ => {}
        }
    }
}
