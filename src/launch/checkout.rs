//! Keeps two launches out of one checkout, where each would commit the other's files.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::repository::worktree_root;

/// The lock is on the worktree's own folder, so it leaves no file, and ends with its holders.
pub struct Checkout {
    pub root: PathBuf,
    folder: File,
}

impl Checkout {
    /// `None` if `dir` is in no git repository.
    pub fn around(dir: &Path) -> io::Result<Option<Self>> {
        let dir = dir.canonicalize()?;
        worktree_root(&dir).map(Self::at).transpose()
    }

    pub(super) fn at(root: &Path) -> io::Result<Self> {
        Ok(Self { root: root.to_owned(), folder: File::open(root)? })
    }

    /// Returns false if another launch has it.
    pub fn try_lock(&self) -> io::Result<bool> {
        match self.folder.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(super) fn share_lock(&self) -> io::Result<File> {
        self.folder.try_clone()
    }
}
