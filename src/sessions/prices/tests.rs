use serde_json::json;

use super::*;
use crate::sessions::event::Tokens;

/// The cost of one request, in cents, and whether that is an estimate.
fn cents(prices: &Prices, model: &str, input: u64, output: u64) -> (u64, bool) {
    let tokens = Tokens { input, output, ..Tokens::default() };
    let mut spending = Spending::default();
    spending.add(model, Spending::length_class(tokens).unwrap(), tokens, 0);
    let cost = prices.cost([&spending].into_iter(), "").unwrap();
    ((cost.dollars * 100.0).round() as u64, cost.is_estimate)
}

#[test]
fn tokens_are_priced_by_model_and_added_to_the_logged_cost() {
    let million = 1_000_000;
    let tokens =
        Tokens { input: million, output: million, cache_read: million, cache_write: 2 * million };
    let mut spending = Spending::default();
    spending.logged = Some(0.25);
    spending.add("anthropic/claude-sonnet-4.6", 0, tokens, million);
    let dollars = 0.25 + 3.0 + 15.0 + 0.3 + 3.75 + 6.0;
    let cost = Prices::default().cost([&spending].into_iter(), "").unwrap();
    assert!((cost.dollars - dollars).abs() < 1e-9 && !cost.is_estimate, "{cost:?}");
}

#[test]
fn an_unknown_model_is_dear_and_a_free_one_costs_nothing() {
    for (model, expected) in [
        ("brand-new", (15, true)),
        ("openrouter/qwen/qwen3-coder:free", (0, false)),
        ("ollama/qwen3:32b", (0, false)),
        ("ollama/qwen3-coder:480b-cloud", (15, true)),
        ("local/gpt-5.5", (8, false)),
    ] {
        assert_eq!(cents(&Prices::default(), model, 10_000, 1000), expected, "{model}");
    }
}

#[test]
fn a_long_prompt_has_its_own_rates_but_a_sum_of_requests_has_not() {
    let cost = |input| cents(&Prices::default(), "gpt-5.5", input, 0).0;
    assert_eq!([272_000, 300_000, 2_000_000].map(cost), [136, 300, 1000]);
}

#[test]
fn a_resellers_price_never_stands_in_for_the_makers() {
    let entry = |provider: &str, input: f64| json!({ "litellm_provider": provider, "input_cost_per_token": input / 1e6, "output_cost_per_token": 0 });
    let mut file = json!({
        "a/kimi-k9": entry("a", 1.0), "moonshot/kimi-k9": entry("moonshot", 6.0),
        "a/gpt-5.5": entry("a", 1.0),
        "a/other": entry("a", 1.0), "b/other": entry("b", 9.0), "c/other": entry("c", 2.0),
        "x/gpt-5.4": { "input_cost_per_token": 7e-6, "output_cost_per_token": 0 },
    });
    file["moonshot/kimi-k9"]["input_cost_per_token_above_100k_tokens"] = 30e-6.into();
    let prices = Prices::from_litellm(&file.to_string()).unwrap();
    let cost = |model| cents(&prices, model, 10_000, 0).0;
    assert_eq!(["kimi-k9", "a/kimi-k9", "gpt-5.5", "other", "gpt-5.4"].map(cost), [6, 1, 5, 2, 7]);
    assert_eq!(cents(&prices, "kimi-k9", 110_000, 0).0, 330);
}

#[test]
fn a_price_file_prices_cached_tokens_as_input_by_default() {
    let file = r#"{"x/new": {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}}"#;
    let price = Prices::from_litellm(file).unwrap().of("new").unwrap();
    assert_eq!(price.usual, [1.0, 2.0, 1.0, 1.0, 1.0]);
}

#[test]
fn the_table_has_canonical_names_and_known_lengths() {
    assert!(Prices::built_in_models().all(|model| canonical(model) == model));
    assert!(table::LONG_PROMPT_PRICES.iter().all(|it| price::LONG_PROMPTS.contains(&it.1)));
}
