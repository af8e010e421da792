//! Tasks, for an operator whose own script calls `select`, `finish` and `reward`.

use serde_json::{Value, json};

use crate::schemas::validator;
use crate::support::{Daemon, Rollout, assert_close};

const ARMS: &str = "arms = ['codex:a', 'codex:b', 'codex:c', 'codex:d']\n";

fn select(daemon: &Daemon, task: &str) -> (Value, String) {
    let selection = daemon.call("select", json!({ "task": task }));
    (selection["id"].clone(), selection["picks"][0]["arm"].as_str().unwrap().to_owned())
}

/// One attempt that `work` writes the log of. Returns its session's record.
fn attempt_with(daemon: &Daemon, task: &str, passed: bool, work: fn(&mut Rollout)) -> Value {
    let (id, arm) = select(daemon, task);
    let mut run = Rollout::begin_with(&daemon.home, &arm["codex:".len()..], json!({}));
    work(&mut run);
    daemon.call("finish", json!({ "log": run.path, "selection": id, "passed": passed }))
}

fn attempt(daemon: &Daemon, task: &str, passed: bool) -> Value {
    attempt_with(daemon, task, passed, |run| {
        run.commit().end();
    })
}

/// One attempt that leaves no log.
fn rewarded(daemon: &Daemon, task: &str, passed: bool, cost: f64) -> Value {
    let (id, arm) = select(daemon, task);
    let request =
        json!({ "arm": arm, "reward": 0.6, "selection": id, "passed": passed, "cost": cost });
    daemon.call("reward", request.clone());
    request
}

fn newest_task(daemon: &Daemon) -> Value {
    daemon.call("tasks", json!({ "limit": 1 }))[0].take()
}

fn refusal(daemon: &Daemon, params: Value) -> Value {
    daemon.connect().request("select", params)["error"].take()
}

#[test]
fn a_failed_task_goes_to_other_arms_until_it_has_no_attempt_left() {
    let mut daemon = Daemon::with(ARMS);
    let mut arms = Vec::new();
    for _ in 0..3 {
        arms.push(attempt(&daemon, "T", false)["arm"].to_string());
        daemon.restart();
    }
    arms.sort();
    arms.dedup();
    assert_eq!(arms.len(), 3);
    assert_eq!(newest_task(&daemon)["solved"], false);
    let refused = refusal(&daemon, json!({ "task": "T" }));
    assert_eq!((&refused["code"], &refused["data"]["solved"]), (&json!(-32002), &json!(false)));
}

#[test]
fn a_higher_limit_opens_a_task_again() {
    let daemon = Daemon::with(&format!("{ARMS}tasks.attempts = 1"));
    attempt(&daemon, "T", false);
    let selection = daemon.call("select", json!({ "task": "T", "attempts": 2 }));
    assert_eq!(selection["attempt"]["number"], 2);
    assert_eq!(newest_task(&daemon)["solved"], Value::Null);
}

#[test]
fn a_solved_task_gets_no_further_attempt() {
    let daemon = Daemon::with(ARMS);
    attempt(&daemon, "T", true);
    assert_eq!(refusal(&daemon, json!({ "task": "T" }))["data"]["solved"], true);
}

#[test]
fn an_attempt_that_is_not_worth_its_cost_gives_the_task_up() {
    let daemon = Daemon::with(&format!("{ARMS}tasks.worth = 0.2"));
    for task in 0..12 {
        rewarded(&daemon, &task.to_string(), false, 0.5);
    }
    assert_eq!(refusal(&daemon, json!({ "task": "11", "dry_run": true }))["code"], -32002);
    assert_eq!(newest_task(&daemon)["solved"], Value::Null);
    assert_eq!(refusal(&daemon, json!({ "task": "11" }))["code"], -32002);
    assert_eq!(newest_task(&daemon)["solved"], false);
}

#[test]
fn a_failed_attempt_keeps_its_grade_and_has_the_lowest_value_for_good() {
    let daemon = Daemon::with(ARMS);
    let failed = attempt(&daemon, "T", false);
    assert_eq!((&failed["grade"], &failed["value"]), (&json!(0.6), &json!(0.25)));
    assert_eq!(validator("record")(&failed), Ok(()));
    let later = daemon.call("outcome", json!({ "session": failed["session"], "kept": 1 }));
    assert_eq!(later["value"], 0.25);
    assert_close(&daemon.arm(failed["arm"].as_str().unwrap())["alpha"], 1.6);
    daemon.home.stdout(&["verify"]);
}

