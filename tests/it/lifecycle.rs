//! Starting, stopping, reloading, permissions, and life under systemd.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Daemon, Rollout};

#[test]
fn a_stale_socket_is_replaced() {
    let mut daemon = Daemon::start();
    daemon.stop(Signal::KILL);
    assert!(daemon.socket().exists());
    daemon.launch();
    daemon.home.stdout(&["ping"]);
}

#[test]
fn term_and_int_stop_it_cleanly() {
    let mut daemon = Daemon::prepare("");
    for signal in [Signal::TERM, Signal::INT] {
        daemon.launch();
        let _idle_client = daemon.connect();
        assert_eq!(daemon.stop(signal).code(), Some(0));
        assert!(!daemon.socket().exists());
    }
}

#[test]
fn without_a_daemon_ping_says_how_to_start_one() {
    let daemon = Daemon::prepare("");
    assert!(daemon.home.stderr(&["ping"]).contains("banditd run"));
}

#[test]
fn a_second_daemon_refuses_to_start_and_disturbs_nothing() {
    let daemon = Daemon::start();
    assert!(daemon.home.stderr(&["run", "--socket", "other.sock"]).contains("already running"));
    assert!(daemon.home.stderr(&["run", "--store", "other.db"]).contains("already listening"));
    let precious = daemon.home.write("precious", "text");
    let complaint = daemon.home.stderr(&["run", "--store", "other.db", "--socket", "precious"]);
    assert!(complaint.contains("not a socket") && precious.exists());
    assert!(daemon.home.stdout(&["ping"]).starts_with("banditd"));
}

#[test]
fn only_the_owner_can_reach_the_socket_and_the_store() {
    let daemon = Daemon::start();
    for folder in [daemon.socket(), daemon.store()].iter().map(|file| file.parent().unwrap()) {
        for entry in walkdir::WalkDir::new(folder) {
            let entry = entry.unwrap();
            assert_eq!(
                entry.path().metadata().unwrap().permissions().mode() & 0o077,
                0,
                "{entry:?}"
            );
        }
    }
}

#[test]
fn hup_reloads_reopens_the_log_and_survives_a_bad_configuration() {
    let log = "[log]\nfile = \"~/banditd.log\"\nformat = \"json\"";
    let daemon = Daemon::with(&format!("arms = [\"a:b\"]\n{log}"));
    let file = daemon.home.path().join("banditd.log");
    fs::rename(&file, file.with_extension("1")).unwrap();

    daemon.reload(&format!("arms = [\"c:d\"]\nidle = \"soon\"\n{log}"));
    assert!(daemon.log().contains("line 3, at `idle`"));
    assert_eq!(daemon.home.stdout(&["select"]), "a:b\n");
    daemon.reload(&format!("arms = [\"c:d\"]\n{log}"));
    assert_eq!(daemon.home.stdout(&["select"]), "c:d\n");

    Rollout::begin(&daemon.home).commit().end();
    daemon.sync();
    let text = fs::read_to_string(file).unwrap();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines[0]["level"], "error");
    let graded = lines.iter().find(|line| line["event"] == "graded").unwrap();
    assert_eq!((&graded["arm"], &graded["grade"]), (&json!("codex:gpt-5.5"), &json!(0.6)));
}

#[test]
fn text_from_a_log_cannot_forge_a_line_or_steer_a_terminal() {
    let daemon = Daemon::start();
    let meta = json!({ "id": "x\n2026 graded forged\u{1b}[2J" });
    Rollout::begin_with(&daemon.home, "m'; drop table sessions; --\u{7}", meta).commit().end();
    daemon.sync();
    let home = daemon.home.path().to_str().unwrap();
    for text in [
        daemon.log(),
        daemon.home.stdout(&["sessions"]),
        daemon.home.stdout(&["grade", "--explain", home]),
    ] {
        assert!(text.contains(r"x\n2026") && !text.contains(['\u{1b}', '\u{7}']), "{text}");
    }
}

#[test]
fn harness_overrides_and_configured_folders_are_watched() {
    let mut daemon = Daemon::prepare("[watch]\ngptme = [\"~/a\", \"/b\"]");
    let mut command = daemon.home.banditd();
    command.arg("run").env("CODEX_HOME", "/codex").env("CLAUDE_CONFIG_DIR", "/claude");
    daemon.launch_as(command);
    let watchers = daemon.call("status", json!({}))["watchers"].to_string();
    for folder in [
        "/codex/sessions",
        "/claude/projects",
        "/b",
        &format!("{}/a", daemon.home.path().display()),
    ] {
        assert!(watchers.contains(&format!("{folder:?}")), "{watchers}");
    }
}

#[test]
fn it_takes_systemds_socket_says_when_it_is_ready_and_feeds_the_watchdog() {
    let mut daemon = Daemon::prepare("");
    fs::create_dir_all(daemon.socket().parent().unwrap()).unwrap();
    let listener = UnixListener::bind(daemon.socket()).unwrap();
    let notify_path = daemon.home.path().join("notify");
    let notify = UnixDatagram::bind(&notify_path).unwrap();
    notify.set_read_timeout(Some(Duration::from_secs(60))).unwrap();

    let mut command = daemon.home.program("sh");
    command.args(["-c", "LISTEN_PID=$$ WATCHDOG_PID=$$ exec banditd run 3<&0 </dev/null"]);
    command.env("LISTEN_FDS", "1").env("NOTIFY_SOCKET", notify_path).env("WATCHDOG_USEC", "600000");
    command.stdin(OwnedFd::from(listener));
    daemon.launch_as(command);

    let next = || {
        let mut buffer = [0; 64];
        let length = notify.recv(&mut buffer).unwrap();
        String::from_utf8_lossy(&buffer[..length]).trim().to_owned()
    };
    assert_eq!([next(), next(), next()], ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]);
    drop(notify);
    assert!(daemon.stop(Signal::TERM).success());
    assert!(daemon.socket().exists(), "the socket is systemd's to remove");
}

#[test]
fn a_command_without_the_daemons_runtime_folder_finds_it_by_the_store() {
    let daemon = Daemon::start();
    let select = |arguments: &[&str]| {
        let mut command = daemon.home.banditd();
        command.env_remove("XDG_RUNTIME_DIR").args(["select", "a:b"]).args(arguments);
        command.output().unwrap().stdout
    };
    assert_eq!(select(&[]), b"a:b\n");
    assert_eq!(select(&["--socket", "elsewhere.sock"]), b"");
}
