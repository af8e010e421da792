//! The HTML page.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Daemon, Home};

const HOSTILE: &str = "\"'><script>alert(1)</script>&\u{1b}\u{202e}";

fn page(home: &Home) -> String {
    home.stdout(&["dashboard", "-o", "page.html"]);
    fs::read_to_string(home.path().join("page.html")).unwrap()
}

/// A session in the events format, with `text` in every name and one `action`.
pub fn write_session(home: &Home, id: usize, text: &str, time: &str, action: &str) {
    let records = [
        json!({ "type": "session", "banditd": 1, "harness": "aider", "session": format!("{id}{text}"),
                "cwd": "/project", "version": text, "time": time }),
        json!({ "type": "lesson", "path": format!("lessons/{text}.md") }),
        json!({ "type": "reply", "model": text }),
        json!({ "type": action, "path": text, "outcome": "ok" }),
        json!({ "type": "end", "ending": "completed", "time": time }),
    ];
    home.write_log(format!(".local/share/banditd/events/{id}.jsonl"), &records);
}

#[test]
fn without_a_store_the_page_says_how_to_begin_and_no_store_is_made() {
    let home = Home::new();
    home.write("page.html", "old");
    let page = page(&home);
    assert!(page.contains("No sessions yet") && page.contains("default-src 'none'"), "{page}");
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
    assert!(home.stderr(&["dashboard", "-o", "."]).contains("cannot write ."));
}

#[test]
fn every_panel_is_filled_and_hostile_text_stays_text() {
    let mut daemon = Daemon::prepare("backfill = true");
    write_session(&daemon.home, 0, HOSTILE, "2025-03-01T09:00:00Z", "write");
    daemon.launch();
    daemon.sync();
    let session = daemon.sessions()[0]["session"].take();
    daemon.call("judge", json!({ "session": session, "score": 0.9, "judge": "<script>" }));
    daemon.call("reward", json!({ "bandit": "<script>", "arm": "<script>", "reward": 1 }));
    daemon.call("select", json!({}));
    daemon.call("fix", json!({ "harness": "aider", "note": HOSTILE }));
    let now = jiff::Timestamp::now().to_string();
    (1..7).for_each(|id| write_session(&daemon.home, id, HOSTILE, &now, HOSTILE));
    daemon.sync();
    daemon.stop(Signal::TERM);

    let page = page(&daemon.home);
    for shown in [
        "Not learning from aider",
        "Not for aider",
        "Share of picks",
        "mark bad",
        "mark good",
        "&lt;script&gt;: +0.",
        "unread work: ",
        "&quot;'&gt;&lt;script&gt;alert(1)&lt;/script&gt;&amp;",
    ] {
        assert!(page.contains(shown), "no {shown} in {page}");
    }
    for absent in ["<script", "\"'>", "\u{1b}", "\u{202e}", "Nothing yet", "NaN"] {
        assert!(!page.contains(absent), "{absent} in {page}");
    }
}

#[test]
fn years_of_sessions_with_long_names_make_a_small_page() {
    let mut daemon = Daemon::prepare("backfill = true");
    for id in 0..300 {
        let time = format!("{}-{:02}-{:02}T09:00:00Z", 2020 + id % 5, 1 + id % 12, 1 + id % 28);
        write_session(&daemon.home, id, &format!("{id}{}", "m".repeat(100)), &time, "write");
    }
    daemon.launch();
    daemon.sync();
    let page = page(&daemon.home);
    assert!(page.contains("Share of sessions") && page.contains("and 260 more"), "{page}");
    assert!(page.len() < 100_000, "{} bytes", page.len());
}