#[test]
fn work_that_passed_is_valued_by_its_share_kept() {
    let daemon = Daemon::with(ARMS);
    let passed = attempt(&daemon, "T", true);
    assert_eq!(passed["value"], Value::Null);
    let later = daemon.call("outcome", json!({ "session": passed["session"], "kept": 0.5 }));
    assert_close(&later["value"], 0.25 + 0.5 * 0.67);
    daemon.home.stdout(&["verify"]);
}

#[test]
fn a_later_attempt_does_not_lower_the_share_kept_of_its_arm() {
    let daemon = Daemon::with(ARMS);
    let outcomes = [(); 2].map(|()| {
        let arm = attempt(&daemon, "T", false)["arm"].take();
        daemon.arm(arm.as_str().unwrap())["outcomes"].take()
    });
    assert_eq!(json!(outcomes), json!([1, 0]));
}

#[test]
fn a_provider_error_uses_up_no_attempt_whatever_the_check_said() {
    let daemon = Daemon::with(&format!("{ARMS}tasks.attempts = 1"));
    attempt_with(&daemon, "T", false, |run| {
        run.fail();
    });
    let task = newest_task(&daemon);
    assert!(task["solved"].is_null() && task["attempts"][0]["passed"].is_null(), "{task}");
}

#[test]
fn a_check_that_cannot_be_started_teaches_nothing_and_cools_no_arm() {
    let daemon = Daemon::with("arms = ['codex:gpt-5.5']");
    let (id, arm) = select(&daemon, "T");
    let log = Rollout::begin(&daemon.home).commit().end().path.clone();
    daemon.sync();
    daemon.call("finish", json!({ "selection": id, "failure": "setup" }));
    let session = daemon.call("finish", json!({ "log": log, "selection": id }));
    assert_eq!(session["reason"], "its check could not be started");
    let arm = daemon.arm(&arm);
    assert_eq!((&arm["observations"], &arm["cooldown_until"]), (&json!(0), &Value::Null));
}

#[test]
fn a_run_without_a_log_can_fail_its_check() {
    let daemon = Daemon::with(&format!("{ARMS}tasks.attempts = 1"));
    let (id, _) = select(&daemon, "T");
    daemon.call("finish", json!({ "selection": id, "failure": "timeout", "passed": false }));
    assert_eq!(newest_task(&daemon)["solved"], false);
}

#[test]
fn a_reward_finishes_its_attempt_once_and_counts_towards_the_budget() {
    let daemon = Daemon::with(&format!("{ARMS}accounts.all = {{ arms = ['*:*'], budget = 3 }}"));
    let request = rewarded(&daemon, "T", true, 2.0);
    assert_eq!(daemon.call("reward", request)["observations"], 1);
    let task = newest_task(&daemon);
    assert_eq!((&task["solved"], &task["cost"]), (&json!(true), &json!(2.0)));
    assert_eq!(daemon.call("status", json!({}))["running"], json!([]));
    rewarded(&daemon, "U", true, 2.0);
    assert_eq!(refusal(&daemon, json!({ "task": "V" }))["code"], -32001);
}

#[test]
fn the_plan_is_the_same_after_a_restart() {
    let mut daemon = Daemon::with(ARMS);
    for task in 0..20 {
        let key = task.to_string();
        rewarded(&daemon, &key, task % 3 > 0, 1.0);
        if task % 3 == 0 {
            let request = rewarded(&daemon, &key, true, 1.0);
            daemon.call("outcome", json!({ "key": request["selection"], "kept": 0.5 }));
        }
    }
    let plan = |daemon: &Daemon| {
        let request = json!({ "task": "new", "seed": 1, "dry_run": true, "explain": true });
        daemon.call("select", request)["explanation"].take()
    };
    let before = plan(&daemon);
    daemon.restart();
    assert_eq!(plan(&daemon), before);
    daemon.home.stdout(&["verify"]);
}

