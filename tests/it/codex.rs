//! The Codex reader, on trimmed recordings and on logs built for what no recording shows.

use serde_json::{Value, json};

use crate::support::{Home, fixture, grade, grade_one};

const THREAD: &str = "01a2ac70-1000-7000-8000-000000000000";
const COMMIT: &str = "git commit -am 'feat: a'";
const COMMITTED: &str = "[main 1a2b3c4] feat: a\n 1 file changed, 1 insertion(+)\n";
const PATCH: &str = "*** Begin Patch\n*** Add File: a.py\n+a\n*** End Patch";

fn recorded(case: &str) -> Value {
    grade_one(fixture(&format!("codex/{case}")))
}

fn record(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-12-25T09:00:00Z", "type": kind, "payload": payload})
}

fn event(payload: Value) -> Value {
    record("event_msg", payload)
}

fn item(item: Value) -> Value {
    event(json!({"type": "item_completed", "item": item}))
}

fn call(id: &str, tool: &str, arguments: Value) -> Value {
    let arguments = arguments.to_string();
    let call =
        json!({"type": "function_call", "call_id": id, "name": tool, "arguments": arguments});
    record("response_item", call)
}

fn output(id: &str, output: Value) -> Value {
    record(
        "response_item",
        json!({"type": "function_call_output", "call_id": id, "output": output}),
    )
}

fn exited(id: &str, code: i32, text: &str) -> Value {
    output(id, json!(format!("Chunk ID: 1\nProcess exited with code {code}\nOutput:\n{text}")))
}

fn running(id: &str, text: &str) -> Value {
    output(id, json!(format!("Chunk ID: 1\nProcess running with session ID 7\nOutput:\n{text}")))
}

fn command_event(id: &str, script: &str, code: i32, text: &str) -> Value {
    item(json!({"type": "CommandExecution", "id": id, "process_id": "7", "exit_code": code,
        "command": ["/bin/bash", "-lc", script], "cwd": "file:///p/my%20dir",
        "aggregated_output": text}))
}

fn script(source: &str) -> Value {
    let call = json!({"type": "custom_tool_call", "call_id": "s", "name": "exec", "input": source});
    record("response_item", call)
}

fn printed(id: &str, state: &str, texts: &[&str]) -> Value {
    let header = format!("Script {state}\nWall time 0.1 seconds\nOutput:\n");
    let texts = [header.as_str()].into_iter().chain(texts.iter().copied());
    output(id, texts.map(|text| json!({"type": "input_text", "text": text})).collect())
}

fn whole_result(code: i32, text: &str) -> String {
    json!({"chunk_id": "1", "exit_code": code, "output": text}).to_string()
}

fn paginated() -> Value {
    json!({"cli_version": "0.177.3", "history_mode": "paginated"})
}

/// A turn that has begun, in a 0.144 log unless `overrides` say otherwise.
fn begun(overrides: Value, work: &[Value]) -> Vec<Value> {
    let mut meta = json!({"id": THREAD, "cwd": "/p", "cli_version": "0.144.6", "source": "exec"});
    meta.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    let opening = [
        record("session_meta", meta),
        event(json!({"type": "task_started"})),
        record("turn_context", json!({"cwd": "/p", "model": "gpt-5.5"})),
        event(json!({"type": "user_message", "message": "Go."})),
    ];
    [&opening, work].concat()
}

fn finished(overrides: Value, work: &[Value]) -> Vec<Value> {
    let closing = [
        record("response_item", json!({"type": "message", "role": "assistant", "content": []})),
        event(json!({"type": "task_complete", "last_agent_message": "Done."})),
    ];
    begun(overrides, &[work, &closing].concat())
}

fn graded(records: &[Value]) -> Value {
    let home = Home::new();
    grade_one(home.write_log("rollout-a.jsonl", records))
}

fn legacy(work: &[Value]) -> Value {
    graded(&finished(json!({}), work))
}

/// Asserts the counts of actions, failed actions and commits in a session that was read in full.
#[track_caller]
fn assert_work(session: &Value, expected: [u64; 3]) {
    let signals = &session["signals"];
    let commits = signals["commits"].as_array().unwrap().len();
    let counts = json!([signals["actions"], signals["failed_actions"], commits]);
    assert_eq!((&counts, &session["unread"]), (&json!(expected), &json!({})), "{session:#}");
    assert_eq!(session["status"], "graded");
}

