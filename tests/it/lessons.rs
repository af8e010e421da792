//! What the lesson bandit learns, and under which names.

use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, assert_close, copy_tree, fixture};

/// Null if it is not listed.
fn lesson(daemon: &Daemon, name: &str) -> Value {
    daemon.arms("lessons").into_iter().find(|arm| arm["arm"] == name).unwrap_or_default()
}

fn finish_with(daemon: &Daemon, lessons: &[&str]) -> Value {
    let log = Rollout::begin(&daemon.home).commit().end().path.clone();
    daemon.call("finish", json!({ "log": log, "lessons": lessons }))
}

#[test]
fn the_same_lesson_from_three_harnesses_lands_on_one_arm() {
    let daemon = Daemon::with("backfill = true");
    for harness in ["claude-code", "codex", "gptme"] {
        copy_tree(&fixture(&format!("{harness}/lessons")), daemon.home.path());
    }
    daemon.sync();
    let arm = lesson(&daemon, "tools/stage-files-before-commit.md");
    assert_eq!(arm["observations"], 3);
    assert_close(&arm["alpha"], 2.8);
    daemon.home.stdout(&["verify"]);
}

#[test]
fn a_session_teaches_each_lesson_once_and_only_while_it_counts() {
    let daemon = Daemon::start();
    let mut run = Rollout::begin(&daemon.home);
    run.run(
        "cat lessons/tools/y.md",
        "## Matched Lessons (auto-injected)\n*Source: lessons/tools/y.md*",
    )
    .end();
    daemon.call("finish", json!({ "log": run.path, "lessons": ["lessons/tools/x.md"] }));
    let record = daemon
        .call("finish", json!({ "log": run.path, "lessons": ["/p/lessons/tools/x.md", "z.md"] }));
    assert_eq!(record["lessons"], json!(["tools/x.md", "z.md"]));

    run.prompt("Go on.").commit().end();
    daemon.sync();
    assert_eq!(lesson(&daemon, "tools/x.md")["observations"], 1);
    assert_close(&lesson(&daemon, "tools/x.md")["alpha"], 1.6);
    daemon.home.stdout(&["verify"]);

    run.prompt("More.").fail();
    daemon.sync();
    assert!(daemon.arms("lessons").is_empty());
}

#[test]
fn prefixes_and_renames_apply_to_old_evidence_and_can_be_undone() {
    let daemon = Daemon::start();
    finish_with(&daemon, &["old.md"]);
    finish_with(&daemon, &["old.md", "/srv/guides/new.md"]);
    daemon.reload(
        "[lessons]\nprefixes = [\"/srv/guides\"]\nrenames = { \"lessons/old.md\" = \"new.md\" }",
    );
    assert_eq!(daemon.arms("lessons").len(), 1);
    assert_eq!(lesson(&daemon, "new.md")["observations"], 2);

    assert_eq!(finish_with(&daemon, &["old.md", "new.md"])["lessons"], json!(["new.md"]));
    assert_close(&lesson(&daemon, "new.md")["alpha"], 2.8);
    daemon.reload("");
    assert_eq!(lesson(&daemon, "old.md")["observations"], 3);
    assert_eq!(daemon.arms("lessons").len(), 3);
}

#[test]
fn select_picks_files_withholds_some_and_credits_the_rest() {
    let daemon =
        Daemon::with("[lessons]\nfolders = [\"~/lessons\", \"~/contrib/lessons\"]\nwithhold = 0.5");
    for number in 0..30 {
        daemon.home.write(format!("lessons/tools/{number}.md"), "text");
    }
    daemon.home.write("lessons/README.md", "not a lesson");
    daemon.home.write("contrib/lessons/tools/0.md", "another text");

    let selection = daemon.call("select", json!({ "bandit": "lessons", "k": 99, "seed": 1 }));
    let [given, withheld] = ["picks", "withheld"].map(|key| selection[key].as_array().unwrap());
    assert!(given.len() + withheld.len() == 30 && given.len() > 5 && withheld.len() > 5);
    assert!(std::path::Path::new(given[0]["arm"].as_str().unwrap()).is_file());
    assert_eq!(given[0]["probability"], 0.5);
    assert!(
        selection["warnings"][0].as_str().unwrap().contains("share the lesson name tools/0.md")
    );

    let log = Rollout::begin(&daemon.home).commit().end().path.clone();
    let record = daemon.call("finish", json!({ "log": log, "selection": selection["id"] }));
    assert_eq!(record["trial"]["withheld"], selection["withheld"]);
    let taught = daemon.arms("lessons").into_iter().filter(|arm| arm["observations"] == 1);
    assert_eq!(taught.count(), given.len());
}

#[test]
fn a_prefix_may_start_at_home() {
    let daemon = Daemon::with("lessons.prefixes = [\"~/guidance\"]");
    let arm = daemon.home.path().join("guidance/x.md");
    let posterior = daemon.call("reward", json!({ "bandit": "lessons", "arm": arm, "reward": 1 }));
    assert_eq!(posterior["arm"], "x.md");
}
