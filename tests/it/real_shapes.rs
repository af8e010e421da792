//! Shapes that real sessions have, and scripted recordings lack.

use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout, grade_one};

const LEAD: &str = "10000000-0000-4000-8000-000000000001";
const OTHER: &str = "20000000-0000-4000-8000-000000000002";
const COMMITTED: &str = "[main 1a2b3c4] x\n 1 file changed";

/// A Claude Code transcript. Its records' ids count up from `first`.
#[derive(Clone)]
struct Transcript {
    records: Vec<Value>,
    first: usize,
}

impl Transcript {
    fn new(first: usize) -> Self {
        Self { records: Vec::new(), first }.add("user", json!("Do it."))
    }

    fn add(mut self, kind: &str, content: Value) -> Self {
        let number = self.first + self.records.len();
        let usage = json!({ "input_tokens": 10, "output_tokens": 5 });
        let message = json!({
            "id": format!("msg_{number}"), "model": "claude-opus-4-6", "content": content,
            "usage": usage,
        });
        self.records.push(json!({
            "type": kind, "uuid": format!("u{number}"), "isSidechain": false, "cwd": "/p",
            "message": message,
            "timestamp": format!("2026-12-20T09:{:02}:{:02}Z", number / 60, number % 60),
        }));
        self
    }

    fn with(mut self, fields: Value) -> Self {
        self.records
            .last_mut()
            .unwrap()
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        self
    }

    fn note(mut self, record: Value) -> Self {
        self.records.push(record);
        self
    }

    fn call(self, id: &str, tool: &str, input: Value) -> Self {
        self.add(
            "assistant",
            json!([{ "type": "tool_use", "id": id, "name": tool, "input": input }]),
        )
    }

