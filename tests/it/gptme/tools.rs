//! The work that each built-in tool can do.

use serde_json::json;

use super::{COMMITTED, Log, hashes, ran};

#[test]
fn a_commands_status_is_its_results_last_line() {
    let signals = Log::new()
        .block("shell", "cat log", &ran("cat log", "a\nReturn code: 2"))
        .block(
            "shell",
            "git commit -qm x",
            "Ran command: `git commit -qm x`\n\n`no`\n\nReturn code: 1\n",
        )
        .block(
            "shell",
            "make",
            "Command timed out (after 1.0s): `make`\n\nNo output before timeout\n",
        )
        .signals();
    assert_eq!(signals["failed_actions"], 1);
    assert_eq!(signals["commits"], json!([]));
}

#[test]
fn a_denied_command_did_nothing() {
    let denial = "Command denied: `git add -A `\n\nName the files.";
    let signals = Log::new().block("shell", "git add -A && git commit -qm x", denial).signals();
    assert_eq!(signals["commits"], json!([]));
}

#[test]
fn one_line_of_output_is_inline() {
    let result = "Ran command: `git commit -m x | head -1`\n\n`[main abc1234] x`\n\n";
    let signals = Log::new().block("shell", "git commit -m x | head -1", result).signals();
    assert_eq!(hashes(&signals), json!(["abc1234"]));
}

#[test]
fn a_job_of_version_0_33_is_one_action() {
    let status =
        format!("**Job #1** - Finished (exit code: 0) (1.0s)\n\n```stdout\n{COMMITTED}\n```");
    let signals = Log::new()
        .block("shell", "bg git commit -m x", "Started background job **#1**: `git commit -m x`")
        .block("shell", "jobs", "**Background Jobs:**\n- #1")
        .block("shell", "output 1", &status)
        .block("shell", "output 1", &status)
        .signals();
    assert_eq!(signals["actions"], 1);
    assert_eq!(hashes(&signals), json!(["abc1234"]));
}

#[test]
fn every_editing_tool_writes() {
    let signals = Log::new()
        .block(
            "patch_many",
            "=== PATH: a.py ===\nA\n=== PATH: b.py ===\nB",
            "Applied 2 hunk(s) atomically",
        )
        .block("morph c.py", "C", "Edit successfully applied with morph to `c.py`")
        .block(
            "hashline_edit d.py",
            "D",
            "hashline_edit applied to `/work/project/d.py` (1 operation)",
        )
        .block("patch_many e.py", "E", "Atomic patch aborted: file not found `e.py`.")
        .block("morph f.py", "F", "Warning: Morph edit resulted in no changes to `f.py`")
        .signals();
    assert_eq!(signals["file_writes"], json!(["a.py", "b.py", "c.py", "d.py"]));
    assert_eq!(signals["failed_actions"], 1);
}

#[test]
fn the_gh_tool_runs_gh() {
    let signals = Log::new()
        .block("gh", "pr create --title 'a; b' --body c", "https://github.com/o/r/pull/7")
        .block("gh pr merge 7", "", "Pull request #7 merged successfully.")
        .block("gh issue close 8", "", "Error (exit 1)\n\nstderr:\nnot found")
        .signals();
    assert_eq!(signals["prs_opened"], 1);
    assert_eq!(signals["prs_merged"], 1);
    assert_eq!(signals["issues_closed"], 0);
}

#[test]
fn a_commit_typed_into_tmux_is_seen_when_the_pane_is() {
    let screen = format!("Pane content:\n```output\n$ git commit -m x\n{COMMITTED}\n```");
    let signals = Log::new()
        .block(
            "tmux",
            "new-session bash; send-keys 0 'git commit -m x' Enter",
            "Running `bash` in session gptme_0.\n```output\n$\n```",
        )
        .system(
            "Sent ''git commit -m x' Enter' to pane `gptme_0`\n```output\n$ git commit -m x\n```",
        )
        .block("tmux", "inspect-pane gptme_0", &screen)
        .block("tmux", "inspect-pane gptme_0", &screen)
        .signals();
    assert_eq!(signals["actions"], 2);
    assert_eq!(hashes(&signals), json!(["abc1234"]));
}

#[test]
fn ipython_commits_only_through_a_shell_of_its_own() {
    let result = format!("Executed code block.\n\n````stdout\n{COMMITTED}\n````\n\n");
    for (cell, commits) in [
        ("!git commit -m x", json!(["abc1234"])),
        ("%%bash\ngit commit -m x", json!(["abc1234"])),
        ("subagent_wait('a')", json!([])),
        ("print(open('log').read())", json!([])),
    ] {
        assert_eq!(
            hashes(&Log::new().block("ipython", cell, &result).signals()),
            commits,
            "{cell}"
        );
    }
}

#[test]
fn an_exception_fails_the_cell() {
    let result =
        "Executed code block.\n\nException during execution on line 1:\n  ZeroDivisionError";
    let signals = Log::new().reply("```py\n1/0\n```", &["ipython"]).system(result).signals();
    assert_eq!(signals["failed_actions"], 1);
}

#[test]
fn a_killed_job_keeps_what_its_last_output_shows() {
    let notice = format!(
        "Background shell job #1 finished (exit code -15): `x`\n\n```stdout\n{COMMITTED}\n```"
    );
    let signals = Log::new()
        .block(
            "shell",
            "git commit -am 'feat: x' && sleep 40",
            "Started background shell job #1: `x`",
        )
        .block("shell", "kill 1", "Terminated job #1: `x`")
        .system(&notice)
        .signals();
    assert_eq!((hashes(&signals), &signals["failed_actions"]), (json!(["abc1234"]), &json!(0)));
}

#[test]
fn convert_writes_a_file() {
    let log = Log::new().block("convert", "d.pdf d.txt", "Converted via pypdf → d.txt");
    assert_eq!(log.signals()["file_writes"], json!(["d.txt"]));
}

#[test]
fn viewing_an_image_is_an_action() {
    let log = Log::new().block("ipython", "view_image('p.png')", "Viewing image at `p.png`");
    assert_eq!(log.signals()["actions"], 1);
}

#[test]
fn watch_runs_a_command() {
    let armed = "Armed watch w1 (run): git commit -am x. You will receive one";
    let signals = Log::new()
        .block("watch", "run git commit -am x", armed)
        .system(&format!("Watch w1 fired: process exited rc=0 {COMMITTED}"))
        .signals();
    assert_eq!(hashes(&signals), json!(["abc1234"]));
    assert_eq!(signals["actions"], 1);
}
