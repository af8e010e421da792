//! Finds a folder's repository, and reads the ends of its reflogs.

use std::collections::HashSet;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{ReflogCommit, Seconds, entry};
use crate::platform::files::open_regular;

/// The end of a reflog that is read: some 5,000 entries.
const LOG_TAIL: u64 = 1 << 20;
const LONGEST_POINTER: u64 = 8 << 10;
/// Of worktrees, and of branches.
const MAX_LOGS: usize = 4096;

/// One worktree of a repository.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    /// The common git folder.
    pub repository: String,
    /// The worktree's own git folder.
    pub worktree: String,
}

impl Checkout {
    /// The nearest repository at or above `cwd`. A folder that is gone has none, since it may
    /// have been a repository of its own.
    pub fn of(cwd: &str) -> Option<Self> {
        let cwd = Some(Path::new(cwd)).filter(|cwd| cwd.is_absolute())?.canonicalize().ok()?;
        let top = cwd.ancestors().find(|folder| folder.join(".git").exists())?;
        let dot_git = top.join(".git");
        let worktree = match dot_git.is_dir() {
            true => dot_git.canonicalize().ok()?,
            false => follow(&dot_git, "gitdir: ")?,
        };
        let repository = follow(&worktree.join("commondir"), "").unwrap_or(worktree.clone());
        Some(Self {
            repository: repository.to_str()?.to_owned(),
            worktree: worktree.to_str()?.to_owned(),
        })
    }

    /// The commits made in any worktree during `span`. `None` if this worktree keeps no reflog
    /// in a file.
    pub fn commits(&self, span: &Seconds) -> Option<Vec<ReflogCommit>> {
        let common = Path::new(&self.repository);
        if common.join("reftable").exists() {
            return None;
        }
        let read = |log: &Path, worktree: Option<&str>| {
            let text = tail(log, LOG_TAIL)?;
            let made = text.lines().filter_map(|l| entry::parse(l, &self.repository, worktree));
            Some(made.filter(|made| span.contains(&made.second)).collect::<Vec<_>>())
        };
        let is_recent = |log: &Path| log.metadata().is_ok_and(|log| log.mtime() >= *span.start());

        let mut commits = read(&Path::new(&self.worktree).join("logs/HEAD"), Some(&self.worktree))?;
        for worktree in below(&common.join("worktrees"), 1).chain([common.to_owned()]) {
            let log = worktree.join("logs/HEAD");
            if worktree != Path::new(&self.worktree) && is_recent(&log) {
                commits.extend(read(&log, worktree.to_str()).unwrap_or_default());
            }
        }
        // A removed worktree takes its log along, but its branch keeps one.
        for log in below(&common.join("logs/refs/heads"), usize::MAX).filter(|log| is_recent(log)) {
            commits.extend(read(&log, None).unwrap_or_default());
        }
        let mut seen = HashSet::new();
        commits.retain(|made| seen.insert(made.hash.clone()));
        Some(commits)
    }
}

fn below(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter();
    entries.take(MAX_LOGS).flatten().map(walkdir::DirEntry::into_path)
}

/// The folder that a one-line file names, which may be relative to that file.
fn follow(pointer: &Path, prefix: &str) -> Option<PathBuf> {
    let text = tail(pointer, LONGEST_POINTER)?;
    let target = text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']);
    pointer.parent()?.join(target).canonicalize().ok()
}

/// The whole lines among the last `limit` bytes of a regular file.
fn tail(path: &Path, limit: u64) -> Option<String> {
    let file = open_regular(path).ok()?;
    let size = file.metadata().ok()?.len();
    let start = size.saturating_sub(limit);
    let mut bytes = vec![0; usize::try_from(size - start).ok()?];
    file.read_exact_at(&mut bytes, start).ok()?;
    let torn = if start == 0 { 0 } else { memchr::memchr(b'\n', &bytes)? + 1 };
    Some(String::from_utf8_lossy(&bytes[torn..]).into_owned())
}
