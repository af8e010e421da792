//! Tidies up after earlier launches in a repository.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use jiff::Timestamp;

use super::expiry;
use super::folder::Folder;
use super::lifecycle::Worktree;
use super::project::Project;
use super::record::{self, Record};
use crate::launch::checkout::Checkout;
use crate::launch::guard::GRACE;
use crate::launch::signals::Signals;

const BETWEEN_TRIES: Duration = Duration::from_millis(50);

/// Removes the worktrees of killed launchers, and old branches that failed. Returns what the
/// operator should hear of it. No trouble here is a reason not to launch.
pub fn sweep(project: &Project, signals: &Signals) -> Vec<String> {
    let mut news = Vec::new();
    for record in project.files_ending_in(record::EXTENSION) {
        match remove_if_abandoned(project, &record, signals) {
            Ok(None) => {}
            Ok(Some(branch)) => news.push(format!("the work of a stopped launch is on {branch}")),
            Err(error) => news.push(format!("{error:#}")),
        }
    }
    let now = Timestamp::now();
    for note in project.files_ending_in(expiry::EXTENSION) {
        if let Err(error) = expiry::delete_if_old(project, &note, now) {
            news.push(format!("{error:#}"));
        }
    }
    news
}

/// Returns the worktree's branch, if it was removed and had work.
fn remove_if_abandoned(
    project: &Project,
    path: &Path,
    signals: &Signals,
) -> anyhow::Result<Option<String>> {
    let record = {
        let _lock = project.lock()?;
        Record::claim(path).with_context(|| format!("cannot read {}", path.display()))?
    };
    let Some(record) = record else { return Ok(None) };
    let folder = Folder::named(project, &path.file_stem().unwrap_or_default().to_string_lossy());
    if !await_last_process(&folder.root, signals) {
        return Ok(None);
    }
    let mut worktree = Worktree::of(folder, record);
    if worktree.has_unsaved_work() {
        worktree.save().with_context(|| {
            format!("{} stays, because its work cannot be committed", worktree.root().display())
        })?;
    }
    let has_work = worktree.may_hold_work() && !worktree.is_gone();
    let branch = has_work.then(|| worktree.branch().to_owned());
    worktree.close(false)?;
    Ok(branch)
}

/// A killed launcher's guard takes a moment to end its processes. Returns whether they are gone.
fn await_last_process(root: &Path, signals: &Signals) -> bool {
    let Ok(checkout) = Checkout::at(root) else { return true };
    let deadline = Instant::now() + 2 * GRACE;
    while checkout.try_lock().is_ok_and(|is_free| !is_free) {
        if signals.wait(BETWEEN_TRIES) || Instant::now() >= deadline {
            return false;
        }
    }
    true
}
