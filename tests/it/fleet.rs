//! A fleet that has stopped says so everywhere, once, and recovers by itself.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::health::assert_unhealthy;
use crate::support::{Daemon, Rollout, eventually};

const ARMS: &str = "arms = [\"codex:a\", \"codex:b\"]\non_alarm = 'cat >> ~/alarms'\n";

fn alarms(daemon: &Daemon, count: usize) -> Vec<Value> {
    eventually("on_alarm has run", || {
        let text = fs::read_to_string(daemon.home.path().join("alarms")).ok()?;
        let all: Vec<Value> = text.lines().map(|line| line.parse().ok()).collect::<Option<_>>()?;
        (all.len() == count).then_some(all)
    })
}

fn finish(daemon: &Daemon, run: &mut Rollout) {
    daemon.call("finish", json!({ "log": run.path }));
    daemon.sync();
}

pub fn fail_with(daemon: &Daemon, model: &str, message: &str) {
    let end = json!({ "type": "task_complete", "last_agent_message": null, "error": { "message": message } });
    finish(daemon, Rollout::begin_with(&daemon.home, model, json!({})).record("event_msg", end));
}

pub fn report_quota(daemon: &Daemon, model: &str, used_percent: f64, left: SignedDuration) {
    let resets = (Timestamp::now() + left).as_second();
    let window =
        json!({ "used_percent": used_percent, "window_minutes": 300, "resets_at": resets });
    let count = json!({ "type": "token_count", "rate_limits": { "primary": window } });
    let mut run = Rollout::begin_with(&daemon.home, model, json!({}));
    finish(daemon, run.commit().record("event_msg", count).end());
}

fn is_free(daemon: &Daemon, arm: &str) -> bool {
    daemon.arm(arm)["cooldown_until"].is_null()
}

#[test]
fn a_refused_key_is_announced_once_and_clears_when_the_arm_runs() {
    let mut daemon = Daemon::with(ARMS);
    fail_with(&daemon, "a", "unexpected status 401 Unauthorized");
    assert_unhealthy(&daemon, "arms", "codex:a cannot run");
    daemon.home.stdout(&["dashboard", "-o", "page.html"]);
    let page = fs::read_to_string(daemon.home.path().join("page.html")).unwrap();
    assert!(page.contains("codex:a cannot run"));

    daemon.restart();
    fail_with(&daemon, "a", "unexpected status 401 Unauthorized");
    fail_with(&daemon, "b", "unexpected status 401 Unauthorized");
    let told = alarms(&daemon, 2);
    assert_eq!((&told[0]["kind"], &told[0]["harness"]), (&json!("arms"), &json!("codex")));
    assert!(told[1]["message"].as_str().unwrap().contains("banditd enable codex:b"));

    daemon.call("disable", json!({ "arm": "codex:b" }));
    finish(&daemon, Rollout::begin_with(&daemon.home, "a", json!({})).commit().end());
    daemon.await_problems(&[]);
    assert!(daemon.log().contains("mended   codex:a cannot run"), "{}", daemon.log());
}

#[test]
fn a_missing_program_needs_a_person() {
    let daemon = Daemon::with("arms = [\"agent:m\"]\nlaunch.commands.agent = [\"no-such-agent\"]");
    let doctor = String::from_utf8(daemon.home.run(&["doctor", "--json"]).stdout).unwrap();
    assert!(doctor.contains("`launch` cannot start agent:m"), "{doctor}");
    daemon.home.run(&["launch", "--wait=0s", "Work."]);
    daemon.await_problems(&["arms"]);
}

#[test]
fn permissions_that_refuse_all_work_need_a_person() {
    let daemon = Daemon::with("arms = [\"agent:m\"]");
    for (session, outcome, problems) in [("1", "refused", &["arms"][..]), ("2", "ok", &[])] {
        let records = [
            json!({ "type": "session", "banditd": 1, "harness": "agent", "session": session, "cwd": "/p" }),
            json!({ "type": "reply", "model": "m" }),
            json!({ "type": "write", "path": "a.py", "outcome": outcome }),
        ];
        let log = daemon.home.write_log(format!("{session}.jsonl"), &records);
        daemon.call("finish", json!({ "log": log }));
        daemon.await_problems(problems);
    }
}

