//! What becomes of a launch, its harness and its place when things go wrong.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{AGENT, await_the_childs_end, launch, result, with_agent};
use crate::support::{Daemon, eventually};

const ONE_PLACE: &str = "accounts.plan = { arms = [\"agent:*\"], max_running = 1 }";
/// Begins its log, and ends it once the file `go` is there.
const WAITS: &str = r#"#!/bin/sh
mkdir -p "$HOME/.local/share/banditd/events"
exec 3> "$HOME/.local/share/banditd/events/$1.jsonl"
echo '{"type":"session","banditd":1,"harness":"agent","session":"'$1'","cwd":"/p"}' >&3
echo '{"type":"reply","model":"m","cost":0.5}' >&3
echo $$ > "$HOME/child"
until [ -e "$HOME/go" ]; do sleep 0.05; done
echo '{"type":"end","ending":"completed"}' >&3
"#;

/// Returns the harness's process id.
fn await_the_harness(daemon: &Daemon) -> Pid {
    let file = daemon.home.path().join("child");
    eventually("it runs", || Pid::from_raw(fs::read_to_string(&file).ok()?.trim().parse().ok()?))
}

fn running(daemon: &Daemon) -> Vec<Value> {
    serde_json::from_value(daemon.call("status", json!({}))["running"].take()).unwrap()
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// Starts a launch, and returns once it has said that it waits for this.
fn launch_that_waits_for(daemon: &Daemon, cause: &str) -> Child {
    let mut command = daemon.home.banditd();
    command.args(["launch", "--json", "Work."]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("waiting") && line.contains(cause)));
    child
}

fn assert_nothing_was_taught(daemon: &Daemon) {
    daemon.sync();
    let arm = daemon.arm("agent:m");
    assert_eq!((&arm["observations"], &arm["cooldown_until"]), (&json!(0), &Value::Null));
}

#[test]
fn status_lists_a_running_attempt_with_its_cost_so_far() {
    let daemon = with_agent(WAITS, "");
    let child = launch(&daemon, &["Work."]);
    await_the_harness(&daemon);
    daemon.sync();
    let listed = running(&daemon).remove(0);
    assert!(daemon.home.stdout(&["status"]).contains(&listed["selection"].to_string()));
    daemon.home.write("go", "");
    let (_, launched) = result(child);
    assert_eq!(
        [&listed["selection"], &listed["session"], &listed["cost"]],
        [&launched["selection"], &launched["session"]["session"], &json!(0.5)]
    );
    assert_eq!(running(&daemon), [] as [Value; 0]);
}

#[test]
fn a_killed_launcher_takes_its_harness_along_and_teaches_nothing() {
    let daemon = with_agent(WAITS, ONE_PLACE);
    let mut child = launch(&daemon, &["Work."]);
    await_the_harness(&daemon);
    child.kill().unwrap();
    child.wait().unwrap();
    await_the_childs_end(&daemon);
    let session = running(&daemon)[0]["session"].take();
    let excluded = daemon.await_session(session.as_str().unwrap(), "status", "excluded");
    assert_eq!(excluded["reason"], "its launcher was stopped");
    assert_nothing_was_taught(&daemon);
    daemon.call("select", json!({}));
}

#[test]
fn an_interrupted_session_is_excluded() {
    let daemon = with_agent(WAITS, "");
    let child = launch(&daemon, &["Work."]);
    await_the_harness(&daemon);
    signal(&child, Signal::INT);
    assert_eq!(result(child).1["session"]["reason"], "the operator interrupted its launch");
    assert_nothing_was_taught(&daemon);
}

#[test]
fn a_signal_to_every_process_is_an_interrupt_even_if_the_harness_gets_it_first() {
    let daemon = with_agent("#!/bin/sh\n(sleep 0.05; kill $PPID) >/dev/null &\nkill $$\n", "");
    assert_eq!(result(launch(&daemon, &["Work."])).1["failure"], "interrupted");
    assert_nothing_was_taught(&daemon);
}

#[test]
fn a_hang_up_under_nohup_is_ignored() {
    let daemon = with_agent(WAITS, "");
    let mut command = daemon.home.program("nohup");
    command.args([env!("CARGO_BIN_EXE_banditd"), "launch", "--json", "Work."]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    await_the_harness(&daemon);
    signal(&child, Signal::HUP);
    daemon.home.write("go", "");
    assert_eq!(result(child).0, 0);
}

#[test]
fn the_timeout_holds_while_nobody_reads_the_output() {
    let daemon = with_agent("#!/bin/sh\nexec yes\n", "");
    let (unread, writer) = std::io::pipe().unwrap();
    let mut command = daemon.home.banditd();
    command.args(["launch", "--json", "--timeout", "200ms", "Work."]);
    let mut child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    assert_eq!(eventually("it ends", || child.try_wait().unwrap()).code(), Some(1));
    drop(unread);
}

#[test]
fn a_run_is_reported_once_the_daemon_is_back() {
    let mut daemon = with_agent(WAITS, ONE_PLACE);
    let child = launch(&daemon, &["Work."]);
    await_the_harness(&daemon);
    daemon.stop(Signal::KILL);
    daemon.home.write("go", "");
    await_the_childs_end(&daemon);
    daemon.launch();
    assert_eq!(result(child).1["session"]["counted"], true);
    assert_eq!(daemon.arm("agent:m")["picks"], 1);
    daemon.call("select", json!({}));
}

#[test]
fn a_launch_waits_for_a_place_through_a_restart() {
    let mut daemon = with_agent(AGENT, ONE_PLACE);
    let taken = daemon.call("select", json!({}))["id"].take();
    assert_eq!(result(launch(&daemon, &["Work.", "--wait=100ms"])).0, 75);
    let child = launch_that_waits_for(&daemon, "plan");
    daemon.restart();
    daemon.call("finish", json!({ "selection": taken, "failure": "interrupted" }));
    assert_eq!(result(child).0, 0);
}

#[test]
fn a_second_launch_in_one_checkout_waits_for_the_first() {
    let daemon = with_agent(WAITS, "");
    daemon.home.write(".git/HEAD", "");
    let first = launch(&daemon, &["Work."]);
    await_the_harness(&daemon);
    assert_eq!(result(launch(&daemon, &["Work.", "--wait=0s"])).0, 75);
    let second = launch_that_waits_for(&daemon, "another launch");
    assert_eq!(running(&daemon).len(), 1);
    daemon.home.write("go", "");
    assert_eq!([result(first).0, result(second).0], [0, 0]);
}

#[test]
fn an_effort_that_the_harness_is_not_told_gets_no_credit() {
    let daemon = with_agent(AGENT, "");
    daemon.reload(r#"launch.commands.agent = ["./agent", "{session}", "{model}"]"#);
    result(launch(&daemon, &["Work.", "--arms", "agent:m+high"]));
    let observations =
        ["agent:m", "agent:m+high"].map(|arm| daemon.arm(arm)["observations"].take());
    assert_eq!(observations, [1, 0]);
}

#[test]
fn a_pick_that_runs_another_model_is_judged_by_that_model() {
    let daemon = with_agent(&AGENT.replace("\"$2\"", "\"real\""), "");
    for _ in 0..3 {
        result(launch(&daemon, &["Work."]));
    }
    let explained = daemon.call("select", json!({ "explain": true, "dry_run": true }));
    assert_eq!(explained["explanation"][0]["observations"], 3);
    assert_eq!(explained["warnings"], json!([]));
}
