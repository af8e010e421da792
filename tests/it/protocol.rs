//! The socket's manners, and the methods that need no logs.

use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, assert_close};

#[test]
fn a_bad_request_names_the_parameter_and_the_connection_lives_on() {
    let daemon = Daemon::start();
    let mut link = daemon.connect();
    for (method, params, culprit) in [
        ("reward", json!({ "arm": "a", "reward": 1.5 }), "reward"),
        ("reward", json!({ "arm": "a", "reward": "high" }), "reward"),
        ("reward", json!({ "reward": 0.5 }), "arm"),
        ("reward", json!({ "arm": "", "reward": 0.5 }), "arm"),
        ("select", json!({ "arms": ["a"], "k": 0 }), "k"),
        ("select", json!({ "arms": "a" }), "arms"),
        ("select", json!({ "arms": [] }), "arms"),
        ("select", json!({}), "arms"),
        ("select", json!({ "arms": ["a"], "sede": 1 }), "sede"),
        ("sessions", json!({ "status": "done" }), "status"),
        ("sessions", json!({ "since": "lately" }), "since"),
        ("fix", json!({ "harness": "cursor" }), "harness"),
        ("finish", json!({}), "log"),
        ("finish", json!({ "log": "relative.jsonl" }), "log"),
        ("finish", json!({ "session": "nobody" }), "session"),
        ("ping", json!([1]), "params"),
    ] {
        let error = link.request(method, params)["error"].take();
        assert_eq!(error["code"], -32602, "{error}");
        assert!(error["message"].as_str().unwrap().contains(&format!("`{culprit}`")), "{error}");
    }
    for (line, code) in
        [("{oops", -32700), ("42", -32600), ("[]", -32600), (r#"{"id":1,"method":"ping"}"#, -32600)]
    {
        link.send(line);
        assert_eq!(link.receive()["error"]["code"], code, "{line}");
    }
    assert_eq!(link.request("dance", json!({}))["error"]["code"], -32601);
    assert_eq!(link.call("ping", json!({}))["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn notifications_get_no_reply_and_batches_get_one() {
    let daemon = Daemon::start();
    let mut link = daemon.connect();
    link.send(r#"{"jsonrpc":"2.0","method":"reward","params":{"arm":"a","reward":1}}"#);
    link.send(
        r#"[{"jsonrpc":"2.0","id":"x","method":"arms"},{"jsonrpc":"2.0","id":7,"method":"no"}]"#,
    );
    let replies = link.receive();
    assert_eq!((&replies[0]["id"], &replies[0]["result"][0]["alpha"]), (&json!("x"), &json!(2.0)));
    assert_eq!((&replies[1]["id"], &replies[1]["error"]["code"]), (&json!(7), &json!(-32601)));
}

#[test]
fn a_callers_bandit_learns_from_rewards_and_a_key_replaces() {
    let mut daemon = Daemon::start();
    let reward = |arm, reward: f64, key: Value| {
        daemon.call(
            "reward",
            json!({ "bandit": "prompts", "arm": arm, "reward": reward, "key": key }),
        )
    };
    reward("Short/V1", 0.2, json!("run-1"));
    reward("Short/V1", 0.9, json!("run-1"));
    reward("Long", 0.4, json!(2));
    reward("Short/V1", 0.5, json!(2));
    reward("Short/V1", 0.1, Value::Null);
    daemon.restart();

    let arms = daemon.arms("prompts");
    assert_eq!(arms.len(), 1);
    assert_eq!(
        (&arms[0]["arm"], &arms[0]["observations"], &arms[0]["rewarded"]),
        (&json!("Short/V1"), &json!(3), &json!(1))
    );
    assert_close(&arms[0]["alpha"], 2.5);
    assert!(
        arms[0]["low"].as_f64() < arms[0]["mean"].as_f64()
            && arms[0]["mean"].as_f64() < arms[0]["high"].as_f64()
    );
    assert!(daemon.arms("harness").is_empty());
}

#[test]
fn select_prints_an_arm_as_it_was_spelled_and_knows_its_other_spellings() {
    let good = "gptme:openrouter/anthropic/claude-sonnet-4.6";
    let daemon = Daemon::with(&format!("arms = [{good:?}, \"codex:gpt-5.5\"]"));
    for _ in 0..30 {
        daemon.call("reward", json!({ "arm": "gptme:claude-sonnet-4-6", "reward": 1 }));
        daemon.call("reward", json!({ "arm": "codex:openai/GPT-5.5", "reward": 0 }));
    }
    assert_eq!(daemon.home.stdout(&["select", "--seed", "1"]), format!("{good}\n"));
    assert_eq!(daemon.home.stdout(&["select", "--arms", "x:y"]), "x:y\n");
    let both = daemon.call("select", json!({ "k": 5 }));
    assert_eq!(both["picks"].as_array().unwrap().len(), 2);
    assert_eq!(both["picks"][1]["probability"], 1.0);
}

#[test]
fn sessions_are_filtered_and_newest_first() {
    let daemon = Daemon::start();
    let first = Rollout::begin(&daemon.home).commit().end().id.clone();
    let between = jiff::Timestamp::now();
    let second = Rollout::begin(&daemon.home).fail().id.clone();
    daemon.sync();
    let ids = |params| -> Vec<Value> {
        daemon
            .call("sessions", params)
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["session"].clone())
            .collect()
    };
    assert_eq!(ids(json!({ "since": "1h" })), [&*second, &first]);
    assert_eq!(ids(json!({ "since": between + jiff::SignedDuration::from_micros(1) })), [&*second]);
    assert_eq!(ids(json!({ "limit": 1 })), [&*second]);
    assert_eq!(ids(json!({ "status": "graded", "harness": "codex" })), [first]);
    assert!(ids(json!({ "harness": "gptme" })).is_empty());
}
