//! Whether work was kept, in real repositories. The sessions are long past their deadlines.

mod setups;

use std::fs;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::reflog::project::{Call, Project, slot};
use crate::support::{Daemon, assert_close};

const DAY: i64 = 86_400;

fn code(name: &str) -> String {
    (0..20).map(|line| format!("load_setting('{name}', {line})\n")).collect()
}

impl Project {
    fn write(&self, name: &str) -> Call {
        fs::write(self.cwd.join(name), code(name)).unwrap();
        (format!("cat > {name} <<'END'\n{}END", code(name)), String::new())
    }

    fn commit_all(&self, second: i64) -> Call {
        self.git(second, &["add", "-A"]);
        ("git commit -m work".into(), self.git(second, &["commit", "-m", "work"]))
    }

    /// A session that writes a file and commits it.
    fn work(&self, number: i64) -> PathBuf {
        let calls = [self.write(&format!("{number}.py")), self.commit_all(slot(number).start + 30)];
        self.codex(slot(number), &calls)
    }

    fn outcome(&self, log: &std::path::Path) -> Value {
        let line =
            self.daemon.home.stdout(&["grade", "--json", "--outcomes", log.to_str().unwrap()]);
        serde_json::from_str::<Value>(&line).unwrap()["outcome"].take()
    }

    fn clone_as(&mut self, second: i64, name: &str, flags: &[&str]) -> PathBuf {
        let (from, to) =
            (format!("file://{}", self.cwd.display()), self.daemon.home.path().join(name));
        self.git(second, &[&["clone"], flags, &[&from, to.to_str().unwrap()]].concat());
        std::mem::replace(&mut self.cwd, to)
    }
}

#[test]
fn lines_count_however_they_arrive_until_the_deadline() {
    let project = Project::new();
    let committed = project.work(1);
    let by_a_person = project.codex(slot(2), &[project.write("a.py"), project.write("b.py")]);
    fs::remove_file(project.cwd.join("b.py")).unwrap();
    project.commit_all(slot(3).start);
    let reverted = project.work(4);
    project.git(DAY, &["revert", "--no-edit", "HEAD"]);
    project.git(5 * DAY, &["rm", "1.py"]);
    project.commit_all(5 * DAY);
    for (log, kept, lines) in [(&committed, 1.0, 20), (&by_a_person, 0.5, 40), (&reverted, 0.0, 20)]
    {
        let outcome = project.outcome(log);
        assert_eq!(
            (&outcome["kept"], &outcome["lines"]),
            (&json!(kept), &json!(lines)),
            "{outcome}"
        );
    }
    let table = project.daemon.home.stdout(&["grade", "--outcomes", ".codex"]);
    assert_eq!(
        Vec::from_iter(table.lines().last().unwrap().split_whitespace())[..5],
        ["codex:gpt-5.5", "3", "3", "80", "50%"]
    );
    assert!(project.daemon.home.grade(&committed)[0].get("outcome").is_none());
}

/// A session whose work was squashed onto the main branch while the daemon was down. Its log and its
/// worktree are gone. Also returns its id.
fn squashed_session() -> (Project, String) {
    let mut project = Project::with("backfill = true\noutcome.after = \"9000d\"");
    let main = project.cwd.clone();
    project.git(0, &["worktree", "add", "-b", "topic", "../topic"]);
    project.cwd = main.with_file_name("topic");
    let log = project.work(1);
    let graded = project.daemon.call("finish", json!({ "log": log, "lessons": ["a.md"] }));
    assert_eq!((&graded["outcome"]["state"], &graded["value"]), (&json!("pending"), &Value::Null));
    project.daemon.stop(Signal::KILL);
    project.cwd = main;
    project.git(DAY, &["merge", "--squash", "topic"]);
    project.commit_all(DAY);
    project.git(DAY, &["worktree", "remove", "../topic"]);
    fs::remove_file(log).unwrap();
    let daemon = &mut project.daemon;
    daemon.configure("backfill = true");
    daemon.launch();
    daemon.sync();
    (project, graded["session"].as_str().unwrap().to_owned())
}

