//! Runs that leave nothing, accounts, and costs.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, assert_close, eventually};

const PLAN: &str =
    "arms = [\"codex:a\", \"codex:b\", \"gptme:c\"]\n[accounts.plan]\narms = [\"codex:*\"]\n";

fn finish(daemon: &Daemon, run: &mut Rollout) -> Value {
    daemon.call("finish", json!({ "log": run.path }))
}

fn refused(daemon: &Daemon, model: &str, message: &str) -> Value {
    let end = json!({ "type": "task_complete", "last_agent_message": null, "error": { "message": message } });
    finish(daemon, Rollout::begin_with(&daemon.home, model, json!({})).record("event_msg", end))
}

fn cooling(daemon: &Daemon) -> [bool; 3] {
    ["codex:a", "codex:b", "gptme:c"].map(|arm| daemon.arm(arm)["cooldown_until"].is_string())
}

fn spend(daemon: &Daemon, model: &str, output_tokens: u64) -> Value {
    let limits = json!({ "primary": { "used_percent": 40.0, "window_minutes": 300 } });
    let count = json!({ "type": "token_count", "info": { "total_token_usage": { "output_tokens": output_tokens } }, "rate_limits": limits });
    finish(
        daemon,
        Rollout::begin_with(&daemon.home, model, json!({}))
            .commit()
            .record("event_msg", count)
            .end(),
    )
}

#[test]
fn a_model_without_a_price_is_charged_an_estimate_and_everyone_says_so() {
    let daemon = Daemon::with(&format!("{PLAN}budget = 0.10"));
    let record = spend(&daemon, "a", 4000);
    assert_eq!((&record["cost"], &record["estimated_cost"]), (&Value::Null, &json!(0.2)));
    assert_eq!(cooling(&daemon), [true, true, false]);
    for command in ["select", "status", "doctor"] {
        let shown = String::from_utf8(daemon.home.run(&[command, "--json"]).stdout).unwrap();
        assert!(shown.contains("the cost of codex:a is unknown"), "{shown}");
    }
}

