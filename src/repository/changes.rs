//! The lines that commits added and removed.

use std::rc::Rc;

use git2::Oid;

use super::error::Result;
use super::open::Repository;
use super::snapshot::Content;
use super::trees::Version;
use super::trees::{Difference, Entry};
use crate::util::hash;
use crate::util::lines::{LineCounts, is_generated};

/// A larger file is read only where a session is known to have edited it.
const MAX_FILE_BYTES: usize = 1 << 20;
/// The changes that are kept for other sessions hold no more lines than this.
const MAX_CACHED_LINES: usize = 1 << 20;
/// A changed file takes about as much memory as this many lines.
const LINES_PER_FILE: usize = 12;

#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: String,
    /// `None` where there is no such file.
    pub old: Option<Version>,
    pub new: Option<Version>,
    pub lines: Lines,
}

#[derive(Clone, Debug)]
pub enum Lines {
    Read(LineCounts),
    /// The file is binary, large or generated.
    Skipped,
    /// This copy of the repository lacks the file, as a partial clone may.
    Missing,
}

#[derive(Clone, Debug)]
pub struct OwnCommit {
    pub hash: String,
    pub parent: Option<String>,
    pub second: i64,
    /// Empty for a merge, whose lines are other commits'.
    pub files: Vec<FileChange>,
}

#[derive(Default)]
pub(super) struct ChangeCache {
    by_commit: hash::Map<Oid, Option<Rc<[FileChange]>>>,
    lines: usize,
}

impl ChangeCache {
    /// A commit must always be asked for with the same parent.
    pub fn between(
        &mut self,
        repository: &Repository,
        parent: Option<Oid>,
        commit: Oid,
    ) -> Result<Option<Rc<[FileChange]>>> {
        if let Some(known) = self.by_commit.get(&commit) {
            return Ok(known.clone());
        }
        let files = repository.changes_between(parent, commit)?.map(Rc::<[_]>::from);
        let size = |file: &FileChange| match &file.lines {
            Lines::Read(lines) => LINES_PER_FILE + lines.len(),
            Lines::Skipped | Lines::Missing => LINES_PER_FILE,
        };
        let lines: usize = files.as_deref().unwrap_or_default().iter().map(size).sum();
        if self.lines + lines > MAX_CACHED_LINES {
            *self = Self::default();
        }
        self.lines += lines;
        self.by_commit.insert(commit, files.clone());
        Ok(files)
    }
}

impl Repository {
    /// `None` if this copy lacks the commit, or it changes more files than are read.
    pub fn own_commit(&self, hash: &str) -> Option<OwnCommit> {
        let commit = self.git.find_commit_by_prefix(hash).ok()?;
        let parent = commit.parent_id(0).ok();
        let files = match commit.parent_count() {
            0 | 1 => self.changes_between(parent, commit.id()).ok()??,
            _ => Vec::new(),
        };
        Some(OwnCommit {
            hash: commit.id().to_string(),
            parent: parent.map(|id| id.to_string()),
            second: commit.time().seconds(),
            files,
        })
    }

    pub(super) fn commit_id(&self, hash: &str) -> Option<Oid> {
        Some(self.git.find_commit_by_prefix(hash).ok()?.id())
    }

    fn changes_between(&self, old: Option<Oid>, new: Oid) -> Result<Option<Vec<FileChange>>> {
        let tree = |commit: Oid| self.git.find_commit(commit).map(|commit| commit.tree_id());
        let differences = self.differences(old.map(tree).transpose()?, tree(new)?)?;
        Ok(differences.map(|all| all.into_iter().map(|it| self.file_change(it)).collect()))
    }

    fn file_change(&self, Difference { path, old, new }: Difference) -> FileChange {
        let lines = if is_generated(&path) { Lines::Skipped } else { self.lines_between(old, new) };
        FileChange { path, old: old.map(Entry::version), new: new.map(Entry::version), lines }
    }

    fn lines_between(&self, old: Option<Entry>, new: Option<Entry>) -> Lines {
        match [old, new].map(|entry| self.content(entry, MAX_FILE_BYTES)) {
            [Content::Text(old), Content::Text(new)] => {
                let mut lines = LineCounts::between(&old, &new);
                lines.shrink();
                Lines::Read(lines)
            }
            [Content::Missing, _] | [_, Content::Missing] => Lines::Missing,
            _ => Lines::Skipped,
        }
    }
}
