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

const V2_TABLES: &str = "DROP TABLE session_message;
    CREATE TABLE session_v2 (id text PRIMARY KEY, parent_id text, directory text, version text,
        time_created integer, time_updated integer);
    CREATE TABLE session_message (id text PRIMARY KEY, session_id text, type text, seq integer,
        time_created integer, time_updated integer, data text)";
const DROP_OLD_TABLES: &str = "DROP TABLE session; DROP TABLE message; DROP TABLE part";
const V2_START: i64 = 1_798_400_000_000;

/// Adds messages, each a type and its data, to a session of opencode 2.
fn add_v2(database: &Connection, id: &str, parent: Option<&str>, messages: &[(&str, Value)]) {
    let sql = "INSERT INTO session_v2 VALUES (?1, ?2, '/w', '2.0.12', ?3, ?3)
        ON CONFLICT DO UPDATE SET time_updated = time_updated + 1";
    database.execute(sql, (id, parent, V2_START)).unwrap();
    let sql = "INSERT INTO session_message SELECT 'msg_' || n, ?1, ?2, n, ?3 + n, ?3 + n,
            json_insert(?4, '$.time.created', ?3 + n, '$.time.completed', ?3 + n)
        FROM (SELECT count(*) AS n FROM session_message)";
    for (kind, data) in messages {
        database.execute(sql, (id, kind, V2_START, data.to_string())).unwrap();
    }
}

fn v2_reply(content: Value, finish: &str) -> (&'static str, Value) {
    let model = json!({ "id": "m", "providerID": "p", "variant": "high" });
    ("assistant", json!({ "model": model, "content": [content], "finish": finish, "cost": 0.25 }))
}

fn v2_call(name: &str, input: Value, metadata: Value) -> (&'static str, Value) {
    let content = json!([{ "type": "text", "text": "[main 1a2b3c4] Add it" }]);
    let state =
        json!({ "status": "completed", "input": input, "content": content, "metadata": metadata });
    v2_reply(json!({ "type": "tool", "id": "c", "name": name, "state": state }), "tool-calls")
}

fn v2_commit(metadata: Value) -> (&'static str, Value) {
    v2_call("shell", json!({ "command": "git commit -m 'Add it'" }), metadata)
}

fn v2_answer() -> (&'static str, Value) {
    v2_reply(json!({ "type": "text", "text": "Done." }), "stop")
}

fn v2_database(home: &Home, old_sessions: &[Value]) -> Connection {
    let database = database(home, DATABASE, old_sessions);
    database.execute_batch(V2_TABLES).unwrap();
    database
}

#[test]
fn opencode_2_is_read_with_or_without_the_old_tables() {
    for change in ["", DROP_OLD_TABLES, "DROP TABLE event_sequence"] {
        let daemon = Daemon::with(AT_ONCE);
        let database = v2_database(&daemon.home, &[]);
        database.execute_batch(change).unwrap();
        let delegation = v2_call("subagent", json!({}), json!({ "sessionID": "ses_b" }));
        let write = v2_call("write", json!({ "path": "a.py", "content": "x" }), json!({}));
        add_v2(&database, "ses_a", None, &[("user", json!({ "text": "Do it." })), delegation]);
        add_v2(&database, "ses_b", Some("ses_a"), &[write, v2_answer()]);
        daemon.sync();
        add_v2(&database, "ses_a", None, &[v2_commit(json!({ "exit": 0 })), v2_answer()]);
        daemon.await_session("ses_a", "grade", 0.6);
        let session = grade_one(daemon.home.path().join(DATABASE));
        assert_eq!(
            json!([session["signals"]["file_writes"], session["ending"], session["cost"]]),
            json!([["a.py"], "completed", 1.25])
        );
    }
}

#[test]
fn a_session_in_the_old_and_the_new_tables_counts_once_and_goes_on() {
    let home = Home::new();
    let database = v2_database(&home, &exports("edit-commit"));
    let copy = "INSERT INTO session_v2
            SELECT id, parent_id, directory, version, time_created, time_updated FROM session;
        INSERT INTO session_message SELECT id, session_id, data ->> 'role', -1, time_created,
            time_updated, json_set(data, '$.content', json('[]')) FROM message";
    database.execute_batch(copy).unwrap();
    let before = grade(fixture("opencode/edit-commit"));
    assert_eq!(compared_fields(home.grade(DATABASE)), compared_fields(before.clone()));

    let id = before[0]["session"].as_str().unwrap();
    add_v2(&database, id, None, &[v2_commit(json!({ "exit": 0 })), v2_answer()]);
    let after = grade_one(home.path().join(DATABASE));
    assert_eq!(after["status"], "graded");
    assert_eq!(after["signals"]["commits"].as_array().unwrap().len(), 2);
}

#[test]
fn opencode_2_tells_how_calls_and_turns_ended() {
    let read = |messages: &[(&str, Value)]| {
        let home = Home::new();
        add_v2(&v2_database(&home, &[]), "ses_a", None, messages);
        grade_one(home.path().join(DATABASE))
    };
    let started = v2_commit(json!({ "status": "running", "shellID": "sh_1" }));
    let notice =
        json!({ "text": "[main 5d6e7f8] Add it", "metadata": { "shellID": "sh_1", "exit": 0 } });
    let session = read(&[started, ("synthetic", notice), v2_answer()]);
    assert!(session["signals"]["commits"].to_string().contains("5d6e7f8"), "{session}");

    let failed = v2_call("shell", json!({ "command": "cp a b" }), json!({ "exit": 1 }));
    assert_eq!(read(&[failed, v2_answer()])["signals"]["failed_actions"], 1);

    let mut copied = v2_commit(json!({ "exit": 0 }));
    copied.1["time"] = json!({ "created": V2_START - 1 });
    assert_eq!(read(&[copied, v2_answer()])["signals"]["commits"], json!([]));

    let error = json!({ "type": "provider.rate-limit", "message": "Slow down", "status": 429 });
    let refused = ("assistant", json!({ "model": { "id": "m" }, "content": [], "error": error }));
    let idle = |outcome| ("idle", json!({ "outcome": outcome }));
    assert_eq!(read(&[refused, idle("failed")])["provider_error"], "rate_limit");
    assert_eq!(read(&[v2_answer(), idle("interrupted")])["ending"], "interrupted");

    for unread in [
        v2_commit(json!({})),
        v2_call("execute", json!({ "code": "1" }), json!({})),
        ("location-switched", json!({})),
    ] {
        assert_eq!(read(&[unread, v2_answer()])["status"], "held");
    }
}

#[test]
fn sessions_in_an_unknown_table_are_held() {
    for table in ["session_v3 (id)", r#""new ""threads" (id, directory DEFAULT '/w')"#] {
        let daemon = Daemon::with(AT_ONCE);
        let name = table.split_once(" (").unwrap().0;
        let sql = format!("CREATE TABLE {table}; INSERT INTO {name} (id) VALUES ('ses_a')");
        database(&daemon.home, DATABASE, &[]).execute_batch(&sql).unwrap();
        daemon.await_session("ses_a", "status", "held");
        assert_eq!(daemon.home.grade(DATABASE)[0]["status"], "held");
    }
}

#[test]
fn an_unknown_layout_is_reported_in_a_copy_of_the_database() {
    let home = Home::new();
    let database = database(&home, "copy/opencode.db", &[]);
    database.execute_batch("ALTER TABLE session RENAME TO thread").unwrap();
    assert!(home.stderr(&["grade", "copy"]).contains("unknown format"));
}