#[test]
fn the_daemon_learns_an_outcome_once() {
    let (project, _) = squashed_session();
    let daemon = &project.daemon;
    daemon.sync();
    let before = daemon.arm("codex:gpt-5.5");
    assert_eq!(
        (&before["outcomes"], &before["kept"], &daemon.arms("lessons")[0]["kept"]),
        (&json!(1), &json!(1.0), &json!(1.0))
    );
}

#[test]
fn an_outcome_is_shown_to_the_operator() {
    let (project, id) = squashed_session();
    let daemon = &project.daemon;
    assert!(daemon.log().contains("kept=1.00 value=0.77"), "{}", daemon.log());
    assert!(daemon.home.stdout(&["show", &id]).contains("1.py: 20 of 20 lines, since 2025-06-16"));
    assert!(
        daemon
            .home
            .stdout(&["metrics"])
            .contains("banditd_kept_ratio{bandit=\"harness\",arm=\"codex:gpt-5.5\"} 1")
    );
}

#[test]
fn the_callers_outcome_replaces_ours_for_good() {
    let (mut project, id) = squashed_session();
    let daemon = &mut project.daemon;
    let before = daemon.arm("codex:gpt-5.5");
    daemon.home.stdout(&["outcome", &id, "--kept", "0"]);
    let after = daemon.arm("codex:gpt-5.5");
    assert_eq!(
        (&after["outcomes"], &after["kept"], &after["alpha"]),
        (&json!(1), &json!(0.0), &before["alpha"])
    );
    assert!(after["value"].as_f64() < before["value"].as_f64());
    daemon.restart();
    assert_eq!(daemon.arm("codex:gpt-5.5"), after);
    daemon.home.stdout(&["verify"]);
}

#[test]
fn a_copy_that_was_not_fetched_waits_and_doctor_says_so() {
    let mut project = Project::with("backfill = true\noutcome.give_up = \"9000d\"");
    let upstream = project.clone_as(0, "copy", &[]);
    let log = project.work(1);
    let copy = std::mem::replace(&mut project.cwd, upstream);
    project.write("1.py");
    project.commit_all(DAY);
    project.cwd = copy;
    let daemon = &project.daemon;
    daemon.sync();
    assert_eq!(daemon.sessions()[0]["outcome"]["state"], "pending");
    assert!(
        String::from_utf8(daemon.home.run(&["doctor"]).stdout)
            .unwrap()
            .contains("a fetch is needed")
    );
    daemon.await_problems(&["outcomes"]);
    crate::health::assert_unhealthy(daemon, "outcomes", "is not fetched");
    assert!(daemon.home.stdout(&["report", "--json"]).contains("fetch_repository"));
    daemon.configure("");
    assert_eq!(project.outcome(&log)["state"], "unknown");
    project.git(9 * DAY, &["fetch"]);
    daemon.sync();
    daemon.await_problems(&[]);
    assert_eq!(daemon.sessions()[0]["outcome"]["kept"], 1.0);
}

#[test]
fn a_repository_that_cannot_be_read_gives_unknown_and_loses_nothing() {
    let mut project = Project::with("backfill = true\noutcome.give_up = \"9000d\"");
    project.daemon.stop(Signal::TERM);
    project.work(1);
    let (objects, aside) = (project.cwd.join(".git/objects"), project.cwd.join("aside"));
    fs::rename(&objects, &aside).unwrap();
    project.daemon.launch();
    project.daemon.sync();
    let outcome = project.daemon.sessions()[0]["outcome"].take();
    assert!(
        outcome["state"] == "unknown"
            && outcome["why"].as_str().unwrap().contains("cannot be read"),
        "{outcome}"
    );
    fs::rename(aside, objects).unwrap();
    project.daemon.sync();
    assert_eq!(project.daemon.sessions()[0]["outcome"]["kept"], 1.0);
}

