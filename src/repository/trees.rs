//! Finds the files that differ between two trees.
//!
//! libgit2's own diff visits every file of both trees. This one skips folders that are the same,
//! so that its cost follows the change, and not the size of the repository.

use std::cmp::Ordering;
use std::ops::ControlFlow;

use git2::{FileMode, Oid, Tree, TreeEntry};
use serde::{Deserialize, Serialize};

use super::error::Result;
use super::open::Repository;
use crate::util::hash;

/// A change to more files than this is not read.
const MAX_FILES: usize = 20_000;

/// A file's content and mode, as git stores them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub id: Oid,
    mode: i32,
}

/// Tells one content or mode of a file from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Version(pub u32);

pub(super) struct Difference {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Entry {
    pub fn of(entry: &TreeEntry<'_>) -> Self {
        Self { id: entry.id(), mode: entry.filemode() }
    }

    /// False for a folder, a link and a submodule.
    pub fn is_file(self) -> bool {
        [FileMode::Blob, FileMode::BlobExecutable].map(i32::from).contains(&self.mode)
    }

    pub fn version(self) -> Version {
        Version(hash::of_bytes(self.id.as_bytes()) as u32 ^ self.mode.cast_unsigned())
    }

    fn is_folder(self) -> bool {
        self.mode == i32::from(FileMode::Tree)
    }
}

impl Repository {
    /// `None` if more than [`MAX_FILES`] differ.
    pub(super) fn differences(
        &self,
        old: Option<Oid>,
        new: Oid,
    ) -> Result<Option<Vec<Difference>>> {
        let mut files = Vec::new();
        let mut folders = vec![(String::new(), old, Some(new))];
        while let Some((prefix, old, new)) = folders.pop() {
            let tree = |id: Option<Oid>| id.map(|id| self.git.find_tree(id)).transpose();
            let flow = compare(tree(old)?.as_ref(), tree(new)?.as_ref(), |name, old, new| {
                let path = format!("{prefix}{}", String::from_utf8_lossy(name));
                if old.or(new).is_some_and(Entry::is_folder) {
                    folders.push((path + "/", old.map(|it| it.id), new.map(|it| it.id)));
                } else {
                    files.push(Difference { path, old, new });
                }
                match files.len() + folders.len() {
                    ..=MAX_FILES => ControlFlow::Continue(()),
                    _ => ControlFlow::Break(()),
                }
            });
            if flow.is_break() {
                return Ok(None);
            }
        }
        Ok(Some(files))
    }
}

/// Visits each name whose entry differs. A file and a folder of one name are visited apart.
fn compare(
    old: Option<&Tree<'_>>,
    new: Option<&Tree<'_>>,
    mut visit: impl FnMut(&[u8], Option<Entry>, Option<Entry>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut old = old.into_iter().flatten().peekable();
    let mut new = new.into_iter().flatten().peekable();
    loop {
        // Entries of trees are ordered as git sorts them.
        let order = match (old.peek(), new.peek()) {
            (None, None) => return ControlFlow::Continue(()),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (Some(old), Some(new)) => old.cmp(new),
        };
        let old = old.next_if(|_| order.is_le());
        let new = new.next_if(|_| order.is_ge());
        let (before, after) = (old.as_ref().map(Entry::of), new.as_ref().map(Entry::of));
        if let Some(named) = old.or(new).filter(|_| before != after) {
            visit(named.name_bytes(), before, after)?;
        }
    }
}
