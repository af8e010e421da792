//! The running tally of a log's work, and how two tallies merge.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::commits::Commits;
use super::edits::Edits;
use super::gh;
use super::journal::Uncommitted;
use super::retries::Failures;
use super::scratch::Folders;
use crate::util::address::Address;

/// Tools beyond this many are counted together, so that invented names cannot fill memory.
const MAX_TOOLS: usize = 1024;
const MAX_REMOTES: usize = 16;

/// The running tally of one log file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub(super) tool_calls: BTreeMap<String, u64>,
    pub(super) actions: u64,
    pub(super) failed_actions: u64,
    pub(super) retries: u64,
    /// Absolute wherever the directory was known.
    pub(super) files: BTreeSet<String>,
    /// Files and patterns that may have been written.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) doubtful_files: BTreeSet<String>,
    #[serde(skip_serializing_if = "Uncommitted::is_empty")]
    pub(super) uncommitted: Uncommitted,
    /// Whether a write was not permitted, and whether a commit or a request to GitHub was not.
    pub(super) was_refused_a_write: bool,
    pub(super) was_refused_a_delivery: bool,
    /// `None` unless outcomes are wanted.
    pub(super) edits: Option<Edits>,
    pub(super) commits: Commits,
    #[serde(skip_serializing_if = "Folders::is_empty")]
    pub(super) folders: Folders,
    /// The addresses of the pull requests that were opened.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) pull_requests: BTreeSet<String>,
    /// The git remotes that the log names. They help to find a clone on another machine.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    remotes: BTreeSet<Address>,
    pub(super) prs_opened: gh::Items,
    pub(super) prs_merged: gh::Items,
    pub(super) issues_closed: gh::Items,
    pub(super) comments: u64,
    /// When a failed CI log was first read, and when the latest commit was made.
    pub(super) ci_log_read_at: Option<Timestamp>,
    pub(super) committed_at: Option<Timestamp>,
    pub(super) ci_fixed: bool,
    #[serde(skip)]
    pub(super) failures: Failures,
    #[serde(skip)]
    pub(super) has_uncommitted_writes: bool,
    #[serde(skip)]
    pub(super) now: Timestamp,
}

impl Work {
    pub fn new(keeps_lines: bool) -> Self {
        Self { edits: keeps_lines.then(Edits::default), ..Self::default() }
    }

    pub fn keeps_lines(&self) -> bool {
        self.edits.is_some()
    }

    /// Counts a call of `tool`.
    pub fn call(&mut self, tool: &str) {
        self.count_calls(tool, 1);
    }

    /// Sets the time of the actions that follow.
    pub fn set_time(&mut self, now: Timestamp) {
        self.now = now;
    }

    pub fn has_actions(&self) -> bool {
        self.actions > 0
    }

    pub fn note_remote(&mut self, url: &str) {
        if self.remotes.len() < MAX_REMOTES {
            self.remotes.extend(Address::parse(url));
        }
    }

    pub fn remotes(&self) -> &BTreeSet<Address> {
        &self.remotes
    }

    pub fn pull_requests(&self) -> Vec<String> {
        self.pull_requests.iter().cloned().collect()
    }

    /// Adds the tally of a sub-agent, or of another stretch of the same thread.
    pub fn merge(&mut self, other: &Self) {
        for (tool, &calls) in &other.tool_calls {
            self.count_calls(tool, calls);
        }
        self.actions += other.actions;
        self.failed_actions += other.failed_actions;
        self.retries += other.retries;
        self.files.extend(other.files.iter().cloned());
        self.doubtful_files.extend(other.doubtful_files.iter().cloned());
        self.was_refused_a_write |= other.was_refused_a_write;
        self.was_refused_a_delivery |= other.was_refused_a_delivery;
        self.folders.merge(&other.folders);
        match (&mut self.edits, &other.edits) {
            (Some(ours), Some(theirs)) => ours.merge(theirs),
            // An earlier release read it, and kept no lines.
            (Some(ours), None) => {
                let files = other.files.union(&other.doubtful_files).cloned();
                ours.add(&Vec::from_iter(files), &[], Timestamp::UNIX_EPOCH)
            }
            (None, _) => {}
        }
        self.pull_requests.extend(other.pull_requests.iter().cloned());
        self.remotes.extend(other.remotes.iter().cloned());
        self.commits.add_left_by(&other.uncommitted);
        for mut commit in other.commits.all().iter().cloned() {
            commit.add_left_by(&self.uncommitted);
            self.commits.add(commit);
        }
        self.uncommitted.merge(&other.uncommitted);
        self.prs_opened.merge(&other.prs_opened);
        self.prs_merged.merge(&other.prs_merged);
        self.issues_closed.merge(&other.issues_closed);
        self.comments += other.comments;
        self.ci_fixed |= other.ci_fixed || self.commits_after(other) || other.commits_after(self);
        self.ci_log_read_at = self.ci_log_read_at.into_iter().chain(other.ci_log_read_at).min();
        self.committed_at = self.committed_at.max(other.committed_at);
    }

    /// Whether this tally has a commit that followed the other's reading of a failed CI log.
    fn commits_after(&self, other: &Self) -> bool {
        other.ci_log_read_at.zip(self.committed_at).is_some_and(|(read, made)| read < made)
    }

    fn count_calls(&mut self, tool: &str, calls: u64) {
        if let Some(count) = self.tool_calls.get_mut(tool) {
            *count += calls;
        } else {
            let name = if self.tool_calls.len() < MAX_TOOLS { tool } else { "(other)" };
            *self.tool_calls.entry(name.to_owned()).or_default() += calls;
        }
    }
}
