//! Alarms from held sessions and from judges, and the commands for investigating them.

use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, assert_close, copy_tree, eventually, fixture};

const ARM: &str = "codex:gpt-5.5";
const MAPPING: &str = "tools.codex.run = { as = \"command\", argument = \"cmd\" }";

fn alarms(daemon: &Daemon) -> Vec<Value> {
    serde_json::from_value(daemon.call("alarms", json!({}))).unwrap()
}

fn good_run(daemon: &Daemon) -> Rollout {
    let mut run = Rollout::begin(&daemon.home);
    run.commit().end();
    daemon.sync();
    run
}

fn unreadable_run(daemon: &Daemon) -> Rollout {
    let mut run = Rollout::begin_with(&daemon.home, "gpt-5.5", json!({ "cli_version": "0.200.0" }));
    run.tool("run", json!({ "cmd": "git commit -am x" }), 0, "[main abc1234] x").end();
    daemon.sync();
    run
}

fn sound_the_alarm(daemon: &Daemon) -> Value {
    for _ in 0..5 {
        assert!(alarms(daemon).is_empty());
        unreadable_run(daemon);
    }
    alarms(daemon).remove(0)
}

#[test]
fn an_alarm_says_where_the_trouble_starts() {
    let daemon = Daemon::with("backfill = true");

    let alarm = sound_the_alarm(&daemon);
    assert_eq!((&alarm["harness"], &alarm["kind"]), (&json!("codex"), &json!("held")));
    assert!(alarm["message"].as_str().unwrap().contains("version 0.200.0 and model gpt-5.5"));
}

#[test]
fn an_alarm_runs_the_operators_command() {
    let daemon =
        Daemon::with("backfill = true\non_alarm = 'cat > \"$HOME/alarm-$BANDITD_ALARM_HARNESS\"'");
    let alarm = sound_the_alarm(&daemon);
    let received = || {
        let input = std::fs::read(daemon.home.path().join("alarm-codex")).ok()?;
        serde_json::from_slice::<Value>(&input).ok()
    };
    assert_eq!(eventually("the command has run", received), alarm);
}

#[test]
fn an_open_alarm_holds_one_harness_across_a_restart() {
    let mut daemon = Daemon::with("backfill = true");
    sound_the_alarm(&daemon);
    daemon.restart();
    let held = daemon.session(&good_run(&daemon).id);
    assert_eq!(
        (&held["status"], &held["grade"], &held["counted"]),
        (&json!("held"), &json!(0.6), &json!(false))
    );
    copy_tree(&fixture("gptme/edit-commit"), daemon.home.path());
    daemon.sync();
    assert_eq!(daemon.arms("harness").len(), 1, "only gptme has learnt");
}

#[test]
fn callers_are_warned_of_an_open_alarm() {
    let daemon = Daemon::with("backfill = true");
    let alarm = sound_the_alarm(&daemon);
    let selection = daemon.call("select", json!({ "arms": [ARM] }));
    assert_eq!(selection["picks"][0]["arm"], ARM);
    assert!(selection["warnings"][0].as_str().unwrap().contains("codex"));
    assert_eq!(daemon.call("status", json!({}))["alarms"], json!([alarm]));
    assert_eq!(daemon.home.run(&["audit"]).status.code(), Some(3));
}

#[test]
fn fix_closes_the_alarm_and_what_was_held_stays_uncounted() {
    let daemon = Daemon::start();
    sound_the_alarm(&daemon);
    let mut held = good_run(&daemon);
    daemon.call("fix", json!({ "harness": "codex" }));
    held.prompt("Go on.").commit().end();
    unreadable_run(&daemon);
    assert!(alarms(&daemon).is_empty() && daemon.arms("harness").is_empty());
    good_run(&daemon);
    assert_eq!(daemon.arm(ARM)["observations"], 1);
    daemon.home.stdout(&["audit"]);
}

#[test]
fn dismiss_counts_what_the_alarm_held_but_not_what_is_unread() {
    let daemon = Daemon::start();
    let mut earlier = good_run(&daemon);
    let id = sound_the_alarm(&daemon)["id"].take();
    earlier.prompt("Go on.").commit().end();
    good_run(&daemon);
    assert_close(&daemon.arm(ARM)["alpha"], 1.6);

    assert_eq!(daemon.call("dismiss", json!({ "id": id }))["counted"], 1);
    unreadable_run(&daemon);
    assert!(alarms(&daemon).is_empty(), "the evidence starts afresh");
    assert_close(&daemon.arm(ARM)["alpha"], 1.0 + 0.7 + 0.6);
    assert!(daemon.refusal("dismiss", json!({ "id": id })).contains("`id`"));
    daemon.home.stdout(&["verify"]);
}

