//! How the selector behaves, seen through the socket.

use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, assert_close};

const ARMS: [&str; 2] = ["codex:a", "gptme:b"];

/// Rewards that scatter around `mean`, as grades do.
fn teach(daemon: &Daemon, arm: &str, mean: f64, times: usize, context: Option<&str>) {
    let mut link = daemon.connect();
    for noise in [-0.2, 0.2, 0.0].iter().cycle().take(times) {
        link.call("reward", json!({ "arm": arm, "reward": mean + noise, "context": context }));
    }
}

fn explanation(daemon: &Daemon, context: Option<&str>) -> Value {
    daemon.call("select", json!({ "arms": ARMS, "explain": true, "seed": 1, "context": context }))["explanation"].take()
}

fn chance(daemon: &Daemon, arm: &str, context: Option<&str>) -> f64 {
    let prospects = explanation(daemon, context);
    prospects.as_array().unwrap().iter().find(|prospect| prospect["arm"] == arm).unwrap()["probability"].as_f64().unwrap()
}

#[test]
fn a_fix_gives_a_starved_arm_a_bounded_share_until_it_is_measured_afresh() {
    let mut daemon = Daemon::start();
    teach(&daemon, "codex:a", 0.25, 40, None);
    teach(&daemon, "gptme:b", 0.7, 40, None);
    assert!(chance(&daemon, "codex:a", None) < 0.01);
    daemon.call("fix", json!({ "harness": "codex" }));
    daemon.restart();
    teach(&daemon, "codex:a", 0.25, 29, None);
    assert!((0.2..0.25).contains(&chance(&daemon, "codex:a", None)));
    teach(&daemon, "codex:a", 0.25, 1, None);
    assert!(chance(&daemon, "codex:a", None) < 0.01);
}

#[test]
fn an_arm_that_falls_off_loses_its_picks_long_before_its_posterior_shows_it() {
    let daemon = Daemon::start();
    teach(&daemon, "gptme:b", 0.55, 40, None);
    teach(&daemon, "codex:a", 0.7, 200, None);
    teach(&daemon, "codex:a", 0.25, 10, None);
    assert!(daemon.arm("codex:a")["mean"].as_f64() > Some(0.65));
    assert!(chance(&daemon, "codex:a", None) < 0.05);

    let explained = daemon.home.run(&["select", "--explain", "--seed", "1"]);
    assert_eq!(explained.stdout, b"gptme:b\n");
    assert!(String::from_utf8(explained.stderr).unwrap().contains("codex:a: has probably changed"));

    daemon.reload("[policy]\nkind = \"plain\"");
    assert!(chance(&daemon, "codex:a", None) > 0.9);
    daemon.reload("[policy]\nkind = \"plain\"\ndecay = 0.8");
    assert!(chance(&daemon, "codex:a", None) < 0.5);
}

#[test]
fn a_context_borrows_while_thin_and_then_speaks_for_itself() {
    let daemon = Daemon::start();
    teach(&daemon, "codex:a", 0.75, 90, Some("code"));
    teach(&daemon, "gptme:b", 0.45, 90, Some("code"));
    assert!(chance(&daemon, "codex:a", Some("triage")) > 0.9);
    teach(&daemon, "codex:a", 0.3, 20, Some("triage"));
    teach(&daemon, "gptme:b", 0.7, 20, Some("triage"));
    assert!(chance(&daemon, "codex:a", Some("triage")) < 0.05);
    assert!(chance(&daemon, "codex:a", Some("code")) > 0.95);
    assert_eq!(daemon.call("arms", json!({ "context": "triage" }))[0]["observations"], 20);
}

#[test]
fn cost_changes_the_pick_and_not_the_posterior() {
    let daemon = Daemon::start();
    teach(&daemon, "codex:a", 0.7, 60, None);
    teach(&daemon, "gptme:b", 0.6, 60, None);
    assert!(chance(&daemon, "codex:a", None) > 0.9);
    daemon.reload("[costs]\n\"codex:openai/A\" = 5.0\n\"gptme:b\" = 1.0");
    assert!(chance(&daemon, "codex:a", None) < 0.1);
    assert_close(&daemon.arm("codex:a")["alpha"], 43.0);
}