#[track_caller]
fn assert_held(session: &Value, kind: &str) {
    assert_eq!(session["status"], "held", "{session:#}");
    assert!(session["unread"].get(kind).is_some(), "{session:#}");
}

#[test]
fn patches_are_file_writes() {
    for case in ["edit-commit", "interactive", "shell-argv"] {
        let session = recorded(case);
        assert_work(&session, [3, 0, 1]);
        assert_eq!(session["signals"]["file_writes"], json!(["src/app.py", "src/util.py"]));
        assert_eq!(session["ending"], "completed");
    }
}

#[test]
fn a_buried_commit_is_found() {
    for case in ["buried-commit", "code-mode"] {
        let session = recorded(case);
        let signals = &session["signals"];
        assert_work(&session, [4, 0, 1]);
        assert_eq!(signals["tool_calls"]["apply_patch"], 2);
        assert_eq!(signals["file_writes"].as_array().unwrap().len(), 5);
        assert_eq!(signals["journal_paths"], json!(["journal/2026-04-26/notes.md"]));
        assert_eq!(session["grade"], 0.6);
    }
}

#[test]
fn a_commit_typed_through_write_stdin_counts_once() {
    let typed = [
        call("a", "exec_command", json!({"cmd": "bash"})),
        running("a", "$ "),
        call("b", "write_stdin", json!({"session_id": 7, "chars": format!("{COMMIT}\n")})),
        running("b", ""),
    ];
    let poll = [call("c", "write_stdin", json!({"session_id": 7})), running("c", COMMITTED)];
    let closed = [command_event("a", "bash", -1, &format!("$ \n{COMMITTED}"))];
    for rest in [&poll[..], &closed, &[&poll[..], &closed].concat()] {
        assert_work(&legacy(&[&typed, rest].concat()), [2, 0, 1]);
    }
}

#[test]
fn patch_calls_of_an_unknown_type_hold_the_session() {
    let patch =
        json!({"type": "patch_call", "call_id": "a", "name": "apply_patch", "input": PATCH});
    assert_held(&legacy(&[record("response_item", patch)]), "response_item:patch_call");
}

#[test]
fn recordings_give_their_actions_failures_and_commits() {
    assert_work(&recorded("failed-edit"), [1, 1, 0]);
    assert_work(&recorded("shell-command"), [4, 1, 1]);
    assert_work(&recorded("paginated"), [2, 0, 1]);
    assert_work(&recorded("code-mode-legacy"), [2, 0, 1]);
    assert_work(&recorded("subagent"), [3, 0, 1]);
}

#[test]
fn lessons_come_from_a_hook() {
    assert_eq!(recorded("lessons")["lessons"].as_array().unwrap().len(), 3);
}

#[test]
fn a_fork_earns_nothing_for_copied_history() {
    let sessions = grade(fixture("codex/forked"));
    let [parent, fork] = &sessions[..] else { panic!("{sessions:#?}") };
    assert_work(parent, [3, 0, 1]);
    assert_work(fork, [1, 0, 0]);
    assert_eq!(fork["grade"], 0.25);
    assert_eq!(fork["tokens"]["output"], 160);
}

#[test]
fn a_turn_that_ends_unanswered_is_a_provider_error() {
    let cut_short = [
        call("a", "exec_command", json!({"cmd": "ls"})),
        exited("a", 0, ""),
        event(json!({"type": "task_complete", "last_agent_message": null})),
    ];
    for session in [recorded("provider-error"), graded(&begun(json!({}), &cut_short))] {
        assert_eq!(session["ending"], "provider_error");
        assert_eq!(session["status"], "excluded");
    }
}

