//! What a session cost: what its harness logged, else its tokens at known prices, else an estimate.

mod litellm;
mod price;
mod spending;
mod table;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use super::model::canonical;
use litellm::PriceFile;
use price::Price;
pub use spending::Spending;

/// A model without a price is taken to cost what the dearest ordinary ones do.
const UNKNOWN: Price = Price::flat([10.0, 50.0, 1.0, 12.5, 20.0]);
/// The dollars that are added for a session whose log leaves out its tokens, or its input.
pub const UNCOUNTED_SESSION: f64 = 2.0;
const LOCAL_PROVIDERS: [&str; 6] =
    ["local", "ollama", "ollama_chat", "lmstudio", "llama.cpp", "vllm"];
/// These run only at their makers', so under a local provider they come through a proxy.
const CLOSED_MODELS: [&str; 6] = ["claude", "gemini", "gpt-4", "gpt-5", "gpt-6", "grok"];

/// The operator's prices, which stand above the built-in ones.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prices(Arc<PriceFile>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    pub dollars: f64,
    /// Part of it is a cautious guess.
    pub is_estimate: bool,
}

impl Prices {
    pub fn from_litellm(text: &str) -> anyhow::Result<Self> {
        Ok(Self(Arc::new(PriceFile::parse(text)?)))
    }

    pub fn built_in_models() -> impl Iterator<Item = &'static str> {
        table::PRICES.iter().map(|&(model, _)| model)
    }

    /// What is known of the cost, with an estimate for the rest. `None` if nothing was logged. Tokens
    /// that name no model are priced as `usual_model`'s.
    pub fn cost<'a>(
        &self,
        all: impl Iterator<Item = &'a Spending>,
        usual_model: &str,
    ) -> Option<Cost> {
        let mut costs = Vec::new();
        for spending in all {
            costs.extend(spending.logged.map(|dollars| Cost { dollars, is_estimate: false }));
            costs.extend(spending.lacks_input.then(|| self.of_uncounted(usual_model)));
            for (model, length_class, usage) in spending.usages() {
                let price = self.of(if model.is_empty() { usual_model } else { model });
                let is_estimate = price.is_none();
                let rates = price.unwrap_or(UNKNOWN).above(length_class);
                costs.push(Cost { dollars: usage.dollars(rates), is_estimate });
            }
        }
        costs.into_iter().reduce(|a, b| Cost {
            dollars: a.dollars + b.dollars,
            is_estimate: a.is_estimate || b.is_estimate,
        })
    }

    /// The cost of a session whose tokens are not known.
    pub fn of_uncounted(&self, model: &str) -> Cost {
        let is_free = self.of(model).is_some_and(|price| price.usual == [0.0; 5]);
        Cost { dollars: if is_free { 0.0 } else { UNCOUNTED_SESSION }, is_estimate: !is_free }
    }

    fn of(&self, raw: &str) -> Option<Price> {
        let (raw, name) = (raw.to_lowercase(), canonical(raw));
        let file = &self.0;
        let free = || is_free(&raw, &name).then_some(Price::flat([0.0; 5]));
        (file.exact.get(&raw).cloned().or_else(free))
            .or_else(|| file.listed.get(&name).cloned())
            .or_else(|| built_in(&name))
            .or_else(|| file.resold.get(&name).cloned())
    }
}

fn built_in(name: &str) -> Option<Price> {
    let (_, usual) = table::PRICES.iter().find(|(model, _)| *model == name)?;
    let long = table::LONG_PROMPT_PRICES.iter().filter(|(model, ..)| *model == name);
    Some(Price { usual: *usual, long: long.map(|&(_, from, rates)| (from, rates)).collect() })
}

fn is_free(raw: &str, name: &str) -> bool {
    let is_local = raw.split_once('/').is_some_and(|(it, _)| LOCAL_PROVIDERS.contains(&it))
        && !name.ends_with("cloud")
        && !CLOSED_MODELS.iter().any(|start| name.starts_with(start));
    is_local || name.ends_with(":free") || name.ends_with("-free")
}
