//! Adds one action to the tally: what it wrote, what it delivered, and whether it failed.

use std::borrow::Cow;

use super::commits::LoggedCommit;
use super::home;
use super::journal::Preparation;
use super::refusals::{self, Refusal};
use super::retries::Attempt;
use super::scratch::FolderFact;
use super::shell::{self, Script, Step};
use super::tally::Work;
use super::verdict::{self, Delivery, Verdict};
use super::{edits, gh, github_tools, patch, paths};
use crate::json::with_json;
use crate::sessions::event::{Action, Change, Edit, Operation, Outcome, Output};
use crate::util::hash;

/// The label of a call whose result the log lacks, and which may have delivered something.
pub const LOST: &str = "call-without-result";

impl Work {
    /// Tallies one action. Returns a label if it may have delivered something that cannot be seen.
    pub fn add(&mut self, action: Action<'_>, start_dir: Option<&str>) -> Option<&'static str> {
        let Action { operation, outcome, output } = action;
        if outcome == Outcome::Cancelled {
            return None;
        }
        let start = &paths::resolved("", start_dir.unwrap_or_default());
        let expanded = home::expand_write(operation, start);
        let operation = expanded.as_ref().unwrap_or(operation);
        let base = |dir: &Option<String>| match dir.as_deref() {
            Some(dir) if dir != start => Cow::Owned(paths::resolve(start, dir)),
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
                self.add_script(&script, read.as_ref(), action, start)
            }
            Operation::Typed { into, earlier, text, dir } => {
                let read = shell::read_typed(into, earlier, text, &base(dir));
                self.add_script(text.trim(), read.as_ref(), action, start)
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

    /// Takes back the failure of a command that is now run outside the sandbox. Some harnesses ask
    /// for permission by failing first.
    pub fn escalate(&mut self, script: &str) {
        if let Some(attempt) = self.failures.forget_escalated(hash::of(&shell::unwrapped(script))) {
            self.actions = self.actions.saturating_sub(1);
            self.failed_actions = self.failed_actions.saturating_sub(attempt.has_failed().into());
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
            self.note_pushed_remotes(action.output);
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

    /// Remembers the remotes that `git push` names in its `To` lines.
    fn note_pushed_remotes(&mut self, output: &dyn Output) {
        output.each_line(&mut |line| {
            if let Some(url) = line.trim_end().strip_prefix("To ")
                && !url.contains(' ')
            {
                self.note_remote(url);
            }
        });
    }

    /// Whether writing this file would change the signals.
    fn would_add(&self, file: &str, start: &str) -> bool {
        !self.files.contains(file) && !self.folders.is_scratch(file, start)
    }

    fn add_files(&mut self, files: Vec<String>, edits: &[Edit]) {
        if let Some(all) = &mut self.edits {
            all.add(&files, edits, self.now);
        }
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
        let (mut files, mut edits) = (verdict.files, verdict.edits);
        home::expand(&mut files, &mut edits, start);
        self.add_files(files, &edits);
        self.add_unseen(&verdict.doubtful_files);
        self.doubtful_files.extend(verdict.doubtful_files);
        for fact in &verdict.folders {
            self.folders.note(fact);
        }
        self.pull_requests.extend(verdict.pull_requests);
        for delivery in verdict.deliveries {
            self.deliver(delivery, start);
        }
        for refusal in verdict.refusals {
            self.add_refusal(refusal, start);
        }
        verdict.unseen
    }

    /// Records a refusal, unless what was refused would have earned nothing.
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
        self.failed_actions += u64::from(attempt.has_failed());
        self.retries += u64::from(self.failures.note(keys, repaired, attempt));
    }

    fn deliver(&mut self, delivery: Delivery, start: &str) {
        match delivery {
            Delivery::Commit(commit) => {
                let commit = self.with_staged_files(commit, start);
                self.add_commit(commit);
            }
            Delivery::PossiblyEmptyCommit(commit) => {
                let mut commit = self.with_staged_files(commit, start);
                commit.is_uncounted |= !self.has_uncommitted_writes;
                self.add_commit(commit);
            }
            Delivery::Amend(amend) => {
                let amend = self.with_staged_files(amend, start);
                self.commits.amend(&amend);
                if amend.hash.is_some() {
                    self.add_commit(LoggedCommit { contents: None, ..amend });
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

    /// Returns the commit with the files that the session had written and staged for it.
    fn with_staged_files(&mut self, mut commit: LoggedCommit, start: &str) -> LoggedCommit {
        if let Some(contents) = &mut commit.contents {
            self.uncommitted.commit(contents, &commit.dir, start, self.now);
        }
        commit
    }

    fn add_commit(&mut self, commit: LoggedCommit) {
        self.has_uncommitted_writes = false;
        let counts = !commit.is_uncounted && !commit.is_only_notes();
        if self.commits.add(commit) && counts {
            self.ci_fixed |= self.ci_log_read_at.is_some();
            self.committed_at = Some(self.now);
        }
    }
}

/// The keys under which failed writes to these files are remembered.
fn file_keys<'a>(files: impl IntoIterator<Item = &'a String>) -> Vec<u64> {
    files.into_iter().map(|path| hash::chain(1, path)).collect()
}
