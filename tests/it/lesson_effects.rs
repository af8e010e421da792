//! `banditd lessons` and `banditd lessons check`, on stores that the daemon filled.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout, assert_close};

const FOLDERS: &str = "[lessons]\nfolders = [\"~/a/lessons\", \"~/b/lessons\"]\n";

/// A run that is graded 0.6 if it commits, and lower if not.
fn finish(daemon: &Daemon, model: &str, commits: bool, mut params: Value) {
    let mut run = Rollout::begin_with(&daemon.home, model, json!({}));
    if commits {
        run.commit();
    }
    params["log"] = json!(run.end().path);
    daemon.call("finish", params);
}

fn json_of(home: &Home, command: &[&str]) -> Value {
    serde_json::from_str(&home.stdout(&[command, &["--json"]].concat())).unwrap()
}

fn finding(report: &Value, lesson: &str) -> Value {
    let findings = report["lessons"].as_array().unwrap();
    findings.iter().find(|finding| finding["lesson"] == lesson).unwrap().clone()
}

const LONG: &str = "workflow/a-name-too-long-to-share-a-line-with-its-figures.md";

/// A daemon whose sessions show a good lesson, a bad one without a file, and one of a single model.
fn with_three_lessons() -> Daemon {
    let daemon = Daemon::with(FOLDERS);
    for name in ["good.md", "new.md", LONG] {
        daemon.home.write(format!("a/lessons/{name}"), "");
    }
    for _ in 0..20 {
        finish(&daemon, "fair", true, json!({ "lessons": ["lessons/good.md"] }));
        finish(&daemon, "fair", false, json!({ "lessons": ["old.md"] }));
        finish(&daemon, "strong", true, json!({ "lessons": [LONG] }));
    }
    let mut excluded = Rollout::begin_with(&daemon.home, "fair", json!({}));
    daemon.call("finish", json!({ "log": excluded.fail().path, "lessons": ["good.md"] }));
    daemon
}

#[test]
fn verdicts_compare_like_with_like() {
    let daemon = with_three_lessons();
    let report = json_of(&daemon.home, &["lessons"]);
    let good = finding(&report, "good.md");
    assert_eq!((&good["verdict"], &good["basis"]), (&json!("helpful"), &json!("observational")));
    assert_eq!((&good["with"], &good["without"]), (&json!(20), &json!(20)));
    assert_eq!(finding(&report, LONG)["verdict"], "too_little_data");
    assert_eq!(finding(&report, "old.md")["verdict"], "missing");
    assert_close(&report["harmful_share"], 0.0);
}

#[test]
fn the_table_fits_80_columns_without_cutting_a_name() {
    let text = with_three_lessons().home.stdout(&["lessons"]);
    assert!(text.contains("lessons about failures fire in bad sessions") && text.contains(LONG));
    assert!(text.lines().all(|line| line.len() <= 80));
}

#[test]
fn verdicts_follow_renames() {
    let mut daemon = with_three_lessons();
    daemon.stop(Signal::TERM);
    daemon.configure(&format!("{FOLDERS}renames = {{ \"old.md\" = \"new.md\" }}"));
    assert_eq!(finding(&json_of(&daemon.home, &["lessons"]), "new.md")["verdict"], "harmful");
}

#[test]
fn withheld_lessons_give_a_randomised_estimate() {
    let daemon = Daemon::with(&format!("{FOLDERS}withhold = 0.5"));
    daemon.home.write("a/lessons/x.md", "Mind this.");
    let mut withheld = 0;
    for seed in 0..70 {
        let selection = daemon.call("select", json!({ "bandit": "lessons", "seed": seed }));
        let is_given = selection["withheld"].is_null();
        withheld += u32::from(!is_given);
        finish(&daemon, "fair", is_given, json!({ "selection": selection["id"] }));
    }
    let found = finding(&json_of(&daemon.home, &["lessons"]), "x.md");
    assert_eq!((&found["verdict"], &found["basis"]), (&json!("helpful"), &json!("randomised")));
    assert_eq!(found["without"], withheld);
}

#[test]
fn check_finds_twins_and_its_rename_lines_work() {
    let daemon = Daemon::with(FOLDERS);
    for file in ["tools/stage-files.md", "git/rebase.md", "skills/b/SKILL.md", "same.md"] {
        daemon.home.write(format!("a/lessons/{file}"), "");
    }
    daemon.home.write("b/lessons/same.md", "another");
    for arm in ["old/rebase.md", "tools/stage_file.md", "skills/a/SKILL.md", "same.md"] {
        daemon.call("reward", json!({ "bandit": "lessons", "arm": arm, "reward": 1 }));
    }
    let check = json_of(&daemon.home, &["lessons", "check"]);
    let orphans = check["arms_without_file"].as_array().unwrap();
    let twins: Vec<_> = orphans.iter().map(|orphan| orphan["twin"].as_str()).collect();
    assert_eq!(twins, [Some("git/rebase.md"), None, Some("tools/stage-files.md")]);
    assert_eq!(check["collisions"]["same.md"].as_array().unwrap().len(), 2);

    let text = daemon.home.stdout(&["lessons", "check"]);
    println!("{text}");
    let renames: Vec<_> = text.lines().filter(|line| line.contains(" = ")).collect();
    daemon.configure(&format!("{FOLDERS}[lessons.renames]\n{}", renames.join("\n")));
    let check = json_of(&daemon.home, &["lessons", "check"]);
    assert_eq!(check["arms_without_file"].as_array().unwrap().len(), 1);
    assert_eq!(check["files_without_arm"], json!(["skills/b/SKILL.md"]));
}

#[test]
fn check_names_the_key_that_it_needs() {
    assert!(Home::new().stderr(&["lessons", "check"]).contains("lessons.folders"));
}
