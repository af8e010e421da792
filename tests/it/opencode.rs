//! The opencode reader, on exports and on a live database.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{Daemon, Home, fixture, grade, grade_one, project_file};

const DATABASE: &str = ".local/share/opencode/opencode.db";
const AT_ONCE: &str = "backfill = true\nidle = \"0s\"\n";

fn exports(case: &str) -> Vec<Value> {
    let files = fs::read_dir(fixture(&format!("opencode/{case}/.local/share/opencode"))).unwrap();
    files
        .map(|file| serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap())
        .collect()
}

fn database(home: &Home, name: &str, sessions: &[Value]) -> Connection {
    let database = Connection::open(home.write(name, "")).unwrap();
    let schema = fs::read_to_string(fixture("opencode/schema.sql")).unwrap();
    database
        .execute_batch(&format!("PRAGMA journal_mode = wal; PRAGMA synchronous = off; {schema}"))
        .unwrap();
    for session in sessions {
        add(&database, session);
    }
    database
}

fn add(database: &Connection, export: &Value) {
    let sql = "INSERT INTO session VALUES (?1 ->> 'id', 'p', ?1 ->> 'parentID', ?1 ->> 'directory',
            ?1 ->> 'version', ?1 ->> 'permission',
            ?1 ->> '$.time.created', ?1 ->> '$.time.created');
        INSERT INTO message SELECT format('msg_%s/%03d', ?1 ->> 'id', key), ?1 ->> 'id',
            value ->> '$.info.time.created', 0, value -> 'info' FROM json_each(?2);
        INSERT INTO part SELECT format('msg_%s/%03d/%03d', ?1 ->> 'id', m.key, p.key),
            format('msg_%s/%03d', ?1 ->> 'id', m.key), ?1 ->> 'id', 0, p.value
            FROM json_each(?2) m, json_each(m.value, '$.parts') p";
    for statement in sql.split(';') {
        let mut statement = database.prepare(statement).unwrap();
        let values = [export["info"].to_string(), export["messages"].to_string()];
        statement
            .execute(rusqlite::params_from_iter(&values[..statement.parameter_count()]))
            .unwrap();
    }
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    files.map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

fn compared_fields(records: Vec<Value>) -> Vec<Value> {
    let fields = [
        "session", "status", "grade", "signals", "ending", "tokens", "cost", "mode", "version",
        "lessons",
    ];
    records
        .iter()
        .map(|record| fields.iter().map(|field| record[field].clone()).collect())
        .collect()
}

#[test]
fn a_database_and_an_export_in_any_layout_read_alike() {
    for case in [
        "edit-commit",
        "patches",
        "failed-edit",
        "forked",
        "subagent",
        "killed",
        "provider-error",
        "lessons-attached",
    ] {
        let home = Home::new();
        let right = compared_fields(grade(fixture(&format!("opencode/{case}"))));
        drop(database(&home, "with ?odd %20name/any name", &exports(case)));
        assert_eq!(compared_fields(home.grade("with ?odd %20name")), right, "{case}");
        for (at, export) in exports(case).iter().enumerate() {
            home.write(
                format!("printed/{at}.json"),
                format!("\u{feff}{export:#}").replace('\n', "\r\n"),
            );
        }
        assert_eq!(compared_fields(home.grade("printed")), right, "{case}");
        assert_eq!(compared_fields(home.grade(home.path())), right, "{case}");
    }
}

#[test]
fn a_fork_gets_no_credit_for_its_parents_commit() {
    let forked = grade(fixture("opencode/forked"));
    assert_eq!([&forked[0]["grade"], &forked[1]["signals"]["commits"]], [&json!(0.6), &json!([])]);
}

#[test]
fn a_provider_error_has_its_cause() {
    assert_eq!(grade_one(fixture("opencode/provider-error"))["provider_error"], "bad_key");
}

#[test]
fn the_logged_cost_is_used() {
    assert_eq!(grade_one(fixture("opencode/edit-commit"))["cost"], 0.01944);
}

#[test]
fn no_file_is_changed_or_left_whichever_of_them_are_there() {
    let writer = Home::new();
    let _open = database(&writer, "db", &exports("edit-commit"));
    for names in [&["db", "db-wal", "db-shm"][..], &["db", "db-wal"]] {
        let home = Home::new();
        for name in names {
            home.write(name, fs::read(writer.path().join(name)).unwrap());
        }
        let before = contents(home.path());
        assert_eq!(grade_one(home.path())["grade"], 0.6, "{names:?}");
        assert!(contents(home.path()) == before, "{names:?}");
    }
    let closed = Home::new();
    drop(database(&closed, "db", &exports("edit-commit")));
    let before = contents(closed.path());
    assert_eq!((grade_one(closed.path())["grade"].clone(), before.len()), (json!(0.6), 1));
    assert!(contents(closed.path()) == before);
}

