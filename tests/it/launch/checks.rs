//! `launch --check`: verdicts, further attempts, and the set-up.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::fleet::{CHECK, COMMITS, Fleet, HANGS, WRITES, branch, each};
use super::{await_the_childs_end, result};
use crate::support::project_file;

/// Wrong the first time that any arm runs it, and right from then on.
const RIGHT_AT_SECOND: &str =
    "if [ -e ~/tried ]; then echo right > answer; else touch ~/tried litter; fi";

fn with_setup(setup: &str, script: &str) -> Fleet {
    Fleet::with(&[("m", script)], &format!("tasks.setup = {}", json!(setup)))
}

#[test]
fn another_arm_starts_from_the_base_after_a_failed_check() {
    let fleet = Fleet::with(&[("a", RIGHT_AT_SECOND), ("b", RIGHT_AT_SECOND)], "");
    let (code, launched) = fleet.launch(&["--check", CHECK, "--task", "T-7"]);
    assert_eq!((code, &launched["task"], &launched["solved"]), (0, &json!("T-7"), &json!(true)));
    assert_eq!(each(&launched, "passed"), json!([false, true]));
    assert_eq!(each(&launched, "cost"), json!([0.5, 0.5]));
    assert_ne!(launched["attempts"][0]["arm"], launched["arm"]);
    assert_eq!(launched["attempts"][1]["session"], launched["session"]["session"]);
    assert_eq!(fleet.files(&launched["attempts"][0]), "README litter");
    assert_eq!(fleet.files(&launched), "README answer");
    fleet.assert_no_worktree_is_left();
}

#[test]
fn each_attempt_is_announced_with_its_cause() {
    let fleet = Fleet::of(RIGHT_AT_SECOND);
    let output = fleet.command(&["--check", CHECK, "--task", "T"]).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("task T, attempt 1 of 3: running agent:m"), "{said}");
    assert!(said.contains("attempt 2 of 3: running agent:m, because agent:m did not"), "{said}");
}

#[test]
fn an_unsolved_task_names_no_branch_to_go_on_with() {
    let fleet = Fleet::of(WRITES);
    let (code, launched) = fleet.launch(&["--check", "false", "--attempts", "2"]);
    assert_eq!((code, &launched["solved"], &launched["branch"]), (1, &json!(false), &Value::Null));
    assert_eq!(json!(fleet.branches().len()), 2);
    assert_eq!(fleet.daemon.call("tasks", json!({}))[0]["solved"], false);
}

#[test]
fn a_task_that_is_solved_is_not_tried_again() {
    let fleet = Fleet::of(WRITES);
    fleet.launch(&["--check", CHECK, "--task", "T"]);
    let (code, again) = fleet.launch(&["--check", CHECK, "--task", "T"]);
    assert_eq!((code, &again["solved"], &again["attempts"]), (0, &json!(true), &json!([])));
}

#[test]
fn the_next_attempt_is_quoted_the_end_of_a_huge_binary_output() {
    let fleet = Fleet::of(WRITES);
    let check = "head -c 30000000 /dev/urandom; printf '\\n\\0\\nthe cause\\n' >&2; false";
    fleet.launch(&["--check", check, "--attempts", "2"]);
    let [first, second] = &fleet.prompts()[..] else { panic!("not two runs") };
    assert_eq!(first, "Work.");
    assert!(second.ends_with("\n> the cause\n```") && second.len() < 7000, "{second}");
}

#[test]
fn idle_work_does_not_pass_a_green_check() {
    for script in [
        "true",
        "mkdir journal; echo notes > journal/today.md",
        &format!("{COMMITS}; git revert --no-edit HEAD"),
        "git checkout -q other",
    ] {
        let fleet = Fleet::of(script);
        fleet.sh("git checkout -qb other; touch more; git add more; git commit -qm more");
        fleet.sh("git checkout -q main");
        assert_eq!(fleet.attempt("touch report")["passed"], false, "{script}");
        assert_eq!(fleet.daemon.call("tasks", json!({}))[0]["solved"], false, "{script}");
    }
}

#[test]
fn what_the_setup_wrote_does_not_make_an_idle_attempt_pass() {
    let fleet = with_setup("touch ready; echo more >> README", "git add -A; git commit -qm all");
    assert_eq!(fleet.attempt("test -e ready")["passed"], false);
}

#[test]
fn what_the_setup_and_the_check_wrote_is_not_on_the_branch() {
    for script in [WRITES, COMMITS] {
        let fleet = with_setup("touch ready; echo more >> README", script);
        let attempt = fleet.attempt("test -e ready && touch report");
        assert_eq!(attempt["passed"], true);
        assert_eq!(fleet.sh(&format!("git diff --name-only main {}", branch(&attempt))), "answer");
    }
}

