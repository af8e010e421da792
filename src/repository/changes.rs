//! The lines that commits added and removed.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use git2::{Commit, FileMode, Oid, Tree};

use super::{Branch, Error, Repository, Result, Seconds};
use crate::hash;
use crate::lines::LineCounts;

pub(super) const MAX_FILES: usize = 20_000;
/// A larger file counts as generated, and is left out.
const MAX_FILE_BYTES: usize = 1 << 20;
/// The changes that are kept for other sessions hold no more lines than this.
const MAX_CACHED_LINES: usize = 1 << 20;

/// A commit and its second.
type Dated = (Oid, i64);

/// What one commit did to the branch that it is on.
#[derive(Clone)]
pub struct CommitChange {
    pub second: i64,
    pub lines: Rc<LineCounts>,
}

pub struct OwnCommit {
    pub parent: Option<String>,
    pub second: i64,
    /// Empty for a merge, whose lines are other commits'.
    pub files: BTreeMap<String, LineCounts>,
}

/// A repository's default branch. Its sessions share what was read of it.
pub struct History {
    pub repository: Repository,
    pub branch: Branch,
    /// Each commit's second and first parent.
    links: hash::Map<Oid, (i64, Option<Oid>)>,
    changes: hash::Map<Oid, Rc<LineCounts>>,
    cached_lines: usize,
}

/// The files of one commit, or none before the first.
pub struct Snapshot<'a> {
    pub repository: &'a Repository,
    tree: Option<Tree<'a>>,
}

impl History {
    pub fn open(path: &Path) -> Result<Self> {
        let repository = Repository::open(path)?;
        let (links, changes) = Default::default();
        Ok(Self {
            branch: repository.default_branch()?,
            repository,
            links,
            changes,
            cached_lines: 0,
        })
    }

    /// The commits that came onto the branch during `span` and were still on it at its end, oldest first.
    pub fn changes(&mut self, span: &Seconds) -> Result<Vec<CommitChange>> {
        let (commits, _) = self.walk(span)?;
        commits
            .into_iter()
            .rev()
            .map(|(id, second)| Ok(CommitChange { second, lines: self.change(id)? }))
            .collect()
    }

    /// The branch just before `span`, and at its end.
    pub fn snapshots(&mut self, span: &Seconds) -> Result<[Snapshot<'_>; 2]> {
        let (commits, before) = self.walk(span)?;
        let snapshot = |id: Option<Oid>| {
            let tree = id.map(|id| self.repository.git.find_commit(id)?.tree()).transpose()?;
            Ok::<_, Error>(Snapshot { repository: &self.repository, tree })
        };
        Ok([snapshot(before)?, snapshot(commits.first().map(|&(id, _)| id).or(before))?])
    }

    /// Newest first, and the commit before them.
    fn walk(&mut self, span: &Seconds) -> Result<(Vec<Dated>, Option<Oid>)> {
        // A remote's reflog says when we heard of a commit, and its date when it was made.
        let log = self
            .repository
            .reflog(&self.branch.name, i64::MIN)
            .filter(|_| self.branch.fetched.is_none());
        let logged = log.and_then(|log| {
            Some(
                log.iter()
                    .find(|entry| entry.committer().when().seconds() <= *span.end())?
                    .id_new(),
            )
        });
        let logged = logged.filter(|&id| self.repository.git.find_commit(id).is_ok());
        let (mut commits, mut next) = (Vec::new(), logged.or(Some(self.branch.tip)));
        while let Some(id) = next {
            let (second, parent) = self.link(id)?;
            if second < *span.start() {
                break;
            }
            if second <= *span.end() || !commits.is_empty() || logged.is_some() {
                commits.push((id, second));
            }
            if parent.is_none() && self.repository.git.is_shallow() {
                return Err(Error::Shallow);
            }
            next = parent;
        }
        Ok((commits, next))
    }

    fn link(&mut self, id: Oid) -> Result<(i64, Option<Oid>)> {
        if let Some(&link) = self.links.get(&id) {
            return Ok(link);
        }
        let commit = self.repository.git.find_commit(id)?;
        Ok(*self.links.entry(id).or_insert((commit.time().seconds(), commit.parent_id(0).ok())))
    }

    fn change(&mut self, id: Oid) -> Result<Rc<LineCounts>> {
        if let Some(known) = self.changes.get(&id) {
            return Ok(known.clone());
        }
        let mut lines = LineCounts::default();
        self.repository
            .each_file(&self.repository.git.find_commit(id)?, |_, file| lines.add_all(&file, 1))?;
        lines.shrink();
        if self.cached_lines + lines.len() > MAX_CACHED_LINES {
            (self.changes, self.cached_lines) = Default::default();
        }
        self.cached_lines += lines.len();
        Ok(self.changes.entry(id).or_insert(Rc::new(lines)).clone())
    }
}

impl Repository {
    /// `None` if this copy lacks the commit, or some of its files.
    pub fn own_commit(&self, hash: &str) -> Option<OwnCommit> {
        let commit = self.git.find_commit_by_prefix(hash).ok()?;
        let mut files = BTreeMap::new();
        if commit.parent_count() <= 1 {
            self.each_file(&commit, |path, lines| _ = files.insert(path.to_owned(), lines)).ok()?;
        }
        let parent = commit.parent_id(0).ok().map(|id| id.to_string());
        Some(OwnCommit { parent, second: commit.time().seconds(), files })
    }

    /// Visits what a commit changed in each file, against its first parent.
    fn each_file(
        &self,
        commit: &Commit<'_>,
        mut visit: impl FnMut(&str, LineCounts),
    ) -> Result<()> {
        let before = (commit.parent_count() > 0).then(|| commit.parent(0)?.tree()).transpose()?;
        let diff = self.git.diff_tree_to_tree(before.as_ref(), Some(&commit.tree()?), None)?;
        if diff.deltas().len() > MAX_FILES {
            return Err(Error::HugeCommit);
        }
        for delta in diff.deltas() {
            let path = String::from_utf8_lossy(delta.new_file().path_bytes().unwrap_or_default())
                .into_owned();
            let text = |file: git2::DiffFile<'_>| match file.mode() {
                FileMode::Blob | FileMode::BlobExecutable | FileMode::BlobGroupWritable => {
                    self.text(file.id())
                }
                _ => Ok(Some(Vec::new())),
            };
            if !crate::lines::is_generated(&path)
                && let Some(old) = text(delta.old_file())?
                && let Some(new) = text(delta.new_file())?
            {
                visit(&path, LineCounts::between(&old, &new));
            }
        }
        Ok(())
    }

    /// `None` for a file that is binary or too large.
    fn text(&self, id: Oid) -> Result<Option<Vec<u8>>> {
        if self.git.odb()?.read_header(id)?.0 > MAX_FILE_BYTES {
            return Ok(None);
        }
        let blob = self.git.find_blob(id)?;
        Ok((!blob.is_binary()).then(|| blob.content().to_vec()))
    }
}

impl Snapshot<'_> {
    /// Whether it has this file or folder.
    pub fn has(&self, path: &str) -> bool {
        self.entry(path).is_some()
    }

    /// Empty if it has no such file.
    pub fn text(&self, path: &str) -> Result<Vec<u8>> {
        let file = self.entry(path).filter(|entry| entry.kind() == Some(git2::ObjectType::Blob));
        Ok(file
            .map(|file| self.repository.text(file.id()))
            .transpose()?
            .flatten()
            .unwrap_or_default())
    }

    fn entry(&self, path: &str) -> Option<git2::TreeEntry<'static>> {
        self.tree.as_ref()?.get_path(Path::new(path)).ok()
    }
}
