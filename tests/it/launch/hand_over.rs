//! Another arm takes over from one that cannot run.

use serde_json::{Value, json};

use super::fleet::{CHECK, Fleet, WRITES, each};

/// Two arms, of which the one that runs first does `first`, and the other writes the answer.
fn with_first(first: &str) -> Fleet {
    let script = format!("if [ -e ~/tried ]; then {WRITES}; else touch ~/tried; {first}; fi");
    Fleet::with(&[("a", &script), ("b", &script)], "")
}

#[test]
fn a_provider_error_before_any_change_hands_over() {
    for options in [&[][..], &["--worktree"], &["--check", CHECK, "--attempts", "1"]] {
        let fleet = with_first("provider_fails");
        fleet.sh("echo unfinished >> README");
        let (code, launched) = fleet.launch(options);
        assert_eq!((code, fleet.prompts().len()), (0, 2), "{options:?}");
        assert_ne!(launched["attempts"][0]["arm"], launched["arm"]);
        assert_eq!(launched["attempts"][0]["passed"], Value::Null);
        assert_eq!(launched["attempts"][0]["branch"], Value::Null);
    }
}

#[test]
fn without_a_check_a_provider_error_after_a_change_ends_the_launch() {
    for options in [&[][..], &["--worktree"]] {
        let fleet = with_first("echo more >> README; provider_fails");
        fleet.sh("echo unfinished >> README; touch -d yesterday README");
        assert_eq!((fleet.launch(options).0, fleet.prompts().len()), (1, 1), "{options:?}");
    }
}

#[test]
fn under_a_check_a_provider_error_after_a_change_uses_up_no_attempt() {
    let fleet = with_first("touch half; provider_fails");
    let (_, launched) = fleet.launch(&["--check", CHECK, "--attempts", "1"]);
    assert_eq!(each(&launched, "passed"), json!([null, true]));
    assert_eq!(fleet.files(&launched["attempts"][0]), "README half");
}

#[test]
fn an_arm_that_was_refused_every_write_hands_over() {
    let fleet = with_first(r#"echo '{"type":"write","path":"a.py","outcome":"refused"}' >&3"#);
    let (_, launched) = fleet.launch(&["--check", CHECK, "--attempts", "1"]);
    assert_eq!(each(&launched, "passed"), json!([null, true]));
    assert_ne!(launched["attempts"][0]["arm"], launched["arm"]);
}

#[test]
fn arms_that_cannot_start_each_get_one_try() {
    let commands =
        "launch.commands.missing = [\"no-such-harness\"]\nlaunch.commands.crash = [\"false\"]";
    let fleet = Fleet::with(&[("m", WRITES)], commands);
    let (code, launched) =
        fleet.launch(&["--check", CHECK, "--arms", "missing:m,unknown:m,crash:m"]);
    assert_eq!((code, &launched["solved"]), (1, &Value::Null));
    assert_eq!(each(&launched, "passed"), json!([null, null, null]));
    assert!(fleet.branches().is_empty());
}

#[test]
fn a_lone_arms_cooldown_is_not_waited_out() {
    let fleet = Fleet::of("provider_fails");
    let (code, launched) = fleet.launch(&["--check", CHECK]);
    assert_eq!((code, fleet.prompts().len()), (1, 1));
    assert!(launched["error"].as_str().unwrap().starts_with("no arm can take over"));
}

#[test]
fn a_hand_over_that_may_not_wait_exits_75() {
    let (code, launched) = Fleet::of("provider_fails").launch(&["--check", CHECK, "--wait=0s"]);
    assert_eq!((code, each(&launched, "passed")), (75, json!([null])));
}

#[test]
fn an_arm_that_is_soon_free_again_is_not_tried_for_ever() {
    let cooldown = "cooldown = { first = \"100ms\", longest = \"100ms\" }";
    let fleet = Fleet::with(&[("m", "provider_fails")], cooldown);
    assert_eq!((fleet.launch(&[]).0, fleet.prompts().len()), (1, 3));
}
