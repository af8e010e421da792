//! Ordinary git set-ups in which an outcome must be right, or else say why it is unknown.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{DAY, code};
use crate::reflog::project::{Project, slot};

/// The daemon never gives up on the sessions, although they are long past.
const PATIENT: &str = "backfill = true\noutcome.give_up = \"9000d\"";

impl Project {
    /// A session that commits `1.py` on a branch, in a new clone. Returns its log and the original.
    fn pull_request(&mut self, flags: &[&str]) -> (PathBuf, PathBuf) {
        let upstream = self.clone_as(0, "copy", flags);
        self.git(0, &["checkout", "-b", "topic"]);
        (self.work(1), upstream)
    }

    /// Somebody commits a file in another repository.
    fn commit_in(&mut self, repository: &Path, second: i64, name: &str) {
        let own = std::mem::replace(&mut self.cwd, repository.to_owned());
        self.write(name);
        self.commit_all(second);
        self.cwd = own;
    }

    fn stored_outcome(&self) -> Value {
        self.daemon.sync();
        self.daemon.sessions()[0]["outcome"].take()
    }
}

#[track_caller]
fn assert_unknown(outcome: &Value, why: &str) {
    assert!(
        outcome["state"] == "unknown" && outcome["why"].as_str().unwrap().contains(why),
        "{outcome}"
    );
}

#[test]
fn work_from_a_fork_is_kept_once_upstream_is_fetched() {
    let mut project = Project::with(PATIENT);
    let (_, upstream) = project.pull_request(&[]);
    project.git(0, &["clone", "--bare", upstream.to_str().unwrap(), "../fork"]);
    project.git(0, &["remote", "set-url", "origin", "../fork"]);
    project.git(0, &["remote", "add", "upstream", upstream.to_str().unwrap()]);
    project.commit_in(&upstream, DAY, "1.py");
    project.git(4 * DAY, &["fetch", "origin"]);
    assert_eq!(project.stored_outcome()["state"], "pending");
    project.git(4 * DAY, &["fetch", "--all", "--prune"]);
    let outcome = project.stored_outcome();
    assert_eq!(outcome["kept"], 1.0);
    let tip = project.git(0, &["rev-parse", "upstream/main"]);
    let id = project.daemon.sessions()[0]["session"].take();
    let shown = project.daemon.home.stdout(&["show", id.as_str().unwrap()]);
    assert!(shown.contains("upstream/main") && shown.contains(&tip[..12]), "{shown}");
}

#[test]
fn a_default_branch_with_an_unusual_new_name_is_a_doubt_that_doctor_names() {
    let mut project = Project::with(PATIENT);
    let (_, upstream) = project.pull_request(&[]);
    project.git(0, &["-C", upstream.to_str().unwrap(), "checkout", "-b", "next"]);
    project.commit_in(&upstream, DAY, "1.py");
    project.git(4 * DAY, &["fetch"]);
    assert_unknown(&project.stored_outcome(), "origin/next");
    let doctor = String::from_utf8(project.daemon.home.run(&["doctor", "--json"]).stdout).unwrap();
    assert!(doctor.contains("git remote set-head origin --auto"), "{doctor}");
    project.git(4 * DAY, &["remote", "set-head", "origin", "--auto"]);
    assert_eq!(project.stored_outcome()["kept"], 1.0);
}

#[test]
fn a_pushed_branch_that_nobody_merged_is_lost() {
    let mut project = Project::new();
    let (log, _) = project.pull_request(&[]);
    project.git(DAY, &["push", "origin", "topic"]);
    project.git(4 * DAY, &["fetch"]);
    assert_eq!(project.outcome(&log)["kept"], 0.0);
}

#[test]
fn a_folder_that_holds_another_repository_by_the_deadline_is_unknown() {
    let project = Project::with("backfill = true\noutcome.after = \"9000d\"");
    let log = project.work(1);
    assert_eq!(project.stored_outcome()["state"], "pending");
    fs::remove_dir_all(project.cwd.join(".git")).unwrap();
    fs::remove_file(project.cwd.join("1.py")).unwrap();
    project.git(-8000, &["init", "-b", "main"]);
    project.commit(-8000);
    project.daemon.reload("");
    assert_unknown(&project.stored_outcome(), "another repository");
    assert_unknown(&project.outcome(&log), "another repository");
}

