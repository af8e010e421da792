//! What a person sees.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, project_file};

const TABLES: [&str; 5] = ["status", "arms", "sessions", "audit", "lessons"];

/// With long names, a held session, a cooldown and a lesson.
fn busy_daemon() -> Daemon {
    let daemon = Daemon::start();
    let long = "a-model-with-a-name-far-longer-than-anyone-would-choose";
    let log = Rollout::begin_with(&daemon.home, long, json!({})).commit().end().path.clone();
    daemon.call("finish", json!({ "log": log, "lessons": ["tools/x.md"] }));
    Rollout::begin(&daemon.home).run("ls", "src").end();
    Rollout::begin(&daemon.home).tool("run", json!({ "cmd": "ls" }), 0, "").end();
    Rollout::begin(&daemon.home).commit().fail();
    daemon.sync();
    daemon
}

#[test]
fn tables_fit_80_columns_uncut_and_have_no_colour_in_a_pipe() {
    let daemon = busy_daemon();
    for command in TABLES {
        let text = daemon.home.stdout(&[command]);
        // A path is one word, and stays whole.
        let too_wide =
            text.lines().find(|line| line.chars().count() > 80 && line.trim().contains(' '));
        assert!(too_wide.is_none() && !text.contains('\u{1b}'), "{text}");
    }
    let sessions = daemon.home.stdout(&["sessions", "--since", "2h"]);
    assert!(
        daemon.sessions().iter().all(|entry| sessions.contains(entry["session"].as_str().unwrap()))
    );
    assert!(daemon.home.stdout(&["arms"]).contains('●'));
    let chances = daemon.arms("harness").into_iter().map(|arm| arm["best"].as_f64().unwrap());
    assert!(
        Vec::from_iter(chances)
            .is_sorted_by(|better, worse| better > worse && better + worse > 0.999)
    );
}

#[test]
fn commands_that_read_give_the_same_answer_without_the_daemon() {
    let mut daemon = busy_daemon();
    let ask = |daemon: &Daemon, command| {
        serde_json::from_str::<Value>(&daemon.home.stdout(&[command, "--json"])).unwrap()
    };
    let answers = |daemon: &Daemon| {
        [
            ask(daemon, "arms"),
            ask(daemon, "sessions"),
            ask(daemon, "alarms"),
            ask(daemon, "status")["counts"].take(),
        ]
    };
    let live = answers(&daemon);
    daemon.stop(Signal::TERM);
    assert_eq!(answers(&daemon), live);
    assert!(daemon.home.stdout(&["status"]).contains("not running"));
    assert!(daemon.home.stderr(&["select"]).contains("`banditd run`"));
}

#[test]
fn naming_another_store_never_reaches_the_running_daemon() {
    let daemon = Daemon::start();
    daemon.home.stdout(&["backup", "empty.db"]);
    daemon.home.stdout(&["reward", "a:b", "1", "--store", daemon.store().to_str().unwrap()]);
    assert_eq!(daemon.home.stdout(&["arms", "--json", "--store", "empty.db"]), "[]\n");
    assert!(
        daemon
            .home
            .stderr(&["reward", "a:b", "1", "--store", "empty.db"])
            .contains("another store")
    );
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let home = crate::support::Home::new();
    let mut command = home.banditd();
    command.arg("grade").arg(project_file("examples/logs")).stdout(writer).stderr(Stdio::piped());
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn json_escapes_what_a_terminal_would_obey() {
    let (daemon, cwd) = (Daemon::with("log.format = 'json'"), "/a\u{9b}31m\u{202e}b\u{7f}");
    let mut run = Rollout::begin_with(&daemon.home, cwd, json!({ "cwd": cwd }));
    run.commit().end();
    daemon.sync();
    let log = run.path.to_str().unwrap();
    for command in
        [&["grade", log][..], &["sessions"], &["show", &run.id], &["arms"], &["audit"], &["report"]]
    {
        let printed = daemon.home.stdout(&[command, &["--json"]].concat());
        assert!(!printed.contains(['\u{9b}', '\u{202e}', '\u{7f}']), "{command:?}");
    }
    assert_eq!(daemon.home.grade(log)[0]["cwd"], cwd);
    assert!(daemon.log().contains(r"\u202e") && !daemon.log().contains('\u{202e}'));
}
