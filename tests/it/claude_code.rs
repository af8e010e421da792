//! The Claude Code reader, on recordings and on logs built for what no recording shows.

use serde_json::{Value, json};

use crate::support::{Daemon, Home, fixture, grade, grade_one};

const SESSION: &str = "11111111-2222-4333-8444-555555555555";
const PROJECT: &str = ".claude/projects/-repo";
const COMMIT: &str = "git commit -m 'feat: x'";
const COMMITTED: &str = "[main abc1234] feat: x\n 1 file changed, 1 insertion(+)";

fn recorded(case: &str) -> Value {
    grade_one(fixture(&format!("claude-code/{case}")))
}

fn hashes(session: &Value) -> Vec<&str> {
    let commits = session["signals"]["commits"].as_array().unwrap();
    commits.iter().map(|commit| commit["hash"].as_str().unwrap_or("none")).collect()
}

#[track_caller]
fn assert_graded(session: &Value, grade: f64) {
    assert_eq!(session["status"], "graded", "{session:#}");
    assert_eq!(session["unread"], json!({}));
    assert_eq!(session["grade"], grade, "{session:#}");
}

/// A transcript that opens with a prompt, and has one record a second.
struct Log(Vec<Value>);

impl Log {
    fn new() -> Self {
        Self(Vec::new()).user(json!("Do the work."))
    }

    fn message(mut self, kind: &str, message: Value) -> Self {
        let at = self.0.len();
        self.0.push(json!({
            "type": kind, "message": message, "uuid": format!("record-{at}"), "cwd": "/repo",
            "sessionId": SESSION, "isSidechain": false,
            "timestamp": format!("2026-01-05T10:{:02}:{:02}.000Z", at / 60, at % 60),
        }));
        self
    }

    fn user(self, content: Value) -> Self {
        self.message("user", json!({"content": content}))
    }

    fn reply(self, block: Value) -> Self {
        let id = format!("msg_{}", self.0.len());
        self.message("assistant", json!({"id": id, "model": "claude-opus-4-1", "content": [block]}))
    }

    fn call(self, tool: &str, input: Value) -> Self {
        let id = format!("toolu_{}", self.0.len());
        self.reply(json!({"type": "tool_use", "id": id, "name": tool, "input": input}))
    }

