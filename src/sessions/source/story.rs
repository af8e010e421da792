//! Tells a session's own story as text, record by record, for a judge.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use super::damage::{Piece, pieces};
use super::lines::LogFile;
use super::reading::{Setup, recognise};
use super::side_files::Beside;
use crate::json::Index;
use crate::judge::{Priority, harvest};
use crate::sessions::event::{Event, Sink};
use crate::sessions::harness::{Content, LogContext};
use crate::sessions::{Inheritance, Session};

type Listener<'a> = &'a mut dyn FnMut(&str, Priority);

/// The main thread's last record comes after the sub-agents', since it is how the session ended.
pub fn story(session: &Session, setup: Setup<'_>, listen: Listener<'_>) -> io::Result<()> {
    let own = Setup { inheritance: session.inheritance.as_ref(), ..setup };
    let mut last = None;
    for part in session.main_parts() {
        tell(&part.path, own, &mut |text, priority| {
            if let Some((text, priority)) = last.replace((text.to_owned(), priority)) {
                listen(&text, priority);
            }
        })?;
    }
    for part in session.parts().filter(|part| !part.is_main()) {
        tell(&part.path, setup, &mut |text, priority| {
            listen(&format!("(sub-agent) {text}"), priority);
        })?;
    }
    if let Some((text, priority)) = last {
        listen(&text, priority);
    }
    Ok(())
}

fn tell(path: &Path, setup: Setup<'_>, listen: Listener<'_>) -> io::Result<()> {
    read(path, setup, listen)
        .map_err(|error| io::Error::other(format!("cannot read {}: {error}", path.display())))
}

fn read(path: &Path, setup: Setup<'_>, listen: Listener<'_>) -> io::Result<()> {
    let log = LogFile::open(path)?;
    let harness = recognise(&log)?.ok_or_else(|| io::Error::other("it is no longer a log"))?;
    let mut reader = (harness.reader)(LogContext {
        path: path.to_owned(),
        side_files: Arc::new(Beside::new(path)),
        tools: setup.tools.get(harness.name).cloned().unwrap_or_default(),
    });
    let mut notes =
        Notes { inheritance: setup.inheritance, in_copy: false, priority: Priority::default() };
    let mut index = Index::default();
    let _ = log.each_line(0, |line| {
        pieces(line.bytes, &mut index, harness.recognises, |piece| match piece {
            Piece::Record(record) => {
                let content = reader.record(record, &mut notes);
                let priority = std::mem::take(&mut notes.priority);
                if !notes.in_copy
                    && (content == Content::Conversation || priority == Priority::Suspect)
                {
                    listen(&harvest(record), priority);
                }
            }
            Piece::Fragment(text) => listen(text, Priority::Suspect),
        });
        ControlFlow::Continue(())
    })?;
    Ok(())
}

/// All that the story takes from a reader's events.
struct Notes<'a> {
    inheritance: Option<&'a Inheritance>,
    in_copy: bool,
    priority: Priority,
}

impl Sink for Notes<'_> {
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
