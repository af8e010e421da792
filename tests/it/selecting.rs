//! What surrounds `select`: recorded selections, cooldowns, disabled arms and filters.

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, eventually};

const ARM: &str = "codex:gpt-5.5";
const OTHER: &str = "codex:gpt-5.4";

fn select(daemon: &Daemon, arm: &str) -> Value {
    daemon.call("select", json!({ "arms": [arm], "context": "triage" }))["id"].clone()
}

fn good_run(daemon: &Daemon) -> Rollout {
    let mut run = Rollout::begin(&daemon.home);
    run.run("ls", "").end();
    run
}

fn finish(daemon: &Daemon, run: &Rollout, selection: Value) -> Value {
    daemon.call("finish", json!({ "log": run.path, "selection": selection }))
}

fn cooldown(daemon: &Daemon) -> Value {
    daemon.sync();
    daemon.call("status", json!({}))["cooldowns"][0].clone()
}

fn minutes_left(daemon: &Daemon) -> i64 {
    let until: Timestamp = cooldown(daemon)["until"].as_str().unwrap().parse().unwrap();
    (until.duration_since(Timestamp::now()).as_secs_f64() / 60.0).ceil() as i64
}

fn store(daemon: &Daemon) -> rusqlite::Connection {
    rusqlite::Connection::open(daemon.store()).unwrap()
}

#[test]
fn a_selection_gives_its_session_a_context_but_no_other_grade() {
    let mut daemon = Daemon::start();
    let harness = select(&daemon, "Codex:openai/GPT-5.5");
    let lessons = daemon.call("select", json!({ "bandit": "lessons", "arms": ["x.md"] }));
    daemon.restart();
    let mut run = good_run(&daemon);
    let ids = json!([harness.to_string(), lessons["id"]]);
    let entry = finish(&daemon, &run, ids.clone());
    assert_eq!((&entry["grade"], &entry["mismatch"]), (&json!(0.25), &Value::Null));
    assert_eq!(entry["report"]["selections"], json!([harness, lessons["id"]]));
    assert_eq!(finish(&daemon, &run, ids), entry);

    run.prompt("More.").commit().end();
    assert_eq!(daemon.await_session(&run.id, "grade", 0.6)["context"], "triage");
    let arms = daemon.call("arms", json!({ "context": "triage" }));
    assert_eq!((&arms[0]["observations"], &arms[0]["picks"]), (&json!(1), &json!(1)));
    let entry = daemon.call("finish", json!({ "log": run.path, "category": "code" }));
    assert_eq!(entry["context"], "code");
}

#[test]
fn an_unknown_or_taken_selection_is_refused_and_nothing_is_linked() {
    let daemon = Daemon::start();
    let (taken, free) = (select(&daemon, ARM), select(&daemon, ARM));
    finish(&daemon, &good_run(&daemon), taken.clone());
    let run = good_run(&daemon);
    for bad in [taken, json!(7), json!(u64::MAX), json!("x"), json!(-1)] {
        let request = json!({ "log": run.path, "selection": [free, bad] });
        assert!(daemon.refusal("finish", request).contains("`selection`"));
    }
    assert!(daemon.session(&run.id)["report"].is_null());
    finish(&daemon, &good_run(&daemon), free);
}

#[test]
fn credit_goes_to_the_model_that_ran() {
    let daemon = Daemon::start();
    let entry = finish(&daemon, &good_run(&daemon), select(&daemon, OTHER));
    assert_eq!(entry["mismatch"], json!({ "selected": OTHER, "ran": ARM }));
    assert!(daemon.log().contains("mismatch"));
    assert_eq!(daemon.arm(ARM)["observations"], 1);
    assert_eq!(daemon.arm(OTHER)["observations"], 0);
}

#[test]
fn a_selection_that_never_runs_expires_without_penalty() {
    let daemon = Daemon::with("selection_expiry = \"0s\"");
    let id = select(&daemon, ARM);
    let arm = daemon.arm(ARM);
    assert_eq!(json!([arm["picks"], arm["expired"], arm["beta"]]), json!([1, 1, 1.0]));
    assert!(daemon.refusal("select", json!({})).contains("nothing to pick"));
    finish(&daemon, &good_run(&daemon), id);
    assert_eq!(daemon.arm(ARM)["expired"], 0);
}

#[test]
fn select_answers_while_the_store_refuses_and_no_selection_is_lost() {
    let daemon = Daemon::start();
    let store = store(&daemon);
    let refuse = "CREATE TRIGGER refuse BEFORE INSERT ON pick_counts
                  BEGIN SELECT raise(ABORT, 'full'); END";
    store.execute_batch(refuse).unwrap();
    select(&daemon, ARM);
    eventually("a flush fails", || daemon.log().contains("writes wait").then_some(()));
    select(&daemon, ARM);
    store.execute_batch("DROP TRIGGER refuse").unwrap();
    let rows = || store.query_row("SELECT count(*) FROM selections", [], |row| row.get(0));
    eventually("both are stored", || (rows().ok() == Some(2_i64)).then_some(()));
    assert_eq!(daemon.arm(ARM)["picks"], 2);
}

