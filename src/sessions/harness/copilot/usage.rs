//! Counts tokens by model call, or from the totals at shutdown where calls are not itemised.

use crate::json::Json;
use crate::sessions::event::{Event, Sink, Tokens};

pub struct Usage {
    /// The running total so far, for as long as totals are the only account and are all our own.
    total: Option<Tokens>,
}

impl Usage {
    pub fn new() -> Self {
        Self { total: Some(Tokens::default()) }
    }

    /// A fork's totals include its parent's.
    pub fn ignore_totals(&mut self) {
        self.total = None;
    }

    pub fn call(&mut self, usage: Json<'_>, sink: &mut dyn Sink) {
        self.ignore_totals();
        sink.emit(Event::Tokens(tokens(usage)));
    }

    pub fn shutdown(&mut self, by_model: Json<'_>, sink: &mut dyn Sink) {
        let Some(counted) = &mut self.total else { return };
        let mut total = Tokens::default();
        by_model.entries().for_each(|(_, metrics)| total += tokens(metrics.get("usage")));
        let growth = total.since(*counted);
        *counted += growth;
        sink.emit(Event::Tokens(growth));
    }
}

fn tokens(usage: Json<'_>) -> Tokens {
    let count = |key| usage.get(key).number::<u64>().unwrap_or(0);
    let (cache_read, cache_write) = (count("cacheReadTokens"), count("cacheWriteTokens"));
    let input = count("inputTokens").saturating_sub(cache_read).saturating_sub(cache_write);
    Tokens { input, output: count("outputTokens"), cache_read, cache_write }
}
