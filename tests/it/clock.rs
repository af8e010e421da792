//! A clock that is wrong for a while.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{Daemon, Home, Rollout, eventually};

fn with_fake_clock() -> Daemon {
    let mut daemon = Daemon::prepare("");
    daemon.fake_clock();
    daemon.launch();
    daemon
}

fn await_stored(daemon: &Daemon, condition: &str) {
    let store = rusqlite::Connection::open(daemon.store()).unwrap();
    let holds = || store.query_row(&format!("SELECT {condition}"), [], |row| row.get(0)).unwrap();
    eventually(condition, || bool::then_some(holds(), ()));
}

#[test]
fn sessions_count_after_the_clock_is_set_back_to_before_the_store() {
    let mut daemon = Daemon::start();
    daemon.stop(Signal::TERM);
    let a_day_ahead = "UPDATE store SET created = created + 86400e6";
    rusqlite::Connection::open(daemon.store()).unwrap().execute_batch(a_day_ahead).unwrap();
    daemon.launch();
    let run = Rollout::begin(&daemon.home).commit().end().id.clone();
    assert_eq!(daemon.await_session(&run, "status", "graded")["counted"], true);
}

#[test]
fn a_log_dated_in_the_future_is_still_graded() {
    let daemon = Daemon::with("settle = \"100ms\"");
    let mut run = Rollout::begin(&daemon.home);
    run.commit().end();
    let tomorrow = SystemTime::now() + Duration::from_hours(24);
    File::open(&run.path).unwrap().set_modified(tomorrow).unwrap();
    daemon.await_session(&run.id, "counted", true);
}

#[test]
#[ignore = "needs libfaketime"]
fn history_stays_history_after_the_clock_has_been_in_the_past() {
    let daemon = with_fake_clock();
    daemon.set_clock(-400);
    await_stored(&daemon, "clock_set_back NOT NULL FROM store");
    daemon.set_clock(0);

    let scratch = Home::new();
    let mut run = Rollout::begin(&scratch);
    let [today, then] = [0, 100].map(|days| {
        (Timestamp::now() - Duration::from_hours(24 * days)).strftime("%FT").to_string()
    });
    let old = fs::read_to_string(&run.commit().end().path).unwrap().replace(&today, &then);
    daemon.home.write(".codex/sessions/old.jsonl", old);
    assert_eq!(daemon.await_session(&run.id, "status", "graded")["counted"], false);
}

#[test]
#[ignore = "needs libfaketime"]
fn selections_outlast_a_clock_that_has_been_in_the_future() {
    let mut daemon = with_fake_clock();
    let select = |daemon: &Daemon| daemon.call("select", json!({ "arms": ["codex:gpt-5.5"] }));
    let before = select(&daemon);
    daemon.set_clock(400);
    daemon.restart();
    select(&daemon);
    daemon.sync();
    await_stored(&daemon, "count(*) = 2 AND count(expired_picks) = 1 FROM selections");
    daemon.set_clock(0);
    await_stored(&daemon, "count(*) = 2 AND count(expired_picks) = 0 FROM selections");

    let log = Rollout::begin(&daemon.home).commit().end().path.clone();
    assert_eq!(
        daemon.call("finish", json!({ "log": log, "selection": before["id"] }))["counted"],
        true
    );
    daemon.home.stdout(&["verify"]);
}
