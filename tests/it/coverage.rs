//! What a reader cannot see holds a session, and what is merely new does not.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout, copy_tree, fixture, grade, grade_one};

const AT_ONCE: &str = "backfill = true\nidle = \"0s\"\n";

fn unknown_patch_call(run: &mut Rollout) -> &mut Rollout {
    let patch = "*** Begin Patch\n*** Add File: a.py\n+pass\n*** End Patch";
    let call =
        json!({ "type": "edit_call", "call_id": "p", "name": "apply_patch", "input": patch });
    let result = json!({ "type": "edit_call_output", "call_id": "p", "output": "Done" });
    run.record("response_item", call).record("response_item", result)
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new(folder).into_iter();
    entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file())
}

/// A daemon that has read a fixture in which a tool has a new name.
fn daemon_on_renamed(case: &str, tool: &str) -> Daemon {
    let spellings = ["\"#\"", "```#", "@#("];
    let rename = |text: String, spelling: &&str| {
        text.replace(&spelling.replace('#', tool), &spelling.replace('#', "novel"))
    };
    let mut daemon = Daemon::prepare(AT_ONCE);
    copy_tree(&fixture(case), daemon.home.path());
    for log in files(daemon.home.path())
        .filter(|path| path.extension().is_some_and(|end| end == "jsonl" || end == "json"))
    {
        let text = fs::read_to_string(&log).unwrap();
        fs::write(log, spellings.iter().fold(text, rename)).unwrap();
    }
    daemon.launch();
    daemon.sync();
    daemon
}

#[test]
fn patch_calls_of_an_unknown_type_are_held_from_the_first_and_teach_nothing() {
    let daemon = Daemon::start();
    let mut healthy = Rollout::begin(&daemon.home);
    healthy.commit().end();
    daemon.await_session(&healthy.id, "status", "graded");
    let posterior = || {
        ["alpha", "beta", "observations"]
            .map(|key| daemon.arm("codex:gpt-5.5")[key].as_f64().unwrap())
    };
    let before = posterior();

    for _ in 0..8 {
        let mut run = Rollout::begin(&daemon.home);
        unknown_patch_call(&mut run).end();
        let held = daemon.await_session(&run.id, "status", "held");
        assert!(held["reason"].as_str().unwrap().contains("response_item:edit_call"), "{held}");
        assert_eq!(held["grade"], Value::Null);
        assert!(posterior().iter().zip(before).all(|(now, before)| (now - before).abs() < 1e-4));
    }
}

#[test]
fn a_session_is_held_however_well_the_rest_of_it_went() {
    let daemon = Daemon::start();
    for commits in [0, 1, 6] {
        let mut run = Rollout::begin(&daemon.home);
        for _ in 0..commits {
            run.commit();
        }
        unknown_patch_call(&mut run).end();
        daemon.await_session(&run.id, "status", "held");
    }
    let mut idle = Rollout::begin(&daemon.home);
    idle.end();
    daemon.await_session(&idle.id, "status", "graded");
}

#[test]
fn harmless_novelty_is_counted_and_holds_nothing() {
    let daemon = Daemon::start();
    let mut run = Rollout::begin(&daemon.home);
    let tool = json!({ "name": "ls", "parameters": { "type": "object", "properties": {} } });
    run.record("weather", json!({ "sky": "clear" })).record("weather", json!({ "tools": [tool] }));
    run.tool("outline", json!({ "path": "src/a.py" }), 0, "").commit().end();
    let session = daemon.await_session(&run.id, "grade", 0.6);
    assert_eq!(session["unread"], json!({ "record:weather": 2, "tool:outline": 1 }));
}

