//! The one interpretation of work: actions in, signals out, whichever harness recorded them.
//!
//! `shell` turns a script into steps, `facts` picks what matters from its output, and `verdict`
//! weighs the two. The rules are listed in `docs/reference/grading.md`.

mod answers;
mod args;
mod commits;
pub mod edits;
mod facts;
mod gh;
mod git;
pub mod github_tools;
mod journal;
mod lines;
mod openings;
pub mod patch;
pub mod paths;
mod python;
mod reach;
mod refusals;
mod retries;
mod rewriters;
mod scratch;
mod shell;
mod signals;
pub mod suspicion;
#[cfg(test)]
mod tests;
mod verdict;
mod writers;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::json::with_json;
use crate::sessions::event::{Action, Change, Edit, Operation, Outcome};
use crate::util::address::Address;
use crate::util::hash;
use commits::Commits;
pub use commits::Made;
pub use edits::Edits;
use journal::{Preparation, Uncommitted};
use refusals::Refusal;
use retries::{Attempt, Failures};
use scratch::{FolderFact, Folders};
use shell::{Script, Step};
pub use shell::{in_powershell, script_of};
pub use signals::{Commit, Signals};
use verdict::{Delivery, Verdict};

/// Raised whenever the same actions would give different signals.
pub const REVISION: u32 = 3;

/// Tools beyond this many are counted together, so that invented names cannot fill memory.
const MAX_TOOLS: usize = 1024;
const MAX_REMOTES: usize = 16;

