//! Tasks among used-up quotas, dead keys, killed launchers and restarts, in a seeded order.

use std::fs;

use jiff::SignedDuration;
use rand::prelude::*;
use serde_json::json;

use super::fleet::{CHECK, Fleet, WRITES};
use super::result;
use crate::fleet::report_quota;
use crate::support::eventually;

const DEAD_KEY: &str =
    r#"echo '{"type":"end","ending":"provider_error","status":401}' >&3; exit 1"#;
const FAULTS: [&str; 5] = ["quota", "rate limit", "dead key", "killed launcher", "restart"];

#[test]
fn soak_no_place_stays_held_and_no_task_is_lost() {
    let rounds = std::env::var("SOAK_STEPS").map_or(2, |it| it.parse::<usize>().unwrap() / 60);
    let limits =
        "accounts.plan = { arms = [\"agent:*\", \"codex:*\"], max_running = 100, budget = 9999 }";
    let mut fleet = Fleet::with(&[("a", WRITES), ("b", WRITES)], limits);
    let mut faults = FAULTS.repeat(rounds);
    faults.shuffle(&mut StdRng::seed_from_u64(1));
    let options = |task| ["--check", CHECK, "--wait=0s", "--arms=agent:a,agent:b", "--task", task];
    let keys = Vec::from_iter((0..faults.len()).map(|number| format!("task-{number}")));

    for (fault, key) in faults.iter().zip(&keys) {
        let script = match *fault {
            "rate limit" => "provider_fails",
            "dead key" => DEAD_KEY,
            _ => "touch ~/running; while test -e ~/slow; do sleep 0.05; done; echo right > answer",
        };
        for file in ["a.sh", "b.sh", "slow"] {
            fleet.daemon.home.write(file, script);
        }
        let mut launcher = fleet.begin(&options(key));
        if script.starts_with("touch") {
            eventually("it runs", || fs::remove_file(fleet.path("running")).ok());
        }
        match *fault {
            "quota" => {
                report_quota(&fleet.daemon, "m", 99.0, SignedDuration::from_hours(1));
                let refusal = fleet.daemon.refusal("select", json!({ "arms": ["codex:m"] }));
                assert!(refusal.contains("quota"), "{refusal}");
            }
            "killed launcher" => launcher.kill().unwrap(),
            "restart" => fleet.daemon.restart(),
            _ => {}
        }
        fs::remove_file(fleet.path("slow")).unwrap();
        launcher.wait().unwrap();
        for arm in ["agent:a", "agent:b"] {
            fleet.daemon.call("enable", json!({ "arm": arm }));
        }
    }

    let status = || fleet.daemon.call("status", json!({}));
    eventually("no place is held", || (status()["accounts"]["plan"]["running"] == 0).then_some(()));
    let tasks = |filter| fleet.daemon.call("tasks", filter).as_array().unwrap().len();
    assert_eq!(tasks(json!({})), keys.len());
    for file in ["a.sh", "b.sh"] {
        fleet.daemon.home.write(file, WRITES);
    }
    for key in &keys {
        for arm in ["agent:a", "agent:b"] {
            fleet.daemon.call("enable", json!({ "arm": arm }));
        }
        assert_eq!(result(fleet.begin(&options(key))).0, 0, "{key}");
    }
    assert_eq!((tasks(json!({ "solved": true })), &status()["running"]), (keys.len(), &json!([])));
    fleet.daemon.await_problems(&[]);
    fleet.assert_no_worktree_is_left();
    fleet.daemon.home.stdout(&["verify"]);
}
