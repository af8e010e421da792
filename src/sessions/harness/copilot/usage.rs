//! Counts tokens by model call, or from the totals at shutdown where calls are not itemised.

use std::collections::BTreeMap;

use crate::json::Json;
use crate::sessions::event::{Event, Sink, Tokens};

#[derive(Default)]
pub struct Usage {
    /// The running total of each model at the last shutdown.
    totals: BTreeMap<String, Tokens>,
    /// The output tokens that replies have logged since then. They are used until a usage record or
    /// a total replaces them.
    output_since: u64,
    /// A reply has come since then.
    has_reply_since: bool,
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
        self.has_reply_since = true;
        self.output_since =
            self.output_since.saturating_add(message.get("outputTokens").number().unwrap_or(0));
    }

    pub fn shutdown(&mut self, by_model: Json<'_>, sink: &mut dyn Sink) {
        let each =
            by_model.entries().map(|(model, it)| (model.to_string(), tokens(it.get("usage"))));
        let totals = BTreeMap::from_iter(each);
        let [before, now] = [&self.totals, &totals].map(sum);
        if self.is_itemised || self.is_fork || now == Tokens::default() {
            return;
        }
        // Some releases start again from zero after a resume.
        let has_restarted = before.since(now) != Tokens::default()
            || now.output < before.output.saturating_add(self.output_since);
        for (model, total) in &totals {
            let counted = self.totals.get(model).filter(|_| !has_restarted);
            sink.emit(Event::BilledTo(model));
            sink.emit(Event::SummedTokens(total.since(counted.copied().unwrap_or_default())));
        }
        *self = Self { totals, ..Self::default() };
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        if !self.is_itemised && self.has_reply_since {
            // No total says which model wrote these, so they go to the session's usual one.
            sink.emit(Event::BilledTo(""));
            sink.emit(Event::SummedTokens(Tokens {
                output: self.output_since,
                ..Tokens::default()
            }));
            sink.emit(Event::InputMissing);
        }
    }
}

fn sum(by_model: &BTreeMap<String, Tokens>) -> Tokens {
    let mut all = Tokens::default();
    for tokens in by_model.values() {
        all += *tokens;
    }
    all
}

fn tokens(usage: Json<'_>) -> Tokens {
    let count = |key| usage.get(key).number::<u64>().unwrap_or(0);
    let cache_read = count("cacheReadTokens");
    let cache_write = count("cacheWriteTokens");
    let input = count("inputTokens").saturating_sub(cache_read).saturating_sub(cache_write);
    Tokens { input, output: count("outputTokens"), cache_read, cache_write }
}