pub const LOST: &str = "call-without-result";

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
    /// Files and patterns that may have been written.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    doubtful_files: BTreeSet<String>,
    #[serde(skip_serializing_if = "Uncommitted::is_empty")]
    uncommitted: Uncommitted,
    /// Whether a write was not permitted, and whether a commit or a request to GitHub was not.
    was_refused_a_write: bool,
    was_refused_a_delivery: bool,
    /// `None` unless outcomes are wanted.
    edits: Option<Edits>,
    commits: Commits,
    #[serde(skip_serializing_if = "Folders::is_empty")]
    folders: Folders,
    /// The addresses of the pull requests that were opened.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pull_requests: BTreeSet<String>,
    /// The git remotes that the log names. They help to find a clone on another machine.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    remotes: BTreeSet<Address>,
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
    has_uncommitted_writes: bool,
    #[serde(skip)]
    now: Timestamp,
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

    /// When the actions that follow took place.
    pub fn set_time(&mut self, now: Timestamp) {
        self.now = now;
    }

    pub fn has_actions(&self) -> bool {
        self.actions > 0
    }

    /// Tallies one action. Returns a label if it may have delivered something that cannot be seen.
    pub fn add<'a>(&mut self, action: Action<'a>, start_dir: Option<&str>) -> Option<&'static str> {
        let Action { operation, outcome, output } = action;
        if outcome == Outcome::Cancelled {
            return None;
        }
        let start = &paths::resolved("", start_dir.unwrap_or_default());
        let base = |dir: &'a Option<String>| match dir.as_deref() {
            Some(dir) if dir != start => paths::resolved(start, dir),
            _ => Cow::Borrowed(&**start),
        };
        if !self.has_actions() {
            self.folders.note(&FolderFact::Checkout(start.to_string()));
        }
        self.actions += 1;
        match operation {
            Operation::Command { script, dir } => {
                let script = shell::unwrapped(script);
                let read = shell::read(&script, &base(dir), start, outcome);
                self.add_script(&script, read.as_deref(), action, start)
            }
            Operation::Typed { into, earlier, text, dir } => {
                let read = shell::read_typed(into, earlier, text, &base(dir));
                self.add_script(text.trim(), read.as_deref(), action, start)
            }
            Operation::Write { paths, edits, dir } => {
                if edits.iter().any(|edit| edit.change == Change::Delete) {
                    self.prepare(Preparation::UnseenChange, start);
                }
                let named = paths.iter().map(String::as_str);
                self.add_edit(named, || edits.clone(), &base(dir), action, start)
            }
            Operation::Patch { text, dir } => {
                let mut written = patch::written(text).peekable();
                let unseen = outcome == Outcome::SUCCESS
                    && written.peek().is_none_or(|path| path.is_empty())
                    && !patch::names_a_file(text);
                if patch::deletes(text) {
                    self.prepare(Preparation::UnseenChange, start);
                }
                self.add_edit(written, || patch::edits(text), &base(dir), action, start)
                    .or(unseen.then_some("patch-without-path"))
            }
            Operation::GitHub { tool, arguments } => {
                let verdict = with_json(arguments, |arguments| {
                    github_tools::verdict(tool, arguments, outcome, output, start)
                });
                self.attempt(&[hash::chain(hash::of(tool), arguments)], &[], verdict.attempt);
                self.add_verdict(verdict, start)
            }
            Operation::Other { fingerprint } => {
                self.attempt(&[*fingerprint], &[], outcome.into());
                None
            }
        }
    }

    /// Failing in the sandbox and then asking to leave it is how some harnesses ask for permission.
    pub fn escalate(&mut self, script: &str) {
        if self.failures.pardon(hash::of(&shell::unwrapped(script))) {
            self.actions = self.actions.saturating_sub(1);
            self.failed_actions = self.failed_actions.saturating_sub(1);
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

    pub fn signals(&self, start_dir: Option<&str>) -> Signals {
        let start = paths::resolve("", start_dir.unwrap_or_default());
        let (mut journal_paths, mut file_writes) = self.notes_and_others(&self.files, &start);
        let (doubtful_notes, doubtful_others) = self.notes_and_others(&self.doubtful_files, &start);
        journal_paths.extend(doubtful_notes);
        // Doubtful writes show that a session was not idle, and no more: they may all be one file.
        if file_writes.is_empty() {
            file_writes.extend(doubtful_others.into_iter().next());
        }
        let commits = self.commits.all().iter().filter(|made| self.counts(made, &start));
        let commits = Vec::from_iter(commits.map(Made::commit));
        Signals {
            tool_calls: self.tool_calls.clone(),
            actions: self.actions,
            failed_actions: self.failed_actions,
            retries: self.retries,
            file_writes: file_writes.into_iter().collect(),
            journal_paths: journal_paths.into_iter().collect(),
            ci_fixed: self.ci_fixed && !commits.is_empty(),
            commits,
            prs_opened: self.prs_opened.count(),
            prs_merged: self.prs_merged.count(),
            issues_closed: self.issues_closed.count(),
            comments: self.comments,
        }
    }

    /// Splits files into journal notes and others, relative to `start` and without scratch files.
    fn notes_and_others(
        &self,
        files: &BTreeSet<String>,
        start: &str,
    ) -> (BTreeSet<String>, BTreeSet<String>) {
        let kept = files.iter().filter(|path| !self.folders.is_scratch(path, start));
        kept.map(|path| paths::relative(path, start).to_owned())
            .partition(|path| paths::is_journal(path, start))
    }

    /// Whether it was refused an attempt to deliver, and no other attempt got through.
    pub fn was_always_refused(&self, start_dir: Option<&str>) -> bool {
        if !self.was_refused_a_write && !self.was_refused_a_delivery {
            return false;
        }
        let start = paths::resolve("", start_dir.unwrap_or_default());
        let signals = self.signals(start_dir);
        // A formatter that has nothing to change succeeds even where nothing can be written.
        let has_written = if self.was_refused_a_write {
            self.files.iter().any(|file| self.earns(file, &start))
        } else {
            !signals.file_writes.is_empty()
        };
        let on_github =
            signals.prs_opened + signals.prs_merged + signals.issues_closed + signals.comments;
        !has_written && signals.commits.is_empty() && on_github == 0
    }

    /// The commits that were made, and earn nothing.
    pub fn uncounted_commits(&self, start_dir: Option<&str>) -> Vec<Commit> {
        let start = paths::resolve("", start_dir.unwrap_or_default());
        self.commits
            .all()
            .iter()
            .filter(|made| !self.counts(made, &start))
            .map(Made::commit)
            .collect()
    }

    /// Without what a repository would not hold.
    pub fn into_edits_and_commits(mut self, start_dir: Option<&str>) -> (Edits, Vec<Made>) {
        let start = paths::resolve("", start_dir.unwrap_or_default());
        let mut edits = self.edits.take().unwrap_or_default();
        edits.files.retain(|path, _| self.earns(path, &start));
        let commits =
            self.commits.all().iter().filter(|made| {
                !made.is_only_notes() && !self.folders.is_throwaway(&made.dir, &start)
            });
        (edits, commits.map(|made| Made { contents: None, ..made.clone() }).collect())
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

    fn counts(&self, commit: &Made, start: &str) -> bool {
        !commit.is_uncounted
            && !commit.is_only_notes()
            && !self.folders.is_throwaway(&commit.dir, start)
    }

    fn earns(&self, file: &str, start: &str) -> bool {
        !self.folders.is_scratch(file, start) && !paths::is_journal(file, start)
    }

    fn count_calls(&mut self, tool: &str, calls: u64) {
        if let Some(count) = self.tool_calls.get_mut(tool) {
            *count += calls;
        } else {
            let name = if self.tool_calls.len() < MAX_TOOLS { tool } else { "(other)" };
            *self.tool_calls.entry(name.to_owned()).or_default() += calls;
        }
    }

    fn add_edit<'a>(
        &mut self,
        named: impl Iterator<Item = &'a str>,
        edits: impl FnOnce() -> Vec<Edit>,
        dir: &str,
        Action { outcome, output, .. }: Action<'_>,
        start: &str,
    ) -> Option<&'static str> {
        let files: Vec<String> = named.filter_map(|path| paths::file(dir, path)).collect();
        self.attempt(&file_keys(&files), &[], outcome.into());
        for refusal in refusals::of_edit(&files, outcome, output) {
            self.add_refusal(refusal, start);
        }
        let is_lost =
            outcome == Outcome::Lost && files.iter().any(|file| self.would_add(file, start));
        if matches!(outcome, Outcome::SUCCESS | Outcome::Unknown) {
            let edits = if self.keeps_lines() { edits::resolved(edits(), dir) } else { Vec::new() };
            for file in &files {
                self.prepare(Preparation::Wrote(file.clone()), start);
            }
            self.add_files(files, &edits);
        }
        is_lost.then_some(LOST)
    }

    fn add_script(
        &mut self,
        text: &str,
        script: Option<&Script>,
        action: Action<'_>,
        start: &str,
    ) -> Option<&'static str> {
        if self.keeps_lines() && text.contains("git push") {
            action.output.each_line(&mut |line| {
                if let Some(url) =
                    line.trim_end().strip_prefix("To ").filter(|it| !it.contains(' '))
                {
                    self.note_remote(url);
                }
            });
        }
        let command = [hash::of(text)];
        let Some(script) = script else {
            self.attempt(&command, &[], action.outcome.into());
            self.was_refused_a_delivery |=
                action.outcome == Outcome::Refused && verdict::names_a_delivery(text);
            return verdict::of_unparsed(text, action.outcome, action.output);
        };
        let may_deliver = |step: &Step| {
            step.can_deliver() || step.files().any(|file| self.would_add(file, start))
        };
        let is_lost = action.outcome == Outcome::Lost && script.steps.iter().any(may_deliver);
        let verdict = verdict::of(script, action.outcome, action.output);
        match file_keys(script.patched()).as_slice() {
            [] => self.attempt(&command, &file_keys(&verdict.files), verdict.attempt),
            patched => self.attempt(patched, &[], verdict.attempt),
        }
        let unseen = self.add_verdict(verdict, start);
        if is_lost { Some(LOST) } else { unseen }
    }

    /// Whether writing this file would change the signals.
    fn would_add(&self, file: &str, start: &str) -> bool {
        !self.files.contains(file) && !self.folders.is_scratch(file, start)
    }

    fn add_files(&mut self, files: Vec<String>, edits: &[Edit]) {
        self.edits.iter_mut().for_each(|all| all.add(&files, edits, self.now));
        self.has_uncommitted_writes |= !files.is_empty();
        self.files.extend(files);
    }

    /// Notes files and patterns that changed in a way that the log does not show.
    fn add_unseen(&mut self, files: &[String]) {
        if let Some(edits) = &mut self.edits {
            edits.add(files, &[], self.now);
        }
        self.has_uncommitted_writes |= !files.is_empty();
    }

    fn add_verdict(&mut self, mut verdict: Verdict, start: &str) -> Option<&'static str> {
        let patterns = verdict.edits.extract_if(.., |edit| paths::is_pattern(&edit.path));
        let deleted = patterns.filter(|edit| edit.change == Change::Delete).map(|edit| edit.path);
        self.add_unseen(&Vec::from_iter(deleted));
        self.add_files(verdict.files, &verdict.edits);
        self.add_unseen(&verdict.doubtful_files);
        self.doubtful_files.extend(verdict.doubtful_files);
        verdict.folders.iter().for_each(|fact| self.folders.note(fact));
        self.pull_requests.extend(verdict.pull_requests);
        for delivery in verdict.deliveries {
            self.deliver(delivery, start);
        }
        for refusal in verdict.refusals {
            self.add_refusal(refusal, start);
        }
        verdict.unseen
    }

    /// What would have earned nothing is no attempt to deliver.
    fn add_refusal(&mut self, refusal: Refusal, start: &str) {
        match refusal {
            Refusal::Write(file) => self.was_refused_a_write |= self.earns(&file, start),
            Refusal::DeniedWrite(file) => {
                self.was_refused_a_write |=
                    refusals::is_in_project(&file, start) && self.earns(&file, start);
            }
            Refusal::Commit => self.was_refused_a_delivery |= !self.uncommitted.has_only_notes(),
            Refusal::Other => self.was_refused_a_delivery = true,
        }
    }

    fn prepare(&mut self, preparation: Preparation, start: &str) {
        if let Preparation::Wrote(file) | Preparation::MayHaveWritten(file) = &preparation
            && self.folders.is_scratch(file, start)
        {
            return;
        }
        self.uncommitted.prepare(preparation, start, self.now);
    }

    fn attempt(&mut self, keys: &[u64], repaired: &[u64], attempt: Attempt) {
        self.failed_actions += u64::from(matches!(attempt, Attempt::Failed | Attempt::Denied));
        self.retries += u64::from(self.failures.note(keys, repaired, attempt));
    }

    fn deliver(&mut self, delivery: Delivery, start: &str) {
        match delivery {
            Delivery::Commit(commit) => {
                let commit = self.filled(commit, start);
                self.add_commit(commit);
            }
            Delivery::PossiblyEmptyCommit(commit) => {
                let mut commit = self.filled(commit, start);
                commit.is_uncounted |= !self.has_uncommitted_writes;
                self.add_commit(commit);
            }
            Delivery::Amend(amend) => {
                let amend = self.filled(amend, start);
                self.commits.amend(&amend);
                if amend.hash.is_some() {
                    self.add_commit(Made { contents: None, ..amend });
                }
            }
            Delivery::Preparation(preparation) => self.prepare(preparation, start),
            Delivery::Reset(dir, reset) => self.commits.reset(dir, reset),
            Delivery::Gh(gh::Act::OpenPr | gh::Act::OpenPrs, item) => self.prs_opened.add(item),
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

    /// The commit, with what the session had prepared for it.
    fn filled(&mut self, mut commit: Made, start: &str) -> Made {
        if let Some(contents) = &mut commit.contents {
            self.uncommitted.commit(contents, &commit.dir, start, self.now);
        }
        commit
    }

    fn add_commit(&mut self, commit: Made) {
        self.has_uncommitted_writes = false;
        let counts = !commit.is_uncounted && !commit.is_only_notes();
        if self.commits.add(commit) && counts {
            self.ci_fixed |= self.ci_log_read_at.is_some();
            self.committed_at = Some(self.now);
        }
    }
}

fn file_keys<'a>(files: impl IntoIterator<Item = &'a String>) -> Vec<u64> {
    files.into_iter().map(|path| hash::chain(1, path)).collect()
}