#[test]
fn every_session_counts_once_although_its_writer_is_killed() {
    let mut daemon = Daemon::start();
    drop(database(&daemon.home, DATABASE, &[]));
    let mut written = 0;
    for is_killed in [true, false, true] {
        let mut command = daemon.home.program("python3");
        command.arg(project_file("tests/it/support/opencode_writer.py")).arg(DATABASE);
        let mut writer = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut names = BufReader::new(writer.stdout.take().unwrap()).lines();
        for _ in 0..20 {
            written += 1;
            writeln!(writer.stdin.as_ref().unwrap(), "{written}").unwrap();
            // The writer has no busy timeout, so it would end if it had to wait.
            names.next().unwrap().unwrap();
            daemon.connect().send(r#"{"jsonrpc": "2.0", "id": 1, "method": "sync"}"#);
        }
        if is_killed {
            writer.kill().unwrap();
        }
        assert_eq!(writer.wait().unwrap().success(), !is_killed);
        daemon.await_session(&format!("ses_{written}"), "grade", 0.6);
        daemon.restart();
    }
    daemon.sync();
    assert!(daemon.sessions().iter().all(|session| session["grade"] == 0.6));
    assert_eq!(daemon.arm("opencode:m")["observations"], written);
}

#[test]
fn undone_and_deleted_work_still_counts() {
    let daemon = Daemon::with(AT_ONCE);
    let database = database(&daemon.home, DATABASE, &exports("edit-commit"));
    let id = exports("edit-commit")[0]["info"]["id"].as_str().unwrap().to_owned();
    daemon.await_session(&id, "grade", 0.6);
    let undo = "INSERT INTO event SELECT session_id, 1, 'message.updated.1',
            json_object('info', json_set(data, '$.id', id)) FROM message;
        INSERT INTO event SELECT session_id, 2, 'message.part.updated.1',
            json_object('part', json_set(data, '$.id', id, '$.messageID', message_id)) FROM part;
        INSERT INTO event SELECT session_id, 3, 'message.removed.1',
            json_object('messageID', id) FROM message;
        DELETE FROM part; DELETE FROM message";
    database.execute_batch(undo).unwrap();
    assert_eq!(
        compared_fields(daemon.home.grade(DATABASE)),
        compared_fields(grade(fixture("opencode/edit-commit")))
    );

    database.execute_batch("DELETE FROM session").unwrap();
    daemon.sync();
    assert_eq!(daemon.session(&id)["grade"], 0.6);
}

#[test]
fn a_schema_that_has_changed_holds_its_sessions_unless_nothing_is_lost() {
    for (change, status) in [
        ("ALTER TABLE part RENAME TO piece", "held"),
        ("ALTER TABLE message RENAME data TO body", "held"),
        ("ALTER TABLE session RENAME parent_id TO parent", "held"),
        ("ALTER TABLE session RENAME time_updated TO updated", "graded"),
        ("INSERT INTO session_message SELECT id, 'assistant', 1, 1e14, 1 FROM session", "held"),
        ("UPDATE part SET data = substr(data, 1, 90) WHERE data LIKE '%git commit%'", "held"),
        (r#"UPDATE part SET data = replace(data, '"bash"', '"terminal"')"#, "held"),
        (
            "DROP TABLE event; DROP TABLE event_sequence; ALTER TABLE session DROP permission",
            "graded",
        ),
    ] {
        let home = Home::new();
        database(&home, DATABASE, &exports("edit-commit")).execute_batch(change).unwrap();
        assert_eq!(home.grade(DATABASE)[0]["status"], status, "{change}");
    }
}

#[test]
fn a_database_without_a_session_table_is_reported() {
    let daemon = Daemon::start();
    database(&daemon.home, DATABASE, &[])
        .execute_batch("ALTER TABLE session RENAME TO thread")
        .unwrap();
    daemon.sync();
    assert_eq!(
        daemon.call("status", json!({}))["unrecognised"],
        json!([daemon.home.path().join(DATABASE)])
    );
    assert!(daemon.home.stderr(&["grade", ".local"]).contains("unknown format"));
}

#[test]
fn a_database_of_any_name_is_followed_and_finished_by_its_sessions_ids() {
    let mut daemon = Daemon::prepare(AT_ONCE);
    let database = database(&daemon.home, "elsewhere/sessions", &exports("killed"));
    let mut command = daemon.home.banditd();
    command.arg("run").env("OPENCODE_DB", daemon.home.path().join("elsewhere/sessions"));
    daemon.launch_as(command);
    daemon.sync();
    for session in &exports("subagent") {
        add(&database, session);
    }
    let id = grade_one(fixture("opencode/subagent"))["session"].clone();
    assert_eq!(daemon.call("finish", json!({ "session": id }))["grade"], 0.6);
    let digest = daemon.home.stdout(&["judge", "--dry-run", id.as_str().unwrap()]);
    assert!(digest.contains("(sub-agent)") && !digest.contains("sleep 60"), "{digest}");

    // A new grader reads the whole database again, which must not count anything again.
    daemon.reload(&format!("tools.opencode.x = {{ as = 'no work' }}\n{AT_ONCE}"));
    daemon.sync();
    assert_eq!(daemon.arm("opencode:claude-sonnet-4-6")["observations"], 2);
}
