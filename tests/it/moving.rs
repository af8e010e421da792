//! Logs and folders that change under the daemon. Scans are an hour apart unless a test asks for
//! one, so what is awaited must have come by file events.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout, copy_tree, eventually, fixture};

const CONFIG: &str = "scan = \"1h\"";
const ROOT: &str = ".codex/sessions";

/// A daemon whose first scan is over.
fn watching() -> Daemon {
    let mut daemon = Daemon::prepare(CONFIG);
    fs::create_dir_all(daemon.home.path().join(ROOT)).unwrap();
    daemon.launch();
    daemon.sync();
    daemon
}

/// The id and text of a finished run with one commit.
fn finished_run() -> (String, String) {
    let home = Home::new();
    let mut run = Rollout::begin(&home);
    let text = fs::read_to_string(&run.commit().end().path).unwrap();
    (run.id, text)
}

#[track_caller]
fn assert_notices_a_log_in(daemon: &Daemon, folder: &str) {
    let (id, text) = finished_run();
    daemon.home.write(format!("{folder}/{id}.jsonl"), text);
    daemon.await_session(&id, "grade", 0.6);
}

fn observations(daemon: &Daemon) -> Value {
    daemon.arm("codex:gpt-5.5")["observations"].clone()
}

#[test]
fn a_log_caught_empty_or_half_rewritten_keeps_its_grade() {
    let daemon = watching();
    let (id, text) = finished_run();
    let log = daemon.home.write(format!("{ROOT}/a.jsonl"), &text);
    daemon.await_session(&id, "grade", 0.6);
    for length in (0..text.len()).step_by(97).chain([text.len()]) {
        fs::write(&log, &text[..length]).unwrap();
        daemon.sync();
        assert_eq!(daemon.session(&id)["grade"], 0.6, "at {length} bytes");
    }
    assert_eq!(observations(&daemon), 1);
}

#[test]
fn a_log_that_is_truncated_or_replaced_is_graded_as_it_now_stands() {
    let daemon = watching();
    let mut run = Rollout::begin(&daemon.home);
    let short = fs::metadata(&run.commit().end().path).unwrap().len();
    let long = fs::read(&run.prompt("More.").commit().end().path).unwrap();
    daemon.await_session(&run.id, "grade", 0.7);
    File::options().write(true).open(&run.path).unwrap().set_len(short).unwrap();
    daemon.await_session(&run.id, "grade", 0.6);
    fs::rename(daemon.home.write("new", long), &run.path).unwrap();
    daemon.await_session(&run.id, "grade", 0.7);
    assert_eq!(observations(&daemon), 1);
}

#[test]
fn a_rewrite_that_keeps_size_and_time_is_noticed() {
    let daemon = watching();
    let mut run = Rollout::begin(&daemon.home);
    let padding = "x".repeat(1 << 20);
    run.run("cat a", &padding).commit().run("cat b", &padding).end();
    daemon.await_session(&run.id, "grade", 0.6);
    let modified = fs::metadata(&run.path).unwrap().modified().unwrap();
    daemon.signal(Signal::STOP);
    let text = fs::read_to_string(&run.path).unwrap();
    fs::write(&run.path, text.replace("git commit", "git status")).unwrap();
    File::open(&run.path).unwrap().set_modified(modified).unwrap();
    daemon.signal(Signal::CONT);
    let rewritten = &daemon.home.grade(&run.path)[0]["grade"];
    assert_ne!(rewritten, 0.6);
    daemon.await_session(&run.id, "grade", rewritten.clone());
}

#[test]
fn a_long_log_read_as_it_grows_equals_one_read_whole() {
    let daemon = watching();
    let elsewhere = Home::new();
    let mut source = Rollout::begin(&elsewhere);
    source.run("cat a", &"x".repeat(1 << 20)).run("echo {}", "{} é {}").raw("{\"cut\":\"");
    source.commit().raw("\0\0\0").record("novel", json!({})).commit().end();
    let text = fs::read(&source.path).unwrap();
    let log = daemon.home.write(format!("{ROOT}/a.jsonl"), "");
    let mut file = File::options().append(true).open(&log).unwrap();
    let (head, rest) = text.split_at(1 << 20);
    for piece in [head].into_iter().chain(rest.split_inclusive(|byte| b"}\xc3".contains(byte))) {
        std::io::Write::write_all(&mut file, piece).unwrap();
        daemon.sync();
    }
    let (live, whole) = (daemon.session(&source.id), daemon.home.grade(&log).remove(0));
    assert_eq!(whole["grade"], 0.7);
    for field in ["grade", "signals", "records", "unread", "unread_examples"] {
        assert_eq!(live[field], whole[field], "{field}");
    }
}

