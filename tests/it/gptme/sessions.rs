//! Whole sessions: recordings, families, endings, times and side files.

use serde_json::json;

use super::{COMMITTED, LOGS, Log, hashes, ran};
use crate::support::{Home, fixture, grade, grade_one};

#[test]
fn recordings_get_their_grades() {
    let edits = json!(["src/app.py", "src/util.py"]);
    let plans: Vec<_> = (1..=5).map(|n| format!("docs/plan-{n}.md")).collect();
    let late = json!(["src/app.py", "src/late.py", "src/util.py"]);
    for (case, grade, actions, writes, commits) in [
        ("edit-commit", 0.6, 3, edits.clone(), json!(["e56fcb5"])),
        ("xml-format", 0.6, 3, edits.clone(), json!(["caa184a"])),
        ("tool-format", 0.6, 3, edits, json!(["8167d33"])),
        ("buried-commit", 0.6, 7, json!(plans), json!(["3f6a8c3"])),
        ("failed-edit", 0.15, 1, json!([]), json!([])),
        ("subagent", 0.6, 3, json!(["src/sub.py"]), json!(["6d11e91"])),
        ("compacted", 0.7, 5, late, json!(["7eec56a", "92b028b"])),
        ("background", 0.6, 2, json!(["src/s.py"]), json!(["43d4319"])),
        ("killed", 0.4, 1, json!(["src/k.py"]), json!([])),
    ] {
        let record = grade_one(fixture(&format!("gptme/{case}")));
        let mut written = record["signals"]["file_writes"].as_array().unwrap().clone();
        written.sort_by_key(ToString::to_string);
        assert_eq!(record["unread"], json!({}), "{case}");
        assert_eq!(record["grade"], grade, "{case}");
        assert_eq!(record["signals"]["actions"], actions, "{case}");
        assert_eq!(json!(written), writes, "{case}");
        assert_eq!(hashes(&record["signals"]), commits, "{case}");
    }
}

#[test]
fn a_session_is_named_for_its_folder() {
    let record = grade_one(fixture("gptme/edit-commit"));
    assert_eq!(record["session"], "2026-12-25-running-crazy-seal");
    assert_eq!(record["arm"], "gptme:claude-sonnet-4-6");
    let calls = json!({"patch": 1, "save": 1, "shell": 1, "complete": 1});
    assert_eq!(record["signals"]["tool_calls"], calls);
}

#[test]
fn a_log_that_was_saved_elsewhere_is_named_for_its_file() {
    let home = Home::new();
    let saved = home.write_log("saved/tuesday.jsonl", &Log::new().reply("Hello.", &[]).0);
    assert_eq!(home.grade(saved)[0]["session"], "tuesday");
}

#[test]
fn endings_are_told_apart() {
    for (case, ending) in [
        ("edit-commit", "completed"),
        ("killed", "interrupted"),
        ("provider-error", "provider_error"),
    ] {
        assert_eq!(grade_one(fixture(&format!("gptme/{case}")))["ending"], ending);
    }
    let failed = Log::new().reply("Hello.", &[]).user("More.").system("LLM request failed: 529");
    assert_eq!(failed.grade()["status"], "excluded");
    assert_eq!(failed.user("Again.").reply("Done.", &[]).grade()["ending"], "completed");
    assert_eq!(Log::new().reply("I will... ^C Interrupted", &[]).grade()["ending"], "interrupted");
}

#[test]
fn lessons_come_from_every_injection() {
    let record = grade_one(fixture("gptme/lessons"));
    let mut lessons = record["lessons"].as_array().unwrap().clone();
    lessons.sort_by_key(ToString::to_string);
    let expected = [
        "tools/patch-exact-text.md",
        "tools/stage-files-before-commit.md",
        "workflow/small-modules.md",
    ];
    assert_eq!(lessons, expected);
}

#[test]
fn a_fork_gets_no_credit_for_what_it_copied() {
    let records = grade(fixture("gptme/forked"));
    let of =
        |session| &records.iter().find(|record| record["session"] == session).unwrap()["grade"];
    assert_eq!(of("2026-12-25-singing-hungry-dinosaur"), 0.6);
    assert_eq!(of("second-try"), 0.25);
}

#[test]
fn a_sub_agent_gets_no_credit_for_its_parents_messages() {
    let home = Home::new();
    let parent = Log::new().block("save a.py", "A", "Saved to a.py");
    let meta = json!({"parent_logdir": "/logs/session", "fork_message_count": parent.0.len()});
    parent.clone().block("save b.py", "B", "Saved to b.py").write(&home, "subagent-b-1234");
    home.write(format!("{LOGS}/subagent-b-1234/subagent-meta.json"), meta.to_string());
    let signals = &parent.grade_in(&home)["signals"];
    assert_eq!(signals["file_writes"], json!(["a.py", "b.py"]));
    assert_eq!(signals["actions"], 2);
}

#[test]
fn history_lost_to_compaction_holds_the_session() {
    let log =
        Log::new().system("Previous conversation resumed from RESUME.md:").reply("Summary", &[]);
    assert_eq!(log.grade()["status"], "held");
}

#[test]
fn local_times_take_their_offset_from_the_prompt() {
    let stated =
        Log::with_prompt("You are gptme v0.35.1\n**Local date:** 2026-12-25 JST (UTC+09:00)");
    assert_eq!(stated.grade()["started"], "2026-12-25T00:00:01Z");
}

#[test]
fn local_times_take_their_offset_from_the_events() {
    let home = Home::new();
    assert_eq!(Log::new().grade_in(&home)["started"], "2026-12-25T09:00:01Z");
    let message = json!({"timestamp": "2026-12-25T09:00:01"});
    let event = json!({"ts": "2026-12-25T12:30:04+00:00", "payload": {"message": message}});
    home.write_log(format!("{LOGS}/session/events.jsonl"), &[event]);
    assert_eq!(Log::new().grade_in(&home)["started"], "2026-12-25T12:30:01Z");
}

#[test]
fn copies_in_a_session_folder_are_no_sessions() {
    let home = Home::new();
    let log = Log::new().reply("Hello.", &[]);
    log.write(&home, "views");
    for copy in ["views/compacted-001.jsonl", "branches/main-undo-0.jsonl"] {
        home.write_log(format!("{LOGS}/views/{copy}"), &log.0);
    }
    let [record] = home.grade(home.path()).try_into().unwrap();
    assert_eq!(record["session"], "views");
}

#[test]
fn shortened_output_is_read_from_its_saved_file() {
    let home = Home::new();
    let cut = "... (output truncated, full output saved to /old/tool-outputs/shell/1.txt) ...";
    let command = "git commit -m x; make";
    home.write(format!("{LOGS}/session/tool-outputs/shell/1.txt"), format!("a\n{COMMITTED}\nz\n"));
    let log = Log::new().block("shell", command, &ran(command, &format!("a\n{cut}\nz")));
    assert_eq!(hashes(&log.grade_in(&home)["signals"]), json!(["abc1234"]));
}

#[test]
fn version_0_33_cannot_link_a_sub_agent_to_its_parent() {
    let start = |version| {
        Log::with_prompt(&format!("You are Bob, an agent running in gptme v{version}, ready."))
            .block("ipython", "subagent('a', 'Commit.')", "Executed code block.\n\n")
            .grade()
    };
    assert_eq!(start("0.33.0")["unread"]["unlinked-sub-agent"], 1);
    assert!(start("0.34.0")["unread"]["unlinked-sub-agent"].is_null());
}
