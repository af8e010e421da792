//! Counts tokens by model call, or from the totals at shutdown where calls are not itemised.

use crate::json::Json;
use crate::sessions::event::{Event, Sink, Tokens};

#[derive(Default)]
pub struct Usage {
    /// The running total at the last shutdown.
    total: Tokens,
    /// The output tokens that replies have logged since then. They are used until a usage record or
    /// a total replaces them.
    output_since: u64,
    is_itemised: bool,
    /// Whether the session is a fork, whose totals include its parent's.
    is_fork: bool,
}

impl Usage {
    pub fn ignore_totals(&mut self) {
        self.is_fork = true;
    }

    pub fn call(&mut self, usage: Json<'_>, sink: &mut dyn Sink) {
        self.is_itemised = true;
        if let Some(model) = usage.get("model").str() {
            sink.emit(Event::BilledTo(&model));
        }
        sink.emit(Event::Tokens(tokens(usage)));
    }

    pub fn reply(&mut self, message: Json<'_>) {
        self.output_since =
            self.output_since.saturating_add(message.get("outputTokens").number().unwrap_or(0));
    }

    pub fn shutdown(&mut self, by_model: Json<'_>, sink: &mut dyn Sink) {
        let mut total = Tokens::default();
        for (_, metrics) in by_model.entries() {
            total += tokens(metrics.get("usage"));
        }
        if self.is_itemised || self.is_fork || total == Tokens::default() {
            return;
        }
        // Some releases start again from zero after a resume.
        let has_restarted = self.total.since(total) != Tokens::default()
            || total.output < self.total.output.saturating_add(self.output_since);
        sink.emit(Event::Tokens(if has_restarted { total } else { total.since(self.total) }));
        self.total = total;
        self.output_since = 0;
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        if !self.is_itemised {
            sink.emit(Event::Tokens(Tokens { output: self.output_since, ..Tokens::default() }));
        }
    }
}

fn tokens(usage: Json<'_>) -> Tokens {
    let count = |key| usage.get(key).number::<u64>().unwrap_or(0);
    let cache_read = count("cacheReadTokens");
    let cache_write = count("cacheWriteTokens");
    let input = count("inputTokens").saturating_sub(cache_read).saturating_sub(cache_write);
    Tokens { input, output: count("outputTokens"), cache_read, cache_write }
}
