//! Epochs and history: what has been learnt is never rewritten.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, assert_close, copy_tree, fixture};

fn epochs(daemon: &Daemon) -> [Value; 3] {
    let epochs = daemon.call("status", json!({}))["epochs"].take();
    ["claude-code", "codex", "gptme"].map(|harness| epochs[harness].clone())
}

#[test]
fn a_fix_moves_no_posterior_and_the_next_session_does() {
    let daemon = Daemon::start();
    let mut old = Rollout::begin(&daemon.home);
    old.run("ls", "src").end();
    let graded = daemon.await_session(&old.id, "grade", 0.25);
    let before = daemon.arm("codex:gpt-5.5");

    assert_eq!(
        daemon.home.stdout(&["fix", "codex", "--note", "reads patches"]),
        "opened epoch 2\n"
    );
    assert!(daemon.log().contains("fix      codex epoch=2 (reads patches)"));
    assert_eq!(epochs(&daemon), [1, 2, 1]);
    old.prompt("Go on.").commit().end();
    daemon.sync();
    assert_eq!(daemon.call("finish", json!({ "log": old.path, "category": "triage" })), graded);
    assert_eq!(daemon.arm("codex:gpt-5.5")["alpha"], before["alpha"]);
    assert_eq!(daemon.arm("codex:gpt-5.5")["beta"], before["beta"]);

    let mut new = Rollout::begin(&daemon.home);
    new.commit().end();
    assert_eq!(daemon.await_session(&new.id, "grade", 0.6)["epoch"], 2);
    assert_close(&daemon.arm("codex:gpt-5.5")["alpha"], 1.85);
}

#[test]
fn a_changed_grader_opens_an_epoch_only_where_it_applies() {
    let mut daemon = Daemon::start();
    daemon.configure("idle = \"5m\"\n[grade]\ncommit = 1");
    daemon.restart();
    assert_eq!(epochs(&daemon), [1, 1, 1]);

    let mapping = "tools.codex.run = { as = \"command\", argument = \"cmd\" }\n";
    daemon.configure(mapping);
    daemon.restart();
    assert_eq!(epochs(&daemon), [1, 2, 1]);

    daemon.reload(&format!("{mapping}[grade]\ncommit = 2"));
    assert_eq!(epochs(&daemon), [2, 3, 2]);

    daemon.stop(Signal::TERM);
    let older_reader = r#"UPDATE epochs SET grader = json_set(grader, '$."reader revision"', '0.0') WHERE harness = 'gptme'"#;
    rusqlite::Connection::open(daemon.store()).unwrap().execute(older_reader, []).unwrap();
    daemon.launch();
    assert_eq!(epochs(&daemon), [2, 3, 3]);
    assert!(daemon.log().contains("gptme epoch=3 (changed: reader revision)"));
}

#[test]
fn a_live_session_is_read_again_by_the_new_grader() {
    let daemon = Daemon::with("settle = \"1h\"");
    let mut run = Rollout::begin(&daemon.home);
    run.tool("run", json!({ "cmd": "git commit -m x" }), 0, "[main abc1234] x").end();
    daemon.await_session(&run.id, "status", "live");
    daemon.reload("tools.codex.run = { as = \"command\", argument = \"cmd\" }");
    assert_eq!(daemon.await_session(&run.id, "grade", 0.6)["epoch"], 2);
}

#[test]
fn sessions_from_before_the_store_are_history_unless_backfilled_at_first_start() {
    for backfill in [false, true] {
        let mut daemon = Daemon::prepare(&format!("backfill = {backfill}"));
        copy_tree(&fixture("codex/edit-commit"), daemon.home.path());
        let log = daemon.home.grade(daemon.home.path())[0]["log"].as_str().unwrap().to_owned();
        let dated = std::fs::read_to_string(&log).unwrap().replace("2026-12-25T", "2020-01-01T");
        std::fs::write(&log, &dated).unwrap();
        daemon.launch();
        daemon.sync();

        daemon.configure(&format!("backfill = {}", !backfill));
        daemon.restart();
        std::fs::write(&log, dated).unwrap();
        daemon.sync();
        let entry = &daemon.sessions()[0];
        assert_eq!((&entry["grade"], &entry["counted"]), (&json!(0.6), &json!(backfill)));
        assert_eq!(daemon.arms("harness").len(), usize::from(backfill));
    }
}

/// Statements that make a change and leave one index as it was.
fn behind_the_back_of(index: &str, change: &str) -> String {
    format!(
        "CREATE TEMP TABLE hidden AS SELECT * FROM main.sqlite_schema WHERE name = '{index}';
         PRAGMA writable_schema = ON; DELETE FROM main.sqlite_schema WHERE name = '{index}';
         PRAGMA writable_schema = RESET; PRAGMA foreign_keys = OFF; {change};
         PRAGMA writable_schema = ON; INSERT INTO main.sqlite_schema SELECT * FROM hidden"
    )
}

#[test]
fn verify_fails_when_posteriors_ledger_grades_or_indexes_disagree() {
    for (tampering, finding) in [
        ("UPDATE totals SET sum = sum + 0.1", "the posterior holds"),
        ("DELETE FROM observations; DELETE FROM totals", "its grade and its observations differ"),
        ("UPDATE observations SET kept = 1", "an outcome has no value"),
        (
            "CREATE TABLE leaked (a); PRAGMA writable_schema = ON;
             DELETE FROM sqlite_schema WHERE name = 'leaked'",
            "never used",
        ),
        (
            &format!(
                "create index \"my own\" on observations (-at)\nwhere at > 0; {}",
                behind_the_back_of("my own", "UPDATE observations SET at = 1")
            ),
            "missing from index my own",
        ),
        ("UPDATE observations SET session = NULL", "its grade and its observations differ"),
        (
            "UPDATE sessions SET labels = json_set(labels, '$.context', 'review')",
            "its grade and its observations differ",
        ),
        (
            &behind_the_back_of("observations_by_session", "UPDATE observations SET session = 7"),
            "index observations_by_session differs",
        ),
        (
            &behind_the_back_of("observations_by_key", "UPDATE observations SET key = 'a'"),
            "index observations_by_key differs",
        ),
        (
            &behind_the_back_of("sessions_by_end", "UPDATE sessions SET ended = 1"),
            "missing from index sessions_by_end",
        ),
        (
            "PRAGMA writable_schema = ON;
             UPDATE sqlite_schema SET sql = replace(sql, 'step, revision)', 'step, revision DESC)');
             PRAGMA writable_schema = RESET;
             INSERT INTO observations (bandit, arm, step, revision, kind, context, reward, at)
             SELECT bandit, arm, step, 1, kind, context, reward, at FROM observations;
             PRAGMA writable_schema = ON;
             UPDATE sqlite_schema SET sql = replace(sql, 'revision DESC)', 'revision)')",
            "not in PRIMARY KEY order",
        ),
    ] {
        let mut daemon = Daemon::start();
        Rollout::begin(&daemon.home).commit().end();
        daemon.sync();
        daemon.stop(Signal::TERM);
        assert!(daemon.home.stdout(&["verify"]).contains("1 observation"));

        rusqlite::Connection::open(daemon.store()).unwrap().execute_batch(tampering).unwrap();
        let output = daemon.home.run(&["verify"]);
        assert_eq!(output.status.code(), Some(1), "{tampering}");
        assert!(String::from_utf8(output.stdout).unwrap().contains(finding), "{tampering}");
    }
}
