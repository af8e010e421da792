//! `banditd report`, and the other views of a period.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, assert_close};

fn run(daemon: &Daemon, id: &str, days_ago: i64, last: Value) -> Value {
    let time = Timestamp::now() - SignedDuration::from_hours(24 * days_ago);
    let log = daemon.home.write_log(format!("{id}.jsonl"), &[
        json!({ "type": "session", "banditd": 1, "harness": "h", "session": id, "cwd": "/p", "time": time }),
        json!({ "type": "reply", "model": "m", "cost": 2.0 }),
        json!({ "type": "write", "path": "a.py", "outcome": "ok" }),
        last,
    ]);
    let selection = daemon.call("select", json!({ "arms": ["h:m"] }))["id"].take();
    daemon.call("finish", json!({ "log": log, "selection": selection, "category": "a|<b>" }))
}

fn with_three_weeks() -> Daemon {
    let daemon = Daemon::with("backfill = true");
    for (id, days_ago, kept) in [("a", 1, 1), ("b", 5, 0), ("c", 9, 1), ("d", 20, 1)] {
        run(&daemon, id, days_ago, json!({ "type": "end", "ending": "completed" }));
        daemon.call("outcome", json!({ "session": id, "kept": kept }));
    }
    run(&daemon, "held", 2, json!({ "type": "novelty" }));
    daemon
}

fn report(daemon: &Daemon) -> Value {
    serde_json::from_str(&daemon.home.stdout(&["report", "--json"])).unwrap()
}

#[test]
fn a_week_is_set_against_the_one_before() {
    let report = report(&with_three_weeks());
    let arm = &report["arms"][0];
    for (field, now, before) in [
        ("runs", 3.0, 1.0),
        ("cost", 6.0, 2.0),
        ("kept", 0.5, 1.0),
        ("cost_per_kept_session", 4.0, 2.0),
    ] {
        assert_close(&arm[field], now);
        assert_close(&arm["before"][field], before);
    }
}

#[test]
fn the_report_says_why_sessions_were_held() {
    assert_eq!(
        report(&with_three_weeks())["held"],
        json!([{ "harness": "h", "why": "unread work: record:novelty", "sessions": 1 }])
    );
}

#[test]
fn too_few_runs_give_no_what_if_estimate() {
    assert!(report(&with_three_weeks())["what_if"][0]["why"].as_str().unwrap().contains("too few"));
}

#[test]
fn markdown_escapes_text_from_logs() {
    let daemon = with_three_weeks();
    assert!(
        daemon
            .home
            .stdout(&["report", "--markdown"])
            .contains(r"| h:m, a\|\<b\> | 3 (1) | $6.00 ($2.00) |")
    );
}

#[test]
fn the_report_fits_80_columns() {
    let daemon = with_three_weeks();
    assert!(daemon.home.stdout(&["report"]).lines().all(|line| line.chars().count() <= 80));
}

#[test]
fn arms_can_be_limited_to_recent_evidence() {
    let daemon = with_three_weeks();
    let recent = &daemon.call("arms", json!({ "since": "7d" }))[0];
    assert_eq!((&recent["observations"], &recent["kept"]), (&json!(2), &json!(0.5)));
}

