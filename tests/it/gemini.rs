//! The Gemini CLI reader, on recordings and on what they do not show.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Daemon, Home, copy_tree, fixture, grade, grade_one};

const COMMITTED: &str = "[main abc1234] work";

fn recorded(case: &str) -> Value {
    grade_one(fixture(&format!("gemini/{case}")))
}

fn message(id: &str, kind: &str, content: &str) -> Value {
    json!({ "id": id, "timestamp": "2026-01-01T00:00:01Z", "type": kind, "content": content })
}

fn shell(command: &str, result: &str, shown: &str) -> Value {
    let output = format!("<untrusted_context>\n{result}\n</untrusted_context>");
    let mut reply = message("reply", "gemini", "");
    reply["model"] = "gemini-3".into();
    reply["toolCalls"] = json!([{
        "id": "call", "name": "run_shell_command", "args": { "command": command },
        "status": "success", "resultDisplay": shown,
        "result": [{ "functionResponse": { "id": "call", "response": { "output": output } } }],
    }]);
    reply
}

fn session(records: &[Value]) -> Value {
    let header =
        json!({ "sessionId": "s", "projectHash": "h", "startTime": "2026-01-01T00:00:00Z" });
    let home = Home::new();
    let records = [&[header, message("prompt", "user", "Go.")], records].concat();
    home.grade(home.write_log(".gemini/tmp/p/chats/session-s.jsonl", &records)).remove(0)
}

#[test]
fn recordings_get_their_grades_with_nothing_unread() {
    for (case, commits, ending) in [
        ("edit-commit", 1, "completed"),
        ("subagent", 1, "completed"),
        ("slow-commit", 1, "completed"),
        ("huge-output", 1, "completed"),
        ("compacted", 2, "completed"),
        ("killed", 0, "interrupted"),
    ] {
        let session = recorded(case);
        assert_eq!(session["signals"]["commits"].as_array().unwrap().len(), commits, "{case}");
        assert_eq!(session["ending"], ending, "{case}");
        assert_eq!(session["unread"], json!({}), "{case}");
        assert_eq!(session["cwd"], "/home/dev/project", "{case}");
    }
}

#[test]
fn a_provider_error_excludes_the_session() {
    assert_eq!(recorded("provider-error")["status"], "excluded");
}

#[test]
fn lessons_are_read_from_the_context() {
    assert_eq!(recorded("lessons")["lessons"].as_array().unwrap().len(), 3);
}

#[test]
fn a_fork_is_credited_with_its_own_work_and_tokens_alone() {
    let sessions = grade(fixture("gemini/forked"));
    let fork = sessions
        .iter()
        .find(|session| session["log"].as_str().unwrap().contains("5b04f74b"))
        .unwrap();
    assert_eq!(fork["grade"], 0.25);
    assert_eq!(
        (&fork["tokens"]["output"], &fork["tokens"]["cache_read"]),
        (&json!(120), &json!(400))
    );
}

#[test]
fn the_exit_code_is_read_from_the_end_of_the_trailer() {
    for (result, shown, failures) in [
        ("Output: no\nExit Code: 2\nBackground PIDs: 8\nProcess Group PGID: 7", "no", 1),
        ("Output: (empty)\nSignal: 9\nProcess Group PGID: 7", "", 1),
        ("Output: (empty)\nSignal: 15\nProcess Group PGID: 7", "", 0),
        ("Output: a\nExit Code: 2\nb\nProcess Group PGID: 7", "", 0),
        ("Output: a\nExit Code: 2\nProcess Group PGID: 7", "a\nExit Code: 2", 0),
    ] {
        let session = session(&[shell("deploy", result, shown)]);
        assert_eq!(session["signals"]["failed_actions"], failures, "{result}");
        assert_eq!(session["status"], "graded", "{result}");
    }
}

#[test]
fn a_result_in_new_words_holds_the_session() {
    for result in ["Output: no\nStatus: 2\nProcess Group PGID: 7", "The build failed."] {
        assert_eq!(session(&[shell("make", result, "no")])["status"], "held", "{result}");
    }
}

#[test]
fn work_that_was_rewound_still_counts_once() {
    let commit = shell("git commit -am work", &format!("Output: {COMMITTED}"), COMMITTED);
    let session = session(&[commit.clone(), commit, json!({ "$rewindTo": "prompt" })]);
    assert_eq!(session["signals"]["commits"].as_array().unwrap().len(), 1);
    assert_eq!(session["signals"]["tool_calls"], json!({ "run_shell_command": 1 }));
    assert_eq!(session["ending"], "interrupted");
}

#[test]
fn the_terminal_ui_logs_a_provider_error() {
    let session = session(&[message("e", "error", "[API Error: quota]")]);
    assert_eq!(session["ending"], "provider_error");
}

