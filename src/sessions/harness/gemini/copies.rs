//! Tells the history that `--session-file` copied from the session's own messages.

use jiff::Timestamp;

use crate::json::Json;
use crate::sessions::harness::calls::Seen;

#[derive(Default)]
pub struct Copies {
    pub started: Option<Timestamp>,
    phase: Phase,
    ids: Seen,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Opening,
    Copying,
    Own,
}

impl Copies {
    /// Whether a message is copied history. A copy begins with a marker, and its messages are older
    /// than the log; either is enough.
    pub fn is_copy(&mut self, id: &str, message: Json<'_>) -> bool {
        if self.phase == Phase::Own {
            return self.ids.contains(id);
        }
        let age = self.started.zip(message.get("timestamp").time());
        if id.starts_with("import-") || age.is_some_and(|(start, time)| time < start) {
            self.phase = Phase::Copying;
        } else if self.phase == Phase::Opening || age.is_some_and(|(start, time)| time > start) {
            // A marker that was not recognised must not end the search for older messages.
            if !message.get("type").is("info") {
                self.end();
            }
            return false;
        }
        self.ids.insert(id);
        true
    }

    pub fn end(&mut self) {
        self.phase = Phase::Own;
    }
}
