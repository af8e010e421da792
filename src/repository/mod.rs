//! Reads git repositories through libgit2, which runs no program and fetches nothing.
//!
//! On 195 commits of a real repository it was quicker than `gix` without its pack cache (1.7 s
//! against 2.4 s), and it builds in two thirds of the time, with 12 crates against 97.

mod branch;
mod changes;
mod reflog;

use std::ops::RangeInclusive;
use std::path::Path;

pub use branch::Branch;
pub use changes::{CommitChange, History, OwnCommit, Snapshot};
pub use reflog::{Checkout, ReflogCommit};

/// Whole seconds since 1970, which is all that git keeps.
pub type Seconds = RangeInclusive<i64>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the repository cannot be read: {}", .0.message())]
    Unreadable(#[from] git2::Error),
    #[error("the repository keeps its refs in the reftable format, which banditd cannot read")]
    Reftable,
    #[error("the repository's default branch cannot be told; `git remote set-head` names it")]
    NoDefaultBranch,
    #[error("the copy of the repository is too shallow to show the start of the session")]
    Shallow,
    #[error("a commit on the default branch changes more than {} files", changes::MAX_FILES)]
    HugeCommit,
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Repository {
    git: git2::Repository,
}

impl Repository {
    /// `path` is a worktree's top or a git folder. Nothing above it is looked at.
    pub fn open(path: &Path) -> Result<Self> {
        if [path, &path.join(".git")].iter().any(|folder| folder.join("reftable").is_dir()) {
            return Err(Error::Reftable);
        }
        Ok(Self { git: git2::Repository::open(path)? })
    }

    /// The top of the nearest worktree at or above `path`, which need not exist.
    pub fn top_above(path: &Path) -> Option<&Path> {
        path.ancestors().find(|folder| folder.is_absolute() && folder.join(".git").exists())
    }

    /// The git folder that all its worktrees share.
    pub fn common_dir(&self) -> Option<String> {
        text_of(self.git.commondir())
    }

    /// Whether it has files checked out. A bare copy may lack the setting that says so.
    fn has_worktree(&self) -> bool {
        self.git.workdir().is_some_and(|top| top.join(".git").exists())
    }

    /// Has a bare copy ignore what the `.gitignore` at the top of a snapshot says.
    pub fn adopt_ignores(&self, snapshot: &Snapshot<'_>) -> Result<()> {
        if !self.has_worktree() {
            self.git.clear_ignore_rules()?;
            self.git.add_ignore_rule(&String::from_utf8_lossy(&snapshot.text(".gitignore")?))?;
        }
        Ok(())
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.git.is_path_ignored(path).unwrap_or(false)
    }
}

fn text_of(path: &Path) -> Option<String> {
    path.canonicalize().ok()?.into_os_string().into_string().ok()
}
