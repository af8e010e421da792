//! The process, the store and the socket under stress.

use std::fs;
use std::io::Write;

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::json;

use crate::support::{Daemon, Rollout, assert_close, eventually};

const ARM: &str = "codex:gpt-5.5";

#[test]
fn a_kill_at_any_point_of_a_backlog_counts_each_session_once() {
    let mut daemon = Daemon::prepare("backfill = true");
    for _ in 0..400 {
        Rollout::begin(&daemon.home).commit().end();
    }
    for graded in [0, 1, 100, 200, 300] {
        daemon.launch();
        eventually("some are graded", || {
            (daemon.log().matches("graded").count() >= graded).then_some(())
        });
        daemon.stop(Signal::KILL);
    }
    daemon.launch();
    daemon.sync();
    assert_eq!(daemon.arm(ARM)["observations"], 400);
    assert_close(&daemon.arm(ARM)["alpha"], 241.0);
    daemon.home.stdout(&["verify"]);
}

#[test]
fn whatever_was_answered_survives_a_kill() {
    let mut daemon = Daemon::with("settle = \"1h\"");
    let mut run = Rollout::begin(&daemon.home);
    run.run("ls", "src").end();
    for (method, params) in [
        ("finish", json!({ "log": run.path, "category": "triage" })),
        ("judge", json!({ "log": run.path, "score": 0.45 })),
        ("reward", json!({ "arm": ARM, "reward": 1 })),
        ("fix", json!({ "harness": "codex" })),
    ] {
        daemon.call(method, params);
        daemon.stop(Signal::KILL);
        daemon.launch();
    }
    assert_close(&daemon.arm(ARM)["alpha"], 2.35);
    assert!(daemon.home.stdout(&["show", &run.id]).contains("0.45 from caller"));
    assert_eq!(daemon.call("status", json!({}))["epochs"]["codex"], 2);
}

/// While `daemon`'s store cannot be written, it says so and goes on answering. Then it catches up.
fn fails_and_recovers(daemon: &Daemon, mend: impl FnOnce()) {
    let run = Rollout::begin(&daemon.home).commit().end().id.clone();
    assert!(
        daemon.refusal("reward", json!({ "arm": ARM, "reward": 1 })).contains("the store failed")
    );
    assert!(daemon.refusal("sync", json!({})).contains("the store failed"));
    let selection = daemon.call("select", json!({ "arms": [ARM] }));
    assert!(daemon.sessions().is_empty());

    mend();
    daemon.await_session(&run, "counted", true);
    daemon.call("finish", json!({ "session": run, "selection": selection["id"] }));
    assert_close(&daemon.arm(ARM)["alpha"], 1.6);
    daemon.home.stdout(&["verify"]);
}

#[test]
fn a_full_disk_gives_errors_and_then_recovery() {
    let daemon = Daemon::start();
    let limit_files_to = |current| {
        let limit = Rlimit { current, maximum: None };
        prlimit(Pid::from_raw(daemon.pid() as i32), Resource::Fsize, limit).unwrap();
    };
    limit_files_to(Some(0));
    fails_and_recovers(&daemon, || limit_files_to(None));
}

#[test]
fn a_locked_store_gives_errors_and_then_recovery() {
    let daemon = Daemon::start();
    let intruder = rusqlite::Connection::open(daemon.store()).unwrap();
    intruder.execute_batch("BEGIN IMMEDIATE").unwrap();
    fails_and_recovers(&daemon, || drop(intruder));
}

#[test]
fn a_corrupt_newer_or_foreign_store_is_refused_and_left_untouched() {
    let mut daemon = Daemon::start();
    Rollout::begin(&daemon.home).commit().end();
    daemon.sync();
    daemon.stop(Signal::TERM);
    let sound = fs::read(daemon.store()).unwrap();
    let overwritten =
        |at: usize, bytes: &[u8]| [&sound[..at], bytes, &sound[at + bytes.len()..]].concat();
    // SQLite's header has the user version at byte 60, and the application id at 68.
    for (content, cause) in [
        (b"a shopping list\n".repeat(100), "not a database"),
        (sound[..sound.len() / 2].to_vec(), "malformed"),
        (overwritten(4096 * 4, &[0xa5; 4096]), "corrupt"),
        (overwritten(60, &[0, 0, 0, 99]), "a newer banditd"),
        (overwritten(68, b"ELSE"), "not a banditd store"),
    ] {
        fs::write(daemon.store(), &content).unwrap();
        let complaint = daemon.home.stderr(&["run"]);
        assert!(complaint.contains(cause) && complaint.contains("banditd.db"), "{complaint}");
        assert!(fs::read(daemon.store()).unwrap() == content, "{cause}: the file changed");
    }
}

