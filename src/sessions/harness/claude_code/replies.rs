//! Counts each reply and its tokens once, although every record of a reply repeats them.

use std::collections::VecDeque;

use crate::json::Json;
use crate::sessions::event::{Event, Sink, Tokens};
use crate::sessions::harness::calls::Seen;

/// How many replies can be under way at once, when sub-agents share a log.
const INTERLEAVED: usize = 32;

#[derive(Default)]
pub struct Replies {
    seen: Seen,
    /// What has been counted for each of the latest replies, newest first.
    recent: VecDeque<(u64, Tokens)>,
    since_total: Tokens,
}

impl Replies {
    /// Reads one record of a reply, and says whether it is the first. Only the main thread
    /// names its model: a sub-agent's was not the operator's choice.
    pub fn read(
        &mut self,
        id: &str,
        message: Json<'_>,
        is_main_thread: bool,
        sink: &mut dyn Sink,
    ) -> bool {
        let key = crate::hash::of(id);
        let first = id.is_empty() || self.seen.insert(id);
        if first {
            sink.emit(Event::Reply {
                model: message.get("model").str().as_deref().filter(|_| is_main_thread),
            });
            self.recent.truncate(INTERLEAVED);
            self.recent.push_front((key, Tokens::default()));
        }
        if let Some((_, counted)) = self.recent.iter_mut().find(|(known, _)| *known == key) {
            let growth = tokens(message.get("usage")).since(*counted);
            *counted += growth;
            self.since_total += growth;
            sink.emit(Event::Tokens(growth));
        }
        first
    }

    /// Makes up the difference to a turn's true total: `stream-json` replies hold placeholders.
    pub fn total(&mut self, usage: Json<'_>, sink: &mut dyn Sink) {
        sink.emit(Event::Tokens(tokens(usage).since(std::mem::take(&mut self.since_total))));
    }
}

fn tokens(usage: Json<'_>) -> Tokens {
    let count = |key| usage.get(key).number().unwrap_or(0);
    Tokens {
        input: count("input_tokens"),
        output: count("output_tokens"),
        cache_read: count("cache_read_input_tokens"),
        cache_write: count("cache_creation_input_tokens"),
    }
}