#[test]
fn a_failing_setup_ends_the_task_and_blames_no_arm() {
    let fleet = with_setup("echo no network >&2; exit 3", WRITES);
    let (code, launched) = fleet.launch(&["--check", CHECK]);
    assert_eq!((code, &launched["solved"]), (1, &Value::Null));
    assert_eq!(
        each(&launched, "failure"),
        json!(["the set-up failed (exit status: 3): no network"])
    );
    assert!(fleet.prompts().is_empty() && fleet.branches().is_empty());
    fleet.assert_no_arm_is_blamed();
    fleet.assert_no_worktree_is_left();
}

#[test]
fn a_check_that_cannot_start_ends_the_task_and_blames_no_arm() {
    for (script, check) in [(WRITES, "no-such-program"), ("true", "./README")] {
        let fleet = Fleet::of(script);
        let (code, launched) = fleet.launch(&["--check", check]);
        assert_eq!((code, each(&launched, "passed")), (1, json!([null])));
        assert!(launched["failure"].as_str().unwrap().contains(check), "{launched}");
        fleet.assert_no_arm_is_blamed();
        fleet.assert_no_worktree_is_left();
    }
}

#[test]
fn a_check_that_the_shell_cannot_parse_costs_no_run() {
    let fleet = Fleet::of(WRITES);
    let (code, launched) = fleet.launch(&["--check", "test 'a"]);
    assert_eq!((code, &launched["attempts"]), (1, &json!([])));
    assert!(launched["error"].as_str().unwrap().starts_with("the check cannot be started"));
}

#[test]
fn an_attempt_that_removes_the_check_has_failed() {
    let fleet = Fleet::of("rm check");
    fleet.sh("echo 'exit 1' > check; chmod +x check; git add check; git commit -qm check");
    let attempt = fleet.attempt("./check");
    assert_eq!(attempt["passed"], false);
    assert_eq!(fleet.branches(), [branch(&attempt)]);
}

#[test]
fn a_check_that_times_out_has_failed_and_ends_with_its_group() {
    let fleet = Fleet::with(&[("m", WRITES)], "tasks.check_timeout = \"3s\"");
    assert_eq!(fleet.attempt(HANGS)["passed"], false);
    await_the_childs_end(&fleet.daemon);
}

#[test]
fn what_a_check_leaves_running_is_ended() {
    let fleet = Fleet::of(WRITES);
    assert_eq!(fleet.attempt("trap '' TERM; sleep 1000 & echo $! > ~/child")["passed"], true);
    await_the_childs_end(&fleet.daemon);
}

#[test]
fn the_work_of_an_agent_that_timed_out_is_checked() {
    let fleet = Fleet::of(&format!("{WRITES}; {HANGS}"));
    let (code, launched) = fleet.launch(&["--check", CHECK, "--timeout", "3s"]);
    assert_eq!((code, &launched["failure"]), (0, &json!("timeout")));
}

#[test]
fn an_interrupt_at_any_stage_blames_no_arm_and_loses_no_work() {
    let writes_and_hangs = format!("{WRITES}; {HANGS}");
    for (setup, script, check, branches) in [
        (HANGS, WRITES, CHECK, 0),
        ("true", &writes_and_hangs, CHECK, 1),
        ("true", WRITES, HANGS, 1),
    ] {
        let fleet = with_setup(setup, script);
        let child = fleet.begin(&["--check", check]);
        fleet.await_the_child();
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        let (code, launched) = result(child);
        assert_eq!((code, each(&launched, "failure")), (1, json!(["interrupted"])));
        assert_eq!((each(&launched, "passed"), fleet.branches().len()), (json!([null]), branches));
        await_the_childs_end(&fleet.daemon);
        fleet.assert_no_arm_is_blamed();
        fleet.assert_no_worktree_is_left();
    }
}

#[test]
fn the_example_opens_a_pull_request_from_the_branch_that_passed() {
    let fleet = Fleet::of(WRITES);
    fleet.sh("git init -q --bare ~/origin; git remote add origin ~/origin");
    fleet.sh("mkdir ~/bin; echo 'echo \"$@\" > ~/asked' > ~/bin/gh; chmod +x ~/bin/gh");
    let example = project_file("examples/pull-request.sh");
    fleet.sh(&format!("PATH=~/bin:$PATH '{}' '{CHECK}' 'Fix it'", example.display()));
    let pushed = fleet.sh("git -C ~/origin branch --format='%(refname:short)'");
    assert_eq!(fleet.branches(), [pushed.as_str()]);
    let asked = fs::read_to_string(fleet.path("asked")).unwrap();
    assert!(asked.starts_with(&format!("pr create --head {pushed} --title Fix it")), "{asked}");
}
