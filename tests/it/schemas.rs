//! The published JSON Schemas, against what the binary prints and accepts.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout, fixture, project_file};

fn schema(name: &str) -> Value {
    let path = project_file(&format!("docs/reference/{name}.schema.json"));
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Forbids unlisted fields, so that the schema cannot fall behind the output.
fn close(schema: &mut Value) {
    if schema.get("properties").is_some() {
        schema["additionalProperties"] = false.into();
    }
    schema.as_object_mut().into_iter().flat_map(|it| it.values_mut()).for_each(close);
}

pub fn validator(name: &str) -> impl Fn(&Value) -> Result<(), String> {
    let (mut schema, mut compiler, mut schemas) =
        (schema(name), boon::Compiler::new(), boon::Schemas::new());
    close(&mut schema);
    compiler.enable_format_assertions();
    compiler.add_resource("urn:schema", schema).unwrap();
    let index = compiler.compile("urn:schema", &mut schemas).unwrap();
    move |value| schemas.validate(value, index).map_err(|error| format!("{error:#}"))
}

#[test]
fn every_record_fits_the_schema() {
    let daemon = Daemon::with("backfill = true\nidle = '0s'");
    let selection = daemon.call("select", json!({ "arms": ["codex:other"] }));
    let trial =
        daemon.call("select", json!({ "bandit": "lessons", "arms": ["a.md"], "withhold": 0.5 }));
    let log = Rollout::begin(&daemon.home).commit().end().path.clone();
    let mut records = daemon.home.grade(fixture(""));
    records.extend([
        daemon.call(
            "finish",
            json!({ "log": log, "selection": [selection["id"], trial["id"]], "category": "code" }),
        ),
        daemon.call("outcome", json!({ "log": log, "kept": 1 })),
        daemon.call("override", json!({ "log": log, "grade": 0.5, "note": "checked" })),
    ]);
    Rollout::begin(&daemon.home).tool("novel", json!({ "cmd": "ls" }), 0, "").end();
    Rollout::begin(&daemon.home).fail();
    Rollout::begin(&daemon.home);
    daemon.sync();
    records.extend(daemon.sessions());

    let validate = validator("record");
    for record in &records {
        assert_eq!(validate(record), Ok(()), "{record}");
    }
    records[0]["grade"] = 2.into();
    assert!(validate(&records[0]).is_err());
}

#[test]
fn the_example_configuration_fits_the_schema() {
    let example = fs::read_to_string(project_file("config.example.toml")).unwrap();
    let uncommented = regex::Regex::new(r"(?m)^#([^ \n])").unwrap().replace_all(&example, "$1");
    let validate = |text: &str| validator("config")(&toml::from_str(text).unwrap());
    assert_eq!(validate(&uncommented), Ok(()));
    for mistake in ["setle = '2s'", "idle = 10", "watch.cursor = []", "log.file = 'here'"] {
        assert!(validate(mistake).is_err(), "{mistake}");
    }
}

#[test]
fn the_schema_lists_the_keys_that_the_daemon_accepts() {
    let (home, schema) = (Home::new(), schema("config"));
    let tables = schema["properties"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, table)| (format!("{name}."), table));
    for (prefix, table) in tables.chain([(String::new(), &schema)]) {
        let Some(listed) = table["properties"].as_object() else { continue };
        home.configure(&format!("{prefix}unheard_of = 1"));
        let complaint = home.stderr(&["run"]);
        let accepted = complaint.split_once("expected").unwrap().1.split('`').skip(1).step_by(2);
        assert_eq!(BTreeSet::from_iter(accepted), listed.keys().map(String::as_str).collect());
    }
}