#[test]
fn spilled_output_is_read_from_its_file() {
    let home = Home::new();
    copy_tree(&fixture("gemini/huge-output"), home.path());
    let clean = home.grade(home.path()).remove(0);
    let log = clean["log"].as_str().unwrap();
    fs::write(log, fs::read_to_string(log).unwrap().replace("[main f7bdec4]", "")).unwrap();
    assert_eq!(home.grade(log)[0]["signals"]["commits"], clean["signals"]["commits"]);
}

#[test]
fn gemini_cli_home_moves_the_watched_folder() {
    let mut daemon = Daemon::prepare("backfill = true\nidle = \"0s\"\n");
    let elsewhere = daemon.home.path().join("elsewhere");
    copy_tree(&fixture("gemini/edit-commit"), &elsewhere);
    let mut command = daemon.home.banditd();
    command.arg("run").env("GEMINI_CLI_HOME", elsewhere);
    daemon.launch_as(command);
    daemon.await_session(recorded("edit-commit")["session"].as_str().unwrap(), "grade", 0.6);
}

/// The `user` message that repeats a call's result.
fn echoed(response: Value) -> Value {
    let mut echo = message("echo", "user", "");
    echo["content"] = json!([{ "functionResponse": { "id": "call", "response": response } }]);
    echo
}

#[test]
fn a_hook_after_a_tool_can_add_lessons() {
    let added = "Done\n<hook_context>## Matched Lessons\n*Source: lessons/a.md*\n</hook_context>";
    let records = [shell("ls", "Output: a", "a"), echoed(json!({ "output": added }))];
    assert_eq!(session(&records)["lessons"], json!(["a.md"]));
}

#[test]
fn a_result_that_a_hook_withheld_holds_the_session() {
    let mut blocked = shell("git commit -am work", "", "Tool result blocked: lint first");
    blocked["toolCalls"][0]["status"] = "error".into();
    assert_eq!(session(&[blocked])["status"], "held");
}

#[test]
fn a_call_to_a_tool_that_the_agent_lacks_fails() {
    let mut call = shell("ls", "", "");
    call["toolCalls"][0]["status"] = "scheduled".into();
    let refusal = echoed(json!({ "error": "Unauthorized tool call: not available" }));
    assert_eq!(session(&[call, refusal, message("end", "gemini", "Done.")])["grade"], 0.15);
}

#[test]
fn an_older_releases_document_is_followed_as_it_is_rewritten() {
    let older = |code| {
        let output = if code == 0 { COMMITTED } else { "fatal: no" };
        format!(
            "Command: git commit -am work\nDirectory: (root)\nOutput: {output}\nError: (none)\n\
             Exit Code: {code}\nSignal: 0\nBackground PIDs: (none)\nProcess Group PGID: 7"
        )
    };
    let daemon = Daemon::with("idle = \"0s\"");
    for (code, failures) in [(128, 1), (0, 0)] {
        let messages =
            [message("prompt", "user", "Go."), shell("git commit -am work", &older(code), "")];
        let document = json!({ "sessionId": "s", "projectHash": "h", "messages": messages });
        let log = daemon.home.write(".gemini/tmp/h/chats/session-s.json", format!("{document:#}"));
        daemon.sync();
        assert_eq!(daemon.session("s")["status"], "graded");
        assert_eq!(daemon.home.grade(&log)[0]["signals"]["failed_actions"], failures);
    }
    assert_eq!(daemon.session("s")["grade"], 0.6);
}

#[test]
fn a_document_that_is_cut_off_is_reported() {
    let home = Home::new();
    home.write("cut.json", "{\n  \"projectHash\": \"h\",\n  \"messages\": [");
    assert!(home.stderr(&["grade", "cut.json"]).contains("cut.json"));
}

#[test]
fn a_tool_that_a_headless_run_leaves_out_was_refused() {
    let mut reply = shell("git commit -am work", "", "");
    let call = &mut reply["toolCalls"][0];
    call["status"] = "error".into();
    call["result"][0]["functionResponse"]["response"] =
        json!({ "error": "Tool \"run_shell_command\" not found in registry." });
    let session = session(&[reply]);
    assert_eq!(session["status"], "held");
    assert!(session["reason"].to_string().contains("--approval-mode"), "{session:#}");
}

#[test]
fn a_call_that_a_hook_blocked_does_not_fail_and_one_that_it_stopped_holds() {
    let ending_in = |error: &str| {
        let mut reply = shell("deploy", "", error);
        let call = &mut reply["toolCalls"][0];
        call["status"] = "error".into();
        call["result"][0]["functionResponse"]["response"] = json!({ "error": error });
        session(&[reply])
    };
    let blocked = ending_in("Tool execution blocked: not here");
    assert_eq!(blocked["status"], "graded");
    assert_eq!(blocked["signals"]["failed_actions"], 0);
    assert_eq!(ending_in("Agent execution stopped by hook: enough")["status"], "held");
}
