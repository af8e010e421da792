//! Deletes the branches of failed attempts once they are old.

use std::fs;
use std::path::Path;

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::project::Project;

pub const EXTENSION: &str = "failed";
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(14 * 24);

/// Only a branch that has such a note is ever deleted for its age.
#[derive(Serialize, Deserialize)]
pub struct FailedBranch {
    pub branch: String,
    pub commit: String,
    pub at: Timestamp,
}

impl FailedBranch {
    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        fs::write(path, serde_json::to_string(self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

/// A branch that has moved since it failed is the operator's now, and stays for good.
pub fn delete_if_old(project: &Project, note: &Path, now: Timestamp) -> anyhow::Result<()> {
    // Another launch may be writing the note, or may just have removed it.
    let text = fs::read_to_string(note).unwrap_or_default();
    let Ok(FailedBranch { branch, commit, at }) = serde_json::from_str(&text) else {
        return Ok(());
    };
    if now.duration_since(at) < KEPT_FOR || project.is_checked_out(&branch)? {
        return Ok(());
    }
    project
        .delete_branch_at(&branch, &commit)
        .with_context(|| format!("cannot delete the old branch {branch}"))?;
    let _ = fs::remove_file(note);
    Ok(())
}
