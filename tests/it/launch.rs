//! `banditd launch`, with stand-ins for the harnesses.

mod checks;
mod faults;
mod fleet;
mod hand_over;
mod permissions;
mod soak;
mod sweeping;
mod worktrees;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Daemon, eventually};

/// Notes its arguments, and writes a log in our own format under the id that it is given.
const AGENT: &str = r#"#!/bin/sh
printf '%s\0' "$@" > "$HOME/arguments-$1"
mkdir -p "$HOME/.local/share/banditd/events"
cat > "$HOME/.local/share/banditd/events/$1.jsonl" <<END
{"type":"session","banditd":1,"harness":"agent","session":"$1","cwd":"$PWD"}
{"type":"reply","model":"$2","cost":0.5}
{"type":"end","ending":"completed"}
END
"#;
const HANGS: &str = "#!/bin/sh\nsleep 1000 &\necho $! > \"$HOME/child\"\nwait\n";

fn with_agent(script: &str, config: &str) -> Daemon {
    let command = r#"launch.commands.agent = ["./agent", "{session}", "{model}", "--effort", "{effort}", "{prompt}"]"#;
    let daemon = Daemon::with(&format!("arms = [\"agent:m\"]\n{command}\n{config}"));
    fs::set_permissions(daemon.home.write("agent", script), PermissionsExt::from_mode(0o755))
        .unwrap();
    daemon
}

fn launch(daemon: &Daemon, arguments: &[&str]) -> Child {
    let mut command: Command = daemon.home.banditd();
    command.args(["launch", "--json"]).args(arguments).stdout(Stdio::piped()).spawn().unwrap()
}

fn result(child: Child) -> (i32, Value) {
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap_or_default())
}

fn arguments(daemon: &Daemon, launched: &Value) -> Vec<String> {
    let file = format!("arguments-{}", launched["session"]["session"].as_str().unwrap());
    fs::read_to_string(daemon.home.path().join(file))
        .unwrap()
        .split_terminator('\0')
        .map(String::from)
        .collect()
}

fn await_the_childs_end(daemon: &Daemon) {
    let stat = format!(
        "/proc/{}/stat",
        fs::read_to_string(daemon.home.path().join("child")).unwrap().trim()
    );
    eventually("the child is gone", || {
        fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z ")).then_some(())
    });
}

#[test]
fn eight_at_once_in_one_folder_each_get_their_own_session() {
    let daemon = with_agent(AGENT, "");
    let prompts =
        Vec::from_iter((0..8).map(|number| format!("--task {number}: say {{model}}; $(echo)")));
    let children = Vec::from_iter(prompts.iter().map(|prompt| launch(&daemon, &[prompt])));
    for (child, prompt) in children.into_iter().zip(&prompts) {
        let (code, launched) = result(child);
        assert_eq!(
            (code, &launched["failure"], &launched["session"]["cost"]),
            (0, &Value::Null, &json!(0.5))
        );
        assert_eq!(arguments(&daemon, &launched)[1..], ["m", prompt]);
        let shown = daemon.home.stdout(&["show", &launched["selection"].to_string()]);
        assert!(shown.contains(launched["session"]["session"].as_str().unwrap()), "{shown}");
    }
    assert_eq!(daemon.arm("agent:m")["observations"], 8);
}

#[test]
fn the_effort_and_the_lessons_reach_the_harness_and_get_the_credit() {
    let daemon = with_agent(AGENT, "lessons.folders = [\"~/lessons\"]");
    daemon.home.write("lessons/new.md", "---\nstatus: active\n---\nStage first.");
    daemon.home.write("lessons/old.md", "---\nstatus: archived\n---\nPush first.");
    let (_, launched) = result(launch(&daemon, &["Work.", "--arms", "agent:m+high"]));
    assert_eq!(
        arguments(&daemon, &launched)[1..],
        ["m", "--effort", "high", "Work.\n\n<lesson>\nStage first.\n</lesson>"]
    );
    assert_eq!(launched["session"]["lessons"], json!(["new.md"]));
    result(launch(&daemon, &["Work."]));
    assert_eq!(
        ["agent:m", "agent:m+high"].map(|arm| daemon.arm(arm)["observations"].take()),
        [2, 1]
    );
    assert_eq!(
        daemon.call("sessions", json!({ "arm": "agent:M+high" })).as_array().unwrap().len(),
        1
    );
    daemon.home.stdout(&["verify"]);
}

