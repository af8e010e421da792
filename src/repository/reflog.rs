//! What git's reflogs say was committed, and where a branch stood.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use git2::BranchType;
use serde::{Deserialize, Serialize};

use super::{Repository, Seconds, text_of};

/// A longer reflog is not read: it would hold some 40,000 entries.
const LONGEST_LOG: u64 = 8 << 20;
/// Of worktrees, and of branches.
const MAX_LOGS: usize = 4096;

/// A commit, as a reflog records its making.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReflogCommit {
    /// The repository's common git folder, which its worktrees share.
    pub repository: String,
    /// The git folder of the worktree. `None` if only a branch's log has the commit.
    pub worktree: Option<String>,
    pub hash: String,
    pub second: i64,
    /// `Name <address>`.
    pub committer: String,
    /// `None` for a merge that git completed by itself.
    pub subject: Option<String>,
}

/// One worktree of a repository.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    /// The common git folder.
    pub repository: String,
    /// The worktree's own git folder.
    pub worktree: String,
}

impl Checkout {
    /// The nearest repository at or above `cwd`. A folder that is gone has none, since it may
    /// have been a repository of its own.
    pub fn of(cwd: &str) -> Option<Self> {
        let cwd = Some(Path::new(cwd)).filter(|cwd| cwd.is_absolute())?.canonicalize().ok()?;
        let found = Repository::open(Repository::top_above(&cwd)?).ok()?;
        Some(Self { repository: found.common_dir()?, worktree: text_of(found.git.path())? })
    }

    /// The commits made in any worktree during `span`. `None` if this worktree keeps no reflog.
    pub fn commits(&self, span: &Seconds) -> Option<Vec<ReflogCommit>> {
        let own = Repository::open(Path::new(&self.worktree)).ok()?;
        own.reflog("HEAD", i64::MIN).map(|_| own.commits_made(span))
    }
}

impl Repository {
    /// Newest first. `None` if it was not written since the second `since`.
    pub(super) fn reflog(&self, name: &str, since: i64) -> Option<git2::Reflog<'_>> {
        let folder = if name == "HEAD" { self.git.path() } else { self.git.commondir() };
        // libgit2 would create a missing log, and wait for ever on a pipe.
        let file = folder.join("logs").join(name).metadata().ok()?;
        (file.is_file() && file.len() <= LONGEST_LOG && file.mtime() >= since)
            .then(|| self.git.reflog(name).ok())?
    }

    /// The commits made in any worktree during `span`.
    pub fn commits_made(&self, span: &Seconds) -> Vec<ReflogCommit> {
        let (common, since) = (self.git.commondir(), *span.start());
        let linked = common
            .join("worktrees")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let is_recent = |folder: &Path| {
            folder.join("logs/HEAD").metadata().is_ok_and(|log| log.mtime() >= since)
        };
        let folders =
            linked.take(MAX_LOGS).chain([common.to_owned()]).filter(|folder| is_recent(folder));
        let heads =
            folders.filter_map(|folder| Some((Self::open(&folder).ok()?, text_of(&folder))));
        let worktrees = Vec::from_iter(heads);
        let heads = worktrees
            .iter()
            .filter_map(|(it, folder)| Some((it.reflog("HEAD", since)?, folder.clone())));
        // A removed worktree takes its log along, but its branch keeps one.
        let branches = self
            .git
            .branches(Some(BranchType::Local))
            .into_iter()
            .flatten()
            .flatten()
            .take(MAX_LOGS);
        let branches = branches.filter_map(|(branch, _)| {
            Some((self.reflog(str::from_utf8(branch.get().name_bytes()).ok()?, since)?, None))
        });
        let (repository, mut seen, mut commits) =
            (self.common_dir().unwrap_or_default(), HashSet::new(), Vec::new());
        for (log, worktree) in heads.chain(branches) {
            let entries =
                log.iter().rev().filter(|entry| span.contains(&entry.committer().when().seconds()));
            let made = entries.filter_map(|entry| made(&entry, &repository, worktree.clone()));
            commits.extend(made.filter(|made| seen.insert(made.hash.clone())));
        }
        commits
    }
}

/// The commit that an entry records, if it records the making of one.
fn made(
    entry: &git2::ReflogEntry<'_>,
    repository: &str,
    worktree: Option<String>,
) -> Option<ReflogCommit> {
    let message = String::from_utf8_lossy(entry.message_bytes()?);
    let (action, detail) = message.split_once(':')?;
    let detail = detail.trim();
    let subject = match action {
        "cherry-pick" if detail == "fast-forward" => return None,
        "commit" | "commit (initial)" | "commit (merge)" | "commit (cherry-pick)" => Some(detail),
        "cherry-pick" | "revert" => Some(detail),
        _ if action.starts_with("merge ") && detail.starts_with("Merge made by") => None,
        _ => return None,
    };
    Some(ReflogCommit {
        repository: repository.to_owned(),
        worktree,
        hash: entry.id_new().to_string(),
        second: entry.committer().when().seconds(),
        committer: entry.committer().to_string(),
        subject: subject.map(str::to_owned),
    })
}
