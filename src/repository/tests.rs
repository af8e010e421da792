//! Default branches, fetches and mainlines, in real repositories.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::fetches::Freshness;
use super::*;

const DAY: i64 = 86_400;
/// Days are counted from this second.
const DAY_ZERO: i64 = 1_700_000_000;

/// Repositories side by side. It begins with `up`, which has one commit on `main`.
struct Playground(tempfile::TempDir);

impl Playground {
    fn new() -> Self {
        let playground = Self(tempfile::tempdir().unwrap());
        playground.git(".", -30, "init -b main up");
        playground.git("up", -30, "config receive.denyCurrentBranch updateInstead");
        playground.commit("up", -30, "start");
        playground
    }

    /// With a clone named `work`, made on day -1.
    fn with_clone(flags: &str) -> Self {
        let playground = Self::new();
        playground.git("up", -2, "branch feature");
        playground.clone_as("work", flags);
        playground
    }

    fn clone_as(&self, name: &str, flags: &str) {
        self.git(".", -1, &format!("clone {flags} file://{} {name}", self.path("up").display()));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn git(&self, repository: &str, day: i64, words: &str) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.0.path());
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "dev")
                .env(format!("GIT_{role}_EMAIL"), "a@b.example");
            git.env(format!("GIT_{role}_DATE"), format!("{} +0000", second(day)));
        }
        git.current_dir(self.path(repository)).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = git.args(words.split_whitespace()).output().unwrap();
        assert!(output.status.success(), "{words}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Adds a file of this name.
    fn commit(&self, repository: &str, day: i64, name: &str) {
        let file = self.path(repository).join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, format!("the file {name}")).unwrap();
        self.git(repository, day, "add -A");
        self.git(repository, day, &format!("commit -m {name}"));
    }

    /// A real fetch writes `FETCH_HEAD` now, whatever date git is given.
    fn fetch(&self, day: i64, words: &str) {
        self.git("work", day, &format!("fetch {words}"));
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(second(day) as u64);
        let file = fs::File::options().write(true).open(self.path("work/.git/FETCH_HEAD"));
        file.unwrap().set_modified(time).unwrap();
    }

    fn history(&self, name: &str) -> Result<History> {
        History::open(&self.path(name), jiff::Timestamp::now().as_second())
    }

    fn candidates(&self, name: &str) -> Vec<String> {
        let history = self.history(name).unwrap();
        history.defaults.candidates.iter().map(|branch| branch.name().to_owned()).collect()
    }

    fn freshness(&self, name: &str) -> Freshness {
        self.history(name).unwrap().defaults.candidates[0].freshness
    }

    /// The files that came onto the default branch from day 0 to day 3.
    fn arrivals(&self, name: &str) -> Vec<String> {
        let mut history = self.history(name).unwrap();
        let branch = history.defaults.candidates[0].clone();
        let mainline = history.mainline(&branch, &(second(0)..=second(3))).unwrap();
        let changes =
            mainline.commits.iter().map(|commit| history.changes(commit).unwrap().unwrap());
        changes.flat_map(|files| Vec::from_iter(files.iter().map(|it| it.path.clone()))).collect()
    }
}

fn second(day: i64) -> i64 {
    DAY_ZERO + day * DAY
}

fn fetched_on(day: i64) -> Freshness {
    Freshness::FetchedAt(second(day))
}

#[test]
fn a_fork_has_a_candidate_on_each_remote() {
    let repositories = Playground::with_clone("");
    repositories.clone_as("fork", "--bare");
    repositories.git("work", 0, "remote rename origin upstream");
    repositories.git("work", 0, "remote add origin ../fork");
    repositories.commit("up", 1, "merged");
    repositories.fetch(4, "--all");
    assert_eq!(repositories.candidates("work"), ["upstream/main", "origin/main"]);
}

#[test]
fn an_upstream_that_was_never_fetched_is_reported() {
    let repositories = Playground::with_clone("");
    repositories.git("work", 0, "remote add upstream ../elsewhere");
    let defaults = repositories.history("work").unwrap().defaults;
    assert_eq!(defaults.unseen_remotes, [Freshness::NeverFetched]);
}

#[test]
fn a_default_branch_that_moved_is_a_candidate_beside_the_old_one() {
    let repositories = Playground::with_clone("");
    repositories.git("up", 0, "checkout -b trunk");
    repositories.commit("up", 1, "merged");
    repositories.fetch(4, "");
    assert_eq!(repositories.candidates("work"), ["origin/trunk", "origin/main"]);
}

#[test]
fn a_deploy_target_does_not_displace_the_local_branch() {
    let repositories = Playground::new();
    repositories.clone_as("deploy", "--bare");
    repositories.git("up", 0, "remote add --fetch production ../deploy");
    repositories.commit("up", 1, "work");
    assert_eq!(repositories.candidates("up"), ["main", "production/main"]);
}

#[test]
fn a_clone_of_one_feature_branch_has_no_default_until_the_remedy_is_run() {
    let repositories = Playground::with_clone("--single-branch -b feature");
    let error = repositories.history("work").err().unwrap();
    for command in error.remedy().unwrap().split(" && ") {
        repositories.git("work", 4, &command.replace('\'', "")["git".len()..]);
    }
    assert_eq!(repositories.candidates("work"), ["origin/main"]);
}

