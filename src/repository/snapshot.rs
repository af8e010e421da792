//! The files of one commit.

use std::path::Path;

use git2::{AttrCheckFlags, AttrValue, Oid, Tree};

use super::error::Result;
use super::open::Repository;
use super::trees::Entry;
use super::trees::Version;

const MAX_FILE_BYTES: usize = 32 << 20;
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";
/// With one of these attributes, git stores something other than the text that was written.
const CONVERSIONS: [&str; 2] = ["filter", "working-tree-encoding"];

/// The files of one commit, or none before the first.
pub struct Snapshot<'a> {
    repository: &'a Repository,
    tree: Option<Tree<'a>>,
}

pub(super) enum Content {
    Text(Vec<u8>),
    /// It is binary or too large, or is kept in Git LFS.
    NotText,
    Missing,
}

impl Snapshot<'_> {
    /// `None` if it has no such file or folder.
    pub fn version(&self, path: &str) -> Option<Version> {
        self.entry(path).map(Entry::version)
    }

    /// The text is empty if there is no such file, and `None` if it cannot be read.
    pub fn text(&self, path: &str) -> Option<Vec<u8>> {
        match self.repository.content(self.entry(path), MAX_FILE_BYTES) {
            Content::Text(text) => Some(text),
            Content::NotText | Content::Missing => None,
        }
    }

    fn entry(&self, path: &str) -> Option<Entry> {
        Some(Entry::of(&self.tree.as_ref()?.get_path(Path::new(path)).ok()?))
    }
}

impl Repository {
    /// Has a bare copy ignore what the `.gitignore` at the root of a snapshot says.
    pub fn adopt_ignores(&self, snapshot: &Snapshot<'_>) -> Result<()> {
        if !self.has_worktree() {
            let rules = snapshot.text(".gitignore").unwrap_or_default();
            self.git.clear_ignore_rules()?;
            self.git.add_ignore_rule(&String::from_utf8_lossy(&rules))?;
        }
        Ok(())
    }

    /// Whether git runs the file through a filter, so that its stored lines may not be its own.
    pub fn converts(&self, path: &str) -> bool {
        CONVERSIONS.iter().any(|attribute| {
            let value = self.git.get_attr(Path::new(path), attribute, AttrCheckFlags::default());
            matches!(value.map(AttrValue::from_string), Ok(AttrValue::String(_)))
        })
    }

    pub(super) fn snapshot(&self, commit: Option<Oid>) -> Result<Snapshot<'_>> {
        let tree = commit.map(|id| self.git.find_commit(id)?.tree()).transpose()?;
        Ok(Snapshot { repository: self, tree })
    }

    /// What is no file has no lines.
    pub(super) fn content(&self, entry: Option<Entry>, max_bytes: usize) -> Content {
        let Some(file) = entry.filter(|entry| entry.is_file()) else {
            return Content::Text(Vec::new());
        };
        let read = || -> Result<Content> {
            if self.git.odb()?.read_header(file.id)?.0 > max_bytes {
                return Ok(Content::NotText);
            }
            let blob = self.git.find_blob(file.id)?;
            let is_text = !blob.is_binary() && !blob.content().starts_with(LFS_POINTER);
            Ok(if is_text { Content::Text(blob.content().to_vec()) } else { Content::NotText })
        };
        read().unwrap_or(Content::Missing)
    }
}