#[test]
fn the_policy_is_the_same_after_revisions_and_after_a_restart() {
    let (mut revised, direct) = (Daemon::start(), Daemon::start());
    let reward = |daemon: &Daemon, key: usize, arm: usize, reward: f64| {
        daemon.call("reward", json!({ "arm": ARMS[arm], "reward": reward, "key": key }));
    };
    let truth = |key: usize| (key % 2, (key * 7 % 10) as f64 / 10.0);
    for key in 0..60 {
        reward(&direct, key, truth(key).0, truth(key).1);
        reward(&revised, key, usize::from(key % 3 == 0), 1.0);
    }
    for key in (0..60).rev() {
        reward(&revised, key, truth(key).0, truth(key).1);
    }
    assert_eq!(explanation(&revised, None), explanation(&direct, None));
    revised.restart();
    assert_eq!(explanation(&revised, None), explanation(&direct, None));
}

#[test]
fn an_alias_merges_arms_at_once_and_removing_it_splits_them() {
    let daemon = Daemon::start();
    Rollout::begin_with(&daemon.home, "gpt-5.5", json!({})).commit().end();
    let id = Rollout::begin_with(&daemon.home, "gpt-5.5-preview", json!({})).end().id.clone();
    daemon.sync();

    daemon.reload("[aliases]\n\"openai/GPT-5.5-preview\" = \"gpt-5.5\"");
    assert_eq!(daemon.arms("harness").len(), 1);
    assert_close(&daemon.arm("codex:gpt-5.5")["alpha"], 1.7);
    assert_eq!(daemon.session(&id)["arm"], "codex:gpt-5.5");
    daemon.reload("[aliases]\na = \"b\"\nb = \"a\"");
    assert!(daemon.log().contains("in a circle"));

    daemon.reload("");
    assert_close(&daemon.arm("codex:gpt-5.5-preview")["alpha"], 1.1);
    assert_eq!(daemon.call("status", json!({}))["epochs"]["codex"], 1);
}

/// Finishes runs of `model` that each post `comments` comments and change nothing.
fn talk(daemon: &Daemon, model: &str, comments: usize, category: &str) {
    for _ in 0..10 {
        let mut run = Rollout::begin_with(&daemon.home, model, json!({}));
        run.run("ls", "README.md\n");
        for issue in 1..=comments {
            let url = format!("https://github.com/o/r/issues/{issue}#issuecomment-{issue}\n");
            run.run(&format!("gh issue comment {issue} --body 'On it'"), &url);
        }
        daemon.call("finish", json!({ "log": run.end().path, "category": category }));
    }
}

#[test]
fn comments_rank_below_work_with_a_lower_grade_before_any_outcome() {
    let daemon = Daemon::start();
    talk(&daemon, "talks", 3, "code");
    teach(&daemon, "codex:works", 0.45, 12, Some("code"));
    assert_eq!(daemon.arms("harness")[0]["arm"], "codex:works");
}

#[test]
fn comments_keep_their_grade_in_a_configured_review_category() {
    let daemon = Daemon::with("grade.review_categories = [\"inbox\"]");
    talk(&daemon, "talks", 3, "inbox");
    teach(&daemon, "codex:works", 0.45, 12, Some("inbox"));
    assert_eq!(daemon.call("arms", json!({ "context": "inbox" }))[0]["arm"], "codex:talks");
}

#[test]
fn runs_with_nothing_to_keep_count_the_same_after_a_restart() {
    let mut daemon = Daemon::start();
    teach(&daemon, "codex:a", 0.55, 210, None);
    talk(&daemon, "a", 3, "code");
    let before = explanation(&daemon, None);
    daemon.restart();
    assert_eq!(explanation(&daemon, None), before);
}