#[test]
fn the_metrics_have_a_json_form() {
    let daemon = Daemon::start();
    assert!(daemon.home.stdout(&["metrics", "--json"]).contains(r#"{"name":"banditd_up""#));
}

#[test]
fn the_dashboard_names_its_page_in_json() {
    let daemon = Daemon::start();
    assert!(daemon.home.stdout(&["dashboard", "--json", "-o", "page.html"]).contains("page.html"));
}

/// One task. Each attempt is an arm's model, its verdict and its cost. Returns the last one's log.
fn task(
    daemon: &Daemon,
    key: &str,
    place: [&str; 2],
    attempts: &[(&str, bool, Option<f64>)],
) -> Value {
    let mut log = Value::Null;
    for (number, (model, passed, cost)) in attempts.iter().enumerate() {
        let id = format!("{key}-{number}");
        log = json!(daemon.home.write_log(format!("{id}.jsonl"), &[
            json!({ "type": "session", "banditd": 1, "harness": "h", "session": id, "cwd": "/p" }),
            json!({ "type": "reply", "model": model, "cost": cost }),
            json!({ "type": "write", "path": "a.py", "outcome": "ok" }),
            json!({ "type": "end", "ending": "completed" }),
        ]));
        let request = json!({
            "arms": [format!("h:{model}")], "task": key, "attempts": attempts.len(), "worth": 1000,
            "repository": place[0], "context": place[1], "prompt": format!("Mend <{key}>"),
        });
        let selection = daemon.call("select", request)["id"].take();
        let branch = format!("banditd/{id}");
        let end = json!({ "log": log, "selection": selection, "passed": passed, "branch": branch });
        daemon.call("finish", end);
    }
    log
}

/// In the shop, `good` solves 20 tasks at once, and half of that work is thrown away. In the blog,
/// `poor` fails 12 tasks, of which `good` then solves 9.
fn with_tasks(config: &str) -> Daemon {
    let daemon = Daemon::with(config);
    for number in 0..20 {
        let attempts = [("good", true, Some(1.0))];
        let log = task(&daemon, &format!("S{number}"), ["/a/shop", "bug"], &attempts);
        daemon.call("outcome", json!({ "log": log, "kept": number % 2 }));
    }
    for number in 0..12 {
        let attempts = [("poor", false, Some(2.0)), ("good", number < 9, Some(1.0))];
        task(&daemon, &format!("B{number}"), ["/a/blog", "docs"], &attempts);
    }
    daemon
}

fn to_do(report: &Value) -> Vec<String> {
    let actions = report["to_do"].as_array().unwrap().iter();
    actions.map(|it| format!("{} {}", it["kind"], it["subject"]).replace('"', "")).collect()
}

#[test]
fn tasks_are_counted_at_the_first_attempt_and_in_the_end() {
    let report = report(&with_tasks(""));
    let total = &report["tasks"]["total"];
    for (figure, count, of) in [
        ("solved_at_first", 20, 32),
        ("solved", 29, 32),
        ("solved_further", 9, 32),
        ("not_kept", 10, 20),
    ] {
        assert_eq!([&total[figure]["count"], &total[figure]["of"]], [count, of], "{figure}");
    }
    assert_close(&total["cost_per_solved"], 56.0 / 29.0);
    assert_close(&total["further_cost"], 12.0);
    let blog = &report["tasks"]["repositories"][1];
    assert_eq!((&blog["name"], &blog["cost_per_solved"]), (&json!("/a/blog"), &json!(4.0)));
    assert_eq!(report["tasks"]["contexts"][0]["name"], "bug");
    assert_eq!(report["total"]["outcomes"], 20, "failed attempts wait for their deadline");
    assert_eq!(report["chain"][0]["arm"], "h:good");
    assert_eq!(report["tasks"]["unsolved"].as_array().unwrap().len(), 3);
}

#[test]
fn a_task_of_unknown_cost_does_not_make_the_others_look_cheap() {
    let daemon = Daemon::start();
    task(&daemon, "known", ["/a", "bug"], &[("a", true, Some(3.0))]);
    task(&daemon, "partly", ["/a", "bug"], &[("b", false, None), ("a", true, Some(1.0))]);
    assert_close(&report(&daemon)["tasks"]["total"]["cost_per_solved"], 3.0);
    let text = daemon.home.stdout(&["report", "--markdown"]);
    assert!(
        text.contains("leaves out 1 task of unknown cost") && text.contains("1 of 2 at the first"),
        "{text}"
    );
}

#[test]
fn a_weak_check_and_an_arm_outside_the_chain_are_things_to_do() {
    let daemon = with_tasks("tasks.attempts = 1");
    assert_eq!(to_do(&report(&daemon)), ["strengthen_check /a/shop", "drop_arm h:poor"]);
    daemon.call("disable", json!({ "arm": "h:poor" }));
    assert_eq!(to_do(&report(&daemon)), ["strengthen_check /a/shop"]);
}

#[test]
fn a_fleet_without_checks_is_told_which_arm_to_drop() {
    let daemon = Daemon::start();
    for _ in 0..12 {
        for model in ["works", "idles"] {
            let selection = daemon.call("select", json!({ "arms": [format!("codex:{model}")] }));
            let mut run = Rollout::begin_with(&daemon.home, model, json!({}));
            if model == "works" { run.commit().commit().commit() } else { run.run("ls", "a") }
                .end();
            daemon.call("finish", json!({ "log": run.path, "selection": selection["id"] }));
        }
    }
    assert_eq!(to_do(&report(&daemon)), ["drop_arm codex:idles", "add_check null"]);
}

#[test]
fn a_usual_week_fits_on_one_screen_and_names_the_unsolved_branches() {
    let daemon = with_tasks("");
    let text = daemon.home.stdout(&["report"]);
    assert!(text.lines().count() <= 40 && text.contains("banditd/B11-1"), "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
    daemon.home.stdout(&["dashboard", "-o", "page.html"]);
    let page = std::fs::read_to_string(daemon.home.path().join("page.html")).unwrap();
    for shown in ["Solved 29 of 32 tasks", "Strengthen the check", "Mend &lt;B11&gt;"] {
        assert!(page.contains(shown), "no {shown} in {page}");
    }
}

#[test]
fn an_arm_is_not_dropped_for_outcomes_that_are_unknown() {
    let daemon = Daemon::start();
    for _ in 0..30 {
        for (model, kept) in [("kept", Some(1)), ("discarded", Some(0)), ("unknown", None)] {
            let selection = daemon.call("select", json!({ "arms": [format!("codex:{model}")] }));
            let log =
                Rollout::begin_with(&daemon.home, model, json!({})).commit().end().path.clone();
            daemon.call("finish", json!({ "log": log, "selection": selection["id"] }));
            if let Some(kept) = kept {
                daemon.call("outcome", json!({ "log": log, "kept": kept }));
            }
        }
    }
    assert_eq!(to_do(&report(&daemon)), ["drop_arm codex:discarded", "add_check null"]);
}

#[test]
fn there_are_at_most_five_actions_and_each_kind_gets_a_place() {
    let daemon = with_tasks("tasks.attempts = 1");
    for number in 0..70 {
        let place = [&*format!("/b/{}", number % 7), "bug"];
        let log = task(&daemon, &format!("W{number}"), place, &[("good", true, Some(1.0))]);
        daemon.call("outcome", json!({ "log": log, "kept": 0 }));
    }
    daemon.home.configure("tasks.attempts = 1\npolicy.learn_from = 'grade'");
    let actions = to_do(&report(&daemon));
    assert!(actions.len() == 5 && actions[4] == "drop_arm h:poor", "{actions:?}");
}