#[test]
fn late_work_counts_until_the_last_look_unless_it_is_soon_reverted() {
    for (merged, reverted, kept) in
        [(9, None, 1.0), (20, None, 0.0), (9, Some(10), 0.0), (9, Some(15), 1.0)]
    {
        let project = Project::new();
        project.git(0, &["checkout", "-b", "topic"]);
        let log = project.work(1);
        project.git(merged * DAY, &["checkout", "main"]);
        project.git(merged * DAY, &["merge", "topic"]);
        if let Some(day) = reverted {
            project.git(day * DAY, &["revert", "--no-edit", "HEAD"]);
        }
        assert_eq!(project.outcome(&log)["kept"], kept, "merged {merged}, reverted {reverted:?}");
    }
}

#[test]
fn a_late_merge_raises_the_stored_outcome_and_counts_once() {
    let mut project = Project::with(PATIENT);
    let (_, upstream) = project.pull_request(&[]);
    project.commit_in(&upstream, DAY, "other.py");
    project.git(4 * DAY, &["fetch"]);
    assert_eq!(project.stored_outcome()["kept"], 0.0);
    project.daemon.restart();
    project.commit_in(&upstream, 9 * DAY, "1.py");
    project.git(9 * DAY, &["fetch"]);
    assert_eq!(project.stored_outcome()["kept"], 1.0);
    let arm = project.daemon.arm("codex:gpt-5.5");
    assert_eq!((&arm["outcomes"], &arm["kept"]), (&json!(1), &json!(1.0)));
    project.daemon.home.stdout(&["verify"]);
}

#[test]
fn a_claim_that_a_clock_in_the_future_closed_is_looked_at_again() {
    let mut project = Project::new();
    project.git(0, &["checkout", "-b", "topic"]);
    project.work(1);
    assert_eq!(project.stored_outcome()["kept"], 0.0);
    project.git(DAY, &["checkout", "main"]);
    project.git(DAY, &["merge", "topic"]);
    assert_eq!(project.stored_outcome()["kept"], 0.0);
    project.daemon.stop(rustix::process::Signal::TERM);
    let a_year_ahead = "UPDATE claims SET looked = looked + 365 * 86400e6";
    rusqlite::Connection::open(project.daemon.store())
        .unwrap()
        .execute_batch(a_year_ahead)
        .unwrap();
    project.daemon.launch();
    assert_eq!(project.stored_outcome()["kept"], 1.0);
}

#[test]
fn a_squash_that_is_dated_before_the_session_is_kept() {
    let mut project = Project::new();
    let (log, upstream) = project.pull_request(&[]);
    project.commit_in(&upstream, -3600, "1.py");
    project.git(4 * DAY, &["fetch"]);
    assert_eq!(project.outcome(&log)["kept"], 1.0);
}

#[test]
fn an_edit_of_a_large_file_is_found() {
    let project = Project::new();
    let large = String::from_iter((0..90_000).map(|row| format!("generated({row})\n")));
    fs::write(project.cwd.join("large.py"), &large).unwrap();
    project.commit_all(0);
    let append = (format!("cat >> large.py <<'END'\n{}END", code("new")), String::new());
    let log = project.codex(slot(1), &[append]);
    assert_eq!(project.outcome(&log)["kept"], 0.0);
    fs::write(project.cwd.join("large.py"), large + &code("new")).unwrap();
    project.commit_all(DAY);
    assert_eq!(project.outcome(&log)["kept"], 1.0);
}

#[test]
fn a_file_behind_a_filter_is_never_taken_for_lost() {
    let project = Project::new();
    project.git(0, &["config", "filter.hidden.clean", "tr a-z n-za-m"]);
    fs::write(project.cwd.join(".gitattributes"), "*.py filter=hidden\n").unwrap();
    project.commit_all(0);
    assert_eq!(project.outcome(&project.work(1))["kept"], 1.0);
    let by_a_person = project.codex(slot(2), &[project.write("2.py")]);
    project.commit_all(DAY);
    assert_unknown(&project.outcome(&by_a_person), "filtered");
}

#[test]
fn a_partial_clone_needs_only_the_sessions_own_files() {
    let mut project = Project::new();
    project.git(0, &["config", "uploadpack.allowFilter", "true"]);
    let (log, upstream) = project.pull_request(&["--filter=blob:limit=2k"]);
    fs::write(upstream.join("picture.gif"), vec![0; 9000]).unwrap();
    project.commit_in(&upstream, DAY, "other.py");
    project.git(4 * DAY, &["fetch"]);
    assert_eq!(project.outcome(&log)["kept"], 0.0);
    project.commit_in(&upstream, 5 * DAY, "1.py");
    project.git(6 * DAY, &["fetch"]);
    assert_eq!(project.outcome(&log)["kept"], 1.0);
}

