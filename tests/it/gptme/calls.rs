//! Which blocks ran, and which result belongs to which.

use serde_json::json;

use super::{COMMITTED, Log, hashes, ran};
use crate::support::Home;

#[test]
fn blocks_that_never_ran_are_no_actions() {
    let text = "<think>\n```save thought.py\nT\n```\n</think>\n\
        ```bash\ngit commit -m x\n```\n\n\
        ```\n@save(call_1): {\"path\": \"quoted.py\"}\n```\n\n\
        ```save notes.md\nRun:\n```save nested.py\nN\n```\nThat is all.\n```\n\n\
        ```read notes.md\n```";
    let signals = Log::new()
        .reply(text, &["save"])
        .system("Saved to notes.md")
        .reply("```shell\ngit commit -qm x\n```", &[])
        .signals();
    assert_eq!(signals["file_writes"], json!(["notes.md"]));
    assert_eq!(signals["tool_calls"], json!({"save": 1}));
}

#[test]
fn a_fence_inside_a_script_does_not_end_it() {
    for writer in ["cat > a.md <<'EOF'\n```\nit's\n```\nmore\nEOF", "echo '\n```\n\n' > a.md"] {
        let script = format!("{writer}\ngit commit -m x");
        let signals =
            Log::new().block("shell", &script, &ran("... (7 lines)", COMMITTED)).signals();
        assert_eq!(signals["file_writes"], json!(["a.md"]));
        assert_eq!(hashes(&signals), json!(["abc1234"]));
    }
}

#[test]
fn results_pair_by_order_past_notices() {
    let text = "```save my notes.md\nA\n```\n\n```patch b.py\nB\n```\n\n\
        ```shell\ncd src\n```\n```append c.py\nC\n```";
    let signals = Log::new()
        .reply(text, &["save", "patch", "shell", "append"])
        .system("Saved to my notes.md (overwritten)")
        .system("A word from a hook.")
        .system("Error during execution: Patch failed")
        .system("Shellcheck found potential issues:\n```\nSC2164\n```")
        .system("Ran allowlisted command: `cd src`\n\nNo output\n")
        .system("<system_info>Working directory changed to: /work/project/src</system_info>")
        .system("Appended to c.py")
        .signals();
    assert_eq!(signals["file_writes"], json!(["my notes.md", "src/c.py"]));
    assert_eq!((&signals["actions"], &signals["failed_actions"]), (&json!(4), &json!(1)));
}

#[test]
fn xml_calls_run_grouped_by_tool() {
    let text = "```save fenced.py\nF\n```\n\n<tool-use><save args=\"a.py\">A</save></tool-use>\
        <tool-use><patch args=\"b.py\">B</patch><save args=\"c&amp;d.py\">C</save></tool-use>\
        <function_calls><invoke name=\"shell\">true &amp;&amp; git commit -m x</invoke></function_calls>";
    let signals = Log::with_prompt("You are gptme\n<working-directory>/work</working-directory>")
        .reply(text, &["save", "patch", "shell"])
        .system("Error during execution: Permission denied")
        .system("Saved to c&d.py")
        .system("Error during execution: Patch failed")
        .system(&ran("true && git commit -m x", COMMITTED))
        .signals();
    assert_eq!(signals["file_writes"], json!(["c&d.py"]));
    assert_eq!(hashes(&signals), json!(["abc1234"]));
}

#[test]
fn fences_run_before_native_calls() {
    let text = "@save(call_1): {\"path\": \"a.py\", \"content\": \"A\"}\n```save b.py\nB\n```";
    let log = Log::new().reply(text, &["save"]).system("Declined by user");
    assert_eq!(log.result("call_1", "Saved to a.py").signals()["file_writes"], json!(["a.py"]));
}

#[test]
fn a_log_without_timings_is_read_by_its_results() {
    let reply = json!({"role": "assistant", "content": "```save a.py\nA\n```"});
    let signals = Log::new().push(reply).system("Saved to a.py").signals();
    assert_eq!(signals["file_writes"], json!(["a.py"]));
}

#[test]
fn an_interruption_stops_the_calls_after_it() {
    let text = "@shell(call_1): {\"command\": \"sleep 99\"}\n@save(call_2): {\"path\": \"a.py\"}";
    let log = Log::new()
        .reply(text, &["shell"])
        .system("Command interrupted: `sleep 99`\n\nNo output before interruption\n\nProcess interrupted\n")
        .result("call_1", "Interrupted by user")
        .result("call_2", "Tool 'save' was not executed (interrupted).");
    assert_eq!(log.signals()["actions"], 1);
    assert_eq!(log.grade()["ending"], "interrupted");
}

#[test]
fn what_the_user_ran_is_not_the_agents_work() {
    let signals =
        Log::new().reply("Hello.", &[]).system(&ran("git commit -m x", COMMITTED)).signals();
    assert_eq!(signals["actions"], 0);
}

#[test]
fn what_cannot_be_read_holds_the_session() {
    let save = || Log::new().reply("```save a.py\nA\n```", &["save"]);
    for (log, kind) in [
        (save().system("Wrote a.py"), "call-without-result"),
        (save().reply("Done.", &[]), "call-without-result"),
        (Log::new().system("Saved to a.py"), "result-without-call"),
        (Log::new().reply("[[save a.py]]", &["save"]), "call:save"),
        (
            Log::new().block("shell", "make", "Ran command: `make`\n\n`no`\n\nExit: 2\n"),
            "result:shell",
        ),
        (Log::new().block("run", "make", "ok"), "tool:run"),
    ] {
        let record = log.reply("Done.", &[]).grade();
        assert_eq!(record["status"], "held", "{kind}");
        assert!(record["unread"].get(kind).is_some(), "{kind}: {record}");
    }
}

#[test]
fn a_mapping_makes_a_plugin_tool_readable() {
    let home = Home::new();
    home.configure("[tools.gptme]\nrun = { as = \"command\" }\n");
    let record = Log::new().block("run", "git commit -m x", COMMITTED).grade_in(&home);
    assert_eq!(record["grade"], 0.6);
}

#[test]
fn a_tool_that_only_reads_holds_nothing() {
    let record =
        Log::new().block("docs.search", r#"{"query": "x"}"#, "Saved to disk: 3 pages").grade();
    assert_eq!(record["grade"], 0.25);
}

#[test]
fn a_call_that_a_hook_blocked_does_not_fail() {
    for denial in ["Blocked by guardrail: Secret path", "Blocked by anomaly_watchdog: a storm"] {
        let log = Log::new().reply("```shell\nrm a\n```", &["shell"]).system(denial);
        let signals =
            log.reply("```save a.py\nA\n```", &["save"]).system("Saved to a.py").signals();
        assert_eq!((&signals["actions"], &signals["failed_actions"]), (&json!(2), &json!(0)));
    }
}
