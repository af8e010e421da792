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
