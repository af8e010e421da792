use super::*;

const LOCK_DENIED: &str = "fatal: Unable to create '/p/.git/index.lock': Read-only file system";

#[test]
fn only_a_tool_that_could_not_do_its_job_fails() {
    for (script, outcome, output, failed) in [
        ("grep x f", FAILED, "", 0),
        ("bash -lc 'cd d && cat f | rg x'", FAILED, "", 0),
        ("[[ -f x ]]", FAILED, "", 0),
        ("grep -q x f && echo found", FAILED, "", 0),
        ("git diff --quiet", FAILED, "", 0),
        ("git config --get a.b", FAILED, "", 0),
        ("git -C d merge-base --is-ancestor a b", FAILED, "", 0),
        ("gh pr checks 7", Outcome::Exited(8), "test\tpending", 0),
        ("cargo test", Outcome::Exited(101), "error: test failed", 0),
        ("git add . && cargo build", Outcome::Exited(101), "error: could not compile", 0),
        ("cd d && env A=1 timeout 60 go vet ./...", FAILED, "a.go:1: bad", 0),
        ("uv run python -m pytest -q", FAILED, "1 failed", 0),
        ("mise run fmt && mise run test:ci", FAILED, "ERROR task failed", 0),
        ("pnpm --filter web exec tsc", Outcome::Exited(2), "", 0),
        ("./scripts/run-tests.sh", Outcome::Failed, "", 0),
        ("set -o pipefail; make 2>&1 | tail", Outcome::Exited(2), "", 0),
        ("pytest >out; s=$?; tail out; exit $s", FAILED, "1 failed", 0),
        ("pytest || { echo broken; exit 1; }", FAILED, "broken", 0),
        ("pytest && git commit -m x", FAILED, "1 failed", 0),
        ("timeout 5 ./serve", Outcome::Exited(124), "", 0),
        ("deploy", Outcome::Exited(143), "", 0),
        ("deploy", Outcome::Exited(137), "", 1),
        ("pwsh -c 'go test ./... 2>&1 | Select-Object -Last 25'", FAILED, "FAIL", 0),
        ("pwsh -c 'cargo test | sls a | select -First 5'", Outcome::Exited(101), "", 0),
        ("pwsh -c 'npm test | % { $_ } | out-string; Write-Host done'", FAILED, "done", 0),
        ("pwsh -c 'deploy | Select-Object -Last 25'", FAILED, "", 1),
        ("pwsh -c 'go test; deploy | Out-String'", FAILED, "", 1),
        ("git commit -m x", Outcome::Exited(128), LOCK_DENIED, 0),
        ("deploy", Outcome::Refused, "", 0),
        ("deploy", Outcome::CutOff, "", 0),
        ("deploy", Outcome::Unknown, "", 0),
        ("deploy", Outcome::Invalid, "", 1),
        ("deploy", Outcome::Failed, "", 1),
        ("grep x f", Outcome::Exited(2), "", 1),
        ("grep x f", Outcome::Failed, "grep: f: No such file or directory", 1),
        ("grep x f; deploy", FAILED, "", 1),
        ("git config a.b c", FAILED, "", 1),
        ("pytest", Outcome::Exited(127), "bash: pytest: command not found", 1),
        ("npm test", FAILED, "npm error Missing script: \"test\"", 1),
        ("npm ci", FAILED, "", 1),
        ("make install", Outcome::Exited(2), "", 1),
        ("cd nope && pytest", FAILED, "bash: cd: nope: No such file or directory", 1),
        ("pytest && git commit -m x", FAILED, "5 passed\npre-commit: no", 1),
        ("curl https://example.invalid/test", Outcome::Exited(6), "", 1),
        ("rtk git commit -m x", OK, "FAILED: git commit\nlint", 1),
    ] {
        let signals = signals(&[(script, outcome, output); 2]);
        assert_eq!(
            (signals.failed_actions, signals.retries),
            (2 * failed, failed),
            "{script} {outcome:?}"
        );
    }
}

#[test]
fn a_denial_that_is_followed_by_escalation_never_ran() {
    for (output, escalated, expected) in [
        ("fatal: Operation not permitted", "git fetch", (1, 0, 0)),
        ("fatal: Could not resolve host: a", "git fetch origin", (1, 0, 0)),
        ("fatal: no such remote", "git fetch origin", (2, 1, 0)),
    ] {
        let mut work = session(&[("git fetch", Outcome::Exited(128), output)]);
        work.escalate(escalated);
        work.add(Action { operation: &command(escalated), outcome: OK, output: &"" }, Some(START));
        let signals = work.signals(Some(START));
        assert_eq!(
            (signals.actions, signals.failed_actions, signals.retries),
            expected,
            "{output}"
        );
    }
}

#[test]
fn a_lost_result_holds_only_if_it_may_hide_work() {
    let write = |path: &str| Operation::write(path.into(), None);
    for (operation, holds) in [
        (command("grep -n x a"), false),
        (command("pytest >/tmp/out"), false),
        (write("known"), false),
        (write("new"), true),
        (command("git commit -qm x"), true),
        (command("gh pr merge"), true),
        (command("echo >new"), true),
    ] {
        let mut work = session(&[("touch known", OK, "")]);
        let action = Action { operation: &operation, outcome: Outcome::Lost, output: &"" };
        assert_eq!(work.add(action, Some(START)).is_some(), holds, "{operation:?}");
    }
}

#[test]
fn a_refused_commit_that_is_escalated_takes_back_no_other_failure() {
    let commit = ("git commit -m x", Outcome::Exited(128), LOCK_DENIED);
    let mut work = session(&[("deploy", FAILED, ""), commit]);
    work.escalate(commit.0);
    let signals = work.signals(Some(START));
    assert_eq!((signals.actions, signals.failed_actions), (1, 1));
}

#[test]
fn a_patch_that_is_sent_again_file_by_file_is_one_retry() {
    let mut work = Work::default();
    for (files, outcome) in [("a b c", Outcome::Failed), ("a", OK), ("b", OK), ("c", OK)] {
        let paths = files.split(' ').map(Into::into).collect();
        let operation = &Operation::Write { paths, edits: Vec::new(), dir: None };
        work.add(Action { operation, outcome, output: &"" }, Some(START));
    }
    let signals = work.signals(Some(START));
    assert_eq!((signals.failed_actions, signals.retries), (1, 1));
}