#[test]
fn a_clone_a_fetch_and_a_push_make_a_copy_fresh() {
    let repositories = Playground::with_clone("");
    assert_eq!(repositories.freshness("work"), fetched_on(-1));
    repositories.fetch(1, "");
    assert_eq!(repositories.freshness("work"), fetched_on(1));
    repositories.commit("work", 2, "work");
    repositories.git("work", 3, "push");
    assert_eq!(repositories.freshness("work"), fetched_on(3));
}

#[test]
fn nothing_else_passes_for_a_fetch() {
    let repositories = Playground::with_clone("");
    repositories.clone_as("mirror", "--bare");
    for words in [
        "remote set-head origin main",
        "remote rename origin other",
        "remote rename other origin",
        "update-ref -m moved refs/remotes/origin/main HEAD",
        "fetch ../mirror main",
        "fetch origin feature",
    ] {
        repositories.git("work", 5, words);
        assert_eq!(repositories.freshness("work"), fetched_on(-1), "{words}");
    }
}

#[test]
fn a_tip_with_a_later_date_does_not_pass_for_a_fetch() {
    let repositories = Playground::new();
    repositories.commit("up", 9, "ahead");
    repositories.clone_as("work", "");
    assert_eq!(repositories.freshness("work"), fetched_on(-1));
}

#[test]
fn a_copied_folder_does_not_pass_for_a_fetch() {
    let repositories = Playground::with_clone("");
    repositories.fetch(1, "");
    let copy = |flags: &str, name: &str| {
        let mut copy = Command::new("cp");
        assert!(
            copy.current_dir(repositories.path("."))
                .args([flags, "work", name])
                .status()
                .unwrap()
                .success()
        );
        repositories.freshness(name)
    };
    assert_eq!(copy("-r", "plain"), fetched_on(-1));
    assert_eq!(copy("-a", "with-times"), fetched_on(1));
}

#[test]
fn a_colleagues_pull_does_not_hide_what_was_pushed() {
    let repositories = Playground::with_clone("");
    repositories.clone_as("colleague", "");
    repositories.commit("colleague", -1, "theirs");
    repositories.commit("up", 1, "ours");
    repositories.git("colleague", 20, "pull --no-rebase --no-edit");
    repositories.git("colleague", 20, "push");
    repositories.fetch(21, "");
    assert_eq!(repositories.arrivals("work"), ["ours"]);
}

#[test]
fn a_reworded_force_push_does_not_move_work_past_the_deadline() {
    let repositories = Playground::with_clone("");
    repositories.commit("work", 0, "ours");
    repositories.git("work", 0, "push");
    repositories.git("up", 20, "commit --amend -m reworded");
    repositories.fetch(21, "");
    assert_eq!(repositories.arrivals("work"), ["ours"]);
}

#[test]
fn the_reflog_shows_that_an_old_commit_arrived_late() {
    let repositories = Playground::with_clone("");
    repositories.git("up", 0, "checkout feature");
    repositories.commit("up", 0, "ours");
    repositories.git("up", 1, "checkout main");
    repositories.commit("up", 1, "theirs");
    repositories.fetch(4, "");
    repositories.git("up", 20, "reset --hard feature");
    repositories.fetch(21, "");
    assert_eq!(repositories.arrivals("up"), ["theirs"]);
    assert_eq!(repositories.arrivals("work"), ["theirs"]);
}

#[test]
fn ancestry_brings_back_a_commit_that_is_dated_before_the_session() {
    let repositories = Playground::with_clone("");
    let start = repositories.git("work", 0, "rev-parse HEAD");
    repositories.commit("up", -5, "ours");
    repositories.fetch(4, "");
    let mut history = repositories.history("work").unwrap();
    let branch = history.defaults.candidates[0].clone();
    let by_dates = history.mainline(&branch, &(second(0)..=second(3))).unwrap();
    let mut extended = |during| history.extended_to(&by_dates, &branch, &start, &during);
    assert_eq!(extended(second(0)..=second(1)).unwrap().base(), Some(start.clone()));
    // A session that came after the fetch could have copied from that commit.
    assert_eq!(extended(second(5)..=second(6)), None);
}

#[test]
fn changes_are_found_in_folders_and_where_a_file_becomes_one() {
    let repositories = Playground::new();
    repositories.commit("up", -2, "a/b/same");
    repositories.commit("up", -2, "a.b");
    repositories.git("up", 1, "rm start");
    repositories.commit("up", 1, "start/inner");
    repositories.commit("up", 2, "a/b/new");
    assert_eq!(repositories.arrivals("up"), ["start", "start/inner", "a/b/new"]);
}

#[test]
fn the_repositories_beside_a_removed_worktree_are_found() {
    let repositories = Playground::with_clone("--bare");
    fs::create_dir(repositories.path("worktrees")).unwrap();
    let mut found = repositories_near(&repositories.path("worktrees/gone"));
    found.sort();
    assert_eq!(found, ["up", "work"].map(|name| repositories.path(name)));
    assert_eq!(repositories_near(Path::new("/no-such-folder/project")), [] as [PathBuf; 0]);
}
