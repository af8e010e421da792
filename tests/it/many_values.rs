//! A line may be within the limit on its length, and still have too many values to index.

use std::fs;

use serde_json::json;

use crate::support::{Daemon, Home, Rollout};

const MIB: usize = 1 << 20;

/// A Codex record of about `bytes`, whose payload has `fields` and then an array of `item`s.
fn record(kind: &str, fields: &str, item: &str, bytes: usize) -> String {
    let items = format!("{item},").repeat(bytes / (item.len() + 1));
    format!("{{\"type\":\"{kind}\",\"payload\":{{{fields},\"data\":[{items}0]}}}}\n")
}

fn tool_call(item: &str, bytes: usize) -> String {
    let fields = r#""type":"function_call","name":"exec_command","call_id":"large""#;
    record("response_item", fields, item, bytes)
}

fn peak_memory(daemon: &Daemon) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", daemon.pid())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() * 1024
}

#[test]
fn a_call_with_too_many_values_holds_its_session() {
    let home = Home::new();
    let mut run = Rollout::begin(&home);
    run.commit().raw(tool_call("0", 3 * MIB)).end();
    let session = &home.grade(&run.path)[0];
    assert_eq!(session["status"], "held");
    assert_eq!(session["unread"], json!({"too-many-values": 1}));
}

#[test]
fn a_summary_with_too_many_values_leaves_the_grade_as_it_is() {
    let home = Home::new();
    let mut run = Rollout::begin(&home);
    run.commit().raw(record("compacted", r#""message":"""#, "0", 3 * MIB)).commit().end();
    let session = &home.grade(&run.path)[0];
    assert_eq!((&session["status"], &session["grade"]), (&json!("graded"), &json!(0.7)));
}

#[test]
fn the_daemon_reads_57_mib_of_small_values_in_bounded_memory() {
    for item in ["0", r#"{"a":0}"#] {
        let mut daemon = Daemon::prepare("");
        let mut run = Rollout::begin(&daemon.home);
        run.commit().raw(tool_call(item, 57 * MIB)).end();
        daemon.launch();
        daemon.sync();
        assert_eq!(daemon.session(&run.id)["unread"], json!({"too-many-values": 1}));
        let peak = peak_memory(&daemon);
        assert!(peak < 256 * MIB, "{} MiB for {item}", peak / MIB);
    }
}