#[test]
fn lessons_can_be_declined_and_never_crowd_out_the_prompt() {
    let daemon = with_agent(AGENT, "lessons.folders = [\"~/lessons\"]");
    daemon.home.write("lessons/long.md", "word ".repeat(4000));
    for (prompt, count) in [("Work.".to_owned(), "0"), ("Work. ".repeat(20_000), "3")] {
        let (code, launched) = result(launch(&daemon, &[&prompt, "--lessons", count]));
        assert_eq!((code, &launched["session"]["lessons"]), (0, &json!([])));
        assert_eq!(arguments(&daemon, &launched).last(), Some(&prompt));
    }
}

#[test]
fn a_timeout_ends_the_whole_group_and_cools_the_arm_down() {
    let daemon = with_agent(HANGS, "");
    let (code, launched) = result(launch(&daemon, &["Work.", "--timeout", "2s"]));
    assert_eq!(
        (code, &launched["failure"], &launched["session"]),
        (1, &json!("timeout"), &Value::Null)
    );
    await_the_childs_end(&daemon);
    assert_eq!(result(launch(&daemon, &["Work.", "--wait=0s"])).0, 75);
    assert_eq!(daemon.arm("agent:m")["observations"], 0);
}

#[test]
fn an_interrupt_ends_the_whole_group_and_frees_its_place() {
    let daemon = with_agent(HANGS, "accounts.plan = { arms = [\"agent:*\"], max_running = 1 }");
    let child = launch(&daemon, &["Work."]);
    eventually("it runs", || {
        fs::read_to_string(daemon.home.path().join("child")).ok().filter(|pid| pid.ends_with('\n'))
    });
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(result(child).1["failure"], "interrupted");
    await_the_childs_end(&daemon);
    daemon.call("select", json!({}));
}

#[test]
fn a_dry_run_records_nothing_and_a_missing_program_is_named() {
    let daemon = Daemon::with("launch.commands.gptme = [\"no-such-harness\"]");
    let command =
        daemon.home.stdout(&["launch", "--dry-run", "--arms", "codex:gpt-5.5+high", "a b"]);
    assert!(
        command.starts_with("codex exec --json --model gpt-5.5 ")
            && command.ends_with(" -- 'a b'\n"),
        "{command}"
    );
    assert_eq!(daemon.arm("codex:gpt-5.5+high"), Value::Null);
    assert!(
        daemon
            .home
            .stderr(&["launch", "--arms", "gptme:m", "Work."])
            .contains("cannot start: install \"no-such-harness\"")
    );
    assert!(daemon.home.stderr(&["launch", " "]).contains("the prompt is empty"));
}

fn with_refused_agent() -> Daemon {
    let refused = r#"{"type":"write","path":"a.py","outcome":"refused"}"#;
    let end = r#"{"type":"end""#;
    with_agent(&AGENT.replace(end, &format!("{refused}\n{end}")), "")
}

#[test]
fn a_run_that_was_always_refused_fails_and_teaches_nothing() {
    let daemon = with_refused_agent();
    let (code, launched) = result(launch(&daemon, &["Work."]));
    assert_eq!((code, &launched["session"]["status"]), (1, &json!("held")));
    assert!(launched["failure"].to_string().contains("permission"), "{launched}");
    assert_eq!(launched["session"]["counted"], false);
}

#[test]
fn refused_runs_open_no_alarm_on_the_reader() {
    let daemon = with_refused_agent();
    for _ in 0..6 {
        assert_eq!(result(launch(&daemon, &["Work."])).0, 1);
    }
    daemon.sync();
    assert_eq!(daemon.call("alarms", json!({})), json!([]));
}