#[test]
fn attempts_that_pass_while_their_logs_show_no_work_open_an_alarm() {
    let daemon = Daemon::with(ARMS);
    let alarms_after_one_more = |task: usize| {
        attempt_with(&daemon, &task.to_string(), true, |run| {
            run.run("ls", "src").end();
        });
        daemon.call("alarms", json!({}))
    };
    assert_eq!(json!([1, 2, 3].map(alarms_after_one_more)), json!([[], [], []]));
    let alarm = alarms_after_one_more(4)[0].take();
    assert_eq!(alarm["kind"], "check");
    assert_eq!(attempt(&daemon, "held", true)["status"], "held");
    assert_eq!(newest_task(&daemon)["solved"], true);

    daemon.call("dismiss", json!({ "id": alarm["id"] }));
    assert_eq!(alarms_after_one_more(5), json!([]));
}

#[test]
fn a_run_on_a_branch_of_its_own_is_not_filtered_by_its_folder() {
    let daemon = Daemon::with("filter.only_dirs = ['/srv/work']");
    let log = Rollout::begin(&daemon.home).commit().end().path.clone();
    assert_eq!(daemon.call("finish", json!({ "log": log }))["status"], "excluded");
    assert_eq!(daemon.call("finish", json!({ "log": log, "branch": "b" }))["status"], "graded");
}

#[test]
fn a_task_is_listed_shown_logged_and_counted() {
    let daemon = Daemon::with(ARMS);
    let key = "org/repo#7";
    let mut events = daemon.connect();
    events.call("subscribe", json!({}));
    daemon.call("select", json!({ "task": key, "prompt": "Use TOKEN=hunter2 \x1b[2J\nmore" }));
    rewarded(&daemon, key, false, 1.0);
    rewarded(&daemon, key, true, 0.5);

    let kinds = [(); 3].map(|()| events.receive()["params"]["event"].take());
    assert_eq!(json!(kinds), json!(["attempt", "attempt", "task"]));
    assert!(daemon.log().contains("org/repo#7 solved after 3 attempts cost=$1.50"));
    let listed = daemon.home.stdout(&["tasks"]);
    assert!(listed.contains(r"Use TOKEN=[redacted] \u{1b}[2J") && !listed.contains("more"));
    let story = daemon.home.stdout(&["show", key]);
    assert!(story.contains("  failed\n") && story.contains("  passed\n"), "{story}");
    assert!(daemon.home.stdout(&["metrics"]).contains("banditd_tasks{state=\"solved\"} 1\n"));
}

#[test]
fn tasks_are_filtered_and_newest_first() {
    let daemon = Daemon::with(&format!("{ARMS}tasks.attempts = 1"));
    rewarded(&daemon, "solved", true, 1.0);
    rewarded(&daemon, "unsolved", false, 1.0);
    select(&daemon, "open");
    let keys = |flags: &[&str]| {
        let listed = daemon.home.stdout(&[&["tasks", "--json"], flags].concat());
        let tasks: Vec<Value> = serde_json::from_str(&listed).unwrap();
        Vec::from_iter(tasks.iter().map(|task| task["task"].as_str().unwrap().to_owned()))
    };
    assert_eq!(keys(&[]), ["open", "unsolved", "solved"]);
    assert_eq!(keys(&["--solved"]), ["solved"]);
    assert_eq!(keys(&["--solved", "false"]), ["unsolved"]);
    assert!(keys(&["--since", "2999-01-01"]).is_empty());
}

#[test]
fn a_request_that_makes_no_sense_for_a_task_names_its_parameter() {
    let daemon = Daemon::with(ARMS);
    for (params, parameter) in [
        (json!({ "task": "T", "k": 2 }), "`k`"),
        (json!({ "task": "T", "attempts": 0 }), "`attempts`"),
        (json!({ "task": "T", "worth": -1 }), "`worth`"),
        (json!({ "task": "T", "bandit": "prompts", "arms": ["a"] }), "`task`"),
        (json!({ "worth": 5 }), "`task`"),
    ] {
        assert!(daemon.refusal("select", params).contains(parameter), "{parameter}");
    }
}
