//! `launch --worktree`, in repositories of all kinds and with agents that misbehave.

use serde_json::{Value, json};

use super::fleet::{CHECK, COMMITS, Fleet, WRITES, branch};
use super::{await_the_childs_end, result};

/// All that the operator would see of their checkout.
const CHECKOUT: &str = "git rev-parse HEAD --symbolic-full-name HEAD; git status -s; git diff HEAD";
const ADDS_SUBMODULE: &str = "git init -q ~/library; cd ~/library; touch code; git add code
    git commit -qm code; cd ~/project
    git -c protocol.file.allow=always submodule -q add ~/library library; git commit -qm library";

#[test]
fn a_dirty_and_detached_checkout_is_neither_used_nor_touched() {
    let fleet = Fleet::of(COMMITS);
    fleet.sh("git checkout -q --detach; touch staged untracked; git add staged; echo x >> README");
    let before = fleet.sh(CHECKOUT);
    let (code, launched) = fleet.launch(&["--worktree"]);
    assert_eq!((code, &launched["task"], &launched["solved"]), (0, &Value::Null, &Value::Null));
    assert_eq!(fleet.files(&launched), "README answer");
    assert_eq!(fleet.sh(CHECKOUT), before);
    assert!(fleet.folder().starts_with(fleet.path(".local/state/banditd/worktrees")));
    fleet.assert_no_worktree_is_left();
}

#[test]
fn a_run_that_changed_nothing_leaves_no_branch() {
    let fleet = Fleet::of("true");
    assert_eq!(fleet.launch(&["--worktree"]).1["branch"], Value::Null);
    assert!(fleet.branches().is_empty());
}

#[test]
fn the_branch_starts_at_the_base() {
    let fleet = Fleet::of(WRITES);
    fleet.sh("git tag -am old old; touch later; git add later; git commit -qm later");
    assert_eq!(fleet.files(&fleet.launch(&["--base", "old"]).1), "README answer");
}

#[test]
fn the_agent_and_the_check_run_in_the_same_folder_of_the_worktree() {
    let fleet = Fleet::of(WRITES);
    fleet.sh("git worktree add -q ~/linked; mkdir -p ~/linked/a/b");
    let (_, launched) = fleet.launch(&["--check", CHECK, "--dir", "../linked/a/b"]);
    assert_eq!(fleet.files(&launched), "README a/b/answer");
}

#[test]
fn a_bare_repository_will_do() {
    let fleet = Fleet::of(COMMITS);
    fleet.sh("git clone -q --bare . ~/bare.git");
    assert_eq!(fleet.launch(&["--check", CHECK, "--dir", "../bare.git"]).0, 0);
}

#[test]
fn the_files_outside_a_sparse_checkout_are_not_deleted() {
    let fleet = Fleet::of("mkdir c; touch c/new");
    fleet.sh(
        "mkdir a b; touch a/in b/out; git add -A; git commit -qm more; git sparse-checkout set a",
    );
    assert_eq!(fleet.files(&fleet.launch(&["--worktree"]).1), "README a/in b/out c/new");
}

#[test]
fn a_folder_or_base_that_gives_no_commit_is_named_and_costs_no_selection() {
    let fleet = Fleet::of(WRITES);
    fleet.sh("git init -q ~/empty; mkdir ~/plain");
    for (option, cause) in [
        ("--dir=../plain", "not a git repository"),
        ("--dir=../empty", "HEAD names no commit"),
        ("--base=--all", "--all names no commit"),
        ("--base=HEAD:README", "HEAD:README names no commit"),
    ] {
        let (code, launched) = fleet.launch(&["--check", CHECK, option]);
        assert_eq!(
            (code, &launched["solved"], &launched["attempts"]),
            (1, &Value::Null, &json!([]))
        );
        assert!(launched["error"].as_str().unwrap().contains(cause), "{launched}");
    }
    assert_eq!(fleet.daemon.call("tasks", json!({})), json!([]));
}

#[test]
fn launches_at_once_with_odd_keys_each_get_a_branch() {
    let fleet = Fleet::of(COMMITS);
    fleet.sh("git branch banditd");
    let long = "é-x".repeat(250);
    let keys = ["a b", "a:b", "../..", "-x.lock", "$(touch ~/ran)@{", &long];
    let children = keys.map(|key| fleet.begin(&["--check", CHECK, &format!("--task={key}")]));
    for child in children {
        assert_eq!(fleet.files(&result(child).1), "README answer");
    }
    assert_eq!(fleet.branches().len(), 1 + keys.len());
    fleet.assert_no_worktree_is_left();
}

#[test]
fn a_commit_that_another_attempt_made_too_is_still_the_agents_own() {
    let dates = "export GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z";
    let fleet = Fleet::of(&format!("{dates}; {COMMITS}"));
    fleet.attempt(CHECK);
    assert_eq!(fleet.attempt(CHECK)["passed"], true);
    assert_eq!(fleet.sh("git rev-parse --branches=banditd | uniq").lines().count(), 1);
}