    fn result(self, content: Value, is_error: bool) -> Self {
        let id = format!("toolu_{}", self.0.len() - 1);
        self.user(json!([
            {"type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error}
        ]))
    }

    fn ran(self, tool: &str, input: Value, output: &str) -> Self {
        self.call(tool, input).result(json!(output), false)
    }

    fn failed(self, tool: &str, input: Value, output: &str) -> Self {
        self.call(tool, input).result(json!(output), true)
    }

    fn committed(self) -> Self {
        self.ran("Bash", json!({"command": COMMIT}), COMMITTED)
    }

    fn in_background(self) -> Self {
        self.ran("Bash", json!({"command": COMMIT}), "Command running in background with ID: b1")
    }

    fn done(self) -> Self {
        self.reply(json!({"type": "text", "text": "Done."}))
    }

    fn led_by(mut self, record: Value) -> Self {
        self.0.insert(0, record);
        self
    }

    fn grade_in(&self, home: &Home) -> Value {
        home.write_log(format!("{PROJECT}/{SESSION}.jsonl"), &self.0);
        let mut sessions = home.grade(home.path().join(PROJECT));
        assert_eq!(sessions.len(), 1, "{sessions:#?}");
        sessions.remove(0)
    }

    fn grade(&self) -> Value {
        self.grade_in(&Home::new())
    }
}

#[test]
fn a_transcript_and_a_saved_stream_show_the_same_work() {
    for case in ["edit-commit", "stream"] {
        let session = recorded(case);
        assert_graded(&session, 0.6);
        assert_eq!(session["arm"], "claude-code:claude-sonnet-4-6");
        assert_eq!(session["ending"], "completed");
        assert_eq!(session["signals"]["file_writes"], json!(["src/app.py", "src/util.py"]));
        assert_eq!(
            session["signals"]["tool_calls"],
            json!({"Bash": 1, "Edit": 1, "Read": 1, "Write": 1})
        );
        assert_eq!(
            session["tokens"],
            json!({"input": 50, "output": 250, "cache_read": 62000, "cache_write": 1000})
        );
    }
}

#[test]
fn commits_are_found_in_buried_spilled_and_polled_output() {
    let cases =
        [("buried-commit", "751d86c"), ("huge-output", "c4c9d44"), ("slow-commit", "15b7f8c")];
    for (case, hash) in cases {
        let session = recorded(case);
        assert_graded(&session, 0.6);
        assert_eq!(hashes(&session), [hash], "{case}");
    }
    assert_eq!(recorded("slow-commit")["signals"]["actions"], 2);
}

#[test]
fn a_failed_edit_writes_nothing() {
    let signals = &recorded("failed-edit")["signals"];
    assert_eq!(signals["file_writes"], json!([]));
    assert_eq!(signals["failed_actions"], 1);
}

#[test]
fn a_provider_error_excludes_the_session() {
    let session = recorded("provider-error");
    assert_eq!(session["status"], "excluded");
    assert_eq!(session["ending"], "provider_error");
}

#[test]
fn lessons_come_from_hook_context() {
    let lessons = [
        "tools/read-before-edit.md",
        "tools/stage-files-before-commit.md",
        "workflow/small-commits.md",
    ];
    assert_eq!(recorded("lessons")["lessons"], json!(lessons));
}

#[test]
fn a_fork_gets_no_credit_for_its_copy_even_without_its_parent() {
    for case in ["forked", "branched", "forked-2.0.14", "forked-2.0.50"] {
        let sessions = grade(fixture(&format!("claude-code/{case}")));
        let [parent, fork] = &sessions[..] else { panic!("{case}: {sessions:#?}") };
        assert_graded(parent, 0.6);
        assert_graded(fork, 0.25);

        let home = Home::new();
        let log = std::path::Path::new(fork["log"].as_str().unwrap());
        let alone = grade_one(home.write(log.file_name().unwrap(), std::fs::read(log).unwrap()));
        assert_eq!(alone["signals"]["tool_calls"], json!({"Bash": 1}), "{case}");
        assert_eq!(alone["tokens"], fork["tokens"], "{case}");
    }
}

#[test]
fn a_copy_that_bears_no_sign_is_told_by_its_parent() {
    let home = Home::new();
    let other = "99999999-2222-4333-8444-555555555555";
    let parent = || Log::new().committed().done();
    let mut fork = parent().user(json!("Look.")).ran("LS", json!({"path": "/repo"}), "src").done();
    for record in &mut fork.0 {
        record["sessionId"] = json!(other);
    }
    home.write_log(format!("{PROJECT}/{SESSION}.jsonl"), &parent().0);
    home.write_log(format!("{PROJECT}/{other}.jsonl"), &fork.0);
    let sessions = home.grade(home.path().join(PROJECT));
    assert_eq!(sessions.iter().map(hashes).collect::<Vec<_>>(), [vec!["abc1234"], vec![]]);
}

#[test]
fn signs_of_a_fork_do_not_drop_a_sessions_own_work() {
    let own_summary = json!({"type": "summary", "summary": "Work", "leafUuid": "record-3"});
    let queued_early = json!({
        "type": "queue-operation", "operation": "enqueue", "sessionId": SESSION,
        "timestamp": "2026-01-05T10:00:30.000Z",
    });
    for record in [own_summary, queued_early] {
        assert_graded(&Log::new().committed().done().led_by(record).grade(), 0.6);
    }
    let mut backwards = Log::new().committed().done();
    backwards.0[1]["timestamp"] = json!("2026-01-05T09:00:00.000Z");
    let launch = json!({
        "type": "queue-operation", "operation": "dequeue", "sessionId": SESSION,
        "timestamp": "2026-01-05T09:59:59.000Z",
    });
    assert_graded(&backwards.led_by(launch).grade(), 0.6);
}

#[test]
fn a_possible_fork_without_timestamps_is_held() {
    let mut log = Log::new().committed().done();
    for record in &mut log.0 {
        record["timestamp"] = Value::Null;
    }
    let summary = json!({"type": "summary", "summary": "Work", "leafUuid": "record-3"});
    assert_eq!(log.led_by(summary).grade()["status"], "held");
}

#[test]
fn records_written_twice_count_once() {
    let mut log = Log::new().committed().done();
    log.0.extend(log.0.clone());
    let session = log.grade();
    assert_graded(&session, 0.6);
    assert_eq!(session["signals"]["tool_calls"], json!({"Bash": 1}));
}

#[test]
fn sub_agents_count_to_their_session_in_every_layout() {
    for case in ["subagent", "subagent-2.0.14", "subagent-2.0.50"] {
        let session = recorded(case);
        assert_graded(&session, 0.6);
        assert_eq!(session["signals"]["file_writes"], json!(["src/sub.py"]), "{case}");
        assert_eq!(session["signals"]["actions"], 3, "{case}");
    }
}

#[test]
fn a_missing_sub_agent_log_is_shown() {
    let mut log = Log::new().ran("Agent", json!({"prompt": "Commit."}), "Committed.").done();
    log.0[2]["toolUseResult"] = json!({"status": "completed", "agentId": "a1"});
    assert_eq!(log.grade()["unread"], json!({"missing:sub-agent-log": 1}));
    assert_eq!(log.grade()["status"], "held");
}

fn as_sub_agent(mut log: Log, agent: &str) -> Vec<Value> {
    let mut parent = Value::Null;
    for (at, record) in log.0.iter_mut().enumerate() {
        record["isSidechain"] = json!(true);
        record["agentId"] = json!(agent);
        record["uuid"] = json!(format!("{agent}-{at}"));
        record["parentUuid"] = std::mem::replace(&mut parent, record["uuid"].clone());
    }
    log.0
}

#[test]
fn warm_up_agents_do_not_name_the_arm() {
    let home = Home::new();
    for agent in ["a1", "a2", "b1", "b2"] {
        let empty = Log(Vec::new());
        let opening = if agent.starts_with('a') { empty.user(json!("Warmup")) } else { empty };
        let mut records = as_sub_agent(opening.done(), agent);
        records.last_mut().unwrap()["message"]["model"] = json!("claude-haiku-4-5");
        home.write_log(format!("{PROJECT}/agent-{agent}.jsonl"), &records);
    }
    assert_eq!(Log::new().done().grade_in(&home)["model"], "claude-opus-4-1");
}

#[test]
fn spilled_text_is_read_for_sub_agents_and_hooks() {
    let preview = |name: &str| {
        format!("<persisted-output>\nOutput too large. Full output saved to: /moved/{name}\n\n...")
    };
    let home = Home::new();
    let side = format!("{PROJECT}/{SESSION}");
    home.write(format!("{side}/tool-results/out.txt"), COMMITTED);
    home.write(format!("{side}/tool-results/hook.txt"), "## Matched Lessons\n*Source: a/b.md*\n");
    let agent = Log::new().ran("Bash", json!({"command": COMMIT}), &preview("out.txt")).done();
    home.write_log(format!("{side}/subagents/agent-a1.jsonl"), &as_sub_agent(agent, "a1"));
    let mut log = Log::new().done();
    let context = json!({"type": "hook_additional_context", "content": [preview("hook.txt")]});
    log.0.push(json!({"type": "attachment", "attachment": context}));
    let session = log.grade_in(&home);
    assert_eq!(hashes(&session), ["abc1234"]);
    assert_eq!(session["lessons"], json!(["a/b.md"]));
}

#[test]
fn a_polled_background_command_counts_once() {
    for (tool, key, tag) in
        [("BashOutput", "bash_id", "stdout"), ("TaskOutput", "task_id", "output")]
    {
        let finished = format!(
            "<status>completed</status>\n\n<exit_code>0</exit_code>\n\n\
             <{tag}>\n{COMMITTED}\n</{tag}>"
        );
        let log =
            Log::new().in_background().ran(tool, json!({key: "b1"}), "<status>running</status>");
        let log =
            log.ran(tool, json!({key: "b1"}), &finished).ran(tool, json!({key: "b1"}), &finished);
        let session = log.done().grade();
        assert_eq!(hashes(&session), ["abc1234"], "{tool}");
        assert_eq!(session["signals"]["actions"], 1, "{tool}");
    }
}

#[test]
fn a_notification_gives_a_background_commands_status() {
    let notice = "<task-notification>\n<task-id>b1</task-id>\n<status>failed</status>\n\
        <summary>Background command \"Commit\" failed with exit code 1</summary>\n\
        </task-notification>";
    let session = Log::new().in_background().done().user(json!(notice)).done().grade();
    assert_eq!(session["signals"]["failed_actions"], 1);
    assert!(hashes(&session).is_empty());
}

#[test]
fn older_tools_are_known_and_bookkeeping_is_no_action() {
    let session = Log::new()
        .ran("TodoWrite", json!({"todos": []}), "Saved")
        .ran("LS", json!({"path": "/repo"}), "- a.py")
        .ran("MultiEdit", json!({"file_path": "/repo/a.py", "edits": []}), "Applied 2 edits")
        .ran("NotebookEdit", json!({"notebook_path": "/repo/b.ipynb"}), "Updated cell 1")
        .done()
        .grade();
    assert_graded(&session, 0.4);
    assert_eq!(session["signals"]["actions"], 3);
}

#[test]
fn what_was_refused_or_typed_by_the_user_is_no_work() {
    let session = Log::new()
        .user(json!(format!("<bash-input>{COMMIT}</bash-input>")))
        .user(json!(format!("<bash-stdout>{COMMITTED}</bash-stdout>")))
        .failed("Bash", json!({"command": "echo x > a.txt"}), "The user doesn't want to proceed.")
        .user(json!([{"type": "text", "text": "[Request interrupted by user for tool use]"}]))
        .grade();
    assert!(hashes(&session).is_empty());
    assert_eq!(session["signals"]["file_writes"], json!([]));
    assert_eq!(session["ending"], "interrupted");
}

#[test]
fn a_commit_before_a_failure_counts() {
    let input = json!({"command": format!("{COMMIT} && git push")});
    let output = format!("Exit code 128\n{COMMITTED}\nfatal: no remote");
    let session = Log::new().failed("Bash", input, &output).done().grade();
    assert_eq!(hashes(&session), ["abc1234"]);
    assert_eq!(session["signals"]["failed_actions"], 1);
}

#[test]
fn unreadable_work_holds_the_session() {
    let bash = || Log::new().call("Bash", json!({"command": COMMIT}));
    let cases = [
        ("tool:Shell", Log::new().ran("Shell", json!({"command": COMMIT}), COMMITTED)),
        ("field:Bash.command", Log::new().ran("Bash", json!({"line": COMMIT}), COMMITTED)),
        ("result:Bash", bash().result(json!({"lines": [COMMITTED]}), false)),
        ("result-without-call", Log::new().result(json!(COMMITTED), false)),
        ("call-without-result", bash()),
    ];
    for (kind, log) in cases {
        let session = log.done().grade();
        assert_eq!(session["status"], "held", "{kind}");
        assert!(session["unread"].get(kind).is_some(), "{session:#}");
    }
}

#[test]
fn cut_off_and_mistaken_calls_hold_nothing() {
    let killed = || Log::new().call("Bash", json!({"command": "sleep 60"}));
    let mistake = "<tool_use_error>InputValidationError: file_path is missing</tool_use_error>";
    let resumed = killed().user(json!("Go on.")).done();
    for log in [killed(), resumed, Log::new().failed("Write", json!({}), mistake).done()] {
        let session = log.grade();
        assert_eq!(session["status"], "graded", "{session:#}");
    }
    assert_eq!(killed().grade()["ending"], "interrupted");
}

#[test]
fn a_reply_whose_usage_grows_from_line_to_line_counts_its_largest() {
    let part = |output: u64| {
        let usage = json!({"input_tokens": 10, "output_tokens": output});
        json!({
            "id": "msg_1", "model": "m", "content": [{"type": "text", "text": "…"}],
            "usage": usage,
        })
    };
    let log = [1, 80, 30]
        .into_iter()
        .fold(Log::new(), |log, output| log.message("assistant", part(output)));
    let home = Home::new();
    let tokens = &grade_one(home.write_log(format!("{PROJECT}/{SESSION}.jsonl"), &log.0))["tokens"];
    assert_eq!((&tokens["input"], &tokens["output"]), (&json!(10), &json!(80)));
}

#[test]
fn more_unanswered_calls_than_are_remembered_each_count_once() {
    let log = (0..1500).fold(Log::new(), |log, _| log.call("Bash", json!({"command": "ls"})));
    let home = Home::new();
    let session = grade_one(home.write_log(format!("{PROJECT}/{SESSION}.jsonl"), &log.0));
    assert_eq!(session["signals"]["actions"], 1500);
}

#[test]
fn a_monitors_events_are_its_commands_output() {
    let mut log = Log::new().ran("Monitor", json!({"command": COMMIT}), "Monitor started");
    log.0.last_mut().unwrap()["toolUseResult"] = json!({"taskId": "m1"});
    let notice = format!(
        "<task-notification><task-id>m1</task-id><status>completed</status>\
         <event>{COMMITTED}</event></task-notification>"
    );
    assert_eq!(hashes(&log.user(json!(notice)).done().grade()), ["abc1234"]);
}

#[test]
fn a_command_that_was_stopped_while_it_ran_did_not_fail() {
    let mut log = Log::new().failed("Bash", json!({"command": "make"}), "The user doesn't want to");
    log.0.last_mut().unwrap()["toolCallEnded"] = json!("stopped_during_run");
    assert_graded(&log.grade(), 0.25);
}

#[test]
fn a_log_that_has_only_its_first_note_is_not_called_unrecognised() {
    let daemon = Daemon::start();
    let note = json!({"type": "api-request-route", "sessionId": SESSION});
    daemon.home.write_log(format!("{PROJECT}/{SESSION}.jsonl"), &[note]);
    daemon.sync();
    assert_eq!(daemon.call("status", json!({}))["unrecognised"], json!([]));
}

#[test]
fn a_sub_agents_provider_error_is_no_failure() {
    let log =
        Log::new().failed("Agent", json!({}), "Agent terminated early due to an API error: 500");
    assert_graded(&log.done().grade(), 0.25);
}

#[test]
fn a_fork_of_a_fork_ranks_by_when_its_copy_was_stamped() {
    let home = Home::new();
    let original = Log::new().committed().done();
    let marked = Log(original.0.clone())
        .user(json!("More."))
        .ran("Read", json!({"file_path": "a"}), "")
        .done();
    let unmarked = Log(marked.0.clone()).user(json!("Thanks.")).done();
    for (number, mut log) in [original, marked, unmarked].into_iter().enumerate() {
        let id = SESSION.replace('1', &number.to_string());
        for (at, record) in log.0.iter_mut().enumerate() {
            record["sessionId"] = json!(id);
            record["timestamp"] = json!(format!("2026-01-05T1{number}:00:{at:02}Z"));
            if number == 1 && at < 4 {
                record["forkedFrom"] = json!({});
            }
        }
        home.write_log(format!("{PROJECT}/{id}.jsonl"), &log.0);
    }
    let grades: Vec<_> =
        home.grade(home.path()).iter().map(|session| session["grade"].clone()).collect();
    assert_eq!(grades, [0.6, 0.25, 0.1]);
}

#[test]
fn a_session_that_was_always_refused_is_held_and_names_the_permission() {
    let write = json!({"file_path": "/repo/a.py", "content": "a"});
    let redirect = json!({"command": "echo a > a.py"});
    for (tool, input, answer) in [
        ("Write", &write, "Claude requested permissions to write to /repo/a.py"),
        ("Write", &write, "EROFS: read-only file system, open '/repo/a.py'"),
        ("Bash", &redirect, "Output redirection to 'a.py' was blocked. For security, Claude Code"),
    ] {
        let session = Log::new().failed(tool, input.clone(), answer).done().grade();
        assert_eq!(session["status"], "held", "{answer}");
        assert!(session["reason"].to_string().contains("--permission-mode"), "{session:#}");
    }
}

#[test]
fn a_call_that_a_hook_denied_or_a_shutdown_cut_off_does_not_fail() {
    let cut_off = "Exit code 137\n\n\nThis command was cut off: it was killed while Claude Code \
                   was shutting down, so any exit code comes from the kill, not from the command.";
    for (tool, input, error) in [
        ("Bash", json!({"command": "rm a"}), "Hook PreToolUse:Bash denied this tool"),
        ("Edit", json!({"file_path": "/repo/a"}), "Hook PreToolUse:Edit denied this tool"),
        ("Bash", json!({"command": "sleep 40"}), cut_off),
    ] {
        let session = Log::new().committed().failed(tool, input, error).done().grade();
        assert_eq!(session["status"], "graded", "{error}");
        assert_eq!(session["signals"]["failed_actions"], 0, "{error}");
    }
}

#[test]
fn a_rerun_is_the_command_that_it_repeats() {
    let rerun = |alias: &str| {
        Log::new()
            .failed("Bash", json!({"command": COMMIT}), "Exit code 1\nlint\n[rerun: b1]")
            .ran("Bash", json!({"rerun": alias}), &format!("{COMMITTED}\n[rerun: b2]"))
            .done()
            .grade()
    };
    let known = rerun("b1");
    assert_eq!(hashes(&known), ["abc1234"]);
    assert_eq!(known["signals"]["retries"], 1);
    let unknown = rerun("b7");
    assert_eq!(unknown["status"], "held");
    assert_eq!(unknown["unread"], json!({"field:Bash.rerun": 1}));
}

#[test]
fn a_mapping_is_suggested_only_if_it_reads_every_call_of_an_unknown_tool() {
    for (tool, inputs, is_suggested) in [
        ("Run", vec![json!({"cmd": "ls"}), json!({"cmd": COMMIT})], true),
        ("Run", vec![json!({"cmd": "ls"}), json!({"script": COMMIT})], false),
        ("Put", vec![json!({"path": {"name": "a"}, "content": "x"})], false),
        ("Bash", vec![json!({"cmd": COMMIT})], false),
    ] {
        let log = inputs.into_iter().fold(Log::new(), |log, input| log.ran(tool, input, ""));
        let session = log.done().grade();
        assert_eq!(session["status"], "held");
        assert_eq!(
            session["unread_examples"][0]["remedy"].is_string(),
            is_suggested,
            "{session:#}"
        );
    }
}

#[test]
fn status_shows_the_quota_that_a_stream_reports() {
    let resets = jiff::Timestamp::now().as_second() + 3600;
    let limits = json!({ "rateLimitType": "five_hour", "utilization": 0.5, "resetsAt": resets });
    let stream = fixture("claude-code/stream").join("stream/session.jsonl");
    let stream = std::fs::read_to_string(stream).unwrap();
    let (first, rest) = stream.split_once('\n').unwrap();
    let event = json!({ "type": "rate_limit_event", "rate_limit_info": limits });
    let daemon = Daemon::with("backfill = true");
    let log = daemon.home.write("stream.jsonl", format!("{first}\n{event}\n{rest}"));
    daemon.call("finish", json!({ "log": log }));
    let status = daemon.home.stdout(&["status"]);
    assert!(status.contains("claude-code has used 50% of its 5-hour quota"), "{status}");
}
