//! A store of every released format opens, whole. `tests/stores/` has one of each, compressed,
//! beside what the release that wrote it answered.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rustix::process::Signal;

use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout, project_file};

/// Later releases may add fields, and must keep these.
fn is_kept(then: &Value, now: &Value) -> bool {
    match (then, now) {
        (Value::Object(then), _) => then.iter().all(|(key, value)| is_kept(value, &now[key])),
        (Value::Array(then), Value::Array(now)) => {
            then.len() == now.len() && then.iter().zip(now).all(|(then, now)| is_kept(then, now))
        }
        (Value::Number(then), Value::Number(now)) => {
            (then.as_f64().unwrap() - now.as_f64().unwrap()).abs() < 1e-9
        }
        _ => then == now,
    }
}

fn sample(format: u32, extension: &str) -> PathBuf {
    project_file(&format!("tests/stores/{format}.{extension}"))
}

fn format_of(store: &Path) -> u32 {
    let store = rusqlite::Connection::open(store).unwrap();
    store.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

fn current_format() -> u32 {
    let mut daemon = Daemon::start();
    daemon.stop(Signal::TERM);
    format_of(&daemon.store())
}

/// Not yet running. Also returns each method, its parameters and its answer.
fn with_sample(format: u32) -> (Daemon, Vec<(String, Value, Value)>) {
    let daemon = Daemon::prepare("");
    daemon.home.write(
        daemon.store(),
        zstd::decode_all(File::open(sample(format, "db.zst")).unwrap()).unwrap(),
    );
    (daemon, serde_json::from_slice(&fs::read(sample(format, "json")).unwrap()).unwrap())
}

#[test]
fn every_released_format_opens_whole_and_goes_on_learning() {
    for format in 1..=current_format() {
        let (mut daemon, calls) = with_sample(format);
        // They are there until a daemon with mended readers starts, and closes them.
        let (alarms, calls): (Vec<_>, Vec<_>) =
            calls.into_iter().partition(|(method, ..)| method == "alarms");
        let open = serde_json::from_str(&daemon.home.stdout(&["alarms", "--json"])).unwrap();
        assert!(is_kept(&alarms[0].2, &open), "format {format}: {open:#}");
        daemon.launch();
        for (method, params, mut then) in calls {
            let mut now = daemon.call(&method, params);
            if method == "arms" {
                // Their order follows the policy's estimates, which the store does not hold.
                for arms in [&mut then, &mut now] {
                    arms.as_array_mut().unwrap().sort_by_key(|arm| arm["arm"].to_string());
                }
            }
            assert!(is_kept(&then, &now), "format {format}, {method}: {now:#}");
        }
        let log = Rollout::begin(&daemon.home).commit().end().path.clone();
        assert_eq!(daemon.call("finish", json!({ "log": log }))["counted"], true);
        daemon.home.stdout(&["verify"]);
    }
}

/// Asserts that `store` is in format 1, and lists the sessions of that format's sample.
#[track_caller]
fn assert_is_first_sample(daemon: &Daemon, store: &Path) {
    let (_, calls) = with_sample(1);
    let (_, _, then) = calls.iter().find(|(method, ..)| method == "sessions").unwrap();
    let json = daemon.home.stdout(&["sessions", "--json", "--store", store.to_str().unwrap()]);
    assert!(is_kept(then, &serde_json::from_str(&json).unwrap()), "{json}");
    assert_eq!(format_of(store), 1);
}

/// The names of the backups beside the store, without SQLite's side files.
fn backups(daemon: &Daemon) -> Vec<String> {
    let folder = fs::read_dir(daemon.store().parent().unwrap()).unwrap();
    let mut names: Vec<_> =
        folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names
        .retain(|name| name.contains(".bak") && !name.ends_with("-wal") && !name.ends_with("-shm"));
    names.sort();
    names
}

fn execute(store: &Path, sql: &str) {
    rusqlite::Connection::open(store).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn commands_read_an_older_store_unchanged() {
    let (daemon, _) = with_sample(1);
    daemon.home.stdout(&["verify"]);
    assert_is_first_sample(&daemon, &daemon.store());
}

#[test]
fn an_upgrade_leaves_a_backup() {
    let (mut daemon, _) = with_sample(1);
    daemon.launch();
    assert_is_first_sample(&daemon, &daemon.store().with_added_extension("format-1.bak"));
}

#[test]
fn an_upgrade_leaves_an_earlier_backup_alone() {
    let (mut daemon, _) = with_sample(1);
    let earlier = daemon.home.write(daemon.store().with_added_extension("format-1.bak"), "earlier");
    daemon.launch();
    assert_eq!(fs::read_to_string(earlier).unwrap(), "earlier");
    assert_eq!(backups(&daemon), ["banditd.db.format-1.bak", "banditd.db.format-1.bak.1"]);
}

#[test]
fn an_upgrade_leaves_one_backup_however_often_it_fails() {
    let (mut daemon, _) = with_sample(1);
    // The upgrade creates a table of this name.
    execute(&daemon.store(), "CREATE TABLE claims (obstacle)");
    for _ in 0..3 {
        assert!(daemon.home.stderr(&["run"]).contains("cannot upgrade it"));
        assert_eq!(backups(&daemon), ["banditd.db.format-1.pending.bak"]);
    }
    execute(&daemon.store(), "DROP TABLE claims");
    daemon.launch();
    assert_eq!(backups(&daemon), ["banditd.db.format-1.bak"]);
}

#[test]
fn the_first_releases_commands_flags_and_keys_still_work() {
    let home = Home::new();
    let example = fs::read_to_string(sample(1, "toml")).unwrap();
    home.configure(&example);
    home.stdout(&["grade", project_file("examples/logs").to_str().unwrap()]);
    for line in fs::read_to_string(sample(1, "flags")).unwrap().lines() {
        let (command, flags) = line.split_once(':').unwrap();
        let help = home.stdout(&Vec::from_iter(command.split(' ').chain(["--help"])));
        let words = Vec::from_iter(help.split([' ', ',', ']', '\n']));
        assert!(flags.split_whitespace().all(|flag| words.contains(&flag)), "{line}: {help}");
    }
}

/// The last sample, upgraded and taught a little of everything.
#[test]
#[ignore = "writes the sample of a new format"]
fn write_the_sample() {
    let format = current_format();
    let (mut daemon, mut calls) = with_sample(format - 1);
    daemon.launch();
    let mut run = Rollout::begin(&daemon.home);
    for _ in 0..2 {
        let log = &run.prompt("More.").commit().end().path;
        daemon.call(
            "finish",
            json!({ "log": log, "category": "code", "lessons": ["a.md"], "judge": 0.7 }),
        );
        daemon.call(
            "reward",
            json!({ "bandit": "prompts", "arm": "terse", "reward": 0.25, "key": "k" }),
        );
        daemon.call("outcome", json!({ "log": log, "kept": 0.5 }));
        daemon.sync();
    }
    for passed in [false, true] {
        let arms = ["sample:first", "sample:second"];
        let selection =
            daemon.call("select", json!({ "arms": arms, "task": format, "prompt": "Do." }));
        let arm = &selection["picks"][0]["arm"];
        let id = &selection["id"];
        daemon.call(
            "reward",
            json!({ "arm": arm, "reward": 0.6, "selection": id, "passed": passed, "cost": 0.5 }),
        );
    }
    if !calls.iter().any(|(method, ..)| method == "tasks") {
        calls.push(("tasks".into(), json!({}), Value::Null));
    }
    let again = calls.into_iter().map(|(method, params, then)| {
        let mut now = daemon.call(&method, params.clone());
        // What tells of the daemon and the day is no part of the store.
        if method == "status" {
            now = json!({ "counts": now["counts"] });
        }
        let keys = then[0].as_object().filter(|_| method == "arms");
        for arm in now.as_array_mut().into_iter().flatten().filter(|_| keys.is_some()) {
            arm.as_object_mut().unwrap().retain(|key, _| keys.unwrap().contains_key(key));
        }
        json!([method, params, now]).to_string()
    });
    fs::write(sample(format, "json"), format!("[\n{}\n]\n", Vec::from_iter(again).join(",\n")))
        .unwrap();
    daemon.stop(Signal::TERM);
    let packed = zstd::encode_all(File::open(daemon.store()).unwrap(), 19).unwrap();
    fs::write(sample(format, "db.zst"), packed).unwrap();
}

#[test]
fn an_upgraded_store_learns_from_outcomes() {
    let (mut daemon, _) = with_sample(1);
    daemon.launch();
    let chances = || {
        let selection = daemon.call("select", json!({ "arms": ["a:m", "b:m"], "seed": 1 }));
        selection["picks"].clone()
    };
    daemon.call("reward", json!({ "arm": "a:m", "reward": 0.9, "key": "late" }));
    let before = chances();
    daemon.call("outcome", json!({ "key": "late", "kept": 0 }));
    assert_ne!(chances(), before);
}

#[test]
fn selections_of_format_2_keep_their_endings_and_places() {
    let (mut daemon, _) = with_sample(2);
    let rows = "
        INSERT INTO selections (id, at, bandit, candidates, picks, trial, expired, harness, session, failure)
        SELECT column1, unixepoch() * 1000000 - column2 * 86400000000, 'harness', '[]', '[[\"a:m\", 1.0]]',
            '{\"given\":[],\"withheld\":[],\"share\":0.0}',
            column2 > 0, column3, column3, column4
        FROM (VALUES (1, 0, NULL, NULL), (2, 3, NULL, NULL), (3, 0, 's', NULL),
            (4, 0, NULL, 'timeout'), (5, 0, NULL, 'interrupted'))";
    rusqlite::Connection::open(daemon.store()).unwrap().execute_batch(rows).unwrap();
    daemon.configure("accounts.plan = { arms = [\"a:*\"], max_running = 1 }");
    daemon.launch();
    let endings = ["1", "2", "3", "4", "5"].map(|id| {
        let shown: Value =
            serde_json::from_str(&daemon.home.stdout(&["show", "--json", id])).unwrap();
        json!([shown["expired"], shown["failure"]])
    });
    let expected = json!([
        [false, null],
        [true, null],
        [false, null],
        [false, "timeout"],
        [false, "interrupted"]
    ]);
    assert_eq!(json!(endings), expected);
    let running = daemon.call("status", json!({}))["running"].take();
    assert_eq!((running.as_array().unwrap().len(), &running[0]["selection"]), (1, &json!(1)));
    assert!(daemon.refusal("select", json!({ "arms": ["a:m"] })).contains("plan"));
}