#[test]
fn bad_files_are_reported_and_stop_nothing() {
    let daemon = watching();
    let root = daemon.home.path().join(ROOT);
    let (id, text) = finished_run();
    let packed = zstd::encode_all(text.as_bytes(), 0).unwrap();
    let cut = daemon.home.write(root.join("a.jsonl.zst"), &packed[..packed.len() - 9]);
    let fifo = daemon.home.program("mkfifo").arg(root.join("fifo.jsonl")).status();
    assert!(fifo.unwrap().success());
    symlink(&root, root.join("loop")).unwrap();
    symlink("self.jsonl", root.join("self.jsonl")).unwrap();
    symlink("absent", root.join("dangling.jsonl")).unwrap();
    assert_notices_a_log_in(&daemon, &format!("{ROOT}/folder.jsonl"));

    let unreadable = || {
        daemon.sync();
        let status = daemon.call("status", json!({}));
        Vec::from_iter(status["unreadable"].as_object().unwrap().keys().cloned())
    };
    assert!(unreadable().contains(&cut.display().to_string()));
    assert_eq!(observations(&daemon), 1);
    fs::write(&cut, packed).unwrap();
    daemon.await_session(&id, "grade", 0.6);
    assert_eq!(unreadable(), [""; 0]);
}

#[test]
fn linked_roots_and_folders_are_followed_and_count_once() {
    let mut daemon = Daemon::prepare(CONFIG);
    let home = daemon.home.path().to_owned();
    for folder in [".codex", "disk", "project"] {
        fs::create_dir(home.join(folder)).unwrap();
    }
    for (target, link) in [("disk", ROOT), ("project", "disk/a"), ("project", "disk/b")] {
        symlink(home.join(target), home.join(link)).unwrap();
    }
    daemon.launch();
    daemon.sync();
    assert_notices_a_log_in(&daemon, "disk");
    assert_notices_a_log_in(&daemon, "project");
    daemon.sync();
    assert_eq!(observations(&daemon), 2);
}

#[test]
fn a_root_made_again_and_a_burst_of_nested_folders_are_watched() {
    let daemon = watching();
    for _ in 0..3 {
        assert_notices_a_log_in(&daemon, &format!("{ROOT}/2026/12"));
        fs::remove_dir_all(daemon.home.path().join(ROOT)).unwrap();
    }
    for folder in 0..50 {
        daemon.home.write(format!("{ROOT}/{folder}/a/b/c/log.jsonl"), finished_run().1);
    }
    eventually("all are graded", || (observations(&daemon) == 53).then_some(()));
    assert_notices_a_log_in(&daemon, &format!("{ROOT}/49/a/b/c"));
}

#[test]
fn a_late_side_file_revises_a_graded_session() {
    let daemon = Daemon::with("idle = \"0s\"");
    let case = fixture("claude-code/huge-output");
    let staged = daemon.home.path().join("staged");
    copy_tree(&case, &staged);
    let right = daemon.home.grade(&staged).remove(0);
    fs::remove_dir_all(Path::new(right["log"].as_str().unwrap()).with_extension("")).unwrap();
    copy_tree(&staged, daemon.home.path());
    let id = right["session"].as_str().unwrap();
    let verdict = || {
        daemon.sync();
        ["grade", "signals", "unread"].map(|field| daemon.session(id)[field].clone())
    };
    let expected = ["grade", "signals", "unread"].map(|field| right[field].clone());
    assert_ne!(verdict(), expected);
    for file in walkdir::WalkDir::new(&case).into_iter().map(Result::unwrap) {
        if file.path().extension().is_some_and(|extension| extension == "txt") {
            let text = fs::read(file.path()).unwrap();
            daemon.home.write(file.path().strip_prefix(&case).unwrap(), text);
        }
    }
    assert_eq!(verdict(), expected);
}

