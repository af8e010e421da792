//! What is in `examples/` works.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, grade, project_file};

#[test]
fn the_sample_logs_get_the_same_grade_in_three_harnesses() {
    let records = grade(project_file("examples/logs"));
    for harness in ["claude-code", "codex", "gptme"] {
        assert!(
            records.iter().any(|record| record["harness"] == harness && record["grade"] == 0.6)
        );
    }
}

#[test]
fn the_shell_operator_loop_launches_each_task_and_reports() {
    let daemon = Daemon::start();
    let mut script = daemon.home.program(project_file("examples/operator-loop.sh"));
    script.env("TMPDIR", daemon.home.path()).current_dir(project_file(""));
    script.stdin(std::fs::File::open(daemon.home.write("tasks", "one\n--two\n\nthree\n")).unwrap());
    let output =
        script.args(["--config", "examples/pretend.toml", "--category", "code"]).output().unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("3 runs from"),
        "{output:?}"
    );
    assert!(
        daemon
            .sessions()
            .iter()
            .all(|entry| entry["counted"] == true && entry["context"] == "code")
    );
}

/// It answers from files in the home folder, and fails where there is none.
const STAND_IN_GH: &str = r#"#!/bin/sh
case $* in
"pr view "*" https://github.com/o/r/pull/"*) for url; do :; done; cat "$HOME/pull-${url##*/}" ;;
"repo view "*" github.com/o/r") echo '{"defaultBranchRef": {"name": "trunk"}}' ;;
"api "*" repos/o/r/compare/abc123...trunk?"*) cat "$HOME/comparison" ;;
*) exit 1 ;;
esac
"#;

fn merged() -> Value {
    json!({
        "state": "MERGED", "closedAt": "2020-01-01T00:00:00Z", "baseRefName": "trunk",
        "mergeCommit": { "oid": "abc123" }, "commits": [{}],
    })
}

fn merged_but(field: &str, value: impl Into<Value>) -> Value {
    let mut pull = merged();
    pull[field] = value.into();
    pull
}

/// The commits since the merge, one on each page.
fn followed_by(messages: &[&str]) -> Value {
    let page =
        |message| json!({ "status": "ahead", "commits": [{ "commit": { "message": message } }] });
    ["Fix a typo"].iter().chain(messages).map(page).collect()
}

/// What the example tells banditd of a session that opened these pull requests, numbered from 1.
fn kept_according_to_gh(pulls: &[Value], comparison: Option<Value>) -> Option<f64> {
    let daemon = Daemon::start();
    let mut run = Rollout::begin(&daemon.home);
    for (pull, number) in pulls.iter().zip(1..) {
        run.run("gh pr create --fill", &format!("https://github.com/o/r/pull/{number}\n"));
        daemon.home.write(format!("pull-{number}"), pull.to_string());
    }
    daemon.call("finish", json!({ "log": run.end().path }));
    if let Some(comparison) = comparison {
        daemon.home.write("comparison", comparison.to_string());
    }
    let gh = daemon.home.write("bin/gh", STAND_IN_GH);
    fs::set_permissions(gh, fs::Permissions::from_mode(0o755)).unwrap();

    let mut script = daemon.home.program("sh");
    script.args(["-c", "PATH=$HOME/bin:$PATH \"$0\""]);
    let output = script.arg(project_file("examples/outcomes_from_gh.py")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    daemon.sessions()[0]["outcome"]["kept"].as_f64()
}

#[test]
fn gh_keeps_what_was_merged_and_not_what_was_closed() {
    let pulls = [merged(), merged_but("state", "CLOSED")];
    assert_eq!(kept_according_to_gh(&pulls, Some(followed_by(&[]))), Some(0.5));
}

#[test]
fn gh_says_nothing_of_a_merge_into_another_branch() {
    let pulls = [merged(), merged_but("baseRefName", "main")];
    assert_eq!(kept_according_to_gh(&pulls, Some(followed_by(&[]))), None);
}

#[test]
fn gh_says_nothing_until_a_pull_request_has_settled() {
    let just_now = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
    for pull in [merged_but("state", "OPEN"), merged_but("closedAt", just_now)] {
        assert_eq!(kept_according_to_gh(&[pull], Some(followed_by(&[]))), None);
    }
}

#[test]
fn gh_does_not_keep_what_was_reverted() {
    for revert in [
        "Undo it\n\nThis reverts commit abc123.",
        "Revert \"Add it (#1)\"",
        "Undo it (#2)\n\nReverts o/r#1",
        "Merge pull request #2 from o/revert-1-topic",
    ] {
        let kept = kept_according_to_gh(&[merged()], Some(followed_by(&[revert])));
        assert_eq!(kept, Some(0.0), "{revert}");
    }
}

#[test]
fn gh_says_nothing_after_a_revert_that_leaves_doubt() {
    let several_commits = merged_but("commits", json!([{}, {}]));
    for (pull, later) in [
        (merged(), &["Revert \"Add it (#1)\"", "Reapply \"Add it (#1)\""][..]),
        (merged(), &["Revert \"Add another (#12)\""]),
        (several_commits, &["Undo a part\n\nThis reverts commit abc123."]),
    ] {
        assert_eq!(kept_according_to_gh(&[pull], Some(followed_by(later))), None, "{later:?}");
    }
}

#[test]
fn gh_says_nothing_of_a_merge_that_left_the_branchs_history() {
    let comparison = json!([{ "status": "diverged", "commits": [] }]);
    assert_eq!(kept_according_to_gh(&[merged()], Some(comparison)), None);
}

#[test]
fn gh_says_nothing_when_it_fails() {
    assert_eq!(kept_according_to_gh(&[merged()], None), None);
}