#[test]
fn only_mcp_tools_that_may_deliver_hold_a_session() {
    let calls = json!({
        "graded": {
            "playwright__browser_evaluate": { "function": "() => a && b" },
            "playwright__browser_type": { "ref": "e1", "text": "docs/a.md" },
            "puppeteer__puppeteer_evaluate": { "script": "document.title" },
            "github__get_file_contents": { "owner": "o", "repo": "r", "path": "a.py" },
            "github__pull_request_read": { "owner": "o", "repo": "r", "method": "get" },
            "github__get_commit": { "owner": "o", "repo": "r", "sha": "abc" },
            "git__git_status": { "repo_path": "." },
            "slack__slack_post_message": { "channel_id": "C1", "text": "Tests && lint pass" },
            "linear__create_issue": { "title": "Bug", "description": "It fails" },
            "notion__notion-update-page": { "data": { "command": "replace_content" } },
            "context7__query-docs": { "libraryId": "/vercel/next.js", "query": "routes" },
            "postgres__execute_sql": { "sql": "select 1 from t where a && b" },
            "memory__add_observations": { "observations": [{ "contents": ["x"] }] },
            "filesystem__read_text_file": { "path": "/p/a.py" },
            "serena__find_symbol": { "name_path": "A/b", "relative_path": "a.py" },
        },
        "held": {
            "filesystem__write_file": { "path": "a.py", "content": "x" },
            "filesystem__edit_file": { "path": "a.py", "edits": [] },
            "filesystem__move_file": { "source": "a", "destination": "b" },
            "serena__replace_symbol_body": { "relative_path": "a.py", "body": "x" },
            "serena__rename_symbol": { "relative_path": "a.py", "new_name": "x" },
            "serena__execute_shell_command": { "command": "make" },
            "git__git_commit": { "repo_path": ".", "message": "Fix" },
            "github__open_and_merge_pr": { "owner": "o", "repo": "r", "title": "Fix" },
            "hub__delete_files": { "owner": "o", "repo": "r", "files": [] },
        },
    });
    for (status, calls) in calls.as_object().unwrap() {
        for (tool, arguments) in calls.as_object().unwrap() {
            let home = Home::new();
            let mut run = Rollout::begin(&home);
            run.tool(&format!("mcp__{tool}"), arguments.clone(), 0, "").end();
            assert_eq!(home.grade(&run.path)[0]["status"], **status, "{tool}");
        }
    }
}

#[test]
fn a_log_that_no_reader_recognises_is_reported_and_side_files_are_not() {
    let mut daemon = Daemon::prepare(AT_ONCE);
    for case in ["claude-code/forked-2.0.50", "claude-code/huge-output", "gptme/forked"] {
        copy_tree(&fixture(case), daemon.home.path());
    }
    let novel = [json!({ "kind": "novel" })];
    for side_file in [
        ".claude/projects/-p/agent-acompact-1.jsonl",
        ".claude/projects/-p/memory/notes.jsonl",
        ".codex/sessions/session_index.jsonl",
        ".local/share/gptme/logs/second-try/events.jsonl",
        ".local/share/gptme/logs/second-try/branches/main.jsonl",
    ] {
        daemon.home.write_log(side_file, &novel);
    }
    let stray = [json!({ "type": "summary", "summary": "A title", "leafUuid": "1" })];
    daemon.home.write_log(".claude/projects/-p/stray.jsonl", &stray);
    daemon.home.write(".claude/projects/-p/empty.jsonl", "");
    let log = daemon.home.write_log(".codex/sessions/rollout-novel.jsonl", &novel);
    daemon.launch();
    daemon.sync();

    assert_eq!(daemon.call("status", json!({}))["unrecognised"], json!([log]));
    assert!(daemon.home.stdout(&["status"]).contains("rollout-novel.jsonl"));
    assert_eq!(daemon.log().matches("no reader recognises").count(), 1);
    assert!(daemon.log().contains(log.to_str().unwrap()));
}

