//! The pi reader, on recordings and on what they do not show.

use serde_json::{Value, json};

use crate::support::{Daemon, Home, fixture, grade, grade_one};

const COMMITTED: &str = "[main abc1234] work";

fn message(parent: Option<&str>, message: Value) -> Value {
    json!({
        "type": "message", "parentId": parent, "timestamp": "2026-01-01T00:00:01Z",
        "message": message,
    })
}

fn call(id: &str, tool: &str, arguments: Value) -> Value {
    let content = json!([{ "type": "toolCall", "id": id, "name": tool, "arguments": arguments }]);
    message(
        None,
        json!({ "role": "assistant", "model": "m", "stopReason": "toolUse", "content": content }),
    )
}

fn result(id: &str, is_error: bool, text: &str) -> Value {
    let content = json!([{ "type": "text", "text": text }]);
    message(
        None,
        json!({ "role": "toolResult", "toolCallId": id, "isError": is_error, "content": content }),
    )
}

fn log(cwd: &str, entries: &[Value]) -> Vec<Value> {
    let header = json!({
        "type": "session", "id": "run-1", "timestamp": "2026-01-01T00:00:00Z", "cwd": cwd,
    });
    [&[header], entries].concat()
}

fn session(entries: &[Value]) -> Value {
    let home = Home::new();
    home.grade(home.write_log("s.jsonl", &log("/p", entries))).remove(0)
}

#[test]
fn recordings_get_their_grades_with_nothing_unread() {
    for case in ["edit-commit", "subagent", "code-mode"] {
        let session = grade_one(fixture(&format!("pi/{case}")));
        assert_eq!((&session["grade"], &session["unread"]), (&json!(0.6), &json!({})), "{case}");
    }
}

#[test]
fn a_fork_gets_no_credit_for_its_parents_commit() {
    assert_eq!(grade(fixture("pi/forked"))[1]["signals"]["commits"], json!([]));
}

#[test]
fn a_provider_error_has_its_cause() {
    assert_eq!(grade_one(fixture("pi/provider-error"))["provider_error"], "bad_key");
}

#[test]
fn lessons_are_read_from_the_context() {
    assert_eq!(grade_one(fixture("pi/lessons"))["lessons"].as_array().unwrap().len(), 3);
}

#[test]
fn work_on_an_abandoned_branch_counts_and_a_retried_error_does_not_end_the_session() {
    let reply = |reason| {
        message(
            Some("root"),
            json!({ "role": "assistant", "model": "m", "stopReason": reason, "content": [] }),
        )
    };
    let session = session(&[
        call("a", "bash", json!({ "command": "git commit -am work" })),
        result("a", false, COMMITTED),
        message(Some("root"), json!({ "role": "user", "content": "Try another way." })),
        reply("error"),
        reply("stop"),
    ]);
    assert_eq!((&session["grade"], &session["ending"]), (&json!(0.6), &json!("completed")));
}

#[test]
fn an_errors_last_line_tells_a_failure_from_an_interruption() {
    for (last_line, failures) in [
        ("Command exited with code 2", 1),
        ("Command aborted", 0),
        ("Command timed out after 5 seconds", 0),
    ] {
        let command = call("a", "bash", json!({ "command": "git commit -am work && ./deploy" }));
        let error = result("a", true, &format!("{COMMITTED}\n\n{last_line}"));
        let signals = &session(&[command, error])["signals"];
        assert_eq!(signals["failed_actions"], failures, "{last_line}");
        assert_eq!(signals["commits"].as_array().unwrap().len(), 1, "{last_line}");
    }
}

#[test]
fn an_edit_whose_result_comes_first_is_a_write() {
    let edit = call("a", "edit", json!({ "path": "@src/a.rs", "oldText": "a", "newText": "b" }));
    assert_eq!(
        session(&[result("a", false, "Done"), edit])["signals"]["file_writes"],
        json!(["src/a.rs"])
    );
}

