//! `banditd hook`, and the socket method behind it.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixListener;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout, copy_tree, project_file};

/// Standard input stays open until the hook has exited, which it must do quietly and well.
#[track_caller]
fn fire(command: &mut Command, input: &str) {
    let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = hook.stdin.take().unwrap();
    let _ = stdin.write_all(input.as_bytes());
    let output = hook.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout), (Some(0), Vec::new()), "{command:?}");
}

#[track_caller]
fn hook(home: &Home, harness: &str, payload: Value) {
    fire(home.banditd().args(["hook", harness]), &payload.to_string());
}

/// Its log never shows that it is over.
fn interactive(home: &Home) -> Rollout {
    let mut run =
        Rollout::begin_with(home, "gpt-5.5", json!({ "originator": "codex-tui", "source": "cli" }));
    run.commit().end();
    run
}

#[test]
fn each_kind_of_payload_ends_the_wait() {
    let daemon = Daemon::start();
    let runs = [(); 4].map(|()| interactive(&daemon.home));
    let [by_path, by_id, by_argument, sub_agent] = &runs;
    daemon.sync();
    assert!(runs.iter().all(|run| daemon.session(&run.id)["status"] == "live"));

    let home = &daemon.home;
    hook(
        home,
        "claude-code",
        json!({ "hook_event_name": "SubagentStop", "session_id": sub_agent.id }),
    );
    hook(home, "gemini", json!({ "transcript_path": by_path.path }));
    hook(home, "copilot", json!({ "sessionId": by_id.id }));
    fire(
        home.banditd().args(["hook", "codex", &json!({ "thread-id": by_argument.id }).to_string()]),
        "",
    );
    for run in [by_path, by_id, by_argument] {
        daemon.await_session(&run.id, "status", "graded");
    }
    assert_eq!(daemon.session(&sub_agent.id)["status"], "live");
}

#[test]
fn gptme_names_a_folder_that_is_not_watched() {
    let daemon = Daemon::with("backfill = true");
    let name = "2026-12-25-running-crazy-seal";
    let folder = daemon.home.path().join(name);
    copy_tree(&project_file("examples/logs/gptme").join(name), &folder);
    fire(daemon.home.banditd().args(["hook", "gptme"]).env("GPTME_LOGDIR", &folder), "");
    let id = daemon.home.grade(&folder).remove(0)["session"].take();
    daemon.await_session(id.as_str().unwrap(), "status", "graded");
}

#[test]
fn a_log_may_appear_after_its_hook() {
    let (daemon, elsewhere) = (Daemon::start(), Home::new());
    let (unwatched, watched) = (interactive(&elsewhere), interactive(&elsewhere));
    let late = daemon.home.path().join("late.jsonl");
    hook(&daemon.home, "codex", json!({ "transcript_path": late }));
    hook(&daemon.home, "codex", json!({ "session_id": watched.id, "transcript_path": null }));
    daemon.sync();
    fs::copy(&unwatched.path, late).unwrap();
    let usual = watched.path.strip_prefix(elsewhere.path()).unwrap();
    daemon.home.write(usual, fs::read(&watched.path).unwrap());
    daemon.await_session(&unwatched.id, "status", "graded");
    daemon.await_session(&watched.id, "status", "graded");
}

#[test]
fn the_next_turn_is_not_graded_until_it_ends() {
    let daemon = Daemon::start();
    let mut run = interactive(&daemon.home);
    daemon.call("ended", json!({ "session": run.id }));
    let first = daemon.await_session(&run.id, "status", "graded");
    run.prompt("More.").commit();
    // A file's time is coarse, and could otherwise fall before the hook's.
    let file = fs::File::options().append(true).open(&run.path).unwrap();
    file.set_modified(std::time::SystemTime::now()).unwrap();
    daemon.sync();
    assert_eq!(daemon.session(&run.id)["signals"], first["signals"]);
    run.end();
    daemon.sync();
    assert_eq!(daemon.session(&run.id)["signals"]["commits"].as_array().unwrap().len(), 2);
}

#[test]
fn a_hook_is_not_a_finish() {
    let daemon = Daemon::with("[filter]\nfinished_only = true");
    let run = interactive(&daemon.home);
    hook(&daemon.home, "codex", json!({ "session_id": run.id }));
    daemon.await_session(&run.id, "status", "excluded");
    assert!(daemon.refusal("ended", json!({})).contains("session"));
    assert!(daemon.refusal("ended", json!({ "log": "a.jsonl" })).contains("absolute"));
}

#[test]
fn nothing_fails_the_harness() {
    let home = Home::new();
    let sound = r#"{"session_id":"a"}"#;
    for input in [sound, "", "{", "garbage", "[]"] {
        fire(home.banditd().args(["hook", "codex"]), input);
    }
    for words in [&[][..], &["gptme"], &["unheard-of"], &["codex", "--odd"], &["codex", "a", "b"]] {
        fire(home.banditd().arg("hook").args(words), sound);
    }
    let _hung = UnixListener::bind(home.path().join("hung")).unwrap();
    fire(home.banditd().args(["--socket", "hung", "hook", "codex"]), sound);
}
