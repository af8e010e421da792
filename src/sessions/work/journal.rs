//! Tells a commit of nothing but journal notes from one that may hold more.
//!
//! Git lists only the files that a commit creates, deletes or renames. The rest is worked out from
//! its count of files, from what the session wrote since its last commit, and from what it staged.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::paths;

/// The most files, and the most staged paths, that are remembered between two commits.
const MAX_PATHS: usize = 256;

/// What a command does to the next commit. Paths are absolute, and may be patterns.
#[derive(Clone, Debug)]
pub enum Preparation {
    Wrote(String),
    MayHaveWritten(String),
    /// Files may have changed, and the log does not say which.
    UnseenChange,
    Staged(Vec<String>),
    /// `git commit` names these paths, or none, and leaves out all others.
    Only(Vec<String>),
}

/// What one thread has done since its last commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Uncommitted {
    /// Each file with the time at which it was first written.
    notes: BTreeMap<String, Timestamp>,
    others: BTreeMap<String, Timestamp>,
    unseen_since: Option<Timestamp>,
    #[serde(skip)]
    staged: Vec<String>,
    #[serde(skip)]
    only: Vec<String>,
}

/// What is known of the files in one commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contents {
    /// Git's count of changed files.
    pub count: Option<usize>,
    /// How many of the files that git listed are notes, and how many are not.
    listed_notes: usize,
    listed_others: usize,
    made_at: Timestamp,
    /// The files and folders that were staged for it.
    scope: Vec<String>,
    is_scope_journal: bool,
    written_notes: BTreeSet<String>,
    has_written_other: bool,
    may_have_unseen: bool,
}

impl Uncommitted {
    pub fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.others.is_empty() && self.unseen_since.is_none()
    }

    pub fn has_only_notes(&self) -> bool {
        !self.notes.is_empty() && self.others.is_empty()
    }

    pub fn prepare(&mut self, preparation: Preparation, start: &str, now: Timestamp) {
        let has_room = self.notes.len() + self.others.len() < MAX_PATHS;
        match preparation {
            Preparation::MayHaveWritten(file) if has_room && paths::is_journal(&file, start) => {
                self.notes.entry(file).or_insert(now);
            }
            Preparation::Wrote(file) if has_room => {
                let is_note = paths::is_journal(&file, start);
                let files = if is_note { &mut self.notes } else { &mut self.others };
                files.entry(file).or_insert(now);
            }
            Preparation::Staged(paths) if self.staged.len() < MAX_PATHS => {
                self.staged.extend(paths);
            }
            Preparation::Only(paths) => self.only = paths,
            _ => {
                self.unseen_since.get_or_insert(now);
            }
        }
    }

    /// Moves what was staged into the `contents` of a commit that was made in `dir`.
    pub fn commit(&mut self, contents: &mut Contents, dir: &str, start: &str, now: Timestamp) {
        let mut named = std::mem::take(&mut self.only);
        if named.is_empty() {
            named = std::mem::take(&mut self.staged);
        }
        if named.is_empty() {
            named.push(dir.to_owned());
        }
        contents.made_at = now;
        contents.is_scope_journal = named.iter().all(|path| names_only_notes(path, start));
        contents.scope = named.iter().map(|path| paths::above_pattern(path).to_owned()).collect();
        contents.add(self, Timestamp::MAX);

        self.notes.retain(|file, _| !contents.covers(file));
        // What git shows to be only notes has left the other files where they were.
        if !contents.lists_only_notes() {
            self.others.retain(|file, _| !contents.covers(file));
            self.unseen_since.take_if(|_| contents.covers(dir));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.notes.extend(other.notes.clone());
        self.others.extend(other.others.clone());
        self.unseen_since = self.unseen_since.into_iter().chain(other.unseen_since).min();
    }
}

/// Whether a path that is given to git is a note, or a folder of notes.
fn names_only_notes(path: &str, start: &str) -> bool {
    let is_folder = !paths::name(path).contains('.');
    paths::is_journal(path, start) || is_folder && paths::is_journal(&format!("{path}/*"), start)
}

impl Contents {
    /// Takes a file that git names, by its path in the repository.
    pub fn list(&mut self, path: &str) {
        if paths::is_journal(path, "") {
            self.listed_notes += 1;
        } else {
            self.listed_others += 1;
        }
    }

    /// Whether git has named as many files as it counted.
    pub fn is_listed_in_full(&self) -> bool {
        self.count.is_some_and(|count| self.listed_notes + self.listed_others >= count)
    }

    fn lists_only_notes(&self) -> bool {
        self.listed_others == 0 && self.listed_notes > 0 && self.is_listed_in_full()
    }

    /// Whether it has another file for certain, so that nothing learnt later matters.
    pub fn has_more_than_notes(&self) -> bool {
        self.listed_others > 0 || self.has_written_other && !self.lists_only_notes()
    }

    pub fn is_only_notes(&self) -> bool {
        let notes =
            self.written_notes.len().max(self.listed_notes).max(self.is_scope_journal.into());
        let has_no_room_for_more = match self.count {
            Some(count) => count <= notes,
            None => self.is_scope_journal || !self.may_have_unseen,
        };
        notes > 0 && has_no_room_for_more && !self.has_more_than_notes()
    }

    /// Adds what another thread of the session had written by then, and never committed itself.
    pub fn add_left_by(&mut self, thread: &Uncommitted) {
        self.add(thread, self.made_at);
    }

    /// Git describes an amended commit as a whole, and the log only what was added to it.
    pub fn amend(&mut self, amended: &Self) {
        let earlier = std::mem::replace(self, amended.clone());
        self.written_notes.extend(earlier.written_notes);
        self.may_have_unseen |= earlier.may_have_unseen;
        self.is_scope_journal &= earlier.is_scope_journal;
    }

    fn add(&mut self, thread: &Uncommitted, until: Timestamp) {
        for (note, _) in thread.notes.iter().filter(|&(_, &since)| since <= until) {
            if self.covers(note) {
                self.written_notes.insert(note.clone());
            }
        }
        for (file, _) in thread.others.iter().filter(|&(_, &since)| since <= until) {
            // A file elsewhere may have been staged in a way that was not seen.
            self.may_have_unseen = true;
            self.has_written_other |= self.covers(file);
        }
        self.may_have_unseen |= thread.unseen_since.is_some_and(|since| since <= until);
    }

    fn covers(&self, file: &str) -> bool {
        self.scope.iter().any(|path| path.is_empty() || paths::is_inside(file, path))
    }
}
