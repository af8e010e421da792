use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::{Index, Json};

fn rebuild(json: Json<'_>) -> Value {
    if json.is_object() {
        json.entries().map(|(key, value)| (key.into_owned(), rebuild(value))).collect()
    } else if json.is_array() {
        json.items().map(rebuild).collect()
    } else {
        let scalar = json.string().map(Value::from).or(json.bool().map(Value::from));
        scalar.or(json.number::<i64>().map(Value::from)).unwrap_or_default()
    }
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "(?s).{0,40}".prop_map(Value::from),
        r#"[\\\\"x\né]{0,200}"#.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((".{0,6}", inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn reads_what_serde_json_writes(value in values()) {
        for text in [value.to_string(), format!("{value:#}")] {
            prop_assert_eq!(Index::default().parse(&text).map(rebuild), Some(value.clone()));
        }
    }

    #[test]
    fn rejects_every_cut_record(value in values()) {
        let text = serde_json::json!({ "value": value }).to_string();
        for (end, _) in text.char_indices() {
            prop_assert!(Index::default().parse(&text[..end]).is_none());
        }
    }
}

#[test]
fn surrogates_are_joined_or_replaced() {
    let text = Index::default().parse(r#""\ud83d\ude00 \ud83d\n \ude00""#).unwrap().string();
    assert_eq!(text.unwrap(), "😀 \u{fffd}\n \u{fffd}");
}

#[test]
fn a_broken_escape_loses_no_text() {
    let text = Index::default().parse(r#""\q \é \u12é \\n \\\u""#).unwrap().string();
    assert_eq!(text.unwrap(), "q é \u{fffd}12é \\n \\\u{fffd}");
}

#[test]
fn deep_nesting_needs_no_stack() {
    let text = "[".repeat(200_000) + &"]".repeat(200_000);
    assert!(Index::default().parse(&text).unwrap().is_array());
}

#[test]
fn fingerprints_ignore_spelling_but_not_content() {
    let of = |text| Index::default().parse(text).unwrap().fingerprint();
    assert_eq!(of(r#"{"a":"é","b":[1,2]}"#), of(r#"{ "b": [1, 2], "a": "\u00e9" }"#));
    assert_ne!(of(r#"{"a":"x","b":"y"}"#), of(r#"{"a":"y","b":"x"}"#));
    assert_ne!(of("[1,2]"), of("[2,1]"));
}
