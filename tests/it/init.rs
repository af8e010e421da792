//! `banditd init`, and `status` on a machine that has only some harnesses.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout};

const CONFIG: &str = ".config/banditd/config.toml";

/// Runs banditd where only these programs are installed.
fn with_programs(home: &Home, programs: &[&str], arguments: &[&str]) -> String {
    for program in programs {
        let path = home.write(format!("bin/{program}"), "#!/bin/sh\n");
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = home.banditd();
    let output = command.args(arguments).env("PATH", home.path().join("bin")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn init(home: &Home, programs: &[&str]) -> Value {
    serde_json::from_str(&with_programs(home, programs, &["init", "--json"])).unwrap()
}

fn run(home: &Home, model: &str) {
    Rollout::begin_with(home, model, json!({})).commit().end();
}

#[test]
fn the_arms_are_the_most_used_models_of_the_installed_harnesses() {
    let home = Home::new();
    for model in ["rare", "usual", "usual", "usual", "second", "second"] {
        run(&home, model);
    }
    for _ in 0..4 {
        Rollout::begin_with(&home, "refused", json!({})).fail();
    }
    let found = init(&home, &["codex", "claude"]);
    assert_eq!(found["arms"], json!(["codex:usual", "codex:second"]));
    let text = fs::read_to_string(home.path().join(CONFIG)).unwrap();
    assert!(text.contains("# \"claude-code:MODEL\"") && !text.contains("gemini"), "{text}");
}

#[test]
fn a_harness_that_is_not_installed_gives_no_arm() {
    let home = Home::new();
    run(&home, "usual");
    assert_eq!(init(&home, &[])["arms"], json!([]));
}

#[test]
fn a_permission_is_named_and_is_granted_only_by_the_operator() {
    let mut daemon = Daemon::prepare("");
    let (home, config) = (&daemon.home, daemon.home.path().join(CONFIG));
    fs::remove_file(&config).unwrap();
    run(home, "usual");
    assert!(with_programs(home, &["codex"], &["init"]).contains("workspace-write"));
    daemon.launch();
    let command = || daemon.home.stdout(&["launch", "--dry-run", "Work"]);
    assert!(command().contains("--model usual") && !command().contains("--sandbox"));
    let text = fs::read_to_string(&config).unwrap();
    fs::write(&config, text.replace("# commands.", "commands.")).unwrap();
    assert!(command().contains("--sandbox workspace-write -- Work"), "{}", command());
}

#[test]
fn a_models_name_stays_text_in_the_configuration() {
    let home = Home::new();
    run(&home, "a\",\n]\non_alarm = 'x'\u{7f}#");
    init(&home, &["codex"]);
    let config: toml::Table =
        fs::read_to_string(home.path().join(CONFIG)).unwrap().parse().unwrap();
    assert!(!config.contains_key("on_alarm") && config["arms"].as_array().unwrap().len() == 1);
}

#[test]
fn a_configuration_that_is_there_is_left_alone() {
    let home = Home::new();
    let path = home.write(CONFIG, "idle = '1h'\n");
    assert_eq!(init(&home, &["codex"])["written"], false);
    assert_eq!(fs::read_to_string(path).unwrap(), "idle = '1h'\n");
}

#[test]
fn the_check_follows_from_the_files_at_the_projects_top() {
    let script = |test: &str| json!({ "scripts": { "test": test } }).to_string();
    let (tested, untested) = (script("vitest"), script("echo \"Error: no test specified\""));
    for (files, check) in [
        (&[("Cargo.toml", "")][..], json!("cargo test")),
        (&[("go.mod", ""), ("Makefile", "all:\ntest: all\n")], json!("make test")),
        (&[("package.json", &tested), ("package-lock.json", "")], json!("npm ci && npm test")),
        (&[("package.json", &untested), ("uv.lock", "")], json!("uv run pytest")),
        (&[("Makefile", "all:\n"), ("../Cargo.toml", "")], Value::Null),
    ] {
        let home = Home::new();
        for (name, text) in files.iter().chain(&[(".git/HEAD", ""), ("src/a", "")]) {
            home.write(format!("project/{name}"), text);
        }
        let found = with_programs(&home, &[], &["init", "--json", "--dir", "project/src"]);
        assert_eq!(serde_json::from_str::<Value>(&found).unwrap()["check"], check, "{files:?}");
    }
}

#[test]
fn status_leaves_out_the_harnesses_that_are_not_installed() {
    let daemon = Daemon::start();
    run(&daemon.home, "usual");
    daemon.sync();
    let status = with_programs(&daemon.home, &["gemini"], &["status"]);
    assert!(status.contains("codex") && status.contains("gemini"), "{status}");
    assert!(!status.contains("copilot") && !status.contains("gptme"), "{status}");
}
