//! Changes of format that go beyond one renamed word. Each gives the right grade or a hold.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout, copy_tree, fixture, grade_one};

/// Grades a fixture whose logs have been through `change`.
#[track_caller]
fn changed(home: &Home, case: &str, change: impl Fn(&str) -> String) -> Value {
    copy_tree(&fixture(case), home.path());
    let log = home.grade(home.path())[0]["log"].as_str().unwrap().to_owned();
    let text = fs::read_to_string(&log).unwrap();
    assert_ne!(change(&text), text, "{case}");
    fs::write(&log, change(&text)).unwrap();
    let [session] = home.grade(home.path()).try_into().unwrap();
    session
}

#[track_caller]
fn assert_held(case: &str, replacements: &[(&str, &str)]) {
    let replace = |text: String, (old, new): &(&str, &str)| text.replace(old, new);
    let session =
        changed(&Home::new(), case, |text| replacements.iter().fold(text.into(), replace));
    assert_eq!(session["status"], "held", "{case}: {replacements:?}: {session}");
}

#[test]
fn a_log_whose_opening_is_not_understood_is_held_and_does_not_vanish() {
    assert_held("codex/edit-commit", &[("session_meta", "thread_meta")]);
    assert_held("codex/edit-commit", &[("\"id\":", "\"uid\":")]);
    assert_held("copilot/edit-commit", &[("sessionId", "threadId")]);
    assert_held("gemini/edit-commit", &[("projectHash", "projectId")]);
}

#[test]
fn calls_that_change_in_several_ways_at_once_are_held() {
    let codex = [
        ("function_call", "invocation"),
        ("custom_tool_call", "invocation"),
        ("call_id", "ref"),
        ("\"arguments\"", "\"params\""),
    ];
    assert_held("codex/shell-argv", &codex);
    assert_held("gemini/edit-commit", &[("toolCalls", "actions"), ("functionResponse", "answer")]);
    assert_held("codex/code-mode-legacy", &[("tools.", "functions.")]);
    assert_held("codex/shell-argv", &[("apply_patch", "edit_files")]);
    assert_held(
        "claude-code/edit-commit",
        &[("\"Bash\"", "\"Terminal\""), ("\"command\"", "\"line\"")],
    );
}

#[test]
fn a_failure_that_is_told_in_a_new_place_is_held() {
    assert_held("copilot/failed-edit", &[("\"success\":false", "\"success\":true")]);
    assert_held("gemini/failed-edit", &[("\"status\":\"error\"", "\"status\":\"success\"")]);
    assert_held("gptme/edit-commit", &[("\"role\"", "\"returncode\": 1, \"role\"")]);
}

#[test]
fn results_that_an_early_codex_log_lacks_hold_it() {
    let without_results = |text: &str| {
        text.split_inclusive('\n').filter(|line| !line.contains("_call_output")).collect()
    };
    let session = changed(&Home::new(), "codex/shell-argv", without_results);
    assert_eq!(session["unread"], json!({ "call-without-result": 3 }));
}

#[test]
fn results_that_an_inline_sub_agent_lacks_hold_the_session() {
    let is_kept =
        |line: &&str| !(line.contains("tool_result") && line.contains("\"isSidechain\":true"));
    let without_results = |text: &str| text.split_inclusive('\n').filter(is_kept).collect();
    let session = changed(&Home::new(), "claude-code/subagent-2.0.14", without_results);
    assert_eq!(session["status"], "held");
}

#[test]
fn a_mapped_tool_in_a_script_counts_as_the_built_in_one_did() {
    for case in ["codex/code-mode", "codex/code-mode-legacy"] {
        let home = Home::new();
        home.configure(
            "tools.codex.run = { as = 'command', argument = 'cmd' }\n\
             tools.codex.edit = { as = 'patch' }",
        );
        let rename = |text: &str| {
            text.replace("tools.exec_command", "tools.run")
                .replace("tools.apply_patch", "tools.edit")
        };
        let mapped = changed(&home, case, rename);
        let right = grade_one(fixture(case));
        for signal in ["actions", "failed_actions", "commits", "file_writes"] {
            assert_eq!(mapped["signals"][signal], right["signals"][signal], "{case}");
        }
        assert_eq!(mapped["grade"], right["grade"]);
    }
}

#[test]
fn new_tools_that_only_look_hold_nothing() {
    for (tool, arguments) in [
        ("find_text", json!({ "path": "src", "text": "x" })),
        ("github__search_code", json!({ "query": "git commit -m" })),
        ("mcp__git__git_merge_base", json!({ "a": "main" })),
        ("mcp__github__get_pull_request_merge_status", json!({ "owner": "o", "repo": "r" })),
    ] {
        let home = Home::new();
        let mut run = Rollout::begin(&home);
        run.tool(tool, arguments, 0, "").end();
        assert_eq!(home.grade(&run.path)[0]["grade"], 0.25, "{tool}");
    }
}

#[test]
fn a_record_that_is_cut_after_a_colon_and_written_again_costs_nothing() {
    let stutter = |text: &str| {
        let line = |line: &str| format!("{}{line}\n", &line[..=line.find(':').unwrap()]);
        text.lines().map(line).collect()
    };
    for case in ["codex/paginated", "claude-code/edit-commit"] {
        assert_eq!(
            changed(&Home::new(), case, stutter)["grade"],
            grade_one(fixture(case))["grade"]
        );
    }
}

#[test]
fn a_log_that_gets_its_name_back_is_listed_once() {
    // So that the session is still queued for the reflog when it is dropped.
    let daemon = Daemon::with("reflog = false");
    let mut run = Rollout::begin(&daemon.home);
    let text = fs::read_to_string(&run.commit().end().path).unwrap();
    let elsewhere = text.replace(&run.id, "other");
    let log = daemon.home.write(".codex/sessions/a.jsonl", elsewhere.replace("session_meta", "x"));
    assert_eq!(daemon.call("finish", json!({ "log": log }))["status"], "held");

    fs::write(log, elsewhere).unwrap();
    daemon.sync();
    let statuses: Vec<_> =
        daemon.sessions().iter().map(|session| session["status"].clone()).collect();
    assert_eq!(statuses, ["graded", "graded"]);
}
