//! What a session cost: what its harness logged, else its tokens at known prices.

mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::event::Tokens;
use super::model::canonical;

const LITELLM_KEYS: [&str; 5] = [
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "cache_creation_input_token_cost_above_1hr",
];
const MAX_MODELS: usize = 64;

/// The operator's prices for a million tokens, which override the built-in ones.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prices(Arc<BTreeMap<String, [f64; 5]>>);

/// What one stream says that it spent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spending {
    /// The sum of the prices that the stream logged.
    pub logged: Option<f64>,
    /// The tokens that were logged without a price, by model.
    unpriced: BTreeMap<String, Usage>,
    /// The whole session's cost, unless more was spent after it was logged.
    pub total: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Usage {
    tokens: Tokens,
    /// The part of the cache writes that is kept for an hour, at a higher price.
    long_cache_write: u64,
}

impl Spending {
    pub fn add(&mut self, model: &str, tokens: Tokens, long_cache_write: u64) {
        if tokens == Tokens::default() && long_cache_write == 0 {
            return;
        }
        let model = if self.unpriced.len() < MAX_MODELS { model } else { "" };
        let usage = match self.unpriced.get_mut(model) {
            Some(usage) => usage,
            None => self.unpriced.entry(model.to_owned()).or_default(),
        };
        usage.tokens += tokens;
        usage.long_cache_write = usage.long_cache_write.saturating_add(long_cache_write);
        self.total = None;
    }
}

impl Prices {
    /// Parses LiteLLM's price table. Entries without prices for input and output, such as image
    /// models, are skipped.
    pub fn from_litellm(text: &str) -> anyhow::Result<Self> {
        let mut prices = BTreeMap::new();
        let table: BTreeMap<String, Value> =
            serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let mut entries: Vec<_> = table.into_iter().collect();
        // Several names may share a canonical one. The shortest of them gives its price.
        entries.sort_by_key(|(name, _)| name.len());
        for (name, entry) in &entries {
            let [input, output, read, write, long_write] =
                LITELLM_KEYS.map(|key| price_per_million(name, entry, key));
            let (Some(input), Some(output)) = (input?, output?) else { continue };
            let write = write?.unwrap_or(input);
            let price =
                [input, output, read?.unwrap_or(input), write, long_write?.unwrap_or(write)];
            prices.entry(canonical(name)).or_insert(price);
            prices.insert(name.to_lowercase(), price);
        }
        anyhow::ensure!(
            !prices.is_empty(),
            "no entry has `{}` and `{}`",
            LITELLM_KEYS[0],
            LITELLM_KEYS[1]
        );
        Ok(Self(Arc::new(prices)))
    }

    pub fn built_in_models() -> impl Iterator<Item = &'static str> {
        table::PRICES.iter().map(|&(model, _)| model)
    }

    /// Returns the total cost in dollars, or `None` if nothing was logged or some tokens have no
    /// price. Tokens that name no model are priced as `usual_model`'s.
    pub fn cost<'a>(
        &self,
        all: impl Iterator<Item = &'a Spending>,
        usual_model: &str,
    ) -> Option<f64> {
        let mut costs = Vec::new();
        for spending in all {
            costs.extend(spending.logged);
            for (model, Usage { tokens, long_cache_write }) in &spending.unpriced {
                let long = tokens.cache_write.min(*long_cache_write);
                let counts = [
                    tokens.input,
                    tokens.output,
                    tokens.cache_read,
                    tokens.cache_write - long,
                    long,
                ];
                let price = self.of(if model.is_empty() { usual_model } else { model })?;
                costs.extend(
                    counts.into_iter().zip(price).map(|(count, price)| count as f64 * price / 1e6),
                );
            }
        }
        costs.into_iter().reduce(|a, b| a + b)
    }

    fn of(&self, raw: &str) -> Option<[f64; 5]> {
        let name = canonical(raw);
        let built_in =
            || table::PRICES.iter().find(|(model, _)| *model == name).map(|(_, price)| price);
        self.0.get(&raw.to_lowercase()).or(self.0.get(&name)).or_else(built_in).copied()
    }
}

/// Reads one price of a LiteLLM entry, or returns `None` if the entry does not give it.
fn price_per_million(model: &str, entry: &Value, key: &str) -> anyhow::Result<Option<f64>> {
    let price = &entry[key];
    match price.as_f64() {
        Some(per_token) if per_token >= 0.0 => Ok(Some(per_token * 1e6)),
        None if price.is_null() => Ok(None),
        _ => anyhow::bail!("{model}: `{key}` is {price}, not a number of 0 or more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKENS: Tokens = Tokens {
        input: 1_000_000,
        output: 1_000_000,
        cache_read: 1_000_000,
        cache_write: 2_000_000,
    };

    fn cost(prices: &Prices, spending: &Spending) -> Option<f64> {
        prices.cost([spending].into_iter(), "")
    }

    #[test]
    fn tokens_are_priced_by_model_and_added_to_the_logged_cost() {
        let mut spending = Spending { logged: Some(0.25), ..Spending::default() };
        spending.add("anthropic/claude-sonnet-4.6", TOKENS, 1_000_000);
        assert_eq!(cost(&Prices::default(), &spending), Some(0.25 + 3.0 + 15.0 + 0.3 + 3.75 + 6.0));
    }

    #[test]
    fn a_model_without_a_price_makes_the_cost_unknown() {
        let mut spending = Spending { logged: Some(0.25), ..Spending::default() };
        spending.add("new", TOKENS, 0);
        assert_eq!(cost(&Prices::default(), &spending), None);
    }

    #[test]
    fn a_price_file_prices_cached_tokens_as_input_by_default() {
        let file = r#"{"x/new": {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}}"#;
        let mut spending = Spending::default();
        spending.add("new", TOKENS, 0);
        let dollars = cost(&Prices::from_litellm(file).unwrap(), &spending).unwrap();
        assert!((dollars - 6.0).abs() < 1e-9, "{dollars}");
    }

    #[test]
    fn a_log_without_usage_has_no_cost() {
        assert_eq!(cost(&Prices::default(), &Spending::default()), None);
    }
}