    fn result(self, id: &str, text: &str, is_error: bool) -> Self {
        self.add(
            "user",
            json!([
                { "type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error },
            ]),
        )
    }

    fn bash(self, id: &str, command: &str, output: &str) -> Self {
        self.call(id, "Bash", json!({ "command": command })).result(
            id,
            output,
            output.starts_with("Exit code"),
        )
    }

    fn done(self) -> Self {
        self.add("assistant", json!([{ "type": "text", "text": "Done." }]))
    }

    fn write(mut self, home: &Home, name: &str, fields: Value) {
        for record in &mut self.records {
            record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        }
        home.write_log(format!(".claude/projects/-p/{name}.jsonl"), &self.records);
    }

    fn write_main(self, home: &Home, session: &str) {
        self.write(home, session, json!({ "sessionId": session }));
    }

    fn write_agent(self, home: &Home, folder: &str, agent: &str) {
        let fields = json!({ "sessionId": LEAD, "agentId": agent, "isSidechain": true });
        self.write(home, &format!("{LEAD}/subagents/{folder}agent-{agent}"), fields);
    }

    fn grade(self) -> Value {
        let home = Home::new();
        self.write_main(&home, LEAD);
        grade_one(home.path())
    }
}

/// Returns a session's status, and its counts of actions, failed actions and commits.
fn status_and_counts(session: &Value) -> (&str, u64, u64, usize) {
    let signals = &session["signals"];
    let count = |name: &str| signals[name].as_u64().unwrap();
    (
        session["status"].as_str().unwrap(),
        count("actions"),
        count("failed_actions"),
        signals["commits"].as_array().unwrap().len(),
    )
}

#[test]
fn an_early_or_missing_result_holds_the_session_only_if_work_may_be_hidden() {
    let log = Transcript::new(0);
    let commit = || json!({ "command": "git commit -m x" });
    for (case, expected) in [
        (
            log.clone().result("a", COMMITTED, false).call("a", "Bash", commit()),
            ("graded", 1, 0, 1),
        ),
        (log.clone().call("a", "Grep", json!({})), ("graded", 1, 0, 0)),
        (log.clone().call("a", "Bash", commit()), ("held", 1, 0, 0)),
        (log.clone().call("a", "Agent", json!({})), ("held", 1, 0, 0)),
        (log.clone().result("a", "", false), ("held", 0, 0, 0)),
        (
            log.clone()
                .result("a", "a.rs", false)
                .with(json!({ "toolUseResult": { "numFiles": 1 } })),
            ("graded", 1, 0, 0),
        ),
        (log.clone().result("a", "The user doesn't want to proceed", true), ("graded", 0, 0, 0)),
        (
            log.clone().bash("a", "sleep 999", "Exit code 143\nCommand timed out after 2m"),
            ("graded", 1, 0, 0),
        ),
        (
            log.clone().call("a", "Bash", commit()).result(
                "a",
                "<tool_use_error>Sibling tool call errored",
                true,
            ),
            ("graded", 0, 0, 0),
        ),
    ] {
        let shown = json!(case.records);
        assert_eq!(status_and_counts(&case.done().grade()), expected, "{shown}");
    }
}

/// Writes `first`, which is `alone` by itself, and then `second`. The daemon and `grade` must
/// agree.
fn assert_joined(
    first: &dyn Fn(&Home),
    alone: &str,
    second: &dyn Fn(&Home),
    expected: (&str, u64, u64, usize),
) {
    let daemon = Daemon::with("backfill = true\nsettle = '0s'\nidle = '0s'");
    first(&daemon.home);
    daemon.sync();
    assert_eq!(daemon.sessions()[0]["status"], alone);
    second(&daemon.home);
    daemon.sync();
    let [listed] = &daemon.sessions()[..] else { panic!("{:?}", daemon.sessions()) };
    assert_eq!((status_and_counts(listed), &listed["session"]), (expected, &json!(LEAD)));
    assert_eq!(status_and_counts(&grade_one(daemon.home.path().join(".claude"))), expected);
}

#[test]
fn a_run_handed_to_the_background_is_one_session() {
    let start = Transcript::new(0).bash("a", "git commit -m x", COMMITTED);
    let before = |home: &Home| {
        start
            .clone()
            .note(json!({ "type": "continued-in", "continuedInSessionId": OTHER }))
            .write_main(home, LEAD)
    };
    let after = |home: &Home| {
        start.clone().bash("b", "git commit -qm y", "").done().write_main(home, OTHER)
    };
    assert_joined(&before, "held", &after, ("graded", 2, 0, 2));
}

#[test]
fn a_teammate_counts_to_its_lead_whichever_comes_first() {
    let spawned =
        json!({ "toolUseResult": { "status": "teammate_spawned", "name": "b", "team_name": "t" } });
    let lead = |home: &Home| {
        Transcript::new(0)
            .call("a", "Agent", json!({}))
            .result("a", "", false)
            .with(spawned.clone())
            .done()
            .write_main(home, LEAD)
    };
    let fields = json!({ "sessionId": OTHER, "teamName": "t", "agentName": "b" });
    let mate = |home: &Home| {
        Transcript::new(9).bash("b", "git commit -m x", COMMITTED).write(
            home,
            OTHER,
            fields.clone(),
        )
    };
    assert_joined(&lead, "held", &mate, ("graded", 2, 0, 1));
    assert_joined(&mate, "excluded", &lead, ("graded", 2, 0, 1));
}

#[test]
fn a_fork_of_a_sub_agent_gets_nothing_for_its_copy() {
    let home = Home::new();
    let launched = json!({ "toolUseResult": { "agentId": "a1" } });
    Transcript::new(0)
        .call("a", "Agent", json!({}))
        .result("a", "", false)
        .with(launched)
        .done()
        .write_main(&home, LEAD);
    let copied =
        Transcript::new(10).bash("b", "git commit -qm x", "").call("c", "Agent", json!({}));
    copied.clone().result("c", "Launched.", false).write_agent(&home, "", "a1");
    let prompt = json!([
        { "type": "tool_result", "tool_use_id": "c" },
        { "type": "text", "text": "<fork-boilerplate>" },
    ]);
    copied.add("user", prompt).bash("d", "ls", "").write_agent(&home, "", "a2");
    assert_eq!(status_and_counts(&grade_one(home.path())), ("graded", 4, 0, 1));
}

#[test]
fn a_workflow_needs_all_its_agents_and_their_spilled_output() {
    let home = Home::new();
    let launched = json!({ "toolUseResult": { "status": "async_launched", "taskId": "w" } });
    let notice = "<task-notification><task-id>w</task-id><status>completed</status>\
        <agent_count>2</agent_count>";
    let lead =
        Transcript::new(0).call("a", "Workflow", json!({})).result("a", "", false).with(launched);
    lead.add("user", json!(notice)).done().write_main(&home, LEAD);
    let preview = "<persisted-output>\nFull output saved to: /x/tool-results/b.txt\n";
    Transcript::new(10).bash("b", "make; git commit -m x; true", preview).write_agent(
        &home,
        "workflows/wf_1/",
        "a1",
    );
    home.write(format!(".claude/projects/-p/{LEAD}/tool-results/b.txt"), COMMITTED);
    assert_eq!(status_and_counts(&grade_one(home.path())), ("held", 2, 0, 1));
    Transcript::new(20).done().write_agent(&home, "workflows/wf_1/inner/", "a2");
    assert_eq!(status_and_counts(&grade_one(home.path())), ("graded", 2, 0, 1));
}

#[test]
fn replies_that_share_an_id_and_an_advisors_tokens_all_count() {
    let mut gateway = Transcript::new(0).bash("a", "ls", "").bash("b", "ls", "").done();
    for record in &mut gateway.records {
        record["message"]["id"] = json!("msg_1");
    }
    gateway.records[5]["message"]["usage"]["iterations"] = json!([
        { "type": "message", "output_tokens": 5 },
        { "type": "advisor_message", "output_tokens": 700 },
    ]);
    assert_eq!(gateway.grade()["tokens"]["output"], 715);
}

#[test]
fn a_reset_time_is_read_from_the_limits_or_the_message() {
    for (text, limits, reset) in [
        (
            "resets 2pm (UTC)",
            json!({ "status": "rejected", "resetsAt": 1_797_800_400 }),
            "2026-12-20T21:00:00Z",
        ),
        ("resets 8:30am (UTC)", json!(null), "2026-12-21T08:30:00Z"),
        ("resets Jan 2, 2pm (UTC)", json!(null), "2027-01-02T14:00:00Z"),
    ] {
        let error = Transcript::new(0)
            .add("assistant", json!(text))
            .with(json!({ "isApiErrorMessage": true, "quotaLimits": limits }));
        assert_eq!(error.grade()["quota_reset"], reset);
    }
}

fn codex(meta: Value, play: impl FnOnce(&mut Rollout)) -> Value {
    let home = Home::new();
    play(&mut Rollout::begin_with(&home, "gpt-5.5", meta));
    grade_one(home.path())
}

fn token_count(output: u64, limits: Value) -> Value {
    json!({
        "type": "token_count", "info": { "total_token_usage": { "output_tokens": output } },
        "rate_limits": limits,
    })
}

#[test]
fn a_billed_reply_without_items_is_no_provider_error() {
    for (bills, ending) in [(1, "provider_error"), (2, "completed")] {
        let session = codex(json!({}), |run| {
            run.commit();
            for output in 1..=bills {
                run.record("event_msg", token_count(output, json!(null)));
            }
            run.record("event_msg", json!({ "type": "task_complete" }));
        });
        assert_eq!(session["ending"], ending);
    }
}

#[test]
fn a_spent_rate_limit_is_not_cleared_by_another_limits_update() {
    let bucket = |id, used| {
        json!({
            "limit_id": id, "primary": { "used_percent": used, "resets_at": 4_000_000_000_u64 },
        })
    };
    let session = codex(json!({}), |run| {
        run.record("event_msg", token_count(0, bucket("a", 100)));
        run.record("event_msg", token_count(0, bucket("b", 3)));
        run.fail();
    });
    assert_eq!(session["quota_reset"], "2096-10-02T07:06:40Z");
}

#[test]
fn codex_results_in_odd_places_and_words() {
    let session = codex(json!({}), |run| {
        let mut item = |payload| {
            run.record("response_item", payload);
        };
        item(json!({ "type": "function_call_output", "output": "A note from the app." }));
        item(json!({
            "type": "custom_tool_call_output", "call_id": "p",
            "output": "error: Failed to find expected lines",
        }));
        item(json!({
            "type": "custom_tool_call", "call_id": "p", "name": "apply_patch",
            "input": "*** Update File: a",
        }));
        run.record("security_risk_score", json!({ "call_id": "p", "action": "x" }));
        let push = |permissions| json!({ "cmd": "git push", "sandbox_permissions": permissions });
        run.tool("exec_command", push("use_default"), 128, "")
            .tool("exec_command", push("require_escalated"), 0, "")
            .end();
    });
    assert_eq!(
        (status_and_counts(&session), &session["unread"]),
        (("graded", 2, 1, 0), &json!({}))
    );
}

#[test]
fn commands_that_a_script_builds_in_a_loop_are_read() {
    for script in [
        "for (const n of ['a', 'b']) { text(await tools.exec_command({cmd: `touch ${n}`})); }",
        "const all = [['x', 'touch a'], ['y', 'touch b']]; \
         for (const [name, cmd] of all) text(await tools.exec_command({cmd}));",
        "const all = [{cmd: 'touch a'}, {cmd: 'touch b'}]; \
         text(await Promise.all(all.map(async (it) => { \
         const r = await tools.exec_command({cmd: it.cmd}); return r; })));",
    ] {
        let session = codex(json!({ "cli_version": "0.144.6" }), |run| {
            let result = json!({ "text": r#"{"exit_code":0,"output":""}"# });
            let output = json!([{ "text": "Script completed\nOutput:\n" }, result, result]);
            run.record(
                "response_item",
                json!({
                    "type": "custom_tool_call", "call_id": "s", "name": "exec", "input": script,
                }),
            );
            run.record(
                "response_item",
                json!({ "type": "custom_tool_call_output", "call_id": "s", "output": output }),
            )
            .end();
        });
        assert_eq!(
            (status_and_counts(&session), &session["signals"]["file_writes"]),
            (("graded", 2, 0, 0), &json!(["a", "b"])),
            "{script}"
        );
    }
}

#[test]
fn a_review_without_its_parent_is_listed_and_does_not_count() {
    let meta = json!({ "source": { "subagent": "review" }, "parent_thread_id": "gone" });
    let session = codex(meta, |run| {
        run.run("ls", "").end();
    });
    assert_eq!(
        (status_and_counts(&session), &session["session"]),
        (("excluded", 1, 0, 0), &json!("gone"))
    );
    assert!(session["reason"].as_str().unwrap().contains("parent"));
}

#[test]
fn imported_turns_are_not_codexs_work() {
    let session = codex(json!({}), |run| {
        run.record(
            "event_msg",
            json!({ "type": "task_started", "turn_id": "external-import-turn-1" }),
        )
        .commit()
        .end();
    });
    assert_eq!(status_and_counts(&session), ("excluded", 0, 0, 0));
}

#[test]
fn the_turn_marks_that_codexs_migration_makes_up_end_nothing() {
    for (is_answered, ending) in [(false, "interrupted"), (true, "completed")] {
        let home = Home::new();
        let event = |kind| ("event_msg", json!({ "type": kind, "turn_id": "rollout-3" }));
        let answer = json!({ "type": "message", "role": "assistant", "content": [] });
        let meta = json!({ "id": "t", "cwd": "/w", "cli_version": "0.50.0", "source": "exec" });
        let mut records = vec![
            ("session_meta", meta),
            event("task_started"),
            ("event_msg", json!({ "type": "user_message", "message": "Do it." })),
        ];
        records.extend(is_answered.then_some(("response_item", answer)));
        records.push(event("task_complete"));
        let lines = Vec::from_iter(records.into_iter().map(|(kind, payload)| {
            json!({ "timestamp": "2026-12-20T09:00:00Z", "type": kind, "payload": payload })
        }));
        assert_eq!(grade_one(home.write_log("rollout.jsonl", &lines))["ending"], ending);
    }
}

#[test]
fn undoing_does_not_change_how_a_gptme_run_ended() {
    let message = |(second, role): (usize, &str)| {
        let timestamp = format!("2026-12-20T09:00:0{second}");
        json!({ "role": role, "content": "Text.", "timestamp": timestamp })
    };
    let all = Vec::from_iter(["user", "assistant"].repeat(2).into_iter().enumerate().map(message));
    let asked_again = [&all[..2], &[message((5, "user"))]].concat();
    for (backups, log, ending) in [
        (vec![&all[..]], &all[..3], "completed"),
        (vec![&all[..], &all[..3]], &all[..1], "completed"),
        (vec![&all[..]], &asked_again[..], "interrupted"),
        (vec![&all[..3]], &all[..2], "interrupted"),
    ] {
        let home = Home::new();
        for (number, backup) in backups.iter().enumerate() {
            home.write_log(format!("run/branches/main-undo-{number}.jsonl"), backup);
        }
        home.write_log("run/conversation.jsonl", log);
        assert_eq!(grade_one(home.path())["ending"], ending, "{log:?}");
    }
}

#[test]
fn what_gptme_undoes_still_happened() {
    let message = |role, second, content: &str| {
        let tools = if content.starts_with("```") { json!({ "shell": 1 }) } else { json!({}) };
        let timings = json!({ "tool_ms_by_name": tools });
        json!({
            "role": role, "content": content, "timestamp": format!("2026-12-20T09:00:0{second}"),
            "metadata": { "model": "m", "timings": timings },
        })
    };
    let before = [
        message("user", 0, "Do it."),
        message("assistant", 1, "```shell\ngit commit -qm x\n```"),
        message("system", 2, "Ran command: `git commit -qm x`\n\nNo output"),
    ];
    for kept in 1..=2 {
        let home = Home::new();
        let folder = ".local/share/gptme/logs/run";
        home.write_log(format!("{folder}/branches/main-undo-0.jsonl"), &before);
        home.write_log(format!("{folder}/new-side-file.jsonl"), &[json!({ "a": 1 })]);
        let after =
            [&before[..kept], &[message("user", 3, "Stop."), message("assistant", 4, "Done.")]]
                .concat();
        let log = home.write_log(format!("{folder}/conversation.jsonl"), &after);
        for session in [grade_one(home.path()), grade_one(&log)] {
            assert_eq!(
                (status_and_counts(&session), &session["log"]),
                (("graded", 1, 0, 1), &json!(log))
            );
        }
    }
}

#[test]
fn a_copilot_log_without_usage_records_gives_its_model_and_tokens() {
    let event = |(id, (kind, data)): (usize, &(&str, Value))| {
        let time = "2026-12-20T09:00:00Z";
        json!({ "type": kind, "id": id.to_string(), "timestamp": time, "data": data })
    };
    let shutdown = |output| {
        (
            "session.shutdown",
            json!({ "modelMetrics": { "m": { "usage": { "outputTokens": output } } } }),
        )
    };
    let reply = |output| ("assistant.message", json!({ "outputTokens": output }));
    let events = [
        (
            "session.start",
            json!({ "sessionId": "s", "copilotVersion": "1.0.40", "context": { "cwd": "/p" } }),
        ),
        reply(100),
        ("tool.execution_complete", json!({ "toolCallId": "a", "success": true, "model": "m" })),
        (
            "tool.execution_start",
            json!({ "toolCallId": "a", "toolName": "create", "arguments": { "path": "a" } }),
        ),
        shutdown(100),
        reply(300),
        shutdown(300),
        reply(7),
    ];
    let home = Home::new();
    let session = grade_one(
        home.write_log("events.jsonl", &Vec::from_iter(events.iter().enumerate().map(event))),
    );
    assert_eq!(
        (&session["arm"], &session["grade"], &session["tokens"]["output"]),
        (&json!("copilot:m"), &json!(0.4), &json!(407))
    );
}
