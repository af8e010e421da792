//! Counts each reply and its tokens once, although every record of a reply repeats them.

use std::collections::VecDeque;

use super::record::Record;
use crate::json::Json;
use crate::sessions::event::{Event, Sink, Tokens};
use crate::sessions::harness::calls::Seen;
use crate::util::hash;

/// How many replies can be under way at once, when sub-agents share a log.
const INTERLEAVED: usize = 32;
/// The length of the ids that Anthropic's API gives, less a margin.
const SHORTEST_REAL_ID: usize = 20;

#[derive(Default)]
pub struct Replies {
    seen: Seen,
    /// What has been counted for each of the latest replies, newest first.
    recent: VecDeque<(u64, Tokens)>,
    since_total: Tokens,
    /// Whether a prompt or a result has come since the latest record of a reply.
    user_spoke: bool,
}

impl Replies {
    /// Reads one record of a reply, and says whether it is the first. Only the main thread
    /// names its model: a sub-agent's was not the operator's choice.
    pub fn read(&mut self, record: &Record<'_>, is_main_thread: bool, sink: &mut dyn Sink) -> bool {
        let message = record.message;
        let request = record.json.get("requestId");
        let id = message.get("id").text();
        let usage = tokens(message.get("usage"));
        let key = hash::of(&id);
        // A gateway may give all replies one id. Results can come between the records of one reply
        // too, but those have the same input.
        let is_placeholder = id.len() < SHORTEST_REAL_ID && !request.exists();
        let is_another = |&(known, counted): &(u64, Tokens)| {
            known == key && (is_placeholder || counted.input != usage.input)
        };
        let is_reused =
            std::mem::take(&mut self.user_spoke) && self.recent.front().is_some_and(is_another);
        let first = id.is_empty() || self.seen.insert_hash(key) || is_reused;
        if first {
            sink.emit(Event::Reply {
                model: message.get("model").str().as_deref().filter(|_| is_main_thread),
            });
            self.recent.truncate(INTERLEAVED);
            self.recent.push_front((key, Tokens::default()));
        }
        if let Some((_, counted)) = self.recent.iter_mut().find(|(known, _)| *known == key) {
            let growth = usage.since(*counted);
            *counted += growth;
            self.since_total += growth;
            if growth != Tokens::default() {
                sink.emit(Event::BilledTo(&message.get("model").text()));
                sink.emit(Event::Tokens(growth));
            }
            if growth.cache_write > 0 {
                let long = message
                    .get("usage")
                    .get("cache_creation")
                    .get("ephemeral_1h_input_tokens")
                    .number();
                sink.emit(Event::LongCacheWrite(growth.cache_write.min(long.unwrap_or(0))));
            }
        }
        first
    }

    pub fn note_user(&mut self) {
        self.user_spoke = true;
    }

    /// Reports the tokens that are missing from a turn's total, because `stream-json` replies hold
    /// only placeholders.
    pub fn total(&mut self, usage: Json<'_>, sink: &mut dyn Sink) {
        sink.emit(Event::SummedTokens(tokens(usage).since(std::mem::take(&mut self.since_total))));
    }
}

/// Adds up a reply's tokens. Those of an advisor or a compaction are listed only under
/// `iterations`.
fn tokens(usage: Json<'_>) -> Tokens {
    let mut all = own_tokens(usage);
    let others = usage
        .get("iterations")
        .items()
        .filter(|iteration| iteration.get("type").exists() && !iteration.get("type").is("message"));
    for iteration in others {
        all += own_tokens(iteration);
    }
    all
}

fn own_tokens(usage: Json<'_>) -> Tokens {
    let count = |key| usage.get(key).number().unwrap_or(0);
    Tokens {
        input: count("input_tokens"),
        output: count("output_tokens"),
        cache_read: count("cache_read_input_tokens"),
        cache_write: count("cache_creation_input_tokens"),
    }
}
