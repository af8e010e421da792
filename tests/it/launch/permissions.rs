//! A harness may do in a worktree what it may do in the checkout.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use super::fleet::{CHECK, COMMITS, Fleet, each};

/// A repository in which `./NAME` stands in for that harness, and runs this script.
fn with_stand_in(name: &str, options: &[&str], script: &str) -> Fleet {
    let command = json!([&[format!("./{name}").as_str()], options, &["{prompt}"]].concat());
    let fleet = Fleet::with(&[("m", COMMITS)], &format!("launch.commands.{name} = {command}"));
    fleet.daemon.home.write(format!("project/{name}"), format!("#!/bin/sh\n{script}\n"));
    fleet.sh(&format!("chmod +x {name}"));
    fleet
}

/// Returns what `launch` printed on standard output and on standard error.
fn launch(fleet: &Fleet, name: &str) -> (Value, String) {
    let options = ["--arms", &format!("{name}:m"), "--check", CHECK, "--attempts", "1"];
    let mut command = fleet.command(&options);
    let output = command.stderr(Stdio::piped()).output().unwrap();
    (serde_json::from_slice(&output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn noted(fleet: &Fleet) -> String {
    fs::read_to_string(fleet.path("noted")).unwrap()
}

#[test]
fn codex_may_write_to_both_git_folders_if_the_operator_opened_the_shared_one() {
    let script = r#"echo "$@" > ~/noted; git rev-parse --absolute-git-dir > ~/own"#;
    let fleet = with_stand_in("codex", &["exec", "--add-dir", ".git"], script);
    launch(&fleet, "codex");
    let common = fleet.sh("git rev-parse --absolute-git-dir");
    let own = fleet.sh("cat ~/own");
    assert_eq!(noted(&fleet), format!("exec --add-dir {common} Work. --add-dir={own}\n"));
}

#[test]
fn codex_gets_no_git_folder_otherwise_and_the_operator_is_told() {
    let fleet = with_stand_in("codex", &["exec"], r#"echo "$@" > ~/noted"#);
    let (_, said) = launch(&fleet, "codex");
    assert_eq!(noted(&fleet), "exec Work.\n");
    assert!(said.contains("project/.git is not among Codex's `writable_roots`"), "{said}");
}

#[test]
fn gemini_is_given_a_list_that_trusts_the_worktree_of_a_trusted_checkout() {
    let script = r#"cp "$GEMINI_CLI_TRUSTED_FOLDERS_PATH" ~/noted; pwd -P > ~/folder"#;
    let fleet = with_stand_in("gemini", &[], script);
    let list = json!({ fleet.sh("pwd"): "TRUST_FOLDER" }).to_string();
    fleet.daemon.home.write(".gemini/trustedFolders.json", &list);
    launch(&fleet, "gemini");
    let given: Value = serde_json::from_str(&noted(&fleet)).unwrap();
    assert_eq!(given[fleet.folder().to_str().unwrap()], "TRUST_FOLDER");
}

#[test]
fn an_untrusted_folder_is_explained_and_is_no_failed_check() {
    let (launched, _) = launch(&with_stand_in("gemini", &[], "exit 55"), "gemini");
    assert_eq!((each(&launched, "passed"), &launched["solved"]), (json!([null]), &Value::Null));
    assert!(launched["failure"].as_str().unwrap().contains("trust the folder"), "{launched}");
}

#[test]
fn uncommitted_settings_reach_the_harness_and_stay_off_the_branch() {
    let fleet = with_stand_in("codex", &[], &format!("cp .codex/config.toml ~/noted; {COMMITS}"));
    fleet.daemon.home.write("project/.codex/config.toml", "sandbox_mode = 'read-only'");
    let (launched, _) = launch(&fleet, "codex");
    assert_eq!(noted(&fleet), "sandbox_mode = 'read-only'");
    assert_eq!(fleet.files(&launched), "README answer");
}

#[test]
fn settings_that_git_would_commit_are_named_and_left_out() {
    let fleet = with_stand_in("gptme", &[], "ls gptme* > ~/noted");
    fleet.sh("touch gptme.toml gptme.local.toml; echo '*.local.toml' >> .git/info/exclude");
    let (_, said) = launch(&fleet, "gptme");
    assert_eq!(noted(&fleet), "gptme.local.toml\n");
    assert!(said.contains("project/gptme.toml; commit that file"), "{said}");
}