#[test]
fn provider_errors_cool_an_arm_until_it_runs_well() {
    let mut daemon = Daemon::with(&format!("arms = [{ARM:?}]"));
    let mut run = Rollout::begin(&daemon.home);
    run.fail();
    assert_eq!(minutes_left(&daemon), 5);
    run.record("event_msg", json!({ "type": "token_count" }));
    finish(&daemon, &run, Value::Null);
    daemon.restart();
    assert_eq!(cooldown(&daemon)["errors"], 1);
    run.prompt("Again.").fail();
    assert_eq!(minutes_left(&daemon), 10);

    let picks = daemon.call("select", json!({ "arms": [ARM, OTHER], "k": 2 }))["picks"].clone();
    assert_eq!((&picks[0]["arm"], &picks[1]), (&json!(OTHER), &Value::Null));
    let error = daemon.connect().request("select", json!({ "arms": [ARM] }))["error"].clone();
    assert!(error["message"].as_str().unwrap().contains("all candidates are cooling down"));
    assert_eq!(error["data"]["until"], daemon.arm(ARM)["cooldown_until"]);
    assert_eq!(daemon.home.run(&["select", ARM]).status.code(), Some(75));

    good_run(&daemon);
    assert!(cooldown(&daemon).is_null());
    Rollout::begin(&daemon.home).fail();
    assert_eq!(minutes_left(&daemon), 5);
    daemon.home.stdout(&["enable", ARM]);
    assert!(cooldown(&daemon).is_null());
}

#[test]
fn an_error_without_a_model_cools_the_selected_arm() {
    let daemon = Daemon::start();
    let meta = json!({ "id": "early", "cli_version": "0.125.0", "source": "exec" });
    let mut run = Rollout::begin(&daemon.home);
    run.path = daemon.home.write_log(
        "early.jsonl",
        &[
            json!({ "timestamp": Timestamp::now(), "type": "session_meta", "payload": meta }),
            json!({ "timestamp": Timestamp::now(), "type": "event_msg",
                    "payload": { "type": "task_complete", "error": { "message": "no" } } }),
        ],
    );
    finish(&daemon, &run, select(&daemon, OTHER));
    assert_eq!(cooldown(&daemon)["arm"], OTHER);
}

#[test]
fn a_clock_that_was_set_back_does_not_stretch_a_cooldown() {
    let mut daemon = Daemon::start();
    Rollout::begin(&daemon.home).fail();
    daemon.sync();
    daemon.stop(Signal::TERM);
    store(&daemon).execute_batch("UPDATE outages SET at = at + 86400000000").unwrap();
    daemon.launch();
    assert_eq!(minutes_left(&daemon), 5);
}

#[test]
fn a_disabled_arm_stays_out_under_any_spelling_until_it_is_enabled() {
    let mut daemon = Daemon::start();
    daemon.home.stdout(&["disable", "codex:openai/GPT-5.5"]);
    daemon.stop(Signal::KILL);
    daemon.launch();
    assert!(daemon.refusal("select", json!({ "arms": [ARM] })).contains("disabled"));
    assert_eq!(daemon.arm(ARM)["disabled"], true);
    assert_eq!(daemon.call("status", json!({}))["disabled"][0]["arm"], ARM);
    daemon.call("enable", json!({ "arm": ARM }));
    assert_eq!(daemon.home.stdout(&["select", ARM]).trim(), ARM);
}

#[test]
fn a_filter_excludes_and_names_its_key() {
    let daemon = Daemon::with(
        "[filter]\nonly_dirs = [\"/srv/a\", \"~\"]\nskip_dirs = [\"/srv/a/tmp\"]\nmode = \"headless\"",
    );
    for (meta, key) in [
        (json!({ "cwd": "/srv/a/tmp2" }), None),
        (json!({ "cwd": daemon.home.path().join("x") }), None),
        (json!({ "cwd": "/srv/ab" }), Some("filter.only_dirs")),
        (json!({ "cwd": "/srv/a/tmp/x" }), Some("filter.skip_dirs")),
        (
            json!({ "cwd": "/srv/a", "source": "cli", "originator": "codex_cli_rs" }),
            Some("filter.mode"),
        ),
    ] {
        let mut run = Rollout::begin_with(&daemon.home, "gpt-5.5", meta);
        let entry = finish(&daemon, run.commit().end(), Value::Null);
        assert_eq!(entry["reason"].as_str().and_then(|reason| reason.split(':').next()), key);
        assert_eq!(entry["grade"].is_null(), key.is_some());
    }
    assert_eq!(daemon.arm(ARM)["observations"], 2);
}

#[test]
fn unfinished_sessions_raise_no_alarm_but_cool_their_arm_and_count_once_finished() {
    let daemon = Daemon::with("filter.finished_only = true");
    let run = good_run(&daemon);
    daemon.await_session(&run.id, "status", "excluded");
    assert_eq!(finish(&daemon, &run, Value::Null)["counted"], true);
    for _ in 0..12 {
        Rollout::begin(&daemon.home).tool("novel", json!({ "cmd": "git commit" }), 0, "").end();
    }
    Rollout::begin(&daemon.home).fail();
    assert_eq!(cooldown(&daemon)["arm"], ARM);
    assert_eq!(daemon.call("alarms", json!({})), json!([]));
}

#[test]
fn a_selection_of_two_arms_can_lead_to_two_runs() {
    let daemon = Daemon::start();
    let id = daemon.call("select", json!({ "arms": ["codex:a", "codex:b"], "k": 2 }))["id"].take();
    for model in ["a", "b"] {
        let log = Rollout::begin_with(&daemon.home, model, json!({})).end().path.clone();
        let finished = daemon.call("finish", json!({ "log": log, "selection": id }));
        assert_eq!(
            (&finished["report"]["selections"], &finished["mismatch"]),
            (&json!([id]), &json!(null))
        );
    }
}
