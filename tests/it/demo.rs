//! `banditd demo`, and the operator loop in Python.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Daemon, Home, Rollout, eventually, project_file};

fn demo(home: &Home) -> Command {
    let mut command = home.banditd();
    command.arg("demo").env("TMPDIR", home.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn contents(home: &Home) -> Vec<PathBuf> {
    fs::read_dir(home.path()).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Runs a demo that must succeed, and returns what it printed.
fn story(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_demo_tells_its_story_in_80_columns() {
    let text = story(&mut demo(&Home::new()));
    for part in [
        "generated",
        "alarm 1 on codex",
        "tools.codex.\"terminal\"",
        "still leads",
        "KEPT",
        "solved after 2 attempts",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
}

#[test]
fn the_demo_leaves_nothing_behind() {
    let home = Home::new();
    let user = Home::new();
    let config = user.write("banditd/config.toml", "not a configuration");
    let mut command = demo(&home);
    for variable in ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "CODEX_HOME"] {
        command.env(variable, user.path());
    }
    story(&mut command);
    assert!(contents(&home).is_empty());
    assert_eq!(fs::read_dir(config.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_kept_demo_has_a_sound_store_and_no_daemon() {
    let home = Home::new();
    story(demo(&home).arg("--keep"));
    let kept = contents(&home).remove(0);
    assert!(UnixStream::connect(kept.join("socket")).is_err());
    let store = kept.join(".local/state/banditd/banditd.db");
    home.stdout(&["verify", "--store", store.to_str().unwrap()]);
}

/// Returns a stream on which a writer blocks, and the stream to read it from.
fn full_stream() -> (UnixStream, UnixStream) {
    let (mut writer, reader) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    while writer.write(&[0; 4096]).is_ok() {}
    writer.set_nonblocking(false).unwrap();
    (writer, reader)
}

#[test]
fn an_interrupted_demo_stops_its_daemon() {
    let home = Home::new();
    // The demo first writes once its daemon is running, and cannot go on until that is read.
    let (stdout, mut printed) = full_stream();
    let child = demo(&home).arg("--keep").stdout(OwnedFd::from(stdout)).spawn().unwrap();
    let socket = eventually("the demo's daemon listens", || {
        let socket = contents(&home).first()?.join("socket");
        UnixStream::connect(&socket).is_ok().then_some(socket)
    });
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    io::copy(&mut printed, &mut io::sink()).unwrap();

    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(String::from_utf8(output.stderr).unwrap(), "banditd: the demo was interrupted\n");
    assert!(UnixStream::connect(socket).is_err());
}

#[test]
fn a_demo_that_nobody_reads_ends_quietly_and_cleans_up() {
    let home = Home::new();
    let (_, closed) = std::io::pipe().unwrap();
    let output = demo(&home).stdout(closed).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert!(contents(&home).is_empty());
}

fn python_loop(daemon: &Daemon, runs: &str) -> Command {
    let mut command = daemon.home.program(project_file("examples/operator_loop.py"));
    command.arg(runs).arg(project_file("examples/pretend-agent.sh"));
    command.env("TMPDIR", daemon.home.path());
    command
}

#[test]
fn the_python_loop_teaches_both_bandits() {
    let daemon = Daemon::with("lessons.folders = [\"~/lessons\"]");
    daemon.home.write("lessons/git/stage.md", "Stage first.");
    let output = python_loop(&daemon, "3").args(["--lessons", "1"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let sessions = daemon.sessions();
    assert_eq!(sessions.len(), 3);
    assert!(sessions.iter().all(|entry| entry["counted"] == true && entry["context"] == "code"));
    assert_eq!(daemon.arms("lessons")[0]["observations"], 3);
}

#[test]
fn the_python_loop_waits_for_a_cooldown_to_end() {
    let daemon = Daemon::with("cooldown.first = \"1h\"");
    let mut failed = Rollout::begin(&daemon.home);
    daemon.call("finish", json!({ "log": failed.fail().path }));
    let mut command = python_loop(&daemon, "1");
    command.args(["--arms", "codex:gpt-5.5", "--longest-wait", "0.05"]);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut complaints = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(complaints.next().unwrap().unwrap().starts_with("waiting"));
    daemon.call("enable", json!({ "arm": "codex:gpt-5.5" }));
    assert!(child.wait().unwrap().success());
    assert_eq!(daemon.arm("codex:gpt-5.5")["observations"], 1);
}
