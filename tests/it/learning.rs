//! From logs in watched folders to grades, posteriors and selections, each session once.

use std::fs;
use std::path::Path;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, assert_close, copy_tree, eventually, fixture, fixtures};

const ARM: &str = "codex:gpt-5.5";

#[test]
fn a_log_written_piece_by_piece_goes_from_live_to_graded_to_picked() {
    let daemon = Daemon::start();
    let mut events = daemon.connect();
    events.call("subscribe", json!({}));

    let mut run = Rollout::begin(&daemon.home);
    assert_eq!(daemon.await_session(&run.id, "status", "live")["grade"], Value::Null);
    run.commit();
    daemon.sync();
    assert_eq!(daemon.session(&run.id)["status"], "live");
    assert!(daemon.arms("harness").is_empty());

    run.end();
    let event = events.receive()["params"].take();
    assert_eq!((&event["event"], &event["grade"]), (&json!("graded"), &json!(0.6)));
    assert_close(&daemon.arm(ARM)["alpha"], 1.6);
    assert_close(&daemon.arm(ARM)["beta"], 1.4);
    let line = format!("graded   codex {} arm={ARM} grade=0.60 [1 commit, 1 action]", run.id);
    assert!(daemon.log().contains(&line));

    for _ in 0..12 {
        Rollout::begin(&daemon.home).commit().commit().commit().end();
        Rollout::begin_with(&daemon.home, "idler", json!({})).end();
    }
    daemon.sync();
    let picked = |seed| daemon.call("select", json!({ "seed": seed }))["picks"][0]["arm"] == ARM;
    assert!((0..50).filter(|&seed| picked(seed)).count() >= 46);
    daemon.home.stdout(&["verify"]);
}

#[test]
fn restart_resume_move_and_compression_count_nothing_twice() {
    let mut daemon = Daemon::start();
    let mut run = Rollout::begin(&daemon.home);
    run.commit().end();
    daemon.await_session(&run.id, "grade", 0.6);

    daemon.restart();
    run.prompt("Go on.").commit().end();
    daemon.await_session(&run.id, "grade", 0.7);
    assert!(daemon.log().contains("grade=0.70 was=0.60"));

    let archived = daemon.home.write(".codex/archived_sessions/rollout-moved.jsonl", "");
    fs::rename(&run.path, &archived).unwrap();
    daemon.await_session(&run.id, "log", archived.to_str());

    let packed = zstd::encode_all(fs::File::open(&archived).unwrap(), 0).unwrap();
    let compressed = daemon.home.write(".codex/archived_sessions/rollout-moved.jsonl.zst", packed);
    daemon.sync();
    fs::remove_file(&archived).unwrap();
    daemon.await_session(&run.id, "log", compressed.to_str());

    fs::remove_file(&compressed).unwrap();
    daemon.restart();
    daemon.sync();
    assert_eq!(daemon.sessions().len(), 1);
    assert_eq!(daemon.arm(ARM)["observations"], 1);
    assert_close(&daemon.arm(ARM)["alpha"], 1.7);
    assert_eq!(daemon.log().matches(&run.id).count(), 2, "one graded line and one revised");
}

/// Forks and sub-agents among them, with files arriving one by one.
#[test]
fn the_daemon_agrees_with_grade_on_every_fixture() {
    for case in fixtures().iter().filter(|case| !case.contains("stream")) {
        let daemon = Daemon::with("backfill = true\nsettle = \"1h\"\nidle = \"1h\"");
        copy_tree(&fixture(case), daemon.home.path());
        daemon.sync();
        daemon.reload("idle = \"0s\"");
        daemon.sync();

        let expected = daemon.home.grade(daemon.home.path());
        assert_eq!(daemon.sessions().len(), expected.len(), "{case}");
        for record in &expected {
            let entry = daemon.session(record["session"].as_str().unwrap());
            for (field, value) in record.as_object().unwrap() {
                assert_eq!(&entry[field], value, "{case}: {field}");
            }
        }
        let observed: u64 =
            daemon.arms("harness").iter().filter_map(|arm| arm["observations"].as_u64()).sum();
        assert_eq!(
            observed as usize,
            expected.iter().filter(|record| record["status"] == "graded").count()
        );
    }
}

