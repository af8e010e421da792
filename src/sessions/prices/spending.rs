//! What one stream says that it spent. The store keeps it as JSON, so a new field needs a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::price::{LONG_PROMPTS, Rates};
use crate::sessions::event::Tokens;

const MAX_MODELS: usize = 64;
/// The context window of the models that have rates for long prompts. More tokens than this are
/// the sum of several requests.
const LONGEST_REQUEST: u64 = 1_050_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spending {
    /// The sum of the prices that the stream logged.
    pub logged: Option<f64>,
    /// The tokens that were logged without a price, by model.
    unpriced: BTreeMap<String, Usage>,
    /// Those of requests with long prompts, by [`Self::length_class`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    unpriced_long: BTreeMap<u64, BTreeMap<String, Usage>>,
    /// The whole session's cost, unless more was spent after it was logged.
    pub total: Option<f64>,
    /// The log leaves out the input of some requests.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_input: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Usage {
    tokens: Tokens,
    /// The part of the cache writes that is kept for an hour, at a higher price.
    long_cache_write: u64,
}

impl Usage {
    pub fn dollars(&self, rates: Rates) -> f64 {
        let Tokens { input, output, cache_read, cache_write } = self.tokens;
        let long = cache_write.min(self.long_cache_write);
        let counts = [input, output, cache_read, cache_write - long, long];
        counts.into_iter().zip(rates).map(|(count, rate)| count as f64 * rate / 1e6).sum()
    }
}

impl Spending {
    /// The highest of [`LONG_PROMPTS`] that one request's prompt is above, or 0. `None` if the tokens
    /// are only more output of the request before.
    pub fn length_class(tokens: Tokens) -> Option<u64> {
        let prompt =
            tokens.input.saturating_add(tokens.cache_read).saturating_add(tokens.cache_write);
        let is_one_request = prompt.saturating_add(tokens.output) <= LONGEST_REQUEST;
        let class = LONG_PROMPTS.into_iter().rfind(|from| is_one_request && prompt > from * 1000);
        (prompt > 0).then_some(class.unwrap_or(0))
    }

    pub fn add(&mut self, model: &str, length_class: u64, tokens: Tokens, long_cache_write: u64) {
        if tokens == Tokens::default() && long_cache_write == 0 {
            return;
        }
        let by_model = match length_class {
            0 => &mut self.unpriced,
            long => self.unpriced_long.entry(long).or_default(),
        };
        let model = if by_model.len() < MAX_MODELS { model } else { "" };
        let usage = match by_model.get_mut(model) {
            Some(usage) => usage,
            None => by_model.entry(model.to_owned()).or_default(),
        };
        usage.tokens += tokens;
        usage.long_cache_write = usage.long_cache_write.saturating_add(long_cache_write);
        self.total = None;
    }

    /// Each with its model and its length class.
    pub(super) fn usages(&self) -> impl Iterator<Item = (&str, u64, &Usage)> {
        let classes = [(&0, &self.unpriced)].into_iter().chain(&self.unpriced_long);
        classes.flat_map(|(&class, all)| all.iter().map(move |(model, it)| (&**model, class, it)))
    }
}
