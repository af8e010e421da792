//! The distinct commits of a session, in the order they were made.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::journal::{Contents, Uncommitted};
use super::paths;
use super::signals::Commit;

/// A commit as a log shows it, with what is known of where it was made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LoggedCommit {
    pub hash: Option<Arc<str>>,
    pub subject: Option<Arc<str>>,
    pub dir: Arc<str>,
    #[serde(skip)]
    pub branch: Option<Arc<str>>,
    /// jj's id, which stays the same when the commit is rewritten.
    #[serde(skip)]
    pub change: Option<Arc<str>>,
    /// It is empty, an amend, or was replaced by a later one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_uncounted: bool,
    /// `None` unless it may hold nothing but journal notes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contents: Option<Box<Contents>>,
}

impl LoggedCommit {
    pub fn new(hash: Option<&str>, subject: Option<&str>) -> Self {
        // Every subject that leaves a reader passes through here.
        let subject = subject.map(|subject| crate::util::secrets::mask(subject).into());
        Self { hash: hash.map(Into::into), subject, ..Self::default() }
    }

    pub fn is_only_notes(&self) -> bool {
        self.contents.as_ref().is_some_and(|contents| contents.is_only_notes())
    }

    /// Adds the files that another thread of the session wrote and left uncommitted.
    pub fn add_left_by(&mut self, thread: &Uncommitted) {
        if let Some(contents) = &mut self.contents {
            contents.add_left_by(thread);
        }
    }

    pub fn commit(&self) -> Commit {
        Commit { hash: self.hash.clone(), subject: self.subject.clone() }
    }
}

/// Where `git reset` took a branch back to.
#[derive(Clone, Debug)]
pub enum Reset {
    By(usize),
    /// One of the session's commits, or else somewhere before them all.
    To(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Commits {
    list: Vec<LoggedCommit>,
    /// An index of `list`, rebuilt on first use after loading.
    #[serde(skip)]
    hashes: BTreeSet<Arc<str>>,
    #[serde(skip)]
    indexed: usize,
    /// The resets since the latest commit, each with its directory.
    #[serde(skip)]
    resets: Vec<(Arc<str>, Reset)>,
}

impl Commits {
    /// A commit is looked for this far back when it is replaced.
    const MAX_LOOK_BACK: usize = 256;

    pub fn all(&self) -> &[LoggedCommit] {
        &self.list
    }

    pub fn add_left_by(&mut self, thread: &Uncommitted) {
        for commit in &mut self.list {
            commit.add_left_by(thread);
        }
    }

    /// An amend may add work to a commit that held only notes.
    pub fn amend(&mut self, amend: &LoggedCommit) {
        let mut recent = self.list.iter_mut().rev().take(Self::MAX_LOOK_BACK);
        let amended = recent.find(|it| !it.is_uncounted && paths::are_nested(&it.dir, &amend.dir));
        if let Some(LoggedCommit { contents: Some(earlier), .. }) = amended
            && let Some(contents) = &amend.contents
        {
            earlier.amend(contents);
        }
    }

    /// Records a reset. The next commit replaces the commits that it undoes.
    pub fn reset(&mut self, dir: Arc<str>, reset: Reset) {
        self.resets.truncate(Self::MAX_LOOK_BACK);
        self.resets.push((dir, reset));
    }

    /// Adds a commit, and returns whether it is new. Git abbreviates hashes freely, so they are
    /// compared by prefix.
    pub fn add(&mut self, mut commit: LoggedCommit) -> bool {
        self.hashes.extend(self.list[self.indexed..].iter().filter_map(|c| c.hash.clone()));
        self.indexed = self.list.len();
        if commit.hash.as_ref().is_some_and(|hash| self.knows(hash)) {
            return false;
        }
        let mut recent = self.list.iter().rev().take(Self::MAX_LOOK_BACK);
        commit.is_uncounted |=
            commit.change.is_some() && recent.any(|it| it.change == commit.change);
        for (dir, reset) in std::mem::take(&mut self.resets) {
            if paths::are_nested(&dir, &commit.dir) {
                self.replace(&reset, &commit);
            }
        }
        commit.contents.take_if(|contents| contents.has_more_than_notes());
        self.list.push(commit);
        true
    }

    fn replace(&mut self, reset: &Reset, by: &LoggedCommit) {
        let is_on_branch = |old: &&mut LoggedCommit| {
            paths::are_nested(&old.dir, &by.dir)
                && old.branch.as_ref().zip(by.branch.as_ref()).is_none_or(|(old, new)| old == new)
        };
        let mut undone = 0;
        for old in self.list.iter_mut().rev().take(Self::MAX_LOOK_BACK).filter(is_on_branch) {
            let is_target = match reset {
                Reset::By(count) => undone == *count,
                Reset::To(target) => old
                    .hash
                    .as_ref()
                    .is_some_and(|hash| hash.starts_with(target) || target.starts_with(&**hash)),
            };
            if is_target {
                break;
            }
            if !old.is_uncounted {
                old.is_uncounted = true;
                undone += 1;
            }
        }
    }

    fn knows(&self, hash: &Arc<str>) -> bool {
        let longer = self.hashes.range::<Arc<str>, _>(hash..).next();
        let shorter = self.hashes.range::<Arc<str>, _>(..hash).next_back();
        longer.is_some_and(|known| known.starts_with(&**hash))
            || shorter.is_some_and(|known| hash.starts_with(&**known))
    }
}
