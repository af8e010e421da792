use super::*;

const PR: &str = "https://github.com/o/r/pull/42";

/// Pull requests opened and merged, issues closed, and comments.
fn counts(commands: &[(&str, Outcome, &str)]) -> [u64; 4] {
    let signals = signals(commands);
    [signals.prs_opened, signals.prs_merged, signals.issues_closed, signals.comments]
}

#[test]
fn gh_commands_count_when_they_took_effect() {
    let exists =
        format!("a pull request for branch \"a\" into branch \"main\" already exists:\n{PR}");
    for (script, outcome, output, expected) in [
        ("gh pr create -R o/r --fill", OK, PR, [1, 0, 0, 0]),
        (
            "url=$(gh pr create -b \"$(cat <<'E'\nit's 1)\nE\n)\") && echo $url",
            OK,
            PR,
            [1, 0, 0, 0],
        ),
        ("url=$(gh pr create -f); echo \"made $url\"", OK, "made it", [1, 0, 0, 0]),
        (
            "gh pr create -f && gh pr merge -s",
            FAILED,
            &format!("{PR}\nX Pull request is not mergeable"),
            [1, 0, 0, 0],
        ),
        ("git push && gh pr create -f && gh pr merge -s", OK, PR, [1, 1, 0, 0]),
        ("gh pr create -f", FAILED, &exists, [0; 4]),
        ("gh pr create -f || true", OK, &exists, [0; 4]),
        ("gh pr create --dry-run; gh pr create -w; gh pr merge --help; gh pr view", OK, PR, [0; 4]),
        ("gh pr merge 1 --auto -s; gh pr merge 1 --disable-auto", OK, "", [0; 4]),
        (
            "gh pr merge 1 --auto -s",
            OK,
            "✓ Squashed and merged pull request o/r#1 (x)",
            [0, 1, 0, 0],
        ),
        ("gh pr merge 1 -d", FAILED, "failed to delete local branch a: checked out", [0, 1, 0, 0]),
        (
            "gh pr merge 1 -d",
            FAILED,
            "failed to run git: fatal: 'main' is already used by worktree at '/w'",
            [0, 1, 0, 0],
        ),
        ("gh pr merge 1 2>&1 | tail -1", OK, "To use administrator privileges, add it", [0; 4]),
        ("gh pr create -f 2>&1 | tail -1", OK, "words that gh has never said", [0; 4]),
        ("nix develop -c gh pr create -f", OK, PR, [1, 0, 0, 0]),
        ("gh pr merge 1", OK, "! Pull request o/r#1 was already merged", [0; 4]),
        ("gh pr merge 1 || true", OK, "GraphQL: Base branch was modified", [0; 4]),
        ("gh pr merge -r 1; git pull", OK, "", [0, 1, 0, 0]),
        (
            "for n in 1 2 3; do gh issue close $n -c done; done",
            OK,
            "! Issue o/r#2 (x) is already closed",
            [0, 0, 2, 0],
        ),
        ("gh pr merge 1 && git pull", FAILED, "fatal: Not possible to fast-forward", [0, 1, 0, 0]),
        ("gh pr merge 1 -s", OK, "! The merge strategy for main is set by the merge queue", [0; 4]),
        (
            "gh pr merge 1 2>&1 | tail -2",
            OK,
            "  -s, --squash   Squash\n      --subject text",
            [0; 4],
        ),
        ("gh pr merge 1 -d", FAILED, "failed to run git: fatal: not a git repository", [0; 4]),
        ("rtk gh pr create -f | tail -1", OK, &format!("ok created #42 {PR}"), [1, 0, 0, 0]),
        ("glab mr create -fy", OK, "https://gitlab.com/g/s/r/-/merge_requests/3", [1, 0, 0, 0]),
        ("glab mr merge 3 -y", OK, "✓ Pipeline succeeded.\n✓ Squashed and merged!", [0, 1, 0, 0]),
        ("glab mr merge 3 -y", OK, "✓ Will auto-merge", [0; 4]),
        (
            "glab issue note 3 -m x && glab issue close 3",
            OK,
            "https://gitlab.com/g/r/-/issues/3#note_9",
            [0, 0, 1, 1],
        ),
        (
            "gt submit -s",
            OK,
            "a: https://app.graphite.com/github/pr/o/r/1 (updated)\n\
             b: https://app.graphite.com/github/pr/o/r/2 (created)",
            [1, 0, 0, 0],
        ),
        ("gh issue close 9", FAILED, "GraphQL: Could not resolve", [0; 4]),
        (
            "gh pr review 1 -a && gh pr comment 1 -b --help && gh issue create -t x",
            OK,
            "",
            [0, 0, 0, 3],
        ),
        (
            "gh api repos/o/r/pulls -f head=a && gh api -X PUT repos/$R/pulls/1/merge",
            OK,
            "{}",
            [1, 1, 0, 0],
        ),
        ("gh api -XPATCH /repos/o/r/issues/1 -f state=closed", OK, "{}", [0, 0, 1, 0]),
        ("gh api repos/o/r/issues/1/comments -f body=x | jq .id", OK, "7", [0, 0, 0, 1]),
        (
            "gh api repos/o/r/issues/1/comments; gh api -X GET repos/o/r/pulls -f a=b",
            OK,
            "[]",
            [0; 4],
        ),
    ] {
        assert_eq!(counts(&[(script, outcome, output)]), expected, "{script}");
    }
}

