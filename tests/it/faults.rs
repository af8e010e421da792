//! The process, the store and the socket under stress.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use rustix::process::Signal;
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
    daemon.await_problems(&["store"]);

    mend();
    daemon.await_problems(&[]);
    daemon.await_session(&run, "counted", true);
    daemon.call("finish", json!({ "session": run, "selection": selection["id"] }));
    assert_close(&daemon.arm(ARM)["alpha"], 1.6);
    daemon.home.stdout(&["verify"]);
}

#[test]
fn a_full_disk_gives_errors_and_then_recovery() {
    let daemon = Daemon::start();
    daemon.limit_files_to(Some(0));
    fails_and_recovers(&daemon, || daemon.limit_files_to(None));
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
fn reading_and_selecting_do_not_wait_for_another_programs_lock() {
    let daemon = Daemon::start();
    daemon.call("select", json!({ "arms": [ARM] }));
    let intruder = rusqlite::Connection::open(daemon.store()).unwrap();
    intruder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut writers = Vec::from_iter((0..12).map(|_| daemon.connect()));
    let reward = json!({ "jsonrpc": "2.0", "id": 1, "method": "reward", "params": { "arm": ARM, "reward": 1 } });
    writers.iter_mut().for_each(|link| link.send(&reward.to_string()));

    let selection =
        daemon.call("select", json!({ "arms": ["a:1", "a:2", "a:3", "a:4", "a:5"], "k": 5 }));
    assert_eq!(selection["picks"].as_array().unwrap().len(), 5);
    daemon.call("status", json!({}));
    // Had those calls waited for the lock, a writer would have given up by now.
    drop(intruder);
    assert!(writers.iter_mut().all(|link| link.receive()["error"].is_null()));
}

#[test]
fn a_standard_error_that_nobody_reads_costs_only_log_lines() {
    let mut daemon = Daemon::prepare("");
    let (reader, writer) = std::io::pipe().unwrap();
    daemon.await_start(daemon.home.banditd().arg("run").stderr(writer).spawn().unwrap());
    let fix = || daemon.call("fix", json!({ "harness": "codex", "note": "x".repeat(1000) }));
    (0..300).for_each(|_| drop(fix()));

    let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
    let reading =
        std::thread::spawn(move || lines.any(|line| line.contains("nothing read standard error")));
    eventually("it tells what was dropped", || {
        fix();
        reading.is_finished().then_some(())
    });
    assert!(reading.join().unwrap());
}

#[test]
fn the_commands_that_it_started_end_with_the_daemon() {
    let stubborn = |name| format!("trap \"\" TERM; sleep 600 & echo $! > ~/{name}; wait");
    let mut daemon = Daemon::with(&format!(
        "on_alarm = '{}'\n[judge]\nbackend = 'command'\ncommand = '{}'",
        stubborn("alarm"),
        stubborn("judge")
    ));
    for _ in 0..8 {
        Rollout::begin(&daemon.home)
            .tool("novel", json!({ "cmd": "git commit -m x" }), 0, "")
            .end();
    }
    let processes = ["alarm", "judge"].map(|name| {
        eventually("the command runs", || {
            let pid = fs::read_to_string(daemon.home.path().join(name)).ok()?;
            Some(format!("/proc/{}/cmdline", pid.strip_suffix('\n')?))
        })
    });
    assert!(daemon.stop(Signal::TERM).success());
    let has_ended = |process| fs::read(process).unwrap_or_default().is_empty();
    eventually("they have ended", || processes.iter().all(has_ended).then_some(()));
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
