//! The reflog as a second opinion, against real git.

pub mod project;

use std::fs;
use std::ops::Range;

use serde_json::json;

use project::{Project, slot};

/// The reader sees a script being run, and cannot know that it commits.
fn scripted(project: &Project, span: Range<i64>) -> std::path::PathBuf {
    let (command, _) = project.commit(span.start + 30);
    project.codex(span, &[(command.replace("git commit -m", "./ship.sh"), String::new())])
}

#[test]
fn commits_through_a_script_open_the_alarm_and_add_to_no_grade() {
    let mut project = Project::new();
    project.stays_quiet(|span| _ = project.codex(span.clone(), &[project.commit(span.start)]));
    project.version = "0.126.0";
    assert_eq!(project.slots_until_alarm(20, |span| _ = scripted(&project, span)), Some(3));

    let alarm = &project.alarms()[0];
    assert_eq!((&alarm["harness"], &alarm["kind"]), (&json!("codex"), &json!("reflog")));
    let message = alarm["message"].as_str().unwrap();
    assert!(message.contains("version 0.126.0 and model gpt-5.5"), "{message}");
    assert_eq!(project.daemon.sessions()[2]["grade"], 0.25);
}

#[test]
fn a_harness_that_stops_logging_its_calls_opens_it_afresh_after_dismiss_and_fix() {
    let project = Project::new();
    assert_eq!(project.slots_until_alarm(1, |span| project.untraced(span)), Some(6));
    project.daemon.call("dismiss", json!({ "id": project.alarms()[0]["id"] }));
    assert_eq!(project.slots_until_alarm(20, |span| project.untraced(span)), Some(6));
    project.daemon.call("fix", json!({ "harness": "codex" }));
    assert_eq!(project.slots_until_alarm(40, |span| project.untraced(span)), Some(6));
}

#[test]
fn an_announcement_in_a_record_that_the_reader_passes_over_is_strong_evidence() {
    let project = Project::new();
    let slots = project.slots_until_alarm(1, |span| {
        let (_, output) = project.commit(span.start + 30);
        project.codex_until(span, &[], json!({ "type": "task_complete", "printed": output }));
    });
    assert_eq!(slots, Some(3));
}

#[test]
fn only_the_blind_harness_is_blamed() {
    let project = Project::new();
    let slots = project.slots_until_alarm(1, |span| {
        project.claude(span.start + 200..span.end + 200);
        project.untraced(span);
    });
    assert_eq!(slots, Some(6));
    assert_eq!(Vec::from_iter(project.alarms().iter().map(|alarm| &alarm["harness"])), ["codex"]);
}

#[test]
fn finish_compares_at_once() {
    let project = Project::with("backfill = true\nsettle = \"100000h\"\nidle = \"100000h\"");
    for number in 1..=3 {
        let log = scripted(&project, slot(number));
        project.daemon.sync();
        project.daemon.call("finish", json!({ "log": log }));
    }
    assert_eq!(project.daemon.call("alarms", json!({}))[0]["kind"], "reflog");
}

#[test]
fn a_session_in_a_subfolder_of_a_linked_worktree_is_compared() {
    let mut project = Project::new();
    project.git(0, &["worktree", "add", "../linked"]);
    project.cwd = project.daemon.home.path().join("linked/src");
    fs::create_dir(&project.cwd).unwrap();
    assert_eq!(project.slots_until_alarm(1, |span| project.untraced(span)), Some(6));
}

#[test]
fn a_commit_in_a_worktree_that_was_removed_is_found() {
    let project = Project::new();
    let slots = project.slots_until_alarm(1, |span| {
        let (at, branch) = (span.start, format!("topic/{}", span.start));
        project.git(at, &["worktree", "add", "-b", &branch, "../brief"]);
        project.git(at, &["-C", "../brief", "commit", "--allow-empty", "-m", &branch]);
        project.git(at, &["worktree", "remove", "../brief"]);
        project.codex(span, &[(format!("./ship.sh \"{branch}\""), String::new())]);
    });
    assert_eq!(slots, Some(3));
}

#[test]
fn merges_picks_and_reverts_are_commits() {
    for command in ["merge --no-ff side", "cherry-pick side", "revert --no-edit HEAD"] {
        let project = Project::new();
        let slots = project.slots_until_alarm(1, |span| {
            project.commit(-9000);
            project.git(-9000, &["checkout", "-B", "side"]);
            project.commit(-9000);
            project.git(-9000, &["checkout", "main"]);
            project.git(span.end, &Vec::from_iter(command.split(' ')));
            project.codex(span, &[]);
        });
        assert_eq!(slots, Some(6), "{command}");
    }
}

