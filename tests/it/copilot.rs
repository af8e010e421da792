//! The Copilot CLI reader, on recordings and on small logs for what no recording shows.

use serde_json::{Value, json};

use crate::support::{Daemon, Home, copy_tree, fixture, grade, grade_one};

const COMMITTED: &str = "[main 1a2b3c4] Fix\n<shellId: 0 completed with exit code 0>";

fn record(kind: &str, data: Value) -> Value {
    json!({ "type": kind, "data": data, "timestamp": "2026-01-01T00:00:01Z" })
}

fn answer() -> Value {
    record("assistant.message", json!({ "model": "main", "toolRequests": [] }))
}

fn call(tool: &str, arguments: Value, content: &str) -> [Value; 2] {
    let start = json!({ "toolCallId": tool, "toolName": tool, "arguments": arguments });
    let end = json!({ "toolCallId": tool, "success": true, "result": { "content": content } });
    [record("tool.execution_start", start), record("tool.execution_complete", end)]
}

fn commit(content: &str) -> [Value; 2] {
    call("bash", json!({ "command": "git commit -am Fix" }), content)
}

/// Grades a session in which `records` follow the prompt.
fn session(records: impl IntoIterator<Item = Value>) -> Value {
    let start = json!({ "sessionId": "s", "copilotVersion": "1", "context": { "cwd": "/p" } });
    let opening = [record("session.start", start), record("user.message", json!({}))];
    let home = Home::new();
    let log = home.write_log("events.jsonl", &Vec::from_iter(opening.into_iter().chain(records)));
    home.grade(log).remove(0)
}

fn answered(records: impl IntoIterator<Item = Value>) -> Value {
    session(records.into_iter().chain([answer()]))
}

#[test]
fn recordings_get_their_grades_and_endings() {
    for (case, expected, ending) in [
        ("patches", 0.6, "completed"),
        ("slow-commit", 0.6, "completed"),
        ("subagent-inline", 0.6, "completed"),
        ("killed", 0.4, "interrupted"),
    ] {
        let found = grade_one(fixture(&format!("copilot/{case}")));
        let found = json!([found["grade"], found["ending"], found["unread"]]);
        assert_eq!(found, json!([expected, ending, {}]), "{case}");
    }
}

#[test]
fn a_provider_error_ends_the_session() {
    assert_eq!(grade_one(fixture("copilot/provider-error"))["ending"], "provider_error");
}

#[test]
fn lessons_come_from_imported_instructions() {
    assert_eq!(grade_one(fixture("copilot/lessons"))["raw_lessons"].as_array().unwrap().len(), 3);
}

#[test]
fn a_fork_gets_only_its_own_work_and_tokens_even_without_its_parent() {
    let sessions = grade(fixture("copilot/forked"));
    let fork = sessions.iter().find(|session| session["grade"] == 0.25).unwrap();
    let home = Home::new();
    let log = home.write("events.jsonl", std::fs::read(fork["log"].as_str().unwrap()).unwrap());
    let alone = home.grade(log).remove(0);
    let tokens = json!({ "input": 3100, "output": 100, "cache_read": 400, "cache_write": 0 });
    assert_eq!(json!([alone["grade"], alone["tokens"]]), json!([0.25, tokens]));
}

#[test]
fn the_default_folder_is_watched_and_a_shutdown_ends_the_wait() {
    let mut daemon = Daemon::prepare("backfill = true");
    copy_tree(&fixture("copilot/edit-commit"), daemon.home.path());
    daemon.launch();
    let recorded = grade_one(fixture("copilot/edit-commit"));
    daemon.await_session(recorded["session"].as_str().unwrap(), "grade", 0.6);
}

#[test]
fn a_failed_command_fails_although_it_is_logged_as_a_success() {
    for note in ["<shellId: 0 completed with exit code 1>", "<exited with exit code 1>"] {
        assert_eq!(answered(commit(note))["grade"], 0.15, "{note}");
    }
    assert_eq!(answered(commit("<status 1>"))["status"], "held");
}

#[test]
fn a_shell_id_does_not_outlive_its_process() {
    let started = commit("<command started in background with shellId: 0>");
    let poll = call("read_bash", json!({ "shellId": "0" }), COMMITTED);
    let resume = [record("session.resume", json!({ "context": { "cwd": "/p" } }))];
    assert_eq!(answered([&started[..], &poll].concat())["grade"], 0.6);
    assert_ne!(answered([&started[..], &resume, &poll].concat())["grade"], 0.6);
}