#[test]
fn a_rewound_thread_is_one_session_and_helpers_are_none() {
    let home = Home::new();
    let work = |id| [call(id, "exec_command", json!({"cmd": "ls"})), exited(id, 0, "")];
    let base = json!({"history_base": {"thread_id": THREAD, "end_ordinal_exclusive": 4}});
    home.write_log("rollout-first.jsonl", &finished(json!({}), &work("a")));
    home.write_log("rollout-rewound.jsonl", &finished(base.clone(), &work("b")));
    home.write_log("archive/rollout-copy.jsonl", &finished(base, &work("b")));
    for (id, role) in [("x", json!("review")), ("y", json!({"other": "guardian"}))] {
        let meta = json!({"id": id, "source": {"subagent": role}, "parent_thread_id": THREAD});
        home.write_log(format!("rollout-{id}.jsonl"), &finished(meta, &work("c")));
    }
    assert_work(&grade_one(home.path()), [2, 0, 0]);
}

#[test]
fn a_malformed_call_is_a_failure() {
    let session = legacy(&[
        call("a", "exec_command", json!({"command": "ls"})),
        output("a", json!("failed to parse function arguments: missing field `cmd`")),
    ]);
    assert_work(&session, [1, 1, 0]);
}

#[test]
fn a_refused_call_is_no_failure() {
    let session = legacy(&[
        call("a", "exec_command", json!({"cmd": "make"})),
        output("a", json!("exec command rejected by user")),
    ]);
    assert_work(&session, [1, 0, 0]);
}

#[test]
fn a_command_that_the_user_typed_does_not_count() {
    let mut typed_by_user = command_event("u", COMMIT, 0, COMMITTED);
    typed_by_user["payload"]["item"]["source"] = json!("user_shell");
    assert_work(&legacy(&[typed_by_user]), [0, 0, 0]);
}

#[test]
fn unreadable_or_missing_results_hold_the_session() {
    let command = || call("a", "exec_command", json!({"cmd": COMMIT}));
    assert_held(&legacy(&[command(), output("a", json!("rc=0"))]), "result:exec_command");
    assert_held(&legacy(&[command()]), "call-without-result");
    assert_held(&legacy(&[exited("a", 0, "")]), "result-without-call");
    assert_work(&graded(&begun(json!({}), &[command()])), [1, 0, 0]);
}

