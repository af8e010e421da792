//! The lines that a session's edits added and removed, net of its own rework.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::paths;
use crate::sessions::event::{Change, Edit};
use crate::util::lines::{LineCounts, hash_of};

/// A file with more changed lines than this was generated, and is left out.
pub const MAX_FILE_LINES: usize = 10_000;
/// A session with more changed lines than this has no outcome.
pub const MAX_LINES: usize = 100_000;
const MAX_FILES: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileEdit {
    pub lines: LineCounts,
    /// Added lines that may be only parts of lines.
    #[serde(skip_serializing_if = "LineCounts::is_empty")]
    pub partial: LineCounts,
    /// `lines` is all that the file holds, and what it held at the start is still to be taken off.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_whole: bool,
    /// It was also written in a way that the log does not show.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_unseen: bool,
    /// It came to its path by a move.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_moved: bool,
    /// The second of its last change.
    pub at: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Edits {
    pub files: BTreeMap<String, FileEdit>,
    pub is_over_limit: bool,
    #[serde(skip)]
    lines: usize,
}

/// The same edits under absolute paths, less those whose paths cannot be told.
pub fn resolved(edits: impl IntoIterator<Item = Edit>, dir: &str) -> Vec<Edit> {
    let resolve = |Edit { path, change }| {
        let change = match change {
            Change::MoveTo(to) => Change::MoveTo(paths::file(dir, &to)?),
            other => other,
        };
        Some(Edit { path: paths::file(dir, &path)?, change })
    };
    edits.into_iter().filter_map(resolve).collect()
}

impl Edits {
    /// Records that one action wrote `files`. `edits` are those of its changes that the log shows.
    pub fn add(&mut self, files: &[String], edits: &[Edit], now: Timestamp) {
        let at = now.as_second();
        let is_shown = |file: &&String| {
            edits.iter().any(|edit| {
                edit.path == **file || matches!(&edit.change, Change::MoveTo(to) if to == *file)
            })
        };
        for file in files.iter().filter(|file| !is_shown(file)) {
            self.change(file, at, |file| file.has_unseen = true);
        }
        for Edit { path, change } in edits {
            match change {
                Change::Delete => {
                    for file in self.below(path) {
                        self.change(&file, at, FileEdit::clear);
                    }
                }
                Change::Restore => self.files.retain(|file, _| !paths::is_inside(file, path)),
                Change::MoveTo(to) => self.rename(path, to, at),
                _ => self.change(path, at, |file| file.apply(change)),
            }
        }
    }

    /// The path, and the known files in it if it is a folder.
    fn below(&self, path: &str) -> Vec<String> {
        let inside =
            self.files.range(format!("{path}/")..format!("{path}0")).map(|(file, _)| file.clone());
        inside.chain([path.to_owned()]).collect()
    }

    /// A file that was rewritten is now new under one name, and deleted under the other.
    fn rename(&mut self, from: &str, to: &str, at: i64) {
        for old in self.below(from) {
            let Some(file) = self.files.remove(&old) else { continue };
            if file.is_whole {
                self.change(&old, at, FileEdit::clear);
            }
            self.files.insert(format!("{to}{}", &old[from.len()..]), file);
        }
        self.change(to, at, |file| file.is_moved = true);
    }

    fn change(&mut self, path: &str, at: i64, change: impl FnOnce(&mut FileEdit)) {
        self.is_over_limit |= self.lines > MAX_LINES || self.files.len() > MAX_FILES;
        if self.is_over_limit {
            self.files.clear();
            return;
        }
        let file = self.files.entry(path.to_owned()).or_default();
        self.lines = self.lines.saturating_sub(file.lines.len());
        change(file);
        if file.lines.len() > MAX_FILE_LINES {
            *file = FileEdit { has_unseen: true, ..FileEdit::default() };
        }
        file.at = file.at.max(at);
        self.lines += file.lines.len();
    }

    pub fn merge(&mut self, other: &Self) {
        self.is_over_limit |= other.is_over_limit;
        for (path, theirs) in &other.files {
            self.change(path, theirs.at, |ours| ours.merge(theirs));
        }
    }
}

impl FileEdit {
    /// Adds what another thread, or another worktree, did to the same file.
    pub fn merge(&mut self, other: &Self) {
        match (self.is_whole, other.is_whole) {
            (true, true) if self.at > other.at => {}
            (true, true) => *self = other.clone(),
            _ => {
                self.lines.add_all(&other.lines, 1);
                self.partial.add_all(&other.partial, 1);
                self.is_whole |= other.is_whole;
                self.has_unseen |= other.has_unseen;
                self.is_moved |= other.is_moved;
                self.at = self.at.max(other.at);
            }
        }
    }

    fn clear(&mut self) {
        *self = Self { is_whole: true, ..Self::default() };
    }

    fn apply(&mut self, change: &Change) {
        match change {
            Change::Whole(text) => {
                self.clear();
                self.lines.add_text(text.decode().as_bytes(), 1);
            }
            Change::Append(text) => self.lines.add_text(text.decode().as_bytes(), 1),
            Change::Replace { old, new } => {
                let new = new.decode();
                self.lines.add_text(old.decode().as_bytes(), -1);
                self.lines.add_text(new.as_bytes(), 1);
                let edges = [new.split('\n').next(), new.rsplit('\n').next()];
                for line in edges.into_iter().filter_map(|edge| hash_of(edge?.as_bytes())) {
                    self.partial.add(line, 1);
                }
            }
            Change::Diff(diff) => {
                let diff = diff.decode();
                let hunks = diff
                    .split_once("\n+++ ")
                    .filter(|(head, _)| !head.contains("@@"))
                    .map_or(&*diff, |it| it.1);
                for line in hunks.lines() {
                    match line.as_bytes() {
                        [b'+', added @ ..] => self.lines.add_text(added, 1),
                        [b'-', removed @ ..] => self.lines.add_text(removed, -1),
                        _ => {}
                    }
                }
            }
            Change::Delete | Change::Restore | Change::MoveTo(_) => {}
        }
    }
}