#[test]
fn a_reftable_repository_is_read() {
    let mut project = Project::new();
    let mut git = project.daemon.home.program("git");
    let probe =
        git.args(["init", "--ref-format=reftable"]).arg(project.cwd.with_file_name("probe"));
    if !probe.output().unwrap().status.success() {
        return eprintln!("skipped: git makes reftables from version 2.45 on");
    }
    let upstream = project.clone_as(0, "copy", &["--ref-format=reftable"]);
    project.git(0, &["checkout", "-b", "topic"]);
    // Only the reflog can name a commit that printed no hash.
    project.write("1.py");
    project.commit_all(slot(1).start + 30);
    let log = project.codex(slot(1), &[("git commit -qam work".into(), String::new())]);
    project.commit_in(&upstream, DAY, "1.py");
    assert_eq!(project.outcome(&log)["state"], "unknown");
    project.git(4 * DAY, &["fetch"]);
    assert_eq!(project.outcome(&log)["kept"], 1.0);
}

#[test]
fn a_session_that_removed_its_own_worktree_is_found_by_its_commit() {
    let mut project = Project::new();
    let main = project.cwd.clone();
    project.git(0, &["worktree", "add", "-b", "topic", "../worktrees/topic"]);
    project.cwd = main.with_file_name("worktrees").join("topic");
    let log = project.work(1);
    project.cwd = main;
    project.git(slot(1).end, &["worktree", "remove", "../worktrees/topic"]);
    assert_eq!(project.outcome(&log)["kept"], 0.0);
    project.git(DAY, &["merge", "topic"]);
    assert_eq!(project.outcome(&log)["kept"], 1.0);
}

#[test]
fn a_log_from_another_machine_is_matched_to_a_configured_clone() {
    let pushed = "To github.com:example/project.git\n * [new branch]      topic -> topic\n";
    let opened = "https://github.com/example/project/pull/7\n";
    for trace in [None, Some(("git push origin topic", pushed)), Some(("gh pr create -f", opened))]
    {
        let mut project = Project::with(PATIENT);
        project.git(0, &["remote", "add", "hub", "https://github.com/example/project"]);
        let (write, commit) = (project.write("1.py"), project.commit_all(slot(1).start + 30));
        let trace = trace.map_or(commit, |(command, output)| (command.into(), output.into()));
        let clone = std::mem::replace(&mut project.cwd, "/another-machine/project".into());
        project.codex(slot(1), &[write, trace]);
        assert_unknown(&project.stored_outcome(), "`repositories`");
        project.daemon.reload(&format!("{PATIENT}\noutcome.repositories = [{clone:?}]"));
        assert_eq!(project.stored_outcome()["kept"], 1.0);
    }
}

#[test]
fn doctor_names_a_configured_repository_that_is_none() {
    let project = Project::with("outcome.repositories = [\"~/nowhere\"]");
    let doctor = String::from_utf8(project.daemon.home.run(&["doctor", "--json"]).stdout).unwrap();
    assert!(doctor.contains("nowhere: the repository cannot be read"), "{doctor}");
}

/// The sample has two sessions that wrote `1.py` and `2.py`. The first one's lines were worked out,
/// and the second one's repository could not be read at the time.
#[test]
fn the_pending_outcomes_of_a_format_2_store_resolve() {
    let mut project = Project::new();
    project.daemon.stop(rustix::process::Signal::TERM);
    let sample = fs::File::open(crate::support::project_file("tests/stores/2-pending.db.zst"));
    fs::write(project.daemon.store(), zstd::decode_all(sample.unwrap()).unwrap()).unwrap();
    let move_here = "UPDATE claims SET hashes = replace(hashes, '/tmp/sample/project', ?)";
    let store = rusqlite::Connection::open(project.daemon.store()).unwrap();
    assert_eq!(store.execute(move_here, [project.cwd.to_str()]).unwrap(), 2);
    drop(store);
    project.write("1.py");
    project.commit_all(DAY);
    project.daemon.launch();
    project.daemon.sync();
    let mut outcomes = project.daemon.sessions();
    outcomes.sort_by_key(|session| session["session"].to_string());
    let kept = outcomes.iter().map(|it| (&it["outcome"]["kept"], &it["outcome"]["lines"]));
    assert_eq!(json!(Vec::from_iter(kept)), json!([[1.0, 20], [0.0, 20]]));
    project.daemon.home.stdout(&["verify"]);
}

#[test]
fn a_repository_that_lacks_the_files_that_a_session_edited_is_another() {
    let project = Project::new();
    let patch = "*** Begin Patch\n*** Update File: app.py\n@@\n-old_setting()\n+new_setting()\n*** End Patch";
    let log =
        project.codex(slot(1), &[(format!("apply_patch <<'END'\n{patch}\nEND"), String::new())]);
    assert_unknown(&project.outcome(&log), "another repository");
}