#[test]
fn a_cooldown_is_healthy_until_no_arm_has_been_free_for_a_while() {
    let daemon = Daemon::with(&format!("{ARMS}fleet.stalled_after = \"1ms\""));
    fail_with(&daemon, "a", "unexpected status 500");
    daemon.home.stdout(&["ping", "--health"]);
    fail_with(&daemon, "b", "unexpected status 500");
    daemon.await_problems(&["capacity"]);
    assert_unhealthy(&daemon, "capacity", "no arm has been free since");
    assert_eq!(alarms(&daemon, 1)[0]["kind"], "capacity");
    daemon.call("enable", json!({ "arm": "codex:a" }));
    daemon.await_problems(&[]);
}

#[test]
fn an_account_is_stuck_only_if_nothing_shows_that_its_runs_are_alive() {
    let plan =
        "fleet.stalled_after = \"1ms\"\n[accounts.plan]\narms = [\"codex:*\"]\nmax_running = 1";
    let daemon = Daemon::with(&format!("{ARMS}{plan}"));
    for (lease, problems) in [(json!("1h"), &[][..]), (Value::Null, &["capacity"])] {
        let selection = daemon.call("select", json!({ "lease": lease }));
        assert_eq!(daemon.call("status", json!({}))["running"].as_array().unwrap().len(), 1);
        daemon.await_problems(problems);
        daemon.call("finish", json!({ "selection": selection["id"], "failure": "interrupted" }));
        daemon.await_problems(&[]);
    }
}

#[test]
fn task_after_task_unsolved_points_at_the_check() {
    let daemon = Daemon::with(ARMS);
    let attempt = |task: u32, passed: bool| {
        let selection = daemon.call("select", json!({ "task": task, "attempts": 1 }));
        let (arm, id) = (&selection["picks"][0]["arm"], &selection["id"]);
        daemon.call(
            "reward",
            json!({ "arm": arm, "reward": 0.6, "selection": id, "passed": passed }),
        );
        daemon.sync();
    };
    (1..6).for_each(|task| attempt(task, false));
    daemon.home.stdout(&["ping", "--health"]);
    (6..8).for_each(|task| attempt(task, false));
    assert_unhealthy(&daemon, "tasks", "went unsolved on every arm");
    alarms(&daemon, 1);
    attempt(8, true);
    daemon.home.stdout(&["ping", "--health"]);
}

#[test]
fn a_quota_that_is_nearly_used_is_left_alone_until_its_reset() {
    let daemon = Daemon::with("arms = [\"codex:a\", \"codex:b\", \"gptme:c\"]");
    let free = || ["codex:a", "codex:b", "gptme:c"].map(|arm| is_free(&daemon, arm));
    report_quota(&daemon, "a", 89.0, SignedDuration::from_hours(1));
    assert_eq!(free(), [true; 3]);
    report_quota(&daemon, "b", 99.0, SignedDuration::from_hours(1));
    assert_eq!(free(), [false, false, true]);
    daemon.call("enable", json!({ "arm": "codex:a" }));
    assert_eq!(free(), [true; 3]);
    report_quota(&daemon, "a", 99.0, SignedDuration::from_secs(-1));
    assert_eq!(free(), [true; 3]);
}

#[test]
fn an_account_may_have_a_share_of_its_own() {
    let daemon =
        Daemon::with(&format!("{ARMS}[accounts.mine]\narms = [\"codex:a\"]\nquota_share = 0.5"));
    report_quota(&daemon, "a", 60.0, SignedDuration::from_hours(1));
    assert_eq!(["codex:a", "codex:b"].map(|arm| is_free(&daemon, arm)), [false, true]);
}

#[test]
fn runs_under_way_count_towards_a_budget_that_may_be_for_a_week() {
    let plan = "[accounts.plan]\narms = [\"codex:*\"]\nbudget = 4\nperiod = \"week\"";
    let daemon = Daemon::with(&format!("{ARMS}{plan}"));
    let reward =
        |cost: f64| daemon.call("reward", json!({ "arm": "codex:a", "reward": 0.6, "cost": cost }));
    reward(1.0);
    let mut link = daemon.connect();
    let mut is_granted =
        |_: &u32| link.request("select", json!({ "arms": ["codex:a"] }))["error"].is_null();
    assert_eq!((0..16).filter(&mut is_granted).count(), 3);
    assert!(daemon.refusal("select", json!({})).contains("budget"));

    reward(3.0);
    let until: Timestamp =
        daemon.arm("codex:a")["cooldown_until"].as_str().unwrap().parse().unwrap();
    assert_eq!(until.duration_since(Timestamp::now()).as_hours(), 7 * 24 - 1);
}