#[test]
fn doctor_offers_the_alias_that_joins_twins() {
    let daemon = Daemon::with("arms = [\"gemini:gemini-3-pro\"]");
    daemon.call("reward", json!({ "arm": "gemini:gemini-3-pro-preview", "reward": 0.6 }));
    let shown = String::from_utf8(daemon.home.run(&["doctor", "--json"]).stdout).unwrap();
    assert!(shown.contains(r#"\"gemini-3-pro-preview\" = \"gemini-3-pro\""#), "{shown}");
}

#[test]
fn an_arm_that_leaves_no_log_gets_few_picks_and_comes_back() {
    let daemon =
        Daemon::with("arms = [\"codex:good\", \"codex:broken\"]\ncooldown.first = \"200ms\"");
    let (mut link, mut broken) = (daemon.connect(), 0);
    for seed in 0..500 {
        let selection = link.call("select", json!({ "seed": seed }));
        if selection["picks"][0]["arm"] == "codex:broken" {
            broken += 1;
            link.call("finish", json!({ "selection": selection["id"], "failure": "timeout" }));
        } else {
            link.call("reward", json!({ "arm": "codex:good", "reward": 0.4 }));
        }
    }
    println!("{broken} of 500 picks");
    assert!((1..25).contains(&broken), "{broken}");
    finish(&daemon, Rollout::begin_with(&daemon.home, "broken", json!({})).commit().end());
    assert_eq!(link.call("select", json!({ "seed": 1 }))["picks"][0]["arm"], "codex:broken");
}

#[test]
fn expiring_cools_an_arm_down_only_in_a_loop_that_finishes_others() {
    let daemon = Daemon::with("selection_expiry = \"10ms\"");
    let expire = |total: u64| {
        daemon.call("select", json!({ "arms": ["codex:gpt-5.6"] }));
        eventually("it expires", || {
            Some(daemon.arm("codex:gpt-5.6")).filter(|arm| arm["expired"] == total)
        })
    };
    assert!((1..=3).all(|total| expire(total)["cooldown_until"].is_null()));
    let id = daemon.call("select", json!({ "arms": ["codex:gpt-5.5"] }))["id"].take();
    daemon
        .call("finish", json!({ "selection": id, "log": Rollout::begin(&daemon.home).end().path }));
    assert_eq!(expire(4)["cooldown_reason"], "its selections expire unfinished");
}

#[test]
fn a_misspelt_arm_is_warned_of() {
    let daemon = Daemon::with("arms = [\"claude-code:claude-sonet-4-6\"]");
    assert!(
        daemon.call("select", json!({}))["warnings"][0]
            .as_str()
            .unwrap()
            .ends_with("is claude-code:claude-sonnet-4-6")
    );
    assert!(
        String::from_utf8(daemon.home.run(&["doctor"]).stdout).unwrap().contains("has never run")
    );
}

#[test]
fn sixteen_callers_never_exceed_max_running_even_across_a_restart() {
    let mut daemon = Daemon::with(&format!("{PLAN}max_running = 2"));
    let (running, request) = (AtomicUsize::new(0), json!({ "arms": ["codex:a", "codex:b"] }));
    let caller = || {
        let mut link = daemon.connect();
        for _ in 0..5 {
            let id = eventually("there is room", || {
                link.request("select", request.clone())["result"]["id"].as_u64()
            });
            assert!(running.fetch_add(1, Ordering::SeqCst) < 2);
            link.call("status", json!({}));
            running.fetch_sub(1, Ordering::SeqCst);
            link.call("finish", json!({ "selection": id, "failure": "interrupted" }));
        }
    };
    std::thread::scope(|scope| (0..16).for_each(|_| drop(scope.spawn(caller))));
    daemon.call("select", request.clone());
    assert_eq!(daemon.call("select", json!({ "k": 3 }))["picks"].as_array().unwrap().len(), 2);
    daemon.restart();
    assert!(daemon.refusal("select", request).contains("max_running"));
    assert_eq!(daemon.call("status", json!({}))["accounts"]["plan"]["running"], 2);
}

#[test]
fn a_quota_is_the_accounts_and_an_unknown_model_is_its_own() {
    for (message, cause, expected) in [
        ("last status: 429 Too Many Requests", "rate_limit", [true, true, false]),
        ("You've hit your usage limit for gpt-a", "model_limit", [true, false, false]),
        ("unexpected status 401 Unauthorized", "bad_key", [true, true, false]),
        ("unexpected status 404 Not Found", "unknown_model", [true, false, false]),
    ] {
        let daemon = Daemon::with(PLAN);
        assert_eq!(refused(&daemon, "a", message)["provider_error"], cause);
        assert_eq!(cooling(&daemon), expected, "{cause}");
        assert_eq!(
            daemon.home.stdout(&["status"]).contains("will not mend"),
            !cause.ends_with("limit")
        );
    }
}

#[test]
fn a_spent_budget_stops_an_account_at_the_prices_in_a_file() {
    let mut daemon = Daemon::prepare(&format!("prices = \"~/prices.json\"\n{PLAN}budget = 5"));
    daemon.home.write(
        "prices.json",
        json!({ "a": { "input_cost_per_token": 0, "output_cost_per_token": 0.001 } }).to_string(),
    );
    daemon.launch();
    assert_close(&spend(&daemon, "a", 3000)["cost"], 3.0);
    assert_eq!(
        (spend(&daemon, "b", 3000)["cost"].take(), cooling(&daemon)),
        (Value::Null, [false; 3])
    );
    spend(&daemon, "a", 3000);
    assert_eq!(cooling(&daemon), [true, true, false]);
    let status = daemon.home.stdout(&["status"]);
    assert!(
        status.contains("$6.15 of $5.00")
            && status.contains("codex has used 40% of its 5-hour quota"),
        "{status}"
    );
}

#[test]
fn measured_costs_stand_in_for_configured_ones() {
    let daemon = Daemon::with("policy.measured_costs = true");
    spend(&daemon, "gpt-5.5", 1_000_000);
    spend(&daemon, "gpt-5-mini", 1_000_000);
    let explanation = daemon.call("select", json!({ "explain": true }))["explanation"].take();
    assert_eq!([0, 1].map(|at| explanation[at]["penalty"].clone()), [0.1, 1.5]);
}

#[test]
fn backfilled_sessions_open_no_alarm() {
    let mut daemon = Daemon::prepare("backfill = true");
    for _ in 0..6 {
        Rollout::begin(&daemon.home).tool("terminal", json!({ "cmd": "git commit" }), 0, "").end();
    }
    daemon.launch();
    daemon.sync();
    assert_eq!(daemon.call("status", json!({}))["counts"]["held"], 6);
    assert_eq!(spend(&daemon, "a", 1)["counted"], true);
}

#[test]
fn one_finish_frees_one_of_a_selections_places() {
    let daemon = Daemon::with(&format!("{PLAN}max_running = 2"));
    let codex = json!({ "arms": ["codex:a", "codex:b"], "k": 2 });
    let selection = daemon.call("select", codex.clone())["id"].take();
    let log = Rollout::begin_with(&daemon.home, "b", json!({})).end().path.clone();
    daemon.call("finish", json!({ "log": log, "selection": selection }));
    assert_eq!(daemon.call("status", json!({}))["running"][0]["arm"], "codex:a");
    assert_eq!(daemon.call("select", codex)["picks"].as_array().unwrap().len(), 1);
}

#[test]
fn enabling_an_arm_ends_the_cooldowns_of_its_efforts() {
    let daemon = Daemon::with("arms = [\"codex:a+high\"]");
    let selection = daemon.call("select", json!({}))["id"].take();
    daemon.call("finish", json!({ "selection": selection, "failure": "timeout" }));
    daemon.call("disable", json!({ "arm": "codex:a+high" }));
    daemon.call("enable", json!({ "arm": "codex:a" }));
    assert_eq!(daemon.call("select", json!({}))["picks"][0]["arm"], "codex:a+high");
}

#[test]
fn a_resumed_session_is_charged_only_for_what_is_new() {
    let daemon = Daemon::with("accounts.plan.arms = [\"agent:*\"]");
    let now = jiff::Timestamp::now();
    let then = now - std::time::Duration::from_hours(240);
    let log = daemon.home.write_log(
        "resumed.jsonl",
        &[
            json!({ "type": "session", "banditd": 1, "harness": "agent", "session": "s", "time": then }),
            json!({ "type": "reply", "model": "m", "cost": 60, "time": then }),
            json!({ "type": "reply", "model": "m", "cost": 0.5, "time": now }),
        ],
    );
    assert_eq!(daemon.call("finish", json!({ "log": log }))["cost"], 60.5);
    assert_close(&daemon.call("status", json!({}))["accounts"]["plan"]["spent"], 0.5);
}
