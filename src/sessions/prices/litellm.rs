//! Reads prices from a file in LiteLLM's format.

use std::collections::BTreeMap;

use serde_json::Value;

use super::price::{LONG_PROMPTS, Price, Rates};
use crate::sessions::model::canonical;

const KEYS: [&str; 5] = [
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "cache_creation_input_token_cost_above_1hr",
];
/// How the names of each maker's models begin, and the maker's `litellm_provider`.
const MAKERS: [(&[&str], &str); 10] = [
    (&["claude"], "anthropic"),
    (&["deepseek"], "deepseek"),
    (&["gemini"], "gemini"),
    (&["glm"], "zai"),
    (&["gpt", "codex", "o1", "o3", "o4"], "openai"),
    (&["grok"], "xai"),
    (&["kimi"], "moonshot"),
    (&["minimax"], "minimax"),
    (&["mistral", "codestral", "devstral", "magistral"], "mistral"),
    (&["qwen"], "dashscope"),
];

#[derive(Debug, Default, PartialEq)]
pub struct PriceFile {
    /// The entries whose key is more than a model's name, by that key.
    pub exact: BTreeMap<String, Price>,
    /// The makers' prices and the operator's own, by canonical name.
    pub listed: BTreeMap<String, Price>,
    /// The middle one of the resellers' prices, by canonical name.
    pub resold: BTreeMap<String, Price>,
}

impl PriceFile {
    /// Entries without prices for input and output, such as image models, are skipped.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let table: BTreeMap<String, Value> =
            serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let mut entries = Vec::from_iter(table);
        // Of one maker's keys for a model, the shortest is the plain model.
        entries.sort_by_key(|(key, _)| key.len());
        let mut file = Self::default();
        let mut offers = BTreeMap::<String, Vec<Price>>::new();
        for (key, entry) in &entries {
            let Some(price) = price(key, entry)? else { continue };
            let (key, model) = (key.to_lowercase(), canonical(key));
            if key != model {
                file.exact.insert(key.clone(), price.clone());
            }
            if !is_resold(&key, &model, entry) {
                file.listed.entry(model).or_insert(price);
            } else if price.usual[0] > 0.0 {
                offers.entry(model).or_default().push(price);
            }
        }
        for (model, mut prices) in offers {
            prices.sort_by(|a, b| a.usual[0].total_cmp(&b.usual[0]));
            file.resold.insert(model, prices.swap_remove(prices.len() / 2));
        }
        anyhow::ensure!(file != Self::default(), "no entry has `{}` and `{}`", KEYS[0], KEYS[1]);
        Ok(file)
    }
}

/// An entry that names no provider is the operator's own.
fn is_resold(key: &str, model: &str, entry: &Value) -> bool {
    let maker = MAKERS.iter().find(|(starts, _)| starts.iter().any(|it| model.starts_with(it)));
    entry["litellm_provider"].as_str().is_some_and(|provider| match maker {
        Some((_, maker)) => provider != *maker,
        None => key.contains('/'),
    })
}

fn price(key: &str, entry: &Value) -> anyhow::Result<Option<Price>> {
    let [Some(input), Some(output), read, write, long_write] = given_rates(key, entry, "")? else {
        return Ok(None);
    };
    let write = write.unwrap_or(input);
    let mut price =
        Price::flat([input, output, read.unwrap_or(input), write, long_write.unwrap_or(write)]);
    for from in LONG_PROMPTS {
        let given = given_rates(key, entry, &format!("_above_{from}k_tokens"))?;
        if given.iter().any(Option::is_some) {
            // A rate for the cache that is not given rises as the one for input does.
            let rise = given[0].filter(|_| input > 0.0).map_or(1.0, |long| long / input);
            let rises: Rates = [rise, 1.0, rise, rise, rise];
            let rates = std::array::from_fn(|at| given[at].unwrap_or(price.usual[at] * rises[at]));
            price.long.push((from, rates));
        }
    }
    Ok(Some(price))
}

fn given_rates(model: &str, entry: &Value, suffix: &str) -> anyhow::Result<[Option<f64>; 5]> {
    let mut rates = [None; 5];
    for (rate, key) in rates.iter_mut().zip(KEYS.map(|key| format!("{key}{suffix}"))) {
        let given = &entry[&key];
        *rate = match given.as_f64() {
            Some(per_token) if per_token >= 0.0 => Some(per_token * 1e6),
            None if given.is_null() => None,
            _ => anyhow::bail!("{model}: `{key}` is {given}, not a number of 0 or more"),
        };
    }
    Ok(rates)
}