#[test]
fn bare_and_shallow_copies_work_or_say_why_not() {
    let mut project = Project::new();
    let log = project.work(1);
    project.commit(9 * DAY);
    let outcome = |project: &Project| {
        let arguments = [
            "grade",
            "--json",
            "--repository",
            project.cwd.to_str().unwrap(),
            log.to_str().unwrap(),
        ];
        serde_json::from_str::<Value>(&project.daemon.home.stdout(&arguments)).unwrap()["outcome"]
            .take()
    };
    project.clone_as(9 * DAY, "bare", &["--bare"]);
    assert_eq!(outcome(&project)["kept"], 1.0);
    project.clone_as(9 * DAY, "shallow", &["--depth=1"]);
    assert!(outcome(&project)["why"].as_str().unwrap().contains("shallow"));
    assert!(
        project
            .daemon
            .home
            .stderr(&["grade", "--repository", "nowhere", "."])
            .contains("cannot use --repository")
    );
}

#[test]
fn a_session_may_work_in_a_repository_inside_another() {
    let mut project = Project::new();
    let (outer, own) = (project.cwd.clone(), project.write("a.py"));
    project.commit_all(700);
    project.git(-9000, &["init", "-b", "trunk", "inner"]);
    project.cwd = outer.join("inner");
    project.commit(-9000);
    let inner = (format!("cd inner && {}", project.write("b.py").0), String::new());
    project.cwd = outer;
    let outcome = project.outcome(&project.codex(slot(1), &[own, inner]));
    assert_eq!((&outcome["kept"], &outcome["lines"]), (&json!(0.5), &json!(40)));
}

#[test]
fn a_huge_generated_file_is_left_out() {
    let project = Project::new();
    fs::write(
        project.cwd.join("data.py"),
        String::from_iter((0..11_000).map(|row| format!("generated({row})\n"))),
    )
    .unwrap();
    assert_eq!(project.outcome(&project.work(1))["lines"], 20);
}

#[test]
fn edits_that_go_unseen_open_an_alarm_that_holds_only_outcomes() {
    let project = Project::new();
    let daemon = &project.daemon;
    (1..=12).for_each(|number| drop(project.work(number)));
    assert_eq!(project.alarms(), [] as [Value; 0]);
    let unseen = |span: std::ops::Range<i64>| {
        project.write(&format!("{}.py", span.start));
        project.codex(span.clone(), &[project.commit_all(span.start + 30)]);
    };
    assert!(project.slots_until_alarm(13, unseen).is_some_and(|sessions| sessions <= 10));
    assert_eq!(project.alarms()[0]["kind"], "outcome");
    let counted = daemon.arm("codex:gpt-5.5")["outcomes"].as_i64().unwrap();
    unseen(slot(30));
    daemon.sync();
    let latest = &daemon.sessions()[0];
    assert!(latest["counted"] == true && latest["outcome"]["held"] == true, "{latest}");
    assert_eq!(daemon.arm("codex:gpt-5.5")["outcomes"], counted);
    let audit: Value =
        serde_json::from_slice(&daemon.home.run(&["audit", "--json"]).stdout).unwrap();
    assert_close(&audit["outcomes"]["codex"]["explained_share"], 12.0 / (counted + 1) as f64);
    daemon.call("dismiss", json!({ "id": 1 }));
    assert_eq!(daemon.arm("codex:gpt-5.5")["outcomes"], counted + 1);
    daemon.home.stdout(&["verify"]);
}

#[test]
fn picks_follow_outcomes_unless_they_are_told_to_follow_grades() {
    let daemon = Daemon::start();
    for run in 0..80 {
        let (arm, reward, kept) = [("busy", 0.8, 0.1), ("careful", 0.6, 0.9)][run % 2];
        daemon.call(
            "reward",
            json!({ "bandit": "b", "arm": arm, "reward": reward, "key": run.to_string() }),
        );
        daemon.call("outcome", json!({ "bandit": "b", "key": run.to_string(), "kept": kept }));
    }
    let pick =
        || daemon.call("select", json!({ "bandit": "b", "seed": 1 }))["picks"][0]["arm"].take();
    assert_eq!(pick(), "careful");
    assert!((daemon.arms("b")[0]["value"].as_f64().unwrap() - 0.54).abs() < 0.03);
    daemon.reload("policy.learn_from = \"grade\"");
    assert_eq!(pick(), "busy");
    assert!(
        daemon
            .refusal("outcome", json!({ "key": "0", "kept": 1 }))
            .contains("no reward in the bandit harness")
    );
    daemon.home.stdout(&["verify"]);
}
