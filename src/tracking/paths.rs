//! Finds where in a repository a session's files lie, even if its worktree is gone.

use std::collections::BTreeSet;

use crate::sessions::work::paths::{is_inside, relative};

/// The folders that are taken for tops of worktrees.
pub struct Tops(BTreeSet<String>);

impl Tops {
    pub fn known<'a>(tops: impl Iterator<Item = &'a String>) -> Self {
        Self(tops.cloned().collect())
    }

    /// Learns of a top from a file whose path ends in one that the repository `has`. Returns whether
    /// there is such an ending. A bare name fits too easily, unless the session started beside it.
    pub fn learn(&mut self, file: &str, start: Option<&str>, has: impl Fn(&str) -> bool) -> bool {
        let mut splits = file.match_indices('/').map(|(at, _)| (&file[..at], &file[at + 1..]));
        let found =
            splits.find(|&(top, rest)| (rest.contains('/') || Some(top) == start) && has(rest));
        found.map(|(top, _)| self.0.insert(top.to_owned())).is_some()
    }

    pub fn add(&mut self, top: &str) {
        self.0.insert(top.to_owned());
    }

    /// The path below the nearest top.
    pub fn relative<'a>(&self, file: &'a str) -> Option<&'a str> {
        self.0.iter().rfind(|top| is_inside(file, top)).map(|top| relative(file, top))
    }
}
