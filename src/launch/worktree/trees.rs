//! Turns a worktree's files into a git tree, and compares trees.

use bstr::ByteSlice;

use crate::launch::git::{self, Git};

/// The mode of an entry that stands for a commit of another repository.
pub const GITLINK: &str = "160000";

pub struct Snapshot {
    pub tree: String,
    /// False if git could not add some file.
    pub is_complete: bool,
}

/// One path that differs between two trees.
pub struct Difference {
    pub path: Vec<u8>,
    /// Each is a mode and a hash, which are zeros if the tree lacks the path.
    pub old: String,
    pub new: String,
}

/// Stages every file that git does not ignore.
pub fn snapshot(git: &Git) -> anyhow::Result<Snapshot> {
    let mut add = git.command(&["add", "--all", "--sparse", "--ignore-errors"]);
    let added = git::output(&mut add, &[])?;
    let has_skipped = added.status.code() == Some(1);
    if !has_skipped {
        git::stdout_of(added)?;
    }
    Ok(Snapshot { tree: git.line(&["write-tree"])?, is_complete: !has_skipped })
}

pub fn differences(git: &Git, old: &str, new: &str) -> anyhow::Result<Vec<Difference>> {
    let printed =
        git.run(&["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new])?;
    let mut fields = printed.split_str("\0");
    let mut differences = Vec::new();
    while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
        let header = header.to_str_lossy();
        let words = Vec::from_iter(header.trim_start_matches(':').split(' '));
        if let [old_mode, new_mode, old_hash, new_hash, _status] = words[..] {
            differences.push(Difference {
                path: path.to_vec(),
                old: format!("{old_mode} {old_hash}"),
                new: format!("{new_mode} {new_hash}"),
            });
        }
    }
    Ok(differences)
}

/// Puts the old side of each difference in the index, and returns its tree. No file is touched.
pub fn undo(git: &Git, differences: &[Difference]) -> anyhow::Result<String> {
    let mut input = Vec::new();
    for Difference { path, old, .. } in differences {
        input.extend([old.as_bytes(), b"\t", path, b"\0"].concat());
    }
    git::run(&mut git.command(&["update-index", "-z", "--index-info"]), &input)?;
    git.line(&["write-tree"])
}