#[cfg(target_os = "linux")]
mod inotify {
    use rustix::fs::inotify;

    use super::*;

    fn watches(daemon: &Daemon) -> usize {
        let descriptors = fs::read_dir(format!("/proc/{}/fdinfo", daemon.pid())).unwrap();
        let texts = descriptors.flat_map(|entry| fs::read_to_string(entry.unwrap().path()));
        texts.map(|text| text.matches("inotify wd:").count()).sum()
    }

    #[test]
    fn an_overflow_of_events_loses_no_log() {
        let daemon = watching();
        let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
        let noise = ["a", "b"].map(|name| daemon.home.write(format!("{ROOT}/{name}"), ""));
        let noise = noise.map(|path| File::create(path).unwrap());
        daemon.signal(Signal::STOP);
        // Only events that alternate are not merged.
        for file in noise.iter().cycle().take(2 * limit.trim().parse::<usize>().unwrap()) {
            file.set_len(0).unwrap();
        }
        let (id, text) = finished_run();
        daemon.home.write(format!("{ROOT}/new/a.jsonl"), text);
        daemon.signal(Signal::CONT);
        daemon.await_session(&id, "grade", 0.6);
        assert_notices_a_log_in(&daemon, &format!("{ROOT}/new"));
    }

    #[test]
    fn at_the_watch_limit_it_polls_and_says_so() {
        let mut daemon = Daemon::prepare(CONFIG);
        let limited = |then: &str| {
            let mut command = daemon.home.program("unshare");
            let script = format!("echo 1 > /proc/sys/user/max_inotify_watches && exec {then}");
            command.args(["--user", "--map-root-user", "sh", "-c", &script]);
            command
        };
        if !limited("true").status().is_ok_and(|status| status.success()) {
            return eprintln!("skipped: this system gives no private user namespace");
        }
        let command = limited("banditd run");
        daemon.home.write(format!("{ROOT}/unwatched/note"), "");
        daemon.launch_as(command);
        daemon.sync();
        assert!(daemon.log().contains("max_user_watches"));
        assert!(daemon.call("status", json!({}))["watchers"].to_string().contains("polling"));
        assert_notices_a_log_in(&daemon, &format!("{ROOT}/unwatched"));
    }

    #[test]
    fn a_scan_sets_few_watches_and_a_new_folder_still_gets_one() {
        let mut daemon = Daemon::prepare(CONFIG);
        for folder in 0..3000 {
            fs::create_dir_all(daemon.home.path().join(format!("{ROOT}/{folder}"))).unwrap();
        }
        daemon.launch();
        daemon.sync();
        // One more watch is on a file of the daemon's own.
        assert_eq!(watches(&daemon), 2049);
        assert_notices_a_log_in(&daemon, &format!("{ROOT}/new/day"));
        assert_notices_a_log_in(&daemon, &format!("{ROOT}/new/day"));
        assert_eq!(watches(&daemon), 2051);
    }

    #[test]
    fn a_restart_opens_no_unchanged_log() {
        let mut daemon = Daemon::prepare("idle = \"0s\"");
        for case in crate::support::fixtures() {
            copy_tree(&fixture(&case), daemon.home.path());
        }
        daemon.home.write(format!("{ROOT}/unknown.jsonl"), "{}\n");
        daemon.launch();
        daemon.sync();
        let opens = inotify::init(inotify::CreateFlags::NONBLOCK).unwrap();
        let mut logs =
            Vec::from_iter(walkdir::WalkDir::new(daemon.home.path()).into_iter().flatten());
        logs.retain(|entry| entry.path().extension().is_some_and(|it| it == "jsonl"));
        for log in &logs {
            inotify::add_watch(&opens, log.path(), inotify::WatchFlags::OPEN).unwrap();
        }
        let any_opened = || rustix::io::read(&opens, &mut [0; 4096]).is_ok();
        daemon.restart();
        daemon.sync();
        assert!(!any_opened());
        File::open(logs[0].path()).unwrap();
        assert!(any_opened());
    }
}
