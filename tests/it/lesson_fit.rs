//! Which lessons are picked for a prompt, and what is learned of them.

use serde_json::{Value, json};

use crate::support::{Daemon, Rollout};

fn with_lessons(files: &[(&str, &str)]) -> Daemon {
    let daemon = Daemon::with("lessons.folders = [\"~/lessons\", \"~/shared/lessons\"]");
    for (name, text) in files {
        daemon.home.write(name, text);
    }
    daemon
}

fn select(daemon: &Daemon, prompt: &str, mut more: Value) -> Value {
    more["bandit"] = "lessons".into();
    more["prompt"] = prompt.into();
    more["k"] = 9.into();
    daemon.call("select", more)
}

fn picked(daemon: &Daemon, prompt: &str, more: Value) -> Vec<String> {
    let selection = select(daemon, prompt, more);
    let home = format!("{}/", daemon.home.path().display());
    let name = |pick: &Value| pick["arm"].as_str().unwrap().replace(&home, "");
    let mut names = Vec::from_iter(selection["picks"].as_array().unwrap().iter().map(name));
    names.sort();
    names
}

#[test]
fn only_lessons_that_fit_are_picked_and_each_says_why() {
    let daemon = with_lessons(&[
        ("lessons/merge.md", "---\nmatch: {keywords: [merge conflict*]}\n---\nRead both sides."),
        ("lessons/mail.md", "---\ndescription: Answering email\n---\nReply to the oldest first."),
    ]);
    assert_eq!(picked(&daemon, "Resolve the Merge Conflicts", json!({})), ["lessons/merge.md"]);
    assert!(picked(&daemon, "Rename the parser", json!({})).is_empty());
    let selection = select(&daemon, "Answer the oldest emails", json!({ "explain": true }));
    assert!(selection["explanation"][0]["notes"][0].as_str().unwrap().contains("3 shared words"));

    let named = json!({ "arms": ["mail.md", "merge.md", "no-file.md"] });
    assert_eq!(picked(&daemon, "A merge conflict", named), ["merge.md", "no-file.md"]);
    daemon.call("disable", json!({ "bandit": "lessons", "arm": "merge.md" }));
    assert!(picked(&daemon, "A merge conflict", json!({})).is_empty());
}

#[test]
fn a_lesson_may_be_for_some_harnesses_or_kinds_of_work() {
    let daemon = with_lessons(&[
        ("lessons/codex.md", "---\nmetadata: {harness: 'codex, pi'}\n---\nPatch."),
        ("lessons/triage.md", "---\nmatch: {session_categories: [Triage]}\n---\nLabel."),
    ]);
    assert!(picked(&daemon, "Go", json!({})).is_empty());
    assert!(picked(&daemon, "Go", json!({ "harness": "gptme", "context": "code" })).is_empty());
    assert_eq!(picked(&daemon, "Go", json!({ "harness": "pi", "context": "triage" })).len(), 2);
}

#[test]
fn the_files_are_those_that_gptme_would_give() {
    let skill = "---\nname: deploy\ndescription: Ship the service\n---\nSee reference.md.";
    let mut files = vec![
        ("lessons/deploy/SKILL.md", skill),
        ("shared/lessons/copy/SKILL.md", skill),
        ("lessons/retired.md", "---\nstatus: automated\n---\nOld."),
    ];
    for name in [
        "lessons/rule.mdc",
        "lessons/TODO.md",
        "lessons/Readme.md",
        "lessons/my-template.md",
        "lessons/deploy/docs/reference.md",
        "lessons/archive/old.md",
        "lessons/node_modules/x/guide.md",
        "shared/lessons/retired.md",
    ] {
        files.push((name, "Mind this."));
    }
    let picks = picked(&with_lessons(&files), "Deploy it", json!({}));
    assert_eq!(picks, ["lessons/deploy/SKILL.md", "lessons/rule.mdc"]);
}

#[test]
fn a_file_that_cannot_be_used_is_skipped_and_named() {
    let daemon = with_lessons(&[
        ("lessons/good.md", "Mind this."),
        ("lessons/yaml.md", "---\nmatch: [\n---\nText."),
        ("lessons/pattern.md", "---\nmatch: {patterns: ['(']}\n---\nText."),
        ("lessons/long.md", &"word ".repeat(9000)),
    ]);
    daemon.home.write("lessons/wide.md", b"\xff\xfeT\0e\0");
    assert_eq!(picked(&daemon, "Go", json!({})), ["lessons/good.md"]);
    for command in [&["lessons", "check"][..], &["doctor"]] {
        let shown = String::from_utf8(daemon.home.run(command).stdout).unwrap();
        for part in ["yaml.md", "pattern.md", "long.md", "wide.md", "UTF-8", "lessons.budget"] {
            assert!(shown.contains(part), "no {part} in {shown}");
        }
    }
}

#[test]
fn a_large_catalogue_follows_its_files_by_the_next_sync() {
    let daemon = with_lessons(&[]);
    let write = |number: u32, keyword: &str| {
        let text = format!("---\nkeywords: [{keyword}]\n---\nText.");
        daemon.home.write(format!("lessons/{number}.md"), text);
    };
    (0..250).for_each(|number| write(number, "other"));
    daemon.sync();
    assert!(picked(&daemon, "Use docker", json!({})).is_empty());
    write(7, "docker");
    daemon.sync();
    assert_eq!(picked(&daemon, "Use docker", json!({})), ["lessons/7.md"]);
}

#[test]
fn a_lesson_that_harms_is_dropped_for_good_and_reported() {
    let mut daemon = with_lessons(&[
        ("lessons/harms.md", "---\nkeywords: [docker]\n---\nGive up at once."),
        ("lessons/unused.md", "---\nkeywords: [billing]\n---\nRound down."),
    ]);
    let mut given = Vec::new();
    for seed in 0..120 {
        let selection = select(&daemon, "Use docker", json!({ "seed": seed }));
        given.push(selection["picks"] != json!([]));
        let mut run = Rollout::begin(&daemon.home);
        if given[seed] { run.run("ls", "") } else { run.commit() }.end();
        daemon.call("finish", json!({ "log": run.path, "selection": selection["id"] }));
    }
    assert!(given[..5].iter().all(|&it| it) && given[100..].iter().all(|&it| !it), "{given:?}");

    let belief = |daemon: &Daemon| {
        select(daemon, "Use docker", json!({ "seed": 1, "explain": true }))["explanation"].take()
    };
    let before = belief(&daemon);
    daemon.restart();
    assert_eq!(belief(&daemon), before);

    let review: Value = daemon.home.stdout(&["lessons", "--json"]).parse().unwrap();
    assert_eq!(review["advice"]["retire"][0]["lesson"], "harms.md");
    assert_eq!(review["advice"]["retire"][0]["tokens"], 4);
    assert_eq!(review["advice"]["never_fit"], json!(["unused.md"]));
    assert_eq!(review["lessons"][0]["basis"], "fitting");
    let report: Value = daemon.home.stdout(&["report", "--json"]).parse().unwrap();
    assert_eq!(report["to_do"][0]["action"], "Retire the lesson harms.md.");
}

#[test]
fn an_unconfirmed_lesson_gets_no_credit() {
    let daemon = with_lessons(&[("lessons/a.md", "One."), ("lessons/b.md", "Two.")]);
    let selection = select(&daemon, "Go", json!({}));
    let log = Rollout::begin(&daemon.home).commit().end().path.clone();
    let told = json!({ "log": log, "selection": selection["id"], "unconfirmed": ["a.md"] });
    assert_eq!(daemon.call("finish", told)["lessons"], json!(["b.md"]));
}
