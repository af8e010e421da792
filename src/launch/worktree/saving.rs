//! Commits what an agent left in its worktree to the attempt's branch.
//!
//! It uses git's plumbing, which runs no hook and moves no other branch, and whose entry in the
//! reflog does not read as a commit that the agent made.

use std::collections::HashSet;

use super::folder::Folder;
use super::project::{BRANCH_PREFIX, reference};
use super::record::Start;
use super::submodules;
use super::trees::{self, Difference, GITLINK};
use crate::launch::git::{self, Git};

const SUBJECT: &str = "Commit what the agent left uncommitted";
/// For a repository that has no identity.
const OWN_IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "banditd"),
    ("GIT_AUTHOR_EMAIL", "banditd@localhost"),
    ("GIT_COMMITTER_NAME", "banditd"),
    ("GIT_COMMITTER_EMAIL", "banditd@localhost"),
];

pub struct Saved {
    /// The commit that the branch is at.
    pub(super) tip: String,
    /// The launcher's own commit, if the agent left anything to commit.
    pub commit: Option<String>,
    /// The files that the agent changed, from the top of the repository.
    pub paths: Vec<String>,
    /// False if the worktree holds work that no commit of this repository can.
    pub is_complete: bool,
}

/// Where an attempt began.
pub struct Origin<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub start: &'a Start,
    /// What [`tips`] returned before the agent began.
    pub earlier_tips: &'a [u8],
}

/// The commits that the operator's references are at, as `git rev-list` excludes them. The branches
/// of attempts are left out, since two agents can make the very same commit.
pub fn tips(git: &Git) -> anyhow::Result<Vec<u8>> {
    let attempts = format!("--exclude=*{BRANCH_PREFIX}*");
    git.run(&["rev-parse", "--not", &attempts, "--branches", &attempts, "--remotes", "--tags"])
}

/// The files in the worktree are the attempt's result, whichever branch the agent was on.
pub fn save(folder: &Folder<'_>, origin: &Origin<'_>) -> anyhow::Result<Saved> {
    let git = &folder.git;
    folder.repair(origin.branch)?;
    let snapshot = trees::snapshot(git)?;
    let tree = without_setup(git, origin, snapshot.tree)?;

    let branch = reference(origin.branch);
    let [head, head_tree, merged, earlier_tip] =
        git.resolve(["HEAD", "HEAD^{tree}", "MERGE_HEAD", &branch])?;
    let head = head.unwrap_or_else(|| origin.base.to_owned());
    // The commits that the agent made on the branch before it left that must not be lost.
    let left_behind = earlier_tip.filter(|tip| {
        let is_ancestor = || git.run(&["merge-base", "--is-ancestor", tip, &head]).is_ok();
        tip != origin.base && *tip != head && !is_ancestor()
    });
    let parents = Vec::from_iter([Some(head.clone()), merged, left_behind].into_iter().flatten());
    let needs_commit = parents.len() > 1 || head_tree.as_ref() != Some(&tree);
    let commit = needs_commit.then(|| commit(git, &tree, &parents)).transpose()?;
    let tip = commit.clone().unwrap_or_else(|| head.clone());

    git.run(&["update-ref", "--no-deref", "-m", "banditd: save the attempt", &branch, &tip])?;
    git.run(&["symbolic-ref", "HEAD", &branch])?;
    if parents.len() > 1 {
        git.run(&["merge", "--quit"])?;
    }

    let differences = trees::differences(git, origin.base, &tree)?;
    let is_complete = snapshot.is_complete && !has_other_work(folder, origin, &differences)?;
    let own = without_earlier_commits(git, origin, &head, &tree, differences)?;
    let paths = own.iter().map(|it| String::from_utf8_lossy(&it.path).into_owned()).collect();
    Ok(Saved { tip, commit, paths, is_complete })
}

/// Takes out of `tree` what the set-up wrote and the agent left as it was, even if it committed that.
fn without_setup(git: &Git, origin: &Origin<'_>, tree: String) -> anyhow::Result<String> {
    let Some(after_setup) = &origin.start.after_setup else { return Ok(tree) };
    // No reference holds that tree, so git may have dropped it since its launcher was killed.
    let Ok(mut by_setup) = trees::differences(git, origin.base, after_setup) else {
        return Ok(tree);
    };
    if by_setup.is_empty() {
        return Ok(tree);
    }
    let by_agent = paths_of(trees::differences(git, after_setup, &tree)?);
    by_setup.retain(|difference| !by_agent.contains(&difference.path));
    trees::undo(git, &by_setup)
}

/// An agent that only checks out a commit that was there before has not made what that holds.
fn without_earlier_commits(
    git: &Git,
    origin: &Origin<'_>,
    head: &str,
    tree: &str,
    mut differences: Vec<Difference>,
) -> anyhow::Result<Vec<Difference>> {
    if head == origin.base {
        return Ok(differences);
    }
    let mut list = git.command(&["rev-list", "-1", "--ignore-missing", head, "--stdin"]);
    if git::run(&mut list, origin.earlier_tips)?.is_empty() {
        let since_head = paths_of(trees::differences(git, head, tree)?);
        differences.retain(|difference| since_head.contains(&difference.path));
    }
    Ok(differences)
}

/// Whether the agent worked in a submodule, or made a repository of its own.
fn has_other_work(
    folder: &Folder<'_>,
    origin: &Origin<'_>,
    differences: &[Difference],
) -> anyhow::Result<bool> {
    let is_own_repository = |difference: &Difference| {
        difference.new.starts_with(GITLINK)
            && !submodules::is_declared(&folder.git, &difference.path)
    };
    Ok(folder.root.join(".git").is_dir()
        || differences.iter().any(is_own_repository)
        || submodules::unsaved(&folder.git, &folder.root)? != origin.start.in_submodules)
}

fn commit(git: &Git, tree: &str, parents: &[String]) -> anyhow::Result<String> {
    let mut command = git.command(&["commit-tree", "--no-gpg-sign", "-m", SUBJECT, tree]);
    for parent in parents {
        command.args(["-p", parent]);
    }
    let printed =
        git::run(&mut command, &[]).or_else(|_| git::run(command.envs(OWN_IDENTITY), &[]))?;
    Ok(git::line_of(&printed))
}

fn paths_of(differences: Vec<Difference>) -> HashSet<Vec<u8>> {
    differences.into_iter().map(|difference| difference.path).collect()
}