#[test]
fn a_generous_judge_raises_nothing_until_the_grades_fall_away_from_it() {
    let daemon = Daemon::start();
    for _ in 0..15 {
        daemon.call("judge", json!({ "session": good_run(&daemon).id, "score": 0.85 }));
    }
    let sessions_until_alarm = (1..20).find(|_| {
        let mut run =
            Rollout::begin_with(&daemon.home, "gpt-6", json!({ "cli_version": "0.300.0" }));
        run.run("./ship-it", "done").end();
        daemon.call("finish", json!({ "log": run.path, "judge": 0.85 }));
        !alarms(&daemon).is_empty()
    });
    assert!(
        sessions_until_alarm.is_some_and(|sessions| (3..=6).contains(&sessions)),
        "{sessions_until_alarm:?}"
    );
    assert!(
        alarms(&daemon)[0]["message"].as_str().unwrap().contains("version 0.300.0 and model gpt-6")
    );
    assert!(daemon.log().contains("grade=0.25 score=0.85 judge=caller"));

    let report: Value =
        serde_json::from_slice(&daemon.home.run(&["audit", "--json"]).stdout).unwrap();
    assert_close(&report["versions"][0]["judge_gaps"]["caller"]["mean"], 0.25);
    assert_close(&report["versions"][1]["floor_share"], 1.0);
    assert_eq!(report["disagreements"][0]["grade"], 0.25);
}

#[test]
fn a_score_for_a_live_session_waits_for_its_grade() {
    let daemon = Daemon::start();
    let mut run = Rollout::begin(&daemon.home);
    daemon.home.stdout(&["judge", run.path.to_str().unwrap(), "0.9", "--judge", "me"]);
    assert_eq!(daemon.session(&run.id)["status"], "live");
    run.end();
    daemon.sync();
    assert!(daemon.log().contains("grade=0.10 score=0.90 judge=me"));
    assert!(daemon.home.stdout(&["show", &run.id[..30]]).contains("0.90 from me"));
    assert!(daemon.home.stderr(&["show", "nobody"]).contains("no session nobody"));
}

#[test]
fn audit_points_at_the_unread_line_and_regrade_shows_what_a_mapping_would_change() {
    let daemon = Daemon::start();
    good_run(&daemon);
    let run = unreadable_run(&daemon);
    let audit = daemon.home.stdout(&["audit"]);
    assert!(
        audit.contains(&format!("{}:5", run.path.display())) && audit.contains("tool:run"),
        "{audit}"
    );

    let before = (daemon.sessions(), daemon.arm(ARM)["alpha"].take());
    daemon.configure(MAPPING);
    let text = daemon.home.stdout(&["regrade"]);
    assert!(
        text.contains(&format!("codex {}: held -> 0.60", run.id)) && text.contains("abc1234"),
        "{text}"
    );
    std::fs::remove_file(&run.path).unwrap();
    assert!(daemon.home.stdout(&["regrade"]).contains("1 session left out"));
    assert_eq!((daemon.sessions(), daemon.arm(ARM)["alpha"].take()), before);
}

#[test]
fn what_finish_said_during_an_alarm_applies_once_it_is_dismissed() {
    let daemon = Daemon::start();
    let mut run = Rollout::begin(&daemon.home);
    run.run("ls", "src").end();
    daemon.sync();
    let id = sound_the_alarm(&daemon)["id"].take();
    let report = json!({ "session": run.id, "category": "research", "lessons": ["a.md"] });
    assert_eq!(daemon.call("finish", report)["grade"], 0.25);

    daemon.call("dismiss", json!({ "id": id }));
    daemon.sync();
    assert_close(&daemon.arm(ARM)["alpha"], 1.35);
    assert_close(&daemon.arms("lessons")[0]["alpha"], 1.35);
}

#[test]
fn new_weights_close_no_alarm_and_a_mapping_does() {
    let daemon = Daemon::start();
    let alarm = sound_the_alarm(&daemon);
    daemon.reload("grade.commit = 2");
    assert_eq!(alarms(&daemon), [alarm]);
    daemon.reload(&format!("grade.commit = 2\n{MAPPING}"));
    assert!(alarms(&daemon).is_empty());
}

#[test]
fn logs_that_no_reader_recognises_show_in_audit_and_metrics() {
    let daemon = Daemon::start();
    daemon.home.write(".codex/sessions/new-format.jsonl", "{\"kind\": \"opening\"}\n");
    daemon.sync();
    assert!(daemon.home.stdout(&["audit"]).contains("new-format.jsonl"));
    assert!(daemon.home.stdout(&["metrics"]).contains("\nbanditd_unrecognised_logs 1\n"));
}
