//! `banditd doctor`.

use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout};

/// Each problem as `check: message`. Holds every run to the rules of the output.
fn problems(home: &Home) -> Vec<String> {
    let text = String::from_utf8(home.run(&["doctor"]).stdout).unwrap();
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
    let output = home.run(&["doctor", "--json"]);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let checks = report["checks"].as_array().unwrap();
    let problems: Vec<_> = checks.iter().filter(|check| check["state"] == "problem").collect();
    assert!(problems.iter().all(|problem| problem["remedy"].is_string()));
    assert_eq!(output.status.code(), Some(i32::from(!problems.is_empty())));
    let line =
        |found: &Value| format!("{}: {}", found["check"].as_str().unwrap(), found["message"]);
    problems.into_iter().map(line).collect()
}

fn failed_checks(home: &Home) -> Vec<String> {
    problems(home).iter().map(|line| line.split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn a_sound_installation_passes_until_a_log_cannot_be_read() {
    let daemon = Daemon::start();
    Rollout::begin(&daemon.home).commit().end();
    assert_eq!(problems(&daemon.home), [""; 0]);
    Rollout::begin(&daemon.home).tool("novel", json!({ "cmd": "git commit -m x" }), 0, "").end();
    let found = problems(&daemon.home);
    assert!(found[0].starts_with("codex: \"1 of 2 recent sessions"), "{found:?}");
}

#[test]
fn it_goes_on_after_a_bad_configuration() {
    let home = Home::new();
    home.configure("idle = 'soon'");
    home.write(".codex/sessions/odd.jsonl", "{\"what\":1}\n");
    home.write(".local/state/banditd/banditd.db", "no database ".repeat(100));
    assert_eq!(failed_checks(&home), ["config", "codex", "socket", "store"]);
}

#[test]
fn a_judge_needs_its_key_and_its_program() {
    let home = Home::new();
    let judge = "[judge]\nbackend = 'command'\nkey_env = 'KEY'\ncommand =";
    home.configure(&format!("{judge} ['no-such-judge']"));
    assert_eq!(failed_checks(&home), ["socket", "judge", "judge"]);
    home.configure(&format!("{judge} 'touch {}/asked'", home.path().display()));
    home.write(".config/banditd/judge.env", "KEY=made-up\n");
    assert_eq!(failed_checks(&home), ["socket"]);
    assert!(!home.path().join("asked").exists());
}

#[test]
fn a_missing_lesson_folder_is_a_problem() {
    let daemon = Daemon::with("lessons.folders = [\"~/lesons\"]");
    let output = daemon.home.run(&["doctor"]);
    assert!(!output.status.success());
    assert!(String::from_utf8(output.stdout).unwrap().contains("lessons.folders"));
}

#[test]
fn settings_that_can_have_no_effect_are_problems() {
    for (config, key) in [
        ("watch.codex = ['~/nowhere']", "watch"),
        ("filter.only_dirs = ['~/nowhere']", "filter.only_dirs"),
        ("on_alarm = ['no-such-program']", "on_alarm"),
        ("aliases.gtp-5 = 'gpt-5.5'", "aliases"),
        ("arms = ['codex:a']\nlaunch.commands.codex = ['sh']\ncosts.'codex:b' = 1", "costs"),
    ] {
        let found = problems(&Daemon::with(config).home);
        assert!(found.len() == 1 && found[0].contains(&format!("`{key}`")), "{config}: {found:?}");
    }
}

#[test]
fn a_missing_permission_is_a_problem_until_a_run_gets_through() {
    let daemon = Daemon::start();
    let denial = "bash: a.py: Read-only file system";
    let write = json!({ "cmd": "echo a > a.py" });
    Rollout::begin(&daemon.home).tool("exec_command", write, 1, denial).end();
    let found = problems(&daemon.home);
    assert!(found.len() == 1 && found[0].contains("was refused"), "{found:?}");
    Rollout::begin(&daemon.home).commit().end();
    assert_eq!(problems(&daemon.home), [""; 0]);
}