#[test]
fn moving_and_rewriting_commits_makes_none() {
    let project = Project::new();
    project.stays_quiet(|span| {
        project.git(-9000, &["checkout", "-B", "side"]);
        project.commit(-9000);
        let commands = [
            "commit --amend --no-edit",
            "rebase --force-rebase main",
            "checkout main",
            "merge side",
            "reset --hard HEAD~",
            "cherry-pick --ff side",
            "reset --hard HEAD~",
            "pull --no-rebase --no-ff . side",
        ];
        for command in commands {
            project.git(span.start + 5, &Vec::from_iter(command.split(' ')));
        }
        project.codex(span, &[]);
    });
}

#[test]
fn concurrent_sessions_account_for_each_other_whichever_is_graded_first() {
    let project = Project::new();
    project.stays_quiet(|span| {
        let (command, output) = project.commit(span.start + 30);
        let call = match span.start / 600 % 3 {
            0 => (command, output),
            1 => (command + " -q", String::new()),
            _ => ("git commit -q -F message.txt".to_owned(), String::new()),
        };
        project.claude(span.clone());
        project.daemon.sync();
        project.codex(span, &[call]);
    });
}

#[test]
fn a_live_session_accounts_for_its_commits() {
    let project = Project::with("backfill = true\nidle = \"100000h\"");
    let calls: Vec<_> = (1..=12).map(|number| project.commit(slot(number).start + 30)).collect();
    project.codex_until(0..slot(13).end, &calls, json!({ "type": "task_started" }));
    project.daemon.sync();
    assert_eq!(project.daemon.sessions()[0]["status"], "live");
    project.stays_quiet(|span| _ = project.codex(span, &[]));
}

#[test]
fn a_person_who_commits_now_and_then_raises_none_even_if_git_log_shows_it() {
    let project = Project::new();
    project.stays_quiet(|span| {
        if span.start / 600 % 5 < 2 {
            project.commit(span.start + 30);
        }
        let calls = ["log -3", "log --oneline -3", "log --format=%s -3"].map(|command| {
            (format!("git {command}"), project.git(0, &Vec::from_iter(command.split(' '))))
        });
        project.codex(span, &calls);
    });
}

#[test]
fn a_person_who_commits_during_every_harness_alike_raises_none() {
    let project = Project::new();
    project.stays_quiet(|span| {
        project.commit(span.start + 230);
        project.claude(span.start + 200..span.end + 200);
        project.untraced(span);
    });
}

#[test]
fn a_person_who_commits_beside_sessions_whose_commits_are_seen_raises_none() {
    let project = Project::new();
    project.stays_quiet(|span| {
        project.commit(span.start + 10);
        project.codex(span.clone(), &[project.commit(span.start + 30)]);
    });
}

#[test]
fn a_person_with_another_identity_raises_none() {
    let mut project = Project::new();
    project.codex(slot(0), &[project.commit(30)]);
    project.committer = "someone else";
    project.stays_quiet(|span| project.untraced(span));
}

#[test]
fn a_person_who_commits_as_often_between_sessions_raises_none() {
    let project = Project::new();
    project.stays_quiet(|span| {
        project.commit(span.start - 270);
        project.untraced(span);
    });
}

#[test]
fn one_burst_raises_none_however_many_sessions_it_meets() {
    let project = Project::new();
    for second in 20..40 {
        project.commit(second);
    }
    project.stays_quiet(|_| _ = project.codex(slot(0), &[]));
}

#[test]
fn a_reflog_that_is_missing_or_no_file_is_no_opinion() {
    let project = Project::new();
    for number in 1..=12 {
        project.commit(slot(number).start);
    }
    let log = project.cwd.join(".git/logs/HEAD");
    fs::remove_file(&log).unwrap();
    project.stays_quiet(|span| _ = project.codex(span, &[]));
    assert!(project.daemon.home.program("mkfifo").arg(log).status().unwrap().success());
    project.stays_quiet(|span| _ = project.codex(span, &[]));
}

#[test]
fn the_end_of_a_long_and_damaged_reflog_is_read() {
    let project = Project::new();
    fs::write(project.cwd.join(".git/logs/HEAD"), b"\xff \t:\n".repeat(400_000)).unwrap();
    assert_eq!(project.slots_until_alarm(1, |span| _ = scripted(&project, span)), Some(3));
}

#[test]
fn nothing_is_compared_for_history_or_when_switched_off() {
    for config in ["", "backfill = true\nreflog = false"] {
        let project = Project::with(config);
        project.stays_quiet(|span| _ = scripted(&project, span));
    }
}
