//! The one interpretation of work: actions in, signals out, whichever harness recorded them.
//!
//! `shell` turns a script into steps, `facts` picks what matters from its output, and `verdict`
//! weighs the two. The rules are listed in `docs/work.md`.

mod args;
mod commits;
mod facts;
mod gh;
mod git;
mod lines;
pub mod patch;
mod paths;
mod python;
mod retries;
mod shell;
mod signals;
pub mod suspicion;
#[cfg(test)]
mod tests;
mod verdict;
mod writers;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::hash;
use crate::sessions::event::{Action, Operation, Outcome};
use commits::Commits;
use retries::{Attempt, Failures};
use shell::Script;
pub use shell::script_of;
pub use signals::{Commit, Signals};
use verdict::Delivery;

/// Raised whenever the same actions would give different signals.
pub const REVISION: u32 = 2;

/// Tools beyond this many are counted together, so that invented names cannot fill memory.
const MAX_TOOLS: usize = 1024;

/// The running tally of one log file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    tool_calls: BTreeMap<String, u64>,
    actions: u64,
    failed_actions: u64,
    retries: u64,
    /// Absolute wherever the directory was known.
    files: BTreeSet<String>,
    commits: Commits,
    prs_opened: gh::Items,
    prs_merged: gh::Items,
    issues_closed: gh::Items,
    comments: u64,
    /// When a failed CI log was first read, and when the latest commit was made.
    ci_log_read_at: Option<Timestamp>,
    committed_at: Option<Timestamp>,
    ci_fixed: bool,
    #[serde(skip)]
    failures: Failures,
    #[serde(skip)]
    now: Timestamp,
}

impl Work {
    /// Counts a call of `tool`.
    pub fn call(&mut self, tool: &str) {
        self.count_calls(tool, 1);
    }

    /// When the actions that follow took place.
    pub fn set_time(&mut self, now: Timestamp) {
        self.now = now;
    }

    pub fn has_actions(&self) -> bool {
        self.actions > 0
    }

    /// Tallies one action. Returns a label if it may have delivered something that cannot be seen.
    pub fn add(&mut self, action: Action<'_>, start_dir: Option<&str>) -> Option<&'static str> {
        let start_dir = start_dir.unwrap_or_default();
        let base =
            |dir: &Option<String>| paths::resolve(start_dir, dir.as_deref().unwrap_or_default());
        self.actions += 1;
        match action.operation {
            Operation::Command { script, dir } => {
                let script = shell::unwrapped(script);
                let read = shell::read(&script, &base(dir), start_dir, action.outcome);
                self.add_script(&script, read, action)
            }
            Operation::Typed { into, earlier, text, dir } => {
                let read = shell::read_typed(into, earlier, text, &base(dir));
                self.add_script(text.trim(), read, action)
            }
            Operation::Write { paths, dir } => {
                self.add_edit(paths.iter().map(String::as_str), &base(dir), action.outcome);
                None
            }
            Operation::Patch { text, dir } => {
                self.add_edit(patch::written(text), &base(dir), action.outcome);
                let unseen = action.outcome == Outcome::SUCCESS && !patch::names_a_file(text);
                unseen.then_some("patch-without-path")
            }
            Operation::Other { fingerprint } => {
                self.attempt(&[*fingerprint], &[], action.outcome.into());
                None
            }
        }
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
        for commit in other.commits.all() {
            self.commits.add(commit.clone());
        }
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

    pub fn signals(&self, start_dir: Option<&str>) -> Signals {
        let start = paths::resolve("", start_dir.unwrap_or_default());
        let files: BTreeSet<&str> =
            self.files.iter().map(|path| paths::relative(path, &start)).collect();
        let (journal_paths, file_writes) =
            files.into_iter().map(str::to_owned).partition(|path| paths::is_journal(path, &start));
        Signals {
            tool_calls: self.tool_calls.clone(),
            actions: self.actions,
            failed_actions: self.failed_actions,
            retries: self.retries,
            file_writes,
            journal_paths,
            commits: self.commits.all().to_vec(),
            prs_opened: self.prs_opened.count(),
            prs_merged: self.prs_merged.count(),
            issues_closed: self.issues_closed.count(),
            comments: self.comments,
            ci_fixed: self.ci_fixed,
        }
    }

    fn count_calls(&mut self, tool: &str, calls: u64) {
        if let Some(count) = self.tool_calls.get_mut(tool) {
            *count += calls;
        } else {
            let name = if self.tool_calls.len() < MAX_TOOLS { tool } else { "(other)" };
            *self.tool_calls.entry(name.to_owned()).or_default() += calls;
        }
    }

    fn add_edit<'a>(&mut self, named: impl Iterator<Item = &'a str>, dir: &str, outcome: Outcome) {
        let files: Vec<String> = named.filter_map(|path| paths::file(dir, path)).collect();
        self.attempt(&file_keys(&files), &[], outcome.into());
        if matches!(outcome, Outcome::SUCCESS | Outcome::Unknown) {
            self.files.extend(files);
        }
    }

    fn add_script(
        &mut self,
        text: &str,
        script: Option<Script>,
        action: Action<'_>,
    ) -> Option<&'static str> {
        let command = [hash::of(text)];
        let Some(script) = script else {
            self.attempt(&command, &[], action.outcome.into());
            return verdict::of_unparsed(text, action.outcome, action.output);
        };
        let found_nothing = action.outcome == Outcome::Exited(1) && script.ends_in_question;
        let attempt = if found_nothing { Attempt::Succeeded } else { action.outcome.into() };
        let verdict = verdict::of(&script, action.outcome, action.output);
        match file_keys(script.patched()).as_slice() {
            [] => self.attempt(&command, &file_keys(&verdict.files), attempt),
            patched => self.attempt(patched, &[], attempt),
        }
        self.files.extend(verdict.files);
        for delivery in verdict.deliveries {
            self.deliver(delivery);
        }
        verdict.unseen
    }

    fn attempt(&mut self, keys: &[u64], repaired: &[u64], attempt: Attempt) {
        self.failed_actions += u64::from(attempt == Attempt::Failed);
        self.retries += u64::from(self.failures.note(keys, repaired, attempt));
    }

    fn deliver(&mut self, delivery: Delivery) {
        match delivery {
            Delivery::Commit(commit) => self.add_commit(commit),
            Delivery::Gh(gh::Act::OpenPr, item) => self.prs_opened.add(item),
            Delivery::Gh(gh::Act::MergePr | gh::Act::AutoMergePr, item) => {
                self.prs_merged.add(item);
            }
            Delivery::Gh(gh::Act::CloseIssue, item) => self.issues_closed.add(item),
            Delivery::Gh(gh::Act::OpenIssue | gh::Act::Comment | gh::Act::Review, _) => {
                self.comments += 1;
            }
            Delivery::Gh(gh::Act::ReadFailedLog | gh::Act::ReadLog, _) => {
                self.ci_log_read_at.get_or_insert(self.now);
            }
        }
    }

    fn add_commit(&mut self, commit: Commit) {
        if self.commits.add(commit) {
            self.ci_fixed |= self.ci_log_read_at.is_some();
            self.committed_at = Some(self.now);
        }
    }
}

fn file_keys<'a>(files: impl IntoIterator<Item = &'a String>) -> Vec<u64> {
    files.into_iter().map(|path| hash::chain(1, path)).collect()
}
