//! A person settles one session.

use serde_json::json;

use crate::support::{Daemon, Rollout, assert_close};

#[test]
fn a_person_has_the_last_word_and_each_word_is_kept() {
    let mut daemon = Daemon::start();
    let mut run = Rollout::begin(&daemon.home);
    run.commit().tool("new_shell", json!({ "command": "ls -l" }), 0, "").end();
    assert_eq!(daemon.call("finish", json!({ "log": run.path }))["status"], "held");
    let id = run.id.clone();

    daemon.home.stdout(&["override", &id[..id.len() - 1], "--accept", "--note", "it only listed"]);
    assert_close(&daemon.arm("codex:gpt-5.5")["alpha"], 1.6);

    // It stands when the session grows, and when its epoch is over.
    run.prompt("More.").commit().end();
    assert_eq!(daemon.call("finish", json!({ "log": run.path }))["grade"], 0.7);
    daemon.call("fix", json!({ "harness": "codex" }));
    daemon.call("override", json!({ "session": id, "grade": 0.2, "note": "wrong task" }));
    let arm = daemon.arm("codex:gpt-5.5");
    assert_close(&arm["alpha"], 1.2);
    assert_eq!(arm["observations"], 1);

    std::fs::remove_file(&run.path).unwrap();
    daemon.restart();
    let excluded =
        daemon.call("override", json!({ "session": id, "exclude": true, "note": "a test" }));
    assert_eq!(excluded["reason"], "excluded by hand: a test");
    assert!(daemon.arms("harness").iter().all(|arm| arm["observations"] == 0));
    let shown = daemon.home.stdout(&["show", &id]);
    assert!(
        ["accepted on", "it only listed", "graded 0.20 on", "excluded on"]
            .iter()
            .all(|it| shown.contains(it)),
        "{shown}"
    );
    daemon.home.stdout(&["verify"]);
}

#[test]
fn an_override_that_makes_no_sense_is_refused() {
    let daemon = Daemon::start();
    let mut run = Rollout::begin(&daemon.home);
    run.commit().end();
    daemon.call("finish", json!({ "log": run.path }));
    for (mut params, cause) in [
        (json!({ "accept": true, "note": "x" }), "not held"),
        (json!({ "accept": true, "exclude": true, "note": "x" }), "exactly one"),
        (json!({ "grade": 2, "note": "x" }), "from 0 to 1"),
        (json!({ "exclude": true }), "note"),
    ] {
        params["session"] = json!(run.id);
        let refusal = daemon.refusal("override", params);
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn logs_that_no_reader_recognises_open_an_alarm() {
    let daemon = Daemon::start();
    for number in 0..5 {
        assert_eq!(daemon.call("alarms", json!({})), json!([]));
        daemon.home.write_log(
            format!(".codex/sessions/rollout-{number}.jsonl"),
            &[json!({ "v2": number })],
        );
        daemon.sync();
    }
    let alarm = &daemon.call("alarms", json!({}))[0];
    assert_eq!((&alarm["harness"], &alarm["kind"]), (&json!("codex"), &json!("held")));
    assert!(alarm["message"].as_str().unwrap().contains("no reader recognises"));
}

#[test]
fn an_exclusion_outlives_the_reuse_of_its_logs_path() {
    let daemon = Daemon::start();
    let finish = |session: &str, name: &str| {
        let head =
            json!({ "type": "session", "banditd": 1, "harness": "agent", "session": session });
        let log = daemon.home.write_log(name, &[head, json!({ "type": "reply", "model": "m" })]);
        daemon.call("finish", json!({ "log": log }))
    };
    finish("first", "run.jsonl");
    daemon.call("override", json!({ "session": "first", "exclude": true, "note": "a trial" }));
    finish("the-second", "run.jsonl");
    daemon.sync();
    assert_eq!(finish("first", "copy.jsonl")["status"], "excluded");
}
