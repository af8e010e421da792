//! The Prometheus text.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use regex::Regex;
use rustix::process::Signal;
use serde_json::json;

use crate::dashboard::write_session;
use crate::support::{Daemon, Home, assert_close};

const TIME: &str = "2025-03-01T09:00:00Z";

/// Each series with its value. Fails on anything that the text format does not allow.
fn parse(text: &str) -> BTreeMap<String, f64> {
    let pair = r#"[a-z]+="(?:[^"\\\x00-\x1f]|\\["\\n])*""#;
    let sample = format!(r"^(banditd_([a-z_]+)(?:\{{{pair}(?:,{pair})*\}})?) ([0-9.]+)$");
    let sample = Regex::new(&sample).unwrap();
    assert!(text.starts_with("# HELP ") && text.ends_with('\n'), "{text}");
    let mut series = BTreeMap::new();
    for family in text.split("# HELP banditd_").skip(1) {
        let mut lines = family.lines();
        let (name, _) = lines.next().unwrap().split_once(' ').unwrap();
        assert_eq!(lines.next().unwrap(), format!("# TYPE banditd_{name} gauge"));
        for line in lines {
            let found = sample.captures(line).unwrap_or_else(|| panic!("no sample: {line}"));
            assert_eq!(&found[2], name);
            let earlier = series.insert(found[1].to_owned(), found[3].parse().unwrap());
            assert_eq!(earlier, None, "{line}");
        }
    }
    series
}

#[test]
fn without_a_store_a_collector_can_read_that_the_daemon_is_down() {
    let home = Home::new();
    assert_eq!(home.stdout(&["metrics", "-o", "banditd.prom"]), "");
    let file = home.path().join("banditd.prom");
    let series = parse(&fs::read_to_string(&file).unwrap());
    assert_eq!((series["banditd_up"], series["banditd_healthy"]), (0.0, 0.0));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o644);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
}

#[test]
fn the_figures_follow_the_store_with_or_without_the_daemon() {
    let mut daemon = Daemon::prepare("backfill = true");
    (0..2).for_each(|id| write_session(&daemon.home, id, "m", TIME, "write"));
    daemon.launch();
    daemon.sync();
    let now = jiff::Timestamp::now().to_string();
    (2..8).for_each(|id| write_session(&daemon.home, id, "m", &now, "unheard-of"));
    daemon.sync();

    let up = parse(&daemon.home.stdout(&["metrics"]));
    for (series, value) in [
        ("up", 1.0),
        (r#"sessions{harness="aider",status="graded"}"#, 2.0),
        (r#"sessions{harness="aider",status="held"}"#, 6.0),
        (r#"coverage_ratio{harness="aider"}"#, 0.25),
        (r#"alarm_open{harness="aider",kind="held"}"#, 1.0),
        (r#"alarm_open{harness="aider",kind="judge"}"#, 0.0),
        (r#"epoch{harness="aider"}"#, 1.0),
    ] {
        assert_eq!(up.get(&format!("banditd_{series}")), Some(&value), "{series} in {up:#?}");
    }
    let mean = r#"banditd_posterior_mean{bandit="harness",arm="aider:m"}"#;
    assert_close(&daemon.arm("aider:m")["mean"], up[mean]);

    daemon.call("fix", json!({ "harness": "aider" }));
    daemon.stop(Signal::TERM);
    let down = parse(&daemon.home.stdout(&["metrics"]));
    assert_eq!((down["banditd_up"], down[mean]), (0.0, up[mean]));
    assert_eq!(down[r#"banditd_epoch{harness="aider"}"#], 2.0);
    assert!(up.contains_key("banditd_backlog") && !down.contains_key("banditd_backlog"));
}

#[test]
fn hostile_names_stay_within_their_labels_and_apart() {
    let mut daemon = Daemon::prepare("backfill = true");
    for (id, name) in ["a\"} 1\nbanditd_up 7\u{1b}\\", "b\nc", r"b\nc"].into_iter().enumerate() {
        write_session(&daemon.home, id, name, TIME, "write");
    }
    daemon.launch();
    daemon.sync();
    let series = parse(&daemon.home.stdout(&["metrics"]));
    let arms = series.keys().filter(|name| name.contains(r#"mean{bandit="harness""#));
    assert_eq!((arms.count(), series["banditd_up"]), (3, 1.0), "{series:#?}");
}

#[test]
fn the_manual_has_every_metric() {
    let daemon = Daemon::start();
    let manual = crate::support::project_file("docs/reference/operations.md");
    let manual = fs::read_to_string(manual).unwrap();
    for line in daemon.home.stdout(&["metrics"]).lines() {
        if let Some((name, _)) = line.strip_prefix("# TYPE ").and_then(|it| it.split_once(' ')) {
            assert!(manual.contains(&format!("`{name}`")), "{name}");
        }
    }
}
