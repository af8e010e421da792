//! Fills a worktree's submodules from the operator's own, and notices work that is left in them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::trees::GITLINK;
use crate::launch::git::{self, Git};
use crate::util::hash;

struct Submodule {
    path: PathBuf,
    commit: String,
}

/// Clones each submodule that is checked out below `source`. Nothing is fetched, so one that
/// `source` lacks, or has without the right commit, stays empty.
pub fn fill(git: &Git, root: &Path, source: &Path) -> anyhow::Result<()> {
    for Submodule { path, commit } in list(git, root)? {
        let from = source.join(&path);
        let to = root.join(&path);
        let original = Git::around(&from);
        if !from.join(".git").exists() || original.resolve([&commit])? == [None] {
            continue;
        }
        let mut command = original.command(&["-c", "protocol.file.allow=always", "clone"]);
        git::run(command.args(["--no-checkout", "--origin=origin"]).arg(&from).arg(&to), &[])?;
        let clone = Git::around(&to);
        clone.run(&["checkout", "--detach", &commit])?;
        // A push from the clone must not reach the operator's checkout.
        match original.line(&["remote", "get-url", "origin"]) {
            Ok(url) => clone.run(&["remote", "set-url", "--", "origin", &url])?,
            Err(_) => clone.run(&["remote", "remove", "origin"])?,
        };
        fill(&clone, &to, &from)?;
    }
    Ok(())
}

/// A hash of all that only the submodules hold: uncommitted changes, and commits that no remote has.
pub fn unsaved(git: &Git, root: &Path) -> anyhow::Result<u64> {
    let mut found = Vec::new();
    for Submodule { path, .. } in list(git, root)? {
        let folder = root.join(path);
        if folder.join(".git").exists() {
            let submodule = Git::around(&folder);
            found.extend(submodule.run(&["status", "--porcelain", "-uall"])?);
            found.extend(submodule.run(&["rev-list", "--all", "--not", "--remotes"])?);
        } else {
            // Git does not see the files in a submodule that is not checked out.
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                found.extend(entry.file_name().as_bytes());
            }
        }
    }
    Ok(hash::of_bytes(&found))
}

/// Whether a repository at this path is one that `.gitmodules` says where to get.
pub fn is_declared(git: &Git, path: &[u8]) -> bool {
    let listed = git.run(&["config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"]);
    let is_named = |entry: &[u8]| entry.split_once_str("\n").is_some_and(|(_, it)| it == path);
    listed.is_ok_and(|listed| listed.split_str("\0").any(is_named))
}

fn list(git: &Git, root: &Path) -> anyhow::Result<Vec<Submodule>> {
    if !root.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let submodule = |entry: &[u8]| {
        let (header, path) = entry.strip_prefix(GITLINK.as_bytes())?.split_once_str("\t")?;
        let commit = header.to_str().ok()?.split_whitespace().next()?.to_owned();
        Some(Submodule { path: OsStr::from_bytes(path).into(), commit })
    };
    Ok(git.run(&["ls-files", "--stage", "-z"])?.split_str("\0").filter_map(submodule).collect())
}
