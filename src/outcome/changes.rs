//! What a session changed as far as its log says, and in which repositories.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::sessions::Assessment;
use crate::sessions::work::edits::FileEdit;
use crate::sessions::work::paths::{self, is_inside};
use crate::sessions::work::{Edits, LoggedCommit};
use crate::util::address::Address;

/// The store keeps it as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    /// The folder that the session started in.
    pub dir: Option<String>,
    /// Without scratch files and journals.
    pub edits: Edits,
    /// In order, amends included.
    pub commits: Vec<LoggedCommit>,
    /// The worktrees that it worked in. [`locate`](super::locate) fills these in.
    #[serde(rename = "places")]
    pub worktrees: Vec<Worktree>,
    /// The repositories that its log names as remotes.
    pub remotes: BTreeSet<Address>,
    /// The repositories that it opened pull requests on.
    pub pull_requests: BTreeSet<Address>,
    /// Its log has work that was not read, so there may be more.
    pub is_incomplete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    #[serde(rename = "top")]
    pub root: String,
    /// The common git folder, which outlives the worktree.
    pub repository: String,
}

/// The part of a session's changes that lies in one repository.
#[derive(Default)]
pub(super) struct LoggedWork<'a> {
    /// Under their absolute paths.
    pub files: Vec<(&'a str, &'a FileEdit)>,
    pub commits: Vec<&'a LoggedCommit>,
}

impl Changes {
    /// Moves the edits and commits out of `assessment`, since they may be large.
    pub fn take_from(assessment: &mut Assessment) -> Self {
        let record = &assessment.record;
        Self {
            dir: record.cwd.as_deref().map(|dir| paths::resolve("", dir)),
            edits: std::mem::take(&mut assessment.edits),
            commits: std::mem::take(&mut assessment.commits),
            worktrees: Vec::new(),
            remotes: std::mem::take(&mut assessment.remotes),
            pull_requests: record
                .pull_requests
                .iter()
                .filter_map(|url| Address::parse(url))
                .collect(),
            is_incomplete: record.unread_examples.iter().any(|example| example.work),
        }
    }

    /// Adds the commit that the caller made of what the session left uncommitted.
    pub fn add_commit(&mut self, hash: &str) {
        if let Some(dir) = &self.dir {
            let commit = LoggedCommit::new(Some(hash), None);
            self.commits.push(LoggedCommit { dir: dir.as_str().into(), ..commit });
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_incomplete
            && self.edits.files.is_empty()
            && !self.edits.is_over_limit
            && self.commits.iter().all(|commit| commit.is_uncounted)
    }

    /// Whether its log names one of these repositories.
    pub(super) fn shares_remote_with(&self, remotes: &[Address]) -> bool {
        remotes.iter().any(|it| self.remotes.contains(it) || self.pull_requests.contains(it))
    }

    /// The folders that it started in, wrote in or committed in.
    pub(super) fn folders(&self) -> BTreeSet<&str> {
        let written = self.edits.files.keys().map(|file| folder_of(file));
        let committed = self.commits.iter().map(|commit| &*commit.dir);
        written.chain(committed).chain(self.dir.as_deref()).collect()
    }

    /// The innermost worktree around `path`.
    pub(super) fn worktree_of(&self, path: &str) -> Option<&Worktree> {
        let around = self.worktrees.iter().filter(|worktree| is_inside(path, &worktree.root));
        around.max_by_key(|worktree| worktree.root.len())
    }

    /// Sorts the work by the repository that each folder belongs to. Work in none is left out.
    pub(super) fn by_repository(
        &self,
        repository_of: impl Fn(&str) -> Option<String>,
    ) -> BTreeMap<String, LoggedWork<'_>> {
        let mut all = BTreeMap::<String, LoggedWork<'_>>::new();
        for (path, edit) in &self.edits.files {
            if let Some(repository) = repository_of(folder_of(path)) {
                all.entry(repository).or_default().files.push((path, edit));
            }
        }
        for commit in &self.commits {
            if let Some(repository) = repository_of(&commit.dir) {
                all.entry(repository).or_default().commits.push(commit);
            }
        }
        all
    }
}

pub(super) fn folder_of(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}
