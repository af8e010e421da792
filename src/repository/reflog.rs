//! What git's reflogs say was committed, and where a branch stood.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use git2::{BranchType, Oid};
use serde::{Deserialize, Serialize};

use super::dates::Seconds;
use super::discovery::worktree_root;
use super::open::{Repository, canonical_text};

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

/// One entry of a reference's log.
pub(super) struct Move {
    pub to: Oid,
    pub second: i64,
    pub message: String,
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
        let found = Repository::open(worktree_root(&cwd)?).ok()?;
        Some(Self { repository: found.common_dir()?, worktree: canonical_text(found.git.path())? })
    }

    /// The commits made in any worktree during `span`. `None` if this worktree keeps no reflog.
    pub fn commits(&self, span: &Seconds) -> Option<Vec<ReflogCommit>> {
        let own = Repository::open(Path::new(&self.worktree)).ok()?;
        own.reflog("HEAD", i64::MIN).map(|_| own.commits_made(span))
    }
}

impl Repository {
    /// The commits made in any worktree during `span`.
    pub fn commits_made(&self, span: &Seconds) -> Vec<ReflogCommit> {
        let since = *span.start();
        let repository = self.common_dir().unwrap_or_default();
        let mut seen = HashSet::new();
        let mut commits = Vec::new();
        let mut collect = |log: Option<git2::Reflog<'_>>, worktree: Option<String>| {
            let Some(log) = log else { return };
            let entries =
                log.iter().rev().filter(|entry| span.contains(&entry.committer().when().seconds()));
            let made = entries.filter_map(|entry| made(&entry, &repository, worktree.clone()));
            commits.extend(made.filter(|made| seen.insert(made.hash.clone())));
        };
        for folder in self.git_dirs().take(MAX_LOGS) {
            if has_log(&folder, "HEAD", since)
                && let Ok(worktree) = Self::open(&folder)
            {
                collect(worktree.reflog("HEAD", since), canonical_text(&folder));
            }
        }
        // A removed worktree takes its log along, but its branch keeps one.
        let branches = self.git.branches(Some(BranchType::Local)).into_iter().flatten().flatten();
        for (branch, _) in branches.take(MAX_LOGS) {
            if let Ok(name) = str::from_utf8(branch.get().name_bytes()) {
                collect(self.reflog(name, since), None);
            }
        }
        commits
    }

    /// False if the repository evidently came into its folder only after `second`.
    pub fn existed_at(&self, second: i64) -> bool {
        let created = self.git.commondir().metadata().and_then(|folder| folder.created());
        let created = created.ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
        created.is_some_and(|created| created.as_second() <= second)
            || self.moves_of("HEAD").first().is_none_or(|first| first.second <= second)
    }

    /// Oldest first. It is empty if the reference keeps no log.
    pub(super) fn moves_of(&self, reference: &str) -> Vec<Move> {
        let Some(log) = self.reflog(reference, i64::MIN) else { return Vec::new() };
        let read = |entry: git2::ReflogEntry<'_>| Move {
            to: entry.id_new(),
            second: entry.committer().when().seconds(),
            message: String::from_utf8_lossy(entry.message_bytes().unwrap_or_default()).into(),
        };
        log.iter().rev().map(read).collect()
    }

    /// Newest first. `None` if it was not written since the second `since`.
    fn reflog(&self, name: &str, since: i64) -> Option<git2::Reflog<'_>> {
        let folder = if name == "HEAD" { self.git.path() } else { self.git.commondir() };
        has_log(folder, name, since).then(|| self.git.reflog(name).ok())?
    }
}

/// libgit2 would create a missing log, and wait for ever on a pipe.
fn has_log(git_dir: &Path, reference: &str, since: i64) -> bool {
    let files = [git_dir.join("logs").join(reference), git_dir.join("reftable/tables.list")];
    let file = files.iter().find_map(|file| file.metadata().ok());
    file.is_some_and(|file| file.is_file() && file.len() <= LONGEST_LOG && file.mtime() >= since)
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
        subject: subject.map(crate::util::secrets::mask),
    })
}
