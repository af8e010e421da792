//! One JSON object that holds a whole session, and is written anew at each change.
//!
//! Its records are the object without its `messages`, and then each of those.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::interface::{Cursor, Damage, Progress, Records, Source};
use super::lines::MAX_LINE;
use crate::json::{Json, with_json};
use crate::platform::files::open_with_metadata;
use crate::util::files::Stamp;

const MESSAGES: &str = "messages";

pub struct Document {
    path: PathBuf,
    read_at: Option<Stamp>,
}

impl Document {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), read_at: None }
    }
}

impl Source for Document {
    fn advance(&mut self, _: u64, records: &mut dyn Records) -> io::Result<Progress> {
        if self.read_at.is_some() {
            return Ok(Progress::Rewritten);
        }
        let (file, metadata) = open_with_metadata(&self.path)?;
        let stamp = *self.read_at.insert(Stamp::of(&metadata));
        if stamp.size > MAX_LINE as u64 {
            let limit = MAX_LINE >> 20;
            return Err(io::Error::other(format!(
                "a session in one JSON document is limited to {limit} MiB"
            )));
        }
        let mut bytes = Vec::with_capacity(stamp.size as usize);
        file.take(MAX_LINE as u64).read_to_end(&mut bytes)?;
        if records.begin("") {
            let text = crate::util::text::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}');
            with_json(text, |document| {
                if document.exists() {
                    split(document, text, records);
                } else {
                    records.damage(Damage {
                        kind: "damaged-document",
                        text,
                        line: 1,
                        is_provisional: false,
                    });
                }
            });
            records.end(stamp.modified());
        }
        Ok(Progress::AtEnd)
    }

    fn cursor(&self) -> Cursor {
        Cursor { stamp: self.read_at.map_or(0, Stamp::fingerprint), position: Vec::new() }
    }
}

fn split(document: Json<'_>, text: &str, records: &mut dyn Records) {
    let offset = |value: Json<'_>| value.raw().as_ptr().addr() - text.as_ptr().addr();
    let messages = document.get(MESSAGES);
    if !messages.is_array() {
        records.record(document, 1);
        records.unread("field:messages", 1);
        return;
    }
    let (before, rest) = text.split_at(offset(messages));
    let header = [before, "[]", &rest[messages.raw().len()..]].concat();
    with_json(&header, |header| records.record(header, 1));

    let mut line = 1;
    let mut counted = 0;
    for message in messages.items() {
        line +=
            memchr::memchr_iter(b'\n', &text.as_bytes()[counted..offset(message)]).count() as u64;
        counted = offset(message);
        records.record(message, line);
    }
}