#[test]
fn damage_deep_in_a_large_store_stops_the_daemon_and_bars_the_next_start() {
    let mut daemon = Daemon::start();
    daemon.stop(Signal::TERM);
    let ballast = "CREATE TABLE ballast AS SELECT zeroblob(20 << 20)";
    rusqlite::Connection::open(daemon.store()).unwrap().execute_batch(ballast).unwrap();
    let mut content = fs::read(daemon.store()).unwrap();
    content[10 << 20..11 << 20].fill(0xa5);
    fs::write(daemon.store(), content).unwrap();
    assert!(daemon.home.stderr(&["run"]).contains("the store is corrupt"));
    assert!(daemon.home.stderr(&["run"]).contains("cannot open the store"));
}

#[test]
fn a_backup_of_a_running_daemon_is_a_whole_store() {
    let daemon = Daemon::start();
    let mut link = daemon.connect();
    for _ in 0..1500 {
        link.call("reward", json!({ "arm": ARM, "reward": 0.5 }));
    }
    let wal = daemon.store().with_extension("db-wal");
    assert!(wal.metadata().unwrap().len() < 8 << 20, "the write-ahead log stays bounded");

    daemon.home.stdout(&["backup", "copy.db"]);
    assert!(daemon.home.stdout(&["verify", "--store", "copy.db"]).contains("1500 observations"));
    assert!(daemon.home.stderr(&["backup", "copy.db"]).contains("exists already"));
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
    let tomorrow = std::time::SystemTime::now() + std::time::Duration::from_hours(24);
    fs::File::open(&run.path).unwrap().set_modified(tomorrow).unwrap();
    daemon.await_session(&run.id, "counted", true);
}

#[test]
fn oversized_and_deeply_nested_requests_are_refused_and_the_connection_lives_on() {
    let daemon = Daemon::start();
    let mut link = daemon.connect();
    link.0.get_mut().write_all(&vec![b'x'; 2 << 20]).unwrap();
    assert!(
        link.receive()["error"]["message"].as_str().unwrap().contains("at most"),
        "before its end"
    );
    link.send("the rest of it");
    link.send(&"[".repeat(100_000));
    assert_eq!(link.receive()["error"]["code"], -32700);
    let arms: Vec<String> = (0..5000).map(|arm| arm.to_string()).collect();
    assert!(
        link.request("select", json!({ "arms": arms }))["error"]["message"]
            .to_string()
            .contains("`arms`")
    );
    link.call("ping", json!({}));
}

#[test]
fn clients_that_hang_or_never_read_delay_none_of_200_others() {
    let daemon = Daemon::start();
    let mut hanging = daemon.connect();
    hanging.0.get_mut().write_all(b"{\"jsonrpc\":").unwrap();
    let mut deaf = daemon.connect();
    deaf.call("subscribe", json!({}));

    std::thread::scope(|scope| {
        for mut link in (0..200).map(|_| daemon.connect()).collect::<Vec<_>>() {
            scope.spawn(move || {
                link.call("select", json!({ "arms": [ARM] }));
                link.call("reward", json!({ "arm": ARM, "reward": 1 }));
            });
        }
    });
    assert_eq!(daemon.arm(ARM)["observations"], 200);

    for _ in 0..1500 {
        Rollout::begin(&daemon.home).end();
    }
    daemon.sync();
    let lagged = std::iter::repeat_with(|| deaf.receive())
        .take(1500)
        .find(|message| message["method"] == "lagged");
    assert!(
        lagged.unwrap()["params"]["missed"].as_u64() > Some(0),
        "events were dropped, not queued"
    );
}