#[test]
fn work_that_only_a_missing_or_partial_result_could_tell_holds_the_session() {
    let mut partial = result("a", false, "ok");
    partial["message"]["nestedCalls"] = json!({ "calls": [], "complete": false });
    let mut hiding = result("a", false, "ok");
    hiding["message"]["details"] = json!({ "steps": [{ "toolCall": null }] });
    assert_eq!(
        session(&[call("a", "ls", json!({})), result("a", false, "ok")])["status"],
        "graded"
    );
    for entries in [
        vec![call("a", "ls", json!({})), hiding],
        vec![call("a", "codemode", json!({}))],
        vec![call("a", "codemode", json!({})), partial],
        vec![call("a", "subagent", json!({}))],
        vec![call("a", "subagent", json!({})), result("a", true, "Subagent was aborted")],
    ] {
        assert_eq!(session(&entries)["status"], "held", "{entries:?}");
    }
}

#[test]
fn a_chosen_id_names_one_session_in_each_directory() {
    let daemon = Daemon::start();
    let entries = [
        call("a", "bash", json!({ "command": "git commit -am work" })),
        result("a", false, COMMITTED),
    ];
    daemon.home.write_log(".pi/agent/sessions/--a--/1_run-1.jsonl", &log("/a", &entries));
    assert_eq!(daemon.call("finish", json!({ "session": "run-1" }))["grade"], 0.6);
    daemon.home.write_log(".pi/agent/sessions/--b--/2_run-1.jsonl", &log("/b", &entries));
    daemon.sync();
    assert_eq!(daemon.sessions().len(), 2);
    assert!(daemon.refusal("finish", json!({ "session": "run-1" })).contains("more than one"));
}

const PARENT: &str = "2026-01-01T00-00-00-000Z_00000000-0000-4000-8000-000000000001";
const CHILD: &str = "2026-01-01T00-00-01-500Z_00000000-0000-4000-8000-000000000002";
const FOLDER: &str = ".pi/agent/sessions/--p--";

fn id_of(stem: &str) -> &str {
    stem.split_once('_').unwrap().1
}

fn log_named(stem: &str, entries: &[Value]) -> Vec<Value> {
    let mut log = log("/p", entries);
    log[0]["id"] = json!(id_of(stem));
    log
}

fn exchange(tool: &str, arguments: Value, details: Value) -> [Value; 2] {
    let mut call = call("a", tool, arguments);
    call["message"]["usage"] = json!({ "input": 1, "cost": { "total": 0.25 } });
    let mut result = result("a", false, COMMITTED);
    result["message"]["details"] = details;
    [call, result]
}

fn child() -> Vec<Value> {
    log_named(CHILD, &exchange("bash", json!({ "command": "git commit -am work" }), json!({})))
}

fn spawning() -> [Value; 2] {
    let run = json!({ "sessionPath": format!("/elsewhere/{CHILD}.jsonl") });
    exchange("spawn_pi", json!({ "tasks": [{}] }), json!({ "result": { "results": [run] } }))
}

fn detaching() -> [Value; 2] {
    exchange("subagent", json!({ "task": "t" }), json!({ "asyncId": "7c1d20aa", "results": [] }))
}

/// The parent's log, and the child's path and log, as each extension leaves them.
fn families() -> Vec<(Vec<Value>, String, Vec<Value>)> {
    let mut fork = child();
    fork[0]["parentSession"] = json!(format!("/elsewhere/{PARENT}.jsonl"));
    let name = json!({
        "type": "session_info", "timestamp": "2026-01-01T00:00:01Z",
        "name": "subagent-worker-7c1d20aa-1",
    });
    fork.insert(1, name);
    let below = format!("{FOLDER}/{PARENT}/7c1d20aa/run-0/session.jsonl");
    vec![
        (log_named(PARENT, &spawning()), format!("{FOLDER}/{CHILD}.jsonl"), child()),
        (log_named(PARENT, &spawning()), format!("{FOLDER}q--/{CHILD}.jsonl"), child()),
        (log_named(PARENT, &detaching()), below, child()),
        (log_named(PARENT, &detaching()), format!("{FOLDER}/{CHILD}.jsonl"), fork),
    ]
}

