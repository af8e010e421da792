//! A session's lines, under their repositories' own paths. This is all that is needed of the
//! session once its log, worktree and branch are gone.
//!
//! The store keeps it as JSON, so a new field needs a default.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::record::{Explained, Outcome};
use crate::repository::Version;
use crate::util::address::Address;
use crate::util::lines::LineCounts;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    /// By the path of the repository.
    pub repositories: BTreeMap<String, RepositoryClaim>,
    pub explained: Option<Explained>,
    /// The session also changed something whose lines cannot be told.
    pub has_unseen: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RepositoryClaim {
    pub files: BTreeMap<String, ClaimedFile>,
    /// The commit that the session started from.
    pub start: Option<String>,
    pub first_commit: Option<String>,
    pub identity: Identity,
    /// The repositories that the session opened pull requests on.
    pub pull_requests: BTreeSet<Address>,
}

/// How a repository is known to be the one that the session worked in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    /// It was checked when the claim was made, and had these commits and remotes then.
    Confirmed { commits: Vec<String>, remotes: Vec<Address> },
    /// The check found no trace of the session in it.
    Unconfirmed,
    /// No check was made, so only the age of its folder can tell.
    #[default]
    Unchecked,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaimedFile {
    pub lines: LineCounts,
    /// Those that count only if the branch's change has them at all: parts of lines, and removed
    /// lines that the branch did not have.
    #[serde(skip_serializing_if = "LineCounts::is_empty")]
    pub doubtful: LineCounts,
    /// What the session made of the file as a whole. It decides where the lines cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<FileResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileResult {
    /// The path is new, also if the file was moved there.
    Created,
    Changed(Version),
    Deleted,
}

impl Claim {
    /// What can be said without looking at a branch. `None` if a branch must decide.
    pub fn outcome_without_work(&self) -> Option<Outcome> {
        const UNSEEN: &str =
            "the log does not show the lines that it wrote, and no commit of its own was found";
        match (self.repositories.is_empty(), self.has_unseen) {
            (false, _) => None,
            (true, true) => Some(Outcome::unknown(UNSEEN)),
            (true, false) => Some(Outcome::nothing()),
        }
    }

    pub(super) fn add_explained(&mut self, more: Explained) {
        if more.committed > 0 {
            let sum = self.explained.get_or_insert_default();
            sum.committed += more.committed;
            sum.logged += more.logged;
        }
    }

    pub fn lines(&self) -> u64 {
        self.repositories.values().map(RepositoryClaim::lines).sum()
    }
}

impl RepositoryClaim {
    /// A line that only moved from one file to another is none of these.
    pub fn net_lines(&self) -> LineCounts {
        let mut net = LineCounts::default();
        for file in self.files.values() {
            net.add_all(&file.lines, 1);
        }
        net
    }

    /// Where there are no lines, as after a rename, each file counts as one.
    pub fn lines(&self) -> u64 {
        match self.net_lines().len() {
            0 => self.files.values().filter(|file| file.result.is_some()).count() as u64,
            lines => lines as u64,
        }
    }
}