#[test]
fn a_call_without_a_result_holds_unless_it_was_cancelled() {
    let [start, _] = commit(COMMITTED);
    assert_eq!(answered([start.clone()])["status"], "held");
    assert_eq!(answered([start, record("abort", json!({}))])["unread"], json!({}));
}

#[test]
fn the_users_commands_and_the_models_plan_are_no_work() {
    let typed = json!({ "isUserRequested": true, "result": { "content": COMMITTED } });
    let plan = "/h/.copilot/session-state/6afb7858-a2cb-4bd7-86ce-f3cdf62a326b/plan.md";
    let planned = call("create", json!({ "path": plan }), "Created");
    let found = answered(planned.into_iter().chain([record("tool.execution_complete", typed)]));
    assert_eq!(json!([found["grade"], found["unread"]]), json!([answered([])["grade"], {}]));
}

#[test]
fn a_sub_agent_names_no_model_and_ends_no_turn() {
    let mut aside = record("assistant.message", json!({ "model": "small" }));
    aside["agentId"] = "a".into();
    let found = session([answer(), record("user.message", json!({})), aside.clone(), aside]);
    assert_eq!(json!([found["raw_model"], found["ending"]]), json!(["main", "interrupted"]));
}

#[test]
fn running_totals_stand_in_for_missing_usage_records() {
    let shutdown = |output: u64| {
        let metrics = json!({ "main": { "usage": { "outputTokens": output } } });
        record("session.shutdown", json!({ "modelMetrics": metrics }))
    };
    assert_eq!(answered([shutdown(10), shutdown(25)])["tokens"]["output"], 25);
}

#[test]
fn a_session_ends_at_its_shutdown() {
    let session = grade_one(fixture("copilot/edit-commit"));
    assert_eq!(session["ended"], "2026-12-25T08:42:27.268Z");
}

#[test]
fn a_call_that_copilot_rejected_as_malformed_failed_and_holds_nothing() {
    for (tool, message) in
        [("bash", "\"command\": Required"), ("run", "Tool 'run' does not exist.")]
    {
        let [start, _] = call(tool, json!({ "cmd": "ls" }), "");
        let end = json!({ "toolCallId": tool, "success": false, "error": { "message": message } });
        assert_eq!(answered([start, record("tool.execution_complete", end)])["grade"], 0.15);
    }
}

#[test]
fn a_command_that_the_user_moved_to_the_background_goes_on() {
    let moved = commit("<command with shellId: 0 moved to background by the user>");
    let poll = call("read_bash", json!({ "sessionId": "0" }), COMMITTED);
    assert_eq!(answered(moved.into_iter().chain(poll))["grade"], 0.6);
}

#[test]
fn an_interruption_and_a_sub_agents_outage_are_no_failures() {
    let end = |id, error| {
        record(
            "tool.execution_complete",
            json!({ "toolCallId": id, "success": false, "error": error }),
        )
    };
    let [task, _] = call("task", json!({}), "");
    let outage = end("task", json!({ "message": "429 slow down" }));
    let copied = end("copied", json!({ "code": "interrupted" }));
    assert_eq!(answered([copied, task, outage])["grade"], 0.25);
}

fn shutdown(current: &str) -> Value {
    let usage = |input: u64| json!({ "usage": { "inputTokens": input, "outputTokens": 1000 } });
    let metrics = json!({ "claude-opus-4.6": usage(400_000), "claude-haiku-5.5": usage(600_000) });
    record("session.shutdown", json!({ "currentModel": current, "modelMetrics": metrics }))
}

fn reply_of_no_model() -> Value {
    record("assistant.message", json!({ "toolRequests": [], "outputTokens": 1000 }))
}

#[test]
fn totals_are_priced_by_model_and_are_no_long_prompts() {
    let found = session([reply_of_no_model(), shutdown("claude-opus-4.6")]);
    assert_eq!(found["cost"], 2.0855);
}

#[test]
fn output_alone_is_no_cost() {
    let change = record("session.model_change", json!({ "newModel": "claude-opus-4.6" }));
    let found = session([change, reply_of_no_model()]);
    assert_eq!((&found["cost"], &found["estimated_cost"]), (&Value::Null, &json!(2.025)));
}

#[test]
fn the_model_at_shutdown_may_be_a_sub_agents() {
    let started = record("subagent.started", json!({ "toolCallId": "t" }));
    let found = session([reply_of_no_model(), started, shutdown("claude-haiku-5.5")]);
    assert_eq!((&found["model"], &found["status"]), (&Value::Null, &json!("held")));
}