#[test]
fn no_hook_signature_or_missing_identity_keeps_work_from_being_committed() {
    let fleet = Fleet::of(WRITES);
    fleet.sh("for hook in pre-commit commit-msg post-checkout reference-transaction; do
             printf '#!/bin/sh\\nexit 1' > .git/hooks/$hook; chmod +x .git/hooks/$hook
         done
         rm ~/.gitconfig; git config user.useConfigOnly true
         git config commit.gpgSign true; git config gpg.program false");
    assert_eq!(fleet.files(&fleet.launch(&["--worktree"]).1), "README answer");
}

#[test]
fn the_launchers_commit_is_no_commit_in_the_reflog() {
    let fleet = Fleet::of(WRITES);
    let (_, launched) = fleet.launch(&["--worktree"]);
    let log = fleet.sh(&format!("git reflog --format=%gs {}", branch(&launched)));
    assert!(log.starts_with("banditd: ") && !log.contains("commit"), "{log}");
    assert_eq!(
        launched["session"]["report"]["commit"],
        fleet.sh("git rev-parse --branches=banditd")
    );
}

#[test]
fn inherited_variables_do_not_lead_git_to_the_operators_checkout() {
    let fleet = Fleet::of(COMMITS);
    let before = fleet.sh(CHECKOUT);
    let mut command = fleet.command(&["--check", "git cat-file -e HEAD:answer"]);
    command.env("GIT_DIR", fleet.path("project/.git")).env("GIT_WORK_TREE", fleet.path("project"));
    command.env("GIT_INDEX_FILE", fleet.path("project/.git/index"));
    assert_eq!(result(command.spawn().unwrap()).0, 0);
    assert_eq!(fleet.sh(CHECKOUT), before);
}

#[test]
fn the_work_reaches_the_branch_whatever_the_agent_did_to_its_worktree() {
    let conflict = "echo mine > README; git commit -qam mine; git merge other";
    for script in [
        format!("git checkout -qb feature; {COMMITS}"),
        format!("git branch -m renamed; {WRITES}"),
        format!("git checkout -q --detach; {COMMITS}"),
        format!("git checkout -q --orphan new; {WRITES}"),
        format!("git checkout -q other; {WRITES}"),
        format!("{conflict}; {WRITES}"),
        format!("{WRITES}; touch \"$(git rev-parse --git-dir)/index.lock\""),
        format!("{WRITES}; rm .git"),
        format!("git checkout -q --detach; {COMMITS}; rm -rf \"$PWD\""),
        format!("{COMMITS}; git worktree remove ."),
    ] {
        let fleet = Fleet::of(&script);
        fleet.sh("git checkout -qb other; echo theirs > README; git commit -qam theirs");
        fleet.sh("git checkout -q main");
        let before = fleet.sh("git rev-parse main other");
        let attempt = fleet.attempt("grep -q right answer && test -z \"$(git status -s)\"");
        assert_eq!(attempt["passed"], true, "{script}: {attempt}");
        assert_eq!(fleet.files(&attempt), "README answer", "{script}");
        assert_eq!(fleet.sh("git rev-parse main other"), before, "{script}");
        fleet.assert_no_worktree_is_left();
    }
}

#[test]
fn commits_on_a_branch_that_the_agent_left_are_not_lost() {
    let fleet = Fleet::of(&format!("{COMMITS}; git checkout -q --detach HEAD~; touch second"));
    let (_, launched) = fleet.launch(&["--worktree"]);
    assert!(fleet.sh(&format!("git log --format=%s {}", branch(&launched))).contains("\nwork"));
}

#[test]
fn what_an_agent_leaves_running_is_ended() {
    let fleet = Fleet::of("sleep 1000 & echo $! > ~/child");
    assert_eq!(fleet.launch(&["--worktree"]).0, 0);
    await_the_childs_end(&fleet.daemon);
}

#[test]
fn a_worktree_has_the_checkouts_submodules() {
    let fleet = Fleet::of(WRITES);
    fleet.sh(ADDS_SUBMODULE);
    let attempt = fleet.attempt("test -e library/code");
    assert_eq!(attempt["passed"], true);
    assert_eq!(fleet.sh(&format!("git diff --name-only main {}", branch(&attempt))), "answer");
    fleet.assert_no_worktree_is_left();
}

#[test]
fn a_worktree_with_work_that_cannot_be_committed_stays() {
    for script in [
        "touch library/work",
        "cd library; touch work; git add work; git commit -qm work",
        "git init -q own; touch own/work",
        "git init -q own; cd own; touch work; git add work; git commit -qm work",
        "touch work; rm -r \"$(git rev-parse --git-dir)\"",
    ] {
        let fleet = Fleet::of(script);
        fleet.sh(ADDS_SUBMODULE);
        fleet.launch(&["--worktree"]);
        let folder = fleet.folder();
        fleet.daemon.home.write("m.sh", "true");
        assert_eq!(fleet.launch(&["--worktree"]).0, 0, "{script}");
        assert_ne!(fleet.sh(&format!("find '{}' -name work", folder.display())), "", "{script}");
    }
}
