//! The laws of merging.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::consolidate::consolidate;
use super::python::{format_context, parse_context};
use super::state::StateFile;
use crate::policy::{Bandit, Names};

const PREFIXES: [&str; 4] = ["", "lessons/", "contrib/lessons/", "/home/dev/p/lessons/"];
const CONTEXTS: [&str; 2] = [r#"["code", "opus"]"#, "null"];

/// A prefix, a lesson, a context and a reward. Sixty-fourths add up without rounding.
type Update = (usize, u8, usize, u8);

fn updates() -> impl Strategy<Value = Vec<Update>> {
    prop::collection::vec((0..PREFIXES.len(), 0..4_u8, 0..CONTEXTS.len(), 0..=64_u8), 1..40)
}

/// The file that gptme-sessions would write after these updates.
fn learn(updates: &[Update]) -> Value {
    let mut state = json!({ "arms": {}, "contextual_arms": {} });
    for &(prefix, lesson, context, reward) in updates {
        let name = format!("{}t/{lesson}.md", PREFIXES[prefix]);
        let reward = f64::from(reward) / 64.0;
        let update = |arm: &mut Value| {
            let count = |key: &str| arm[key].as_u64().unwrap_or(0);
            *arm = json!({
                "arm_id": name,
                "alpha": arm["alpha"].as_f64().unwrap_or(1.0) + reward,
                "beta": arm["beta"].as_f64().unwrap_or(1.0) + 1.0 - reward,
                "total_selections": count("total_selections") + 1,
                "total_rewards": count("total_rewards") + u64::from(reward > 0.5),
            });
        };
        update(&mut state["arms"][&name]);
        update(&mut state["contextual_arms"][&name][CONTEXTS[context]]);
    }
    state
}

fn repaired(file: &Value) -> Value {
    let canonical = |raw: &str| String::from(Names::default().arm(&Bandit::Lessons, raw));
    let mut state = StateFile::parse(&file.to_string()).unwrap();
    consolidate(&mut state, canonical);
    let text = state.render().unwrap();
    assert!(!consolidate(&mut StateFile::parse(&text).unwrap(), canonical).are_needed());
    serde_json::from_str(&text).unwrap()
}

/// Sums each kind of evidence over all arms, without their priors.
fn evidence(state: &Value) -> [f64; 4] {
    let priors = [("alpha", 1.0), ("beta", 1.0), ("total_selections", 0.0), ("total_rewards", 0.0)];
    priors.map(|(key, prior)| {
        let arms = state["arms"].as_object().unwrap().values();
        arms.map(|arm| arm[key].as_f64().unwrap() - prior).sum()
    })
}

fn updates_in_two_orders() -> impl Strategy<Value = (Vec<Update>, Vec<Update>)> {
    updates().prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn merging_conserves_evidence(updates in updates()) {
        let before = learn(&updates);
        prop_assert_eq!(evidence(&repaired(&before)), evidence(&before));
    }

    #[test]
    fn merging_ignores_order((updates, shuffled) in updates_in_two_orders()) {
        prop_assert_eq!(repaired(&learn(&updates)), repaired(&learn(&shuffled)));
    }

    #[test]
    fn merging_equals_one_name_all_along(updates in updates()) {
        let without_prefix = |&(_, lesson, context, reward): &Update| (0, lesson, context, reward);
        let plain: Vec<Update> = updates.iter().map(without_prefix).collect();
        prop_assert_eq!(repaired(&learn(&updates)), learn(&plain));
    }
}

#[test]
fn context_keys_are_spelled_as_python_spells_them() {
    let key = format_context("é\"🙂");
    assert_eq!(key, r#"["\u00e9\"\ud83d\ude42"]"#);
    assert_eq!(parse_context(&key).unwrap(), "é\"🙂");
}
