//! An open repository, and the simplest questions about it.

use std::path::{Path, PathBuf};

use super::error::Result;

pub struct Repository {
    pub(super) git: git2::Repository,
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

    pub fn ignores(&self, path: &str) -> bool {
        self.git.is_path_ignored(path).unwrap_or(false)
    }

    /// Whether it has files checked out. A bare copy may lack the setting that says so.
    pub(super) fn has_worktree(&self) -> bool {
        self.git.workdir().is_some_and(|root| root.join(".git").exists())
    }

    /// The git folders of all its worktrees, the main one first.
    pub(super) fn git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let common = self.git.commondir().to_owned();
        let linked = common.join("worktrees").read_dir().into_iter().flatten().flatten();
        std::iter::once(common).chain(linked.map(|entry| entry.path()))
    }

    pub(super) fn setting(&self, name: &str) -> Option<String> {
        self.git.config().ok()?.get_string(name).ok()
    }
}

pub(super) fn canonical_text(path: &Path) -> Option<String> {
    path.canonicalize().ok()?.into_os_string().into_string().ok()
}