#[test]
fn a_renamed_tool_is_held_until_the_line_in_the_reason_is_pasted() {
    for (case, tool) in [
        ("claude-code/edit-commit", "Bash"),
        ("claude-code/edit-commit", "Edit"),
        ("codex/edit-commit", "exec_command"),
        ("codex/edit-commit", "apply_patch"),
        ("copilot/edit-commit", "bash"),
        ("copilot/edit-commit", "edit"),
        ("copilot/patches", "apply_patch"),
        ("gemini/edit-commit", "run_shell_command"),
        ("gemini/edit-commit", "replace"),
        ("opencode/edit-commit", "bash"),
        ("opencode/patches", "apply_patch"),
        ("pi/edit-commit", "bash"),
        ("pi/edit-commit", "edit"),
        ("gptme/edit-commit", "shell"),
        ("gptme/edit-commit", "patch"),
        ("gptme/tool-format", "shell"),
        ("gptme/tool-format", "patch"),
    ] {
        let right = grade_one(fixture(case));
        let id = right["session"].as_str().unwrap();
        let daemon = daemon_on_renamed(case, tool);
        let held = daemon.await_session(id, "status", "held");
        let reason = held["reason"].as_str().unwrap();
        let (_, line) = reason.split_once("configuration: ").expect(reason);

        daemon.reload(&format!("{line}\n{AT_ONCE}"));
        let mended = &daemon.home.grade(held["log"].as_str().unwrap())[0];
        assert_eq!(mended["grade"], right["grade"], "{case}: {line}: {mended}");
        for signal in ["commits", "file_writes"] {
            assert_eq!(mended["signals"][signal], right["signals"][signal], "{case}: {line}");
        }

        let (key, _) = line.split_once(" = ").unwrap();
        daemon.reload(&format!("{key} = {{ as = \"no work\" }}\n{AT_ONCE}"));
        assert_eq!(
            daemon.home.grade(held["log"].as_str().unwrap())[0]["status"],
            "graded",
            "{case}: {key}"
        );
    }
}

#[test]
fn the_daemon_reads_new_sessions_with_a_pasted_mapping() {
    let daemon = Daemon::start();
    let run = || {
        let mut run = Rollout::begin(&daemon.home);
        run.tool("terminal", json!({ "cmd": "git commit -am x" }), 0, "[main abc1234] x\n").end();
        run.id
    };
    let held = daemon.await_session(&run(), "status", "held");
    daemon.reload(held["reason"].as_str().unwrap().split_once("configuration: ").unwrap().1);
    daemon.await_session(&run(), "grade", 0.6);
}

#[test]
fn a_session_is_held_until_its_sub_agents_log_arrives() {
    for case in ["claude-code/subagent", "codex/subagent", "gemini/subagent", "gptme/subagent"] {
        let right = &grade(fixture(case))[0];
        let id = right["session"].as_str().unwrap();
        let mut daemon = Daemon::prepare(AT_ONCE);
        copy_tree(&fixture(case), daemon.home.path());
        let log = Path::new(right["logs"][1].as_str().unwrap());
        let copy = daemon.home.path().join(log.strip_prefix(fixture(case)).unwrap());
        fs::remove_file(&copy).unwrap();
        daemon.launch();
        let held = daemon.await_session(id, "status", "held");
        assert_eq!(held["unread"], json!({ "missing:sub-agent-log": 1 }), "{case}");

        fs::copy(log, copy).unwrap();
        daemon.await_session(id, "grade", right["grade"].clone());
    }
}

#[test]
fn plans_and_memories_are_not_deliveries() {
    let right = grade_one(fixture("claude-code/edit-commit"));
    for folder in ["plans", "projects/-home-dev-project/memory"] {
        let home = Home::new();
        let text = fs::read_to_string(right["log"].as_str().unwrap()).unwrap();
        let moved = format!("\"file_path\":\"/home/dev/.claude/{folder}/");
        let log =
            home.write("log.jsonl", text.replace("\"file_path\":\"/home/dev/project/", &moved));
        assert_eq!(home.grade(log)[0]["signals"]["file_writes"], json!([]));
    }
    assert_ne!(right["signals"]["file_writes"], json!([]));
}
