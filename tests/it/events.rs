//! The events format, and harnesses that only a wrapper names.

use serde_json::json;

use crate::support::{Daemon, Home, fixture, grade_one, project_file};

#[test]
fn the_example_wrapper_gets_its_real_commit_graded_under_its_own_name() {
    let mut daemon = Daemon::start();
    let wrap = |daemon: &Daemon, commands: &[&str]| {
        let mut wrapper = daemon.home.program(project_file("examples/wrapper.py"));
        let output = wrapper.args(["my-agent", "openai/GPT-5.5"]).args(commands).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        daemon.sync();
    };
    let commit = "git add a.txt && git -c user.name=a -c user.email=a@example.com commit -m hi";
    wrap(&daemon, &["git init -q && echo hi > a.txt", commit]);
    let session = &daemon.sessions()[0];
    assert_eq!((&session["arm"], &session["grade"]), (&json!("my-agent:gpt-5.5"), &json!(0.6)));
    assert_eq!(session["signals"]["file_writes"], json!(["a.txt"]));

    assert_eq!(daemon.call("fix", json!({ "harness": "my-agent" }))["epoch"], 2);
    daemon.configure("[grade]\ncommit = 2");
    daemon.restart();
    wrap(&daemon, &["ls"]);
    assert_eq!(daemon.call("sessions", json!({ "harness": "my-agent" }))[0]["epoch"], 3);
    assert_eq!(daemon.arm("my-agent:gpt-5.5")["observations"], 2);
}

fn sample_log() -> String {
    let log = grade_one(fixture("events/edit-commit"))["log"].take();
    std::fs::read_to_string(log.as_str().unwrap()).unwrap()
}

#[test]
fn the_manuals_example_is_the_log_that_is_tested() {
    let manual = std::fs::read_to_string(project_file("docs/reference/protocol.md")).unwrap();
    assert!(manual.contains(&sample_log()));
}

#[test]
fn a_departure_from_the_format_holds_the_session_and_is_named() {
    let sound = sample_log();
    for (right, wrong, named) in [
        ("\"aider\"", "\"codex\"", "field:session.harness"),
        ("\"aider\"", "\"opencode\"", "field:session.harness"),
        ("\"aider\"", "\"pi\"", "field:session.harness"),
        ("\"banditd\":1", "\"banditd\":2", "field:session.banditd"),
        ("\"exit_code\":0", "\"exit_code\":\"0\"", "field:command.exit_code (line 5)"),
        ("\"write\"", "\"wrote\"", "record:wrote"),
        ("09:00:40Z", "09:00:40", "field:end.time"),
    ] {
        let home = Home::new();
        let record = grade_one(home.write("run.jsonl", sound.replace(right, wrong)));
        assert!(
            record["status"] == "held" && record["reason"].to_string().contains(named),
            "{record}"
        );
    }
}

#[test]
fn a_harness_that_is_new_to_the_store_opens_no_epoch_for_the_others() {
    let mut daemon = Daemon::start();
    daemon.stop(rustix::process::Signal::TERM);
    let before_they_existed = "DELETE FROM epochs WHERE harness IN ('copilot', 'gemini', 'events')";
    rusqlite::Connection::open(daemon.store()).unwrap().execute(before_they_existed, []).unwrap();
    daemon.launch();
    let epochs = daemon.call("status", json!({}))["epochs"].take();
    assert!(epochs.as_object().unwrap().values().all(|epoch| epoch == 1), "{epochs}");
    assert_eq!(epochs["events"], 1);
}

#[test]
fn a_token_in_a_commit_subject_is_neither_stored_nor_logged() {
    let mut daemon = crate::support::Daemon::with("log.format = \"json\"");
    let subject = format!("Use ghp_{}", "Zq9x".repeat(9));
    let mut run = crate::support::Rollout::begin(&daemon.home);
    run.run(&format!("git commit -am '{subject}'"), &format!("[main 1a2b3c4] {subject}\n"));
    run.run(&format!("git commit -qam '{subject} again'"), "").end();
    let record = daemon.call("finish", serde_json::json!({ "log": run.path }));
    assert_eq!(record["signals"]["commits"][1]["subject"], "Use [redacted] again");
    daemon.stop(rustix::process::Signal::TERM);
    let store = String::from_utf8_lossy(&std::fs::read(daemon.store()).unwrap()).into_owned();
    assert!(!store.contains("Zq9x") && !daemon.log().contains("Zq9x"));
}
