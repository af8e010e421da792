//! Finds repositories on the disk.

use std::path::{Path, PathBuf};

/// No more entries than this are looked at in one folder.
const MAX_ENTRIES: usize = 256;

/// The root of the nearest worktree at or above `path`, which need not exist.
pub fn worktree_root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.is_absolute() && folder.join(".git").exists())
}

/// The repositories beside a folder that is gone, and those one level further up. That is where
/// the main checkout of a removed worktree usually is.
pub fn repositories_near(gone: &Path) -> Vec<PathBuf> {
    let is_searchable = |folder: &&Path| folder.parent().is_some() && folder.is_dir();
    let mut found = Vec::new();
    for folder in gone.ancestors().filter(is_searchable).take(2) {
        let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
        found.extend(entries.map(|entry| entry.path()).filter(|path| is_repository(path)));
    }
    found
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists() || folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}
