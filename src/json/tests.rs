use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::index::{MAX_TABLES, MAX_VALUES};
use super::{Index, Json, has_too_many_values, with_json};

fn rebuild(json: Json<'_>) -> Value {
    if json.is_object() {
        assert!(!json.get("not a key").exists());
        json.entries().map(|(key, _)| (key.to_string(), rebuild(json.get(&key)))).collect()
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
        "[a-z]{50,600}".prop_map(Value::from),
        r#"[\\\\"x\né]{0,200}"#.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((".{0,6}|[a-c]{0,70}", inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn reads_what_serde_json_writes(value in values()) {
        for text in [value.to_string(), format!("{value:#}")] {
            let read = Index::default().parse(&text).map(|parsed| rebuild(parsed.root()));
            prop_assert_eq!(read.as_ref(), Some(&value));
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
fn a_string_may_end_anywhere_in_a_block() {
    let mut index = Index::default();
    for length in 0..600 {
        for ending in ["", "\\", "\"", "\\\"", "\\\\"] {
            let text = "x".repeat(length) + ending;
            let value = serde_json::json!({ &text: text, "next": [text, "last"] });
            assert_eq!(index.parse(&value.to_string()).map(|it| rebuild(it.root())), Some(value));
        }
    }
}

#[test]
fn every_key_of_a_large_object_is_found() {
    let members = Vec::from_iter((0..1000).map(|at| format!(r#""k{at}":{{"k0":{at}}}"#)));
    with_json(&format!("{{{}}}", members.join(",")), |object| {
        assert!((0..1000).all(|at| object.get(&format!("k{at}")).get("k0").number() == Some(at)));
        assert!(!object.get("k1000").exists());
    });
}

#[test]
fn the_first_of_two_equal_keys_counts() {
    assert_eq!(with_json(r#"{"a":1,"a":2}"#, |object| object.get("a").number()), Some(1));
}

#[test]
fn keys_are_found_in_objects_that_have_no_table() {
    let text = format!("[{}0]", r#"{"a":{},"b":{"c":1}},"#.repeat(MAX_TABLES));
    with_json(&text, |array| {
        let last = array.items().nth(MAX_TABLES - 1).unwrap();
        assert_eq!(rebuild(last), serde_json::json!({"a": {}, "b": {"c": 1}}));
        assert!(!last.get("a").get("b").exists());
    });
}

#[test]
fn a_text_is_read_up_to_the_limit_on_values() {
    let array_of = |items: usize| format!("[{}0]", "0,".repeat(items - 1));
    for (items, fits) in [(MAX_VALUES - 1, true), (MAX_VALUES, false)] {
        assert_eq!(with_json(&array_of(items), |json| json.is_array()), fits);
        assert_eq!(has_too_many_values(&array_of(items)), !fits);
    }
}

#[test]
fn an_empty_object_has_none_of_its_neighbours_keys() {
    with_json(r#"{"a":{},"c":{"c":1},"d":["c"]}"#, |record| {
        assert!(!record.get("a").get("c").exists() && !record.get("d").get("c").exists());
    });
}

#[test]
fn misplaced_punctuation_is_rejected() {
    let objects = r#"{"a"} {"a":} {"a":1,} {,"a":1} {a:1} {"a":1"b":2} {"a":1] {]"#;
    let others = r#"[1} [1,] ["a":1] [} ] "a"b"#;
    for text in objects.split(' ').chain(others.split(' ')) {
        assert!(Index::default().parse(text).is_none(), "{text}");
    }
}

#[test]
fn surrogates_are_joined_or_replaced() {
    let text = with_json(r#""\ud83d\ude00 \ud83d\n \ude00""#, |json| json.string());
    assert_eq!(text.unwrap(), "😀 \u{fffd}\n \u{fffd}");
}

#[test]
fn a_broken_escape_loses_no_text() {
    let text = with_json(r#""\q \é \u12é \\n \\\u""#, |json| json.string());
    assert_eq!(text.unwrap(), "q é \u{fffd}12é \\n \\\u{fffd}");
}

#[test]
fn deep_nesting_needs_no_stack() {
    let text = "[".repeat(200_000) + &"]".repeat(200_000);
    assert!(with_json(&text, |json| json.is_array()));
}

#[test]
fn fingerprints_ignore_spelling_but_not_content() {
    let of = |text| with_json(text, |json| json.fingerprint());
    assert_eq!(of(r#"{"a":"é","b":[1,2]}"#), of(r#"{ "b": [1, 2], "a": "\u00e9" }"#));
    assert_ne!(of(r#"{"a":"x","b":"y"}"#), of(r#"{"a":"y","b":"x"}"#));
    assert_ne!(of("[1,2]"), of("[2,1]"));
}
