//! Reads a session's signals, edits and commits from its tally, without what earns nothing.

use std::collections::BTreeSet;

use super::commits::LoggedCommit;
use super::edits::Edits;
use super::paths;
use super::signals::{Commit, Signals};
use super::tally::Work;

impl Work {
    pub fn signals(&self, start_dir: Option<&str>) -> Signals {
        let start = paths::resolve("", start_dir.unwrap_or_default());
        let (mut journal_paths, mut file_writes) = self.notes_and_others(&self.files, &start);
        let (doubtful_notes, doubtful_others) = self.notes_and_others(&self.doubtful_files, &start);
        journal_paths.extend(doubtful_notes);
        // Doubtful writes show that a session was not idle, and no more: they may all be one file.
        if file_writes.is_empty() {
            file_writes.extend(doubtful_others.into_iter().next());
        }
        let commits = self.commits.all().iter().filter(|commit| self.counts(commit, &start));
        let commits = Vec::from_iter(commits.map(LoggedCommit::commit));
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

    /// Whether an attempt to deliver was refused, and no other attempt got through.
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
            .filter(|commit| !self.counts(commit, &start))
            .map(LoggedCommit::commit)
            .collect()
    }

    /// The edits and commits, without the notes and scratch files that no outcome counts.
    pub fn into_edits_and_commits(mut self, start_dir: Option<&str>) -> (Edits, Vec<LoggedCommit>) {
        let start = paths::resolve("", start_dir.unwrap_or_default());
        let mut edits = self.edits.take().unwrap_or_default();
        edits.files.retain(|path, _| self.earns(path, &start));
        let commits = self.commits.all().iter().filter(|commit| {
            !commit.is_only_notes() && !self.folders.is_throwaway(&commit.dir, &start)
        });
        (edits, commits.map(|commit| LoggedCommit { contents: None, ..commit.clone() }).collect())
    }

    fn counts(&self, commit: &LoggedCommit, start: &str) -> bool {
        !commit.is_uncounted
            && !commit.is_only_notes()
            && !self.folders.is_throwaway(&commit.dir, start)
    }

    /// Whether writing this file counts as work.
    pub(super) fn earns(&self, file: &str, start: &str) -> bool {
        !self.folders.is_scratch(file, start) && !paths::is_journal(file, start)
    }
}
