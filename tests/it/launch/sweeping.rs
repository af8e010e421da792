//! What a launch tidies up after earlier ones.

use serde_json::json;

use super::await_the_childs_end;
use super::fleet::{CHECK, Fleet, HANGS, WRITES, branch};

/// Kills a launcher once [`HANGS`] runs, and launches an idle agent at once.
fn kill_and_launch_again(fleet: &Fleet, check: &str) {
    let mut child = fleet.begin(&["--check", check]);
    fleet.await_the_child();
    child.kill().unwrap();
    child.wait().unwrap();
    fleet.daemon.home.write("m.sh", "true");
    assert_eq!(fleet.launch(&[]).0, 0);
    await_the_childs_end(&fleet.daemon);
    fleet.assert_no_worktree_is_left();
}

fn files_of_only_branch(fleet: &Fleet) -> String {
    let [branch] = &fleet.branches()[..] else { panic!("not one branch") };
    fleet.files(&json!({ "branch": branch }))
}

/// Has every failure so far lie this many days back.
fn age_failures(fleet: &Fleet, days: i64) {
    let at = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days);
    let notes = "~/.local/state/banditd/worktrees/*/*.failed";
    fleet.sh(&format!(r#"sed -i 's/"at":"[^"]*"/"at":"{at}"/' {notes}"#));
}

#[test]
fn the_work_of_a_killed_launchers_agent_is_committed() {
    let fleet = Fleet::with(&[("m", &format!("{WRITES}; {HANGS}"))], "tasks.setup = 'touch ready'");
    kill_and_launch_again(&fleet, CHECK);
    assert_eq!(files_of_only_branch(&fleet), "README answer");
}

#[test]
fn what_a_killed_launchers_check_wrote_is_not_committed() {
    let fleet = Fleet::of(WRITES);
    kill_and_launch_again(&fleet, &format!("touch report; {HANGS}"));
    assert_eq!(files_of_only_branch(&fleet), "README answer");
}

#[test]
fn a_launcher_that_is_killed_in_its_setup_leaves_no_branch() {
    let fleet = Fleet::with(&[("m", WRITES)], &format!("tasks.setup = 'touch ready; {HANGS}'"));
    kill_and_launch_again(&fleet, CHECK);
    assert!(fleet.branches().is_empty());
}

#[test]
fn a_failed_branch_is_deleted_after_fourteen_days() {
    let fleet = Fleet::of(WRITES);
    fleet.attempt("false");
    fleet.daemon.home.write("m.sh", "true");
    for (days, branches) in [(13, 1), (15, 0)] {
        age_failures(&fleet, days);
        fleet.launch(&["--worktree"]);
        assert_eq!(fleet.branches().len(), branches, "{days}");
    }
}

#[test]
fn an_old_branch_that_passed_has_moved_or_is_checked_out_stays() {
    let fleet = Fleet::of(WRITES);
    let [_passed, moved, in_use] = ["true", "false", "false"].map(|check| fleet.attempt(check));
    fleet.sh(&format!("git checkout -q {}; git commit -qm mine --allow-empty", branch(&moved)));
    fleet.sh(&format!("git checkout -q {}", branch(&in_use)));
    age_failures(&fleet, 15);
    fleet.daemon.home.write("m.sh", "true");
    fleet.launch(&["--worktree"]);
    assert_eq!(fleet.branches().len(), 3);
}
