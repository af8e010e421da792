//! Copies a harness's uncommitted project settings to a worktree, and keeps them out of its commits.
//!
//! Such a file may forbid as well as allow, so a harness that ran without it could do more than the
//! operator meant it to.

use std::fs;
use std::path::Path;

use anyhow::Context;

use super::git::{self, Git};
use crate::sessions::harness::WorktreeFolders;

/// Copies each of `files` from the harness's starting folder and the folders above it. Returns a
/// sentence for each one that had to be left out.
pub fn copy(files: &[&str], folders: &WorktreeFolders) -> anyhow::Result<Vec<String>> {
    let mut left_out = Vec::new();
    for folder in folders.subfolder.ancestors() {
        for file in files {
            let relative = folder.join(file);
            let original = folders.checkout.join(&relative);
            let copy = folders.worktree.join(&relative);
            if !original.is_file() || copy.symlink_metadata().is_ok() {
                continue;
            }
            let has_own_folder = file.contains('/');
            let is_copied = copy_if_ignored(&original, &copy, has_own_folder)
                .with_context(|| format!("cannot copy {} to the worktree", original.display()))?;
            if !is_copied {
                left_out.push(format!(
                    "the worktree lacks {}; commit that file, or have git ignore it",
                    original.display()
                ));
            }
        }
    }
    Ok(left_out)
}

/// Returns false if git cannot be made to ignore the copy.
fn copy_if_ignored(original: &Path, copy: &Path, has_own_folder: bool) -> anyhow::Result<bool> {
    let (Some(folder), Some(name)) = (copy.parent(), copy.file_name()) else { return Ok(false) };
    fs::create_dir_all(folder)?;
    let mut check_ignore = Git::around(folder).command(&["check-ignore", "--quiet", "--"]);
    if !git::output(check_ignore.arg(name), &[])?.status.success() {
        // A project's own `.gitignore` is the agent's to write.
        let ignore_file = folder.join(".gitignore");
        if !has_own_folder || ignore_file.symlink_metadata().is_ok() {
            return Ok(false);
        }
        fs::write(ignore_file, format!("/.gitignore\n/{}\n", name.display()))?;
    }
    fs::copy(original, copy)?;
    Ok(true)
}
