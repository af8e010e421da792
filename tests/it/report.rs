//! `banditd report`, and the other views of a period.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Daemon, assert_close};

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
