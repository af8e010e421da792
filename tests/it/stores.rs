//! A store of every released format opens, whole. `tests/stores/` has one of each, compressed,
//! beside what the release that wrote it answered.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Daemon, Rollout, project_file};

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

#[test]
fn every_released_format_opens_whole_and_goes_on_learning() {
    let mut daemon = Daemon::start();
    daemon.stop(rustix::process::Signal::TERM);
    let version = |row: &rusqlite::Row<'_>| row.get(0);
    let current: u32 = rusqlite::Connection::open(daemon.store())
        .unwrap()
        .pragma_query_value(None, "user_version", version)
        .unwrap();

    for format in 1..=current {
        let sample = |extension| {
            fs::read(project_file(&format!("tests/stores/{format}.{extension}"))).unwrap()
        };
        let mut daemon = Daemon::prepare("");
        daemon.home.write(daemon.store(), zstd::decode_all(&*sample("db.zst")).unwrap());
        daemon.launch();
        let calls: Vec<(String, Value, Value)> = serde_json::from_slice(&sample("json")).unwrap();
        for (method, params, then) in calls {
            let now = daemon.call(&method, params);
            assert!(is_kept(&then, &now), "format {format}, {method}: {now:#}");
        }

        let log = Rollout::begin(&daemon.home).commit().end().path.clone();
        assert_eq!(daemon.call("finish", json!({ "log": log }))["counted"], true);
        daemon.home.stdout(&["verify"]);
    }
}