#[test]
fn a_sub_agent_with_its_own_log_is_joined_from_either_file() {
    for (parent, path, child) in families() {
        let home = Home::new();
        let parent = home.write_log(format!("{FOLDER}/{PARENT}.jsonl"), &parent);
        assert_eq!(home.grade(&parent)[0]["unread"], json!({ "missing:sub-agent-log": 1 }));
        let child = home.write_log(&path, &child);
        for asked in [home.path(), &parent, &child] {
            let sessions = home.grade(asked);
            let seen = sessions.iter().map(|it| json!([it["session"], it["grade"], it["cost"]]));
            assert_eq!(Vec::from_iter(seen), [json!([id_of(PARENT), 0.6, 0.5])], "{asked:?}");
        }
    }
}

#[test]
fn the_daemon_counts_one_session_whichever_log_comes_first() {
    for (parent, path, child) in families() {
        for child_first in [true, false] {
            let daemon = Daemon::start();
            let mut logs = [(format!("{FOLDER}/{PARENT}.jsonl"), &parent), (path.clone(), &child)];
            logs.rotate_left(usize::from(child_first));
            for (path, log) in logs {
                let log = daemon.home.write_log(path, log);
                daemon.call("finish", json!({ "log": log }));
            }
            daemon.sync();
            let sessions = daemon.sessions();
            let graded = sessions.iter().filter(|it| it["status"] == "graded");
            let seen = Vec::from_iter(graded.map(|it| json!([it["session"], it["grade"]])));
            assert_eq!(seen, [json!([id_of(PARENT), 0.6])], "{path} {child_first}");
        }
    }
}

#[test]
fn a_parent_with_a_chosen_id_is_joined_too() {
    let home = Home::new();
    let stem = "2026-01-01T00-00-00-000Z_run-1";
    home.write_log(format!("{stem}.jsonl"), &log("/p", &detaching()));
    home.write_log(format!("{stem}/7c1d20aa/run-0/session.jsonl"), &child());
    let sessions = home.grade(home.path());
    assert_eq!((sessions.len(), &sessions[0]["grade"]), (1, &json!(0.6)));
}

#[test]
fn listing_agents_or_reading_an_older_log_starts_no_sub_agent() {
    let older = json!({ "sessionFile": format!("/s/{PARENT}.jsonl") });
    for entries in [
        exchange("subagent", json!({ "action": "list" }), json!({ "results": [] })),
        exchange("recall", json!({}), json!({ "results": [older] })),
    ] {
        assert_eq!(session(&entries)["status"], "graded", "{entries:?}");
    }
}

#[test]
fn a_blocked_call_is_refused_in_any_words() {
    let commit = json!({ "command": "git commit -am work | tail" });
    let edit = json!({ "path": "b.rs", "oldText": "a", "newText": "b" });
    for (tool, arguments, error, failures) in [
        ("bash", &commit, "Ask first.", 0),
        ("edit", &edit, "Write a test first.", 0),
        ("edit", &edit, "Could not find the exact text in b.rs.", 1),
        ("read", &edit, "ENOENT: no such file or directory", 1),
        ("bash", &json!({ "command": "./deploy" }), "Command exited with code 2\nA hint.", 1),
        ("bash", &json!({ "command": "./deploy" }), "Test Results: 0 passed\n  1 failed", 1),
    ] {
        let session = session(&[
            call("w", "write", json!({ "path": "a.rs", "content": "" })),
            result("w", false, "Done"),
            call("a", tool, arguments.clone()),
            result("a", true, error),
        ]);
        let signals = &session["signals"];
        let seen = json!([session["status"], signals["failed_actions"], signals["commits"]]);
        assert_eq!(seen, json!(["graded", failures, []]), "{error}");
    }
}

#[test]
fn a_file_has_one_name_and_keeps_its_at_sign_since_pi_does() {
    let entries = ["x.py", "~/project/x.py", "@types/a.ts"].map(|path| {
        let mut write = call(path, "write", json!({ "path": path, "content": "" }));
        write["timestamp"] = json!("2026-12-22T00:00:00Z");
        [write, result(path, false, "Done")]
    });
    let home = Home::new();
    let log = home.write_log("s.jsonl", &log("/home/dev/project", entries.as_flattened()));
    assert_eq!(home.grade(log)[0]["signals"]["file_writes"], json!(["@types/a.ts", "x.py"]));
}
