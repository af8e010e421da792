//! Tells the history that a fork copied from its own records.
//!
//! The copy keeps its times, so it is older than the log's start. It ends with a notice that names
//! the fork. Where those two signs disagree, only the parent's log can settle it.

use jiff::Timestamp;

use super::record::Record;
use crate::sessions::event::{Event, Sink};

pub struct Copies {
    session: String,
    started: Option<Timestamp>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Opening,
    Copying,
    Own,
}

impl Copies {
    pub fn new(session: String, start: &Record<'_>) -> Self {
        let started = start.data.get("startTime").time().or(start.time);
        Self { session, started, stage: Stage::Opening }
    }

    pub fn is_copy(&mut self, record: &Record<'_>, sink: &mut dyn Sink) -> bool {
        let age = record.time.zip(self.started).map(|(time, started)| time.cmp(&started));
        let (stage, event) = match (self.stage, self.ends_copy(record)) {
            (Stage::Own, true) => (Stage::Own, Some(Event::ForkedUnmarked)),
            (_, true) => (Stage::Own, Some(Event::Forked)),
            (Stage::Opening, _) if age.is_some_and(|age| age.is_lt()) => {
                (Stage::Copying, Some(Event::Forked))
            }
            (Stage::Copying, _) if age.is_some_and(|age| age.is_gt()) => {
                (Stage::Own, Some(Event::ForkedUnmarked))
            }
            (Stage::Copying, _) => (Stage::Copying, None),
            _ => (Stage::Own, None),
        };
        if let Some(event) = event {
            sink.emit(event);
        }
        self.stage = stage;
        stage == Stage::Copying
    }

    /// Whether a record is this fork's own notice. The parent gets one of the same type, and a fork
    /// of a fork copies its parent's.
    fn ends_copy(&self, record: &Record<'_>) -> bool {
        if record.kind != "session.info" || !record.data.get("infoType").is("fork") {
            return false;
        }
        let message = record.data.get("message").text();
        message.starts_with("Forked from") && message.contains(&self.session)
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        if self.stage == Stage::Copying {
            sink.emit(Event::ForkedUnmarked);
        }
    }
}