#[test]
fn a_fork_and_its_parent_get_their_own_work_in_whichever_order_they_appear() {
    for (harness, fork_first) in
        ["claude-code", "copilot", "gptme"].into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let mut daemon = Daemon::with("backfill = true\nidle = \"0s\"");
        let case = fixture(harness).join("forked");
        let mut records = crate::support::grade(&case);
        records.sort_by_key(|record| (record["grade"] == 0.25) != fork_first);
        for record in &records {
            let log = Path::new(record["log"].as_str().unwrap());
            let copy = daemon.home.path().join(log.strip_prefix(&case).unwrap());
            daemon.stop(Signal::TERM);
            if harness == "claude-code" {
                daemon.home.write(copy, fs::read(log).unwrap());
            } else {
                copy_tree(log.parent().unwrap(), copy.parent().unwrap());
            }
            daemon.launch();
            daemon.sync();
        }
        for record in &records {
            daemon.await_session(
                record["session"].as_str().unwrap(),
                "grade",
                record["grade"].clone(),
            );
        }
    }
}

#[test]
fn a_late_sub_agent_revises_its_parent() {
    let daemon = Daemon::start();
    let mut parent = Rollout::begin(&daemon.home);
    parent.run("ls", "src").end();
    daemon.await_session(&parent.id, "grade", 0.25);

    let source = json!({ "subagent": { "thread_spawn": { "parent_thread_id": parent.id } } });
    let mut child = Rollout::begin_with(&daemon.home, "gpt-5.5-mini", json!({ "source": source }));
    child.commit().end();
    assert_eq!(daemon.await_session(&parent.id, "grade", 0.6)["arm"], ARM);

    fs::remove_file(&child.path).unwrap();
    parent.prompt("Thanks.").end();
    daemon.sync();
    assert_eq!(daemon.sessions().len(), 1);
    assert_close(&daemon.arm(ARM)["alpha"], 1.6);
}

#[test]
fn a_run_that_just_stops_is_graded_once_idle() {
    let daemon = Daemon::with("idle = \"200ms\"");
    let mut run = Rollout::begin(&daemon.home);
    run.commit();
    assert_eq!(daemon.await_session(&run.id, "grade", 0.6)["ending"], "interrupted");
}

#[test]
fn finish_grades_at_once_and_is_safe_to_repeat() {
    let daemon = Daemon::with("settle = \"1h\"");
    let mut run = Rollout::begin(&daemon.home);
    run.run("ls", "src").end();
    let first = daemon.call("finish", json!({ "session": run.id, "category": "triage" }));
    assert_eq!((&first["grade"], &first["counted"]), (&json!(0.35), &json!(true)));
    assert_eq!(daemon.call("finish", json!({ "log": run.path })), first);
    assert_eq!(daemon.arm(ARM)["observations"], 1);
}

#[test]
fn finish_refuses_a_log_that_is_not_there() {
    let daemon = Daemon::start();
    let missing = daemon.home.path().join("missing.log");
    assert!(daemon.refusal("finish", json!({ "log": missing })).contains("No such file"));
}

#[test]
fn a_failed_start_is_not_taken_for_the_session_that_its_path_last_held() {
    let daemon = Daemon::with("settle = \"1h\"");
    let mut run = Rollout::begin(&daemon.home);
    run.run("ls", "src").end();
    let text = fs::read_to_string(&run.path).unwrap().replace(&run.id, "another");
    let elsewhere = daemon.home.write("elsewhere.log", text);
    assert!(daemon.home.stdout(&["finish", "elsewhere.log"]).contains("0.25"));

    for failed_start in ["", "Error: not logged in\n"] {
        fs::write(&elsewhere, failed_start).unwrap();
        let request = json!({ "log": elsewhere, "category": "triage" });
        assert!(daemon.refusal("finish", request).contains("holds no session"));
    }
    assert_eq!(daemon.session("another")["grade"], 0.25);
}

#[test]
fn a_provider_error_teaches_nothing_until_a_resume_succeeds() {
    let daemon = Daemon::start();
    let mut run = Rollout::begin(&daemon.home);
    run.commit().fail();
    assert_eq!(daemon.await_session(&run.id, "status", "excluded")["grade"], Value::Null);
    assert!(daemon.arms("harness").is_empty());

    run.prompt("Again.").end();
    daemon.await_session(&run.id, "counted", true);
    run.prompt("More.").fail();
    daemon.await_session(&run.id, "counted", false);
    assert!(daemon.arms("harness").is_empty());
    daemon.home.stdout(&["verify"]);
}

#[test]
fn tail_prints_each_event() {
    let daemon = Daemon::start();
    let printed = daemon.home.write("tail", "");
    let file = || fs::File::options().append(true).open(&printed).unwrap();
    let mut tail = daemon.home.banditd().arg("tail").stdout(file()).stderr(file()).spawn().unwrap();
    let shows = |text| {
        eventually(text, || fs::read_to_string(&printed).unwrap().contains(text).then_some(()))
    };
    shows("following");
    Rollout::begin(&daemon.home).commit().end();
    shows("arm=codex:gpt-5.5 grade=0.60");
    drop(daemon);
    assert!(!tail.wait().unwrap().success());
}