#[test]
fn commands_are_recovered_from_constants_templates_and_escapes() {
    let source = r#"
        // tools.exec_command({cmd: "in a comment"})
        const decoy = 'tools.exec_command({cmd: "in a string"})', quote = /["'`]/;
        const subject = 'feat: \u0061';
        const cmd = ["git commit", `-am '${subject}'`].join(" ");
        const all = await Promise.all([tools.exec_command({cmd: "deploy"}),
                                       tools.exec_command({cmd, yield_time_ms: 5 * 1000})]);
        for (const result of all) text(result);"#;
    let results = [&*whole_result(2, ""), &*whole_result(0, COMMITTED)];
    assert_work(&legacy(&[script(source), printed("s", "completed", &results)]), [2, 1, 1]);
}

#[test]
fn computed_commands_hold_the_session_unless_events_cover_them() {
    for source in [
        "for (const cmd of list) await tools.exec_command({cmd});",
        "await tools.exec_command({cmd: 'git ' + verb()});",
        "if (ready) await tools.exec_command({cmd: 'ls'});",
        "let cmd = 'ls'; cmd += more; await tools.exec_command({cmd});",
    ] {
        let done = printed("s", "completed", &[]);
        assert_held(&legacy(&[script(source), done.clone()]), "script:exec_command");
        let work = [script(source), command_event("exec-1", "echo a > a.txt", 0, ""), done];
        let session = graded(&finished(paginated(), &work));
        assert_work(&session, [1, 0, 0]);
        assert_eq!(session["signals"]["file_writes"], json!(["my dir/a.txt"]));
    }
}

#[test]
fn a_failed_patch_ends_its_script_but_earlier_calls_stand() {
    let source = format!(
        "text(await tools.exec_command({{cmd: {COMMIT:?}}})); await tools.apply_patch({PATCH:?});
         await tools.exec_command({{cmd: 'touch never'}});"
    );
    let texts = [&*whole_result(0, COMMITTED), "Script error:\napply_patch verification failed: x"];
    let session = legacy(&[script(&source), printed("s", "failed", &texts)]);
    assert_work(&session, [2, 1, 1]);
    assert_eq!(session["signals"]["file_writes"], json!([]));
}

#[test]
fn a_slow_script_is_followed_through_wait_and_late_events() {
    let source = format!("text((await tools.exec_command({{cmd: {COMMIT:?}}})).output);");
    let waited = [
        script(&source),
        printed("s", "running with cell ID 3", &[]),
        call("w", "wait", json!({"cell_id": "3"})),
        printed("w", "completed", &[COMMITTED]),
    ];
    assert_work(&legacy(&waited), [1, 0, 1]);
    let ended = command_event("exec-1", COMMIT, 0, COMMITTED);
    let late = [script(&source), printed("s", "completed", &[""]), ended];
    assert_work(&graded(&finished(paginated(), &late)), [1, 0, 1]);
}

#[test]
fn broken_and_deeply_nested_scripts_are_held() {
    for tail in ["(".repeat(50_000), "`${".repeat(50_000), "{a:".repeat(50_000), "é\\".into()] {
        let source = format!("await tools.exec_command({{cmd: {tail}");
        let session = legacy(&[script(&source), printed("s", "completed", &[])]);
        assert_held(&session, "script:exec_command");
    }
}

#[test]
fn a_script_or_a_printed_result_that_lacks_its_field_holds_the_session() {
    let unnamed = json!({"type": "custom_tool_call", "call_id": "s", "name": "exec", "code": ""});
    let work = [record("response_item", unnamed), printed("s", "completed", &[])];
    assert_held(&legacy(&work), "field:exec.input");
    let poll = script("text(await tools.write_stdin({session_id: 7}));");
    let result = json!({"chunk_id": "1", "rc": 0, "output": COMMITTED}).to_string();
    assert_held(&legacy(&[poll, printed("s", "completed", &[&result])]), "result:exec");
}

#[test]
fn a_commit_that_the_log_may_not_show_the_end_of_holds_the_session() {
    let quiet = "git commit -qam a";
    let cut = "tests\n... command output truncated for persistence ...\npush failed";
    let noisy = format!("make && {COMMIT} && git push");
    for work in [
        vec![
            call("a", "exec_command", json!({"cmd": quiet})),
            running("a", ""),
            command_event("a", quiet, -1, ""),
        ],
        vec![call("a", "exec_command", json!({"cmd": quiet})), running("a", "")],
        vec![command_event("a", &noisy, 1, cut)],
    ] {
        let session = graded(&finished(paginated(), &work));
        assert_eq!(session["unread"], json!({"commit-without-verdict": 1}));
    }
}

#[test]
fn an_event_after_an_interruption_tells_what_the_command_had_done() {
    let cmd = format!("{COMMIT} && sleep 20");
    let source = format!("text(await tools.exec_command({}))", json!({"cmd": cmd}));
    for (asked, id) in
        [(call("s", "exec_command", json!({"cmd": cmd})), "s"), (script(&source), "exec-1")]
    {
        let aborted =
            [asked, output("s", json!("aborted by user")), event(json!({"type": "turn_aborted"}))];
        assert_work(&graded(&begun(paginated(), &aborted)), [1, 0, 0]);
        let told = [&aborted[..], &[command_event(id, &cmd, -1, COMMITTED)]].concat();
        assert_work(&graded(&begun(paginated(), &told)), [1, 0, 1]);
    }
}

#[test]
fn parallel_scripts_each_get_their_own_patchs_event() {
    let asked = |name: &str| {
        let mut call =
            script(&format!("await tools.apply_patch({})", json!(PATCH.replace("a.py", name))));
        call["payload"]["call_id"] = name.into();
        call
    };
    let done = |name: &str| {
        let changes = json!({format!("/p/{name}"): {"type": "add"}});
        let id = format!("exec-{name}");
        item(json!({"type": "FileChange", "id": id, "status": "completed", "changes": changes}))
    };
    let work = [
        asked("a.py"),
        asked("b.py"),
        done("a.py"),
        printed("a.py", "completed", &[]),
        done("b.py"),
        printed("b.py", "completed", &[]),
    ];
    assert_work(&graded(&finished(paginated(), &work)), [2, 0, 0]);
}

#[test]
fn a_made_up_tool_and_a_goal_hold_nothing() {
    let error = "Script error:\nTypeError: tools.run is not a function";
    let goal = json!({"type": "function_call_output", "namespace": "agent", "output": "Go."});
    let work = [
        script("await tools.run({command: 'ls'})"),
        printed("s", "failed", &[error]),
        record("response_item", goal),
    ];
    assert_work(&graded(&finished(paginated(), &work)), [1, 1, 0]);
}

#[test]
fn a_sub_agent_that_a_script_started_is_waited_for() {
    let spawned = json!({
        "type": "CollabAgentToolCall", "id": "exec-1", "tool": "spawn_agent",
        "status": "completed",
    });
    let session = graded(&finished(paginated(), &[item(spawned)]));
    assert_eq!(session["unread"], json!({"missing:sub-agent-log": 1}));
}

#[test]
fn a_hooks_error_after_a_script_does_not_undo_its_commit() {
    let source = format!("text(await tools.exec_command({}))", json!({"cmd": COMMIT}));
    let vetoed = [
        script(&source),
        command_event("exec-1", COMMIT, 0, COMMITTED),
        printed("s", "failed", &["Script error:\nRun the linter."]),
    ];
    assert_work(&graded(&finished(paginated(), &vetoed)), [1, 0, 1]);
}

#[test]
fn a_script_that_codex_does_not_support_is_a_failure() {
    let source = format!("text(await tools.exec_command({}))", json!({"cmd": COMMIT}));

    let unsupported = [script(&source), output("s", json!("unsupported custom tool call: exec"))];
    assert_work(&legacy(&unsupported), [1, 1, 0]);
}

#[test]
fn a_patch_that_a_script_sends_to_the_shell_is_a_write() {
    let cmd = format!("apply_patch <<'EOF'\n{PATCH}\nEOF");
    let applied = "Exit code: 0\nOutput:\nSuccess. Updated the following files:\nA a.py\n";
    let answer = json!({"wall_time_seconds": 0, "output": applied}).to_string();
    let source = format!("text(await tools.exec_command({}))", json!({"cmd": cmd}));
    assert_eq!(legacy(&[script(&source), printed("s", "completed", &[&answer])])["grade"], 0.4);
}

#[test]
fn a_sub_agent_that_could_not_be_started_is_a_failure() {
    let work = [call("a", "spawn_agent", json!({})), output("a", json!("unknown agent_type 'x'"))];
    assert_work(&legacy(&work), [1, 1, 0]);
}

#[test]
fn a_ci_log_that_a_sub_agent_reads_counts_only_before_its_parents_commit() {
    for reads_first in [true, false] {
        let home = Home::new();
        let mut parent = crate::support::Rollout::begin(&home);
        let mut child = crate::support::Rollout::begin_with(
            &home,
            "gpt-5.5",
            json!({
                "source": { "subagent": { "thread_spawn": { "parent_thread_id": parent.id } } },
            }),
        );
        if !reads_first {
            parent.commit();
        }
        child.run("gh run view 7 --log-failed", "test\tfailed").end();
        if reads_first {
            parent.commit();
        }
        parent.end();
        assert_eq!(home.grade(home.path())[0]["signals"]["ci_fixed"], reads_first);
    }
}

#[test]
fn a_session_that_the_sandbox_always_stopped_is_held_and_names_the_permission() {
    let patch = || call("a", "apply_patch", json!({ "input": PATCH }));
    let rejected = "patch rejected: writing is blocked by read-only sandbox";
    for work in [
        [
            call("a", "exec_command", json!({ "cmd": "echo a > a.py" })),
            exited("a", 1, "/bin/bash: line 1: a.py: Read-only file system"),
        ],
        [patch(), output("a", json!(rejected))],
        [patch(), exited("a", 1, "Failed to write file /p/a.py")],
        [
            script(&format!("await tools.apply_patch({})", json!(PATCH))),
            printed("s", "failed", &[&format!("Script error:\n{rejected}")]),
        ],
    ] {
        let session = legacy(&work);
        assert_eq!((&session["status"], &session["unread"]), (&json!("held"), &json!({})));
        assert!(session["reason"].to_string().contains("--sandbox workspace-write"), "{session:#}");
    }
}