#[test]
fn the_same_item_counts_once() {
    let by_url = format!("gh pr merge {PR}");
    let scripts = [
        "gh pr merge 42",
        &by_url,
        "gh pr merge 42 -R o/other",
        "gh issue close 1",
        "gh issue close '#1'",
    ];
    assert_eq!(counts(&scripts.map(|script| (script, OK, ""))), [0, 2, 1, 0]);
}

#[test]
fn ci_is_fixed_by_a_commit_after_a_failed_log() {
    let commit = ("git commit -qm x", OK, "");
    let read = ("gh run view 7 --log-failed | tail", OK, "test\tfailed");
    assert!(signals(&[read, commit]).ci_fixed);
    assert!(signals(&[("gh run view 7 --log", OK, "##[error]exit 1"), commit]).ci_fixed);
    assert!(!signals(&[commit, read]).ci_fixed);
    assert!(!signals(&[("gh run view 7 --log", OK, "all good"), commit]).ci_fixed);
    assert!(!signals(&[("gh run view 7 --log-failed", FAILED, "HTTP 404"), commit]).ci_fixed);
}

#[test]
fn ci_is_fixed_across_parts_by_when_the_log_was_read_and_the_commit_made() {
    let at = |second, script: &str, output: &str| {
        let mut work = Work::default();
        work.set_time(jiff::Timestamp::from_second(second).unwrap());
        work.add(Action { operation: &command(script), outcome: OK, output: &output }, None);
        work
    };
    for (read_at, committed_at) in [(1, 2), (2, 1)] {
        let read = at(read_at, "gh run view 7 --log-failed", "test\tfailed");
        let commit = at(committed_at, "git commit -qm x", "");
        for (mut first, second) in [(read.clone(), &commit), (commit.clone(), &read)] {
            first.merge(second);
            assert_eq!(first.signals(None).ci_fixed, read_at < committed_at);
        }
    }
}

#[test]
fn githubs_tools_count_like_gh() {
    let opened = format!(r#"{{"url":"{PR}"}}"#);
    // Opened, merged, closed, comments, commits, files, failures.
    for (tool, arguments, output, expected) in [
        ("mcp__github__create_pull_request", "{}", &*opened, [1, 0, 0, 0, 0, 0, 0]),
        (
            "github.create_pull_request",
            "{}",
            "failed to create pull request: 422",
            [0, 0, 0, 0, 0, 0, 1],
        ),
        (
            "mcp__codex_apps__github_merge_pull_request",
            "{}",
            r#"{"merged": true}"#,
            [0, 1, 0, 0, 0, 0, 0],
        ),
        (
            "mcp__codex_apps__github___merge_pull_request",
            "{}",
            r#"{"merged": false}"#,
            [0, 0, 0, 0, 0, 0, 1],
        ),
        (
            "mcp__gh__issue_write",
            r#"{"owner":"o","repo":"r","method":"update","state":"closed"}"#,
            "",
            [0, 0, 1, 0, 0, 0, 0],
        ),
        ("mcp__github__issue_write", r#"{"method":"create"}"#, "", [0, 0, 0, 1, 0, 0, 0]),
        ("github-mcp-server-add_issue_comment", "{}", "", [0, 0, 0, 1, 0, 0, 0]),
        ("mcp__github__pull_request_review_write", r#"{"method":"create"}"#, "", [0; 7]),
        ("mcp__github__delete_file", r#"{"path":"a","message":"x"}"#, "", [0, 0, 0, 0, 1, 1, 0]),
        (
            "mcp__github__push_files",
            r#"{"files":[{"path":"a"},{"path":"b"}]}"#,
            "",
            [0, 0, 0, 0, 1, 2, 0],
        ),
        ("mcp__codex_apps__github___fetch_pr_patch", "{}", &opened, [0; 7]),
    ] {
        let (it, unseen) = tally_one(
            &Operation::GitHub { tool: tool.into(), arguments: arguments.into() },
            OK,
            &output,
        );
        let (commits, files) = (it.commits.len() as u64, it.file_writes.len() as u64);
        let counts = [
            it.prs_opened,
            it.prs_merged,
            it.issues_closed,
            it.comments,
            commits,
            files,
            it.failed_actions,
        ];
        assert_eq!((counts, unseen), (expected, None), "{tool} {arguments}");
    }
}

#[test]
fn only_the_address_of_an_opened_pull_request_is_kept() {
    let other = "https://github.com/o/r/pull/7";
    assert_eq!(
        session(&[("gh pr create -f", OK, PR), ("gh pr edit 7", OK, other)]).pull_requests(),
        [PR]
    );
}
