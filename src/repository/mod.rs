//! Reads git repositories through libgit2, which runs no program and fetches nothing.
//!
//! On 195 commits of a real repository it was quicker than `gix` without its pack cache (1.7 s
//! against 2.4 s), and it builds in two thirds of the time, with 12 crates against 97.

mod branches;
mod changes;
mod dates;
mod discovery;
mod fetches;
mod history;
mod reflog;
mod remotes;
mod snapshot;
#[cfg(test)]
mod tests;
mod trees;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

pub use branches::{Branch, DefaultBranches, Freshness};
pub use changes::{FileChange, Lines, OwnCommit};
pub use discovery::{repositories_near, worktree_root};
pub use history::{History, Mainline};
pub use reflog::{Checkout, ReflogCommit};
pub use snapshot::Snapshot;
pub use trees::Version;

/// Whole seconds since 1970, which is all that git keeps.
pub type Seconds = RangeInclusive<i64>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the repository cannot be read: {}", .0.message())]
    Unreadable(#[from] git2::Error),
    #[error("the repository's default branch cannot be told")]
    NoDefaultBranch { remedy: String },
    #[error("the copy of the repository is too shallow to show the start of the session")]
    Shallow,
}

impl Error {
    /// What the operator can run in the repository to mend this.
    pub fn remedy(&self) -> Option<&str> {
        match self {
            Self::Unreadable(_) => None,
            Self::NoDefaultBranch { remedy } => Some(remedy),
            Self::Shallow => Some("git fetch --unshallow"),
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Repository {
    git: git2::Repository,
}

impl Repository {
    /// `path` is a worktree's root or a git folder. Nothing above it is looked at.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { git: git2::Repository::open(path)? })
    }

    /// The git folder that all its worktrees share.
    pub fn common_dir(&self) -> Option<String> {
        canonical_text(self.git.commondir())
    }

    /// The date of the commit that a whole or abbreviated hash names, if this copy has it.
    pub fn commit_date(&self, hash: &str) -> Option<i64> {
        Some(self.git.find_commit_by_prefix(hash).ok()?.time().seconds())
    }

    /// Has a bare copy ignore what the `.gitignore` at the root of a snapshot says.
    pub fn adopt_ignores(&self, snapshot: &Snapshot<'_>) -> Result<()> {
        if !self.has_worktree() {
            let rules = snapshot.text(".gitignore").unwrap_or_default();
            self.git.clear_ignore_rules()?;
            self.git.add_ignore_rule(&String::from_utf8_lossy(&rules))?;
        }
        Ok(())
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.git.is_path_ignored(path).unwrap_or(false)
    }

    /// Whether it has files checked out. A bare copy may lack the setting that says so.
    fn has_worktree(&self) -> bool {
        self.git.workdir().is_some_and(|root| root.join(".git").exists())
    }

    /// The git folders of all its worktrees, the main one first.
    fn git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let common = self.git.commondir().to_owned();
        let linked = common.join("worktrees").read_dir().into_iter().flatten().flatten();
        std::iter::once(common).chain(linked.map(|entry| entry.path()))
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.git.config().ok()?.get_string(name).ok()
    }
}

fn canonical_text(path: &Path) -> Option<String> {
    path.canonicalize().ok()?.into_os_string().into_string().ok()
}
