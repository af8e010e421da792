//! One pass over a script's output, keeping the few lines that bear on what it did.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::commits::LoggedCommit;
use super::journal::Contents;
use super::lines::{
    defers_merge, has_nothing_to_run, is_denial, is_error_message, is_file_count, is_file_denial,
    is_gh_clean_up, is_gh_error, is_hash, is_status_entry, jj_commit, on_screen, renamed,
    reports_failure, summary,
};
use super::openings::{self, Opening};
use super::role::Role;
use super::shell::Script;
use super::{gh, git, paths};
use crate::sessions::event::Output;

/// The most that is kept of each kind of line.
const MAX_KEPT: usize = 1024;
/// Git and gh say what matters at the start of a line.
const MAX_LINE: usize = 2048;

#[derive(Default)]
pub struct OutputFacts {
    /// Lines such as `[main 1a2b3c4] subject`.
    pub summaries: Vec<LoggedCommit>,
    /// Those of them that git's count of changed files followed.
    pub full_summaries: Vec<LoggedCommit>,
    /// One of them is the first commit of a repository.
    pub root_commit: bool,
    /// What git said of each commit's files, with the hash of the summary before it, if any.
    listings: Vec<(Option<Arc<str>>, Contents)>,
    /// The patches that `git am` applied.
    pub applied: Vec<LoggedCommit>,
    /// The first entries that `git log` or `git show` printed.
    pub logged: Vec<LoggedCommit>,
    /// The commits that jj showed as the working copy, and as its parent.
    pub jj_working_copies: Vec<LoggedCommit>,
    pub jj_parents: Vec<LoggedCommit>,
    /// How often a program that ran git for us made no commit, though its status may be 0.
    pub wrapper_refusals: usize,
    /// rtk said that git failed, though its own status may be 0.
    pub wrapped_git_failed: bool,
    /// The lines that follow a summary, which is all that `tail` may leave.
    pub commit_stats: bool,
    pub nothing_to_commit: usize,
    /// `git status` listed changes that wait for a commit.
    pub staged: bool,
    pub merges: usize,
    pub no_merge: bool,
    pub pushed: bool,
    pub patched: bool,
    /// Error messages of the shell, git and the file utilities.
    pub errors: Vec<String>,
    /// Lines that are the address of a pull request, an issue or a comment.
    pub urls: Vec<String>,
    /// What gh said it did, and what it found done already.
    pub gh_done: Vec<String>,
    pub gh_already: Vec<String>,
    pub gh_errors: Vec<String>,
    pub names_hook: bool,
    /// Some line reads as if a sandbox were in the way.
    pub denial: bool,
    /// The lines of a failed script that say that a file could not be written.
    pub denials: Vec<String>,
    pub nothing_to_run: bool,
    pub merge_deferred: bool,
    /// Inline Python raised an exception.
    pub traceback: bool,
    pub any_output: bool,
    /// The script's own `echo` lines that appeared.
    pub echoed: BTreeSet<String>,
    pub clipped: bool,
    asks_gh: bool,
    has_failed: bool,
    previous: Previous,
}

/// Git says these when a push or a fetch fails, and never when a commit does.
const TRANSFER_WORDS: &[&str] = &[
    "authentication failed",
    "could not read username",
    "does not appear to be a git repository",
    "failed to push",
    "fetch failed",
    "no configured push destination",
    "no upstream",
    "remote end",
    "remote ref",
    "remote rejected",
    "remote repository",
    "remote: ",
    "rpc failed",
    "unable to access 'http",
    "[rejected]",
];

/// Words of failure in the lines that have no known shape. They take long to look for and seldom
/// decide anything, so they have a pass of their own.
#[derive(Default)]
pub struct FailureWords {
    pub anywhere: bool,
    /// In a line that tells of a push or a fetch.
    pub about_transfer: bool,
    /// In any other line.
    pub apart_from_transfers: bool,
    /// In such a line that came from git, or speaks of a hook.
    pub about_git: bool,
    pub in_ci_step: bool,
}

impl FailureWords {
    pub fn gather(script: &Script, output: &dyn Output) -> Self {
        let mut failure_words = Self::default();
        let mut note = |line: &str| {
            if reports_failure(line) {
                let lower = line.to_ascii_lowercase();
                failure_words.anywhere = true;
                if TRANSFER_WORDS.iter().any(|words| lower.contains(words)) {
                    failure_words.about_transfer = true;
                } else {
                    failure_words.apart_from_transfers = true;
                    failure_words.about_git |= line.starts_with("fatal: ")
                        || lower.contains("commit")
                        || lower.contains("hook");
                }
                failure_words.in_ci_step |= line.contains("##[error]") || line.contains("FAIL");
            }
        };
        OutputFacts::gather_with(script, false, output, Some(&mut note));
        failure_words
    }
}

/// The kind of the line before, where it changes how a line is read.
#[derive(Default, PartialEq)]
enum Previous {
    #[default]
    Nothing,
    Summary,
    LogHeader,
    AlreadyExists,
}

/// What stays the same through one pass over the output.
struct Pass<'a, 'b> {
    script: &'a Script,
    echoes: &'a [&'a str],
    logs: bool,
    /// It is shown the lines that have no known shape.
    other: Option<&'b mut dyn FnMut(&str)>,
}

impl OutputFacts {
    pub fn gather(script: &Script, has_failed: bool, output: &dyn Output) -> Self {
        Self::gather_with(script, has_failed, output, None)
    }

    fn gather_with(
        script: &Script,
        has_failed: bool,
        output: &dyn Output,
        other: Option<&mut dyn FnMut(&str)>,
    ) -> Self {
        let echoes: Vec<&str> = script.steps.iter().filter_map(|step| step.echo()).collect();
        let logs = script.steps.iter().any(|step| matches!(step.role, Role::Log));
        let asks_gh = script.steps.iter().any(|step| matches!(step.role, Role::Gh(_)));
        let mut facts =
            Self { clipped: output.is_clipped(), asks_gh, has_failed, ..Self::default() };

        let mut pass = Pass { script, echoes: &echoes, logs, other };
        output.each_line(&mut |raw| facts.take(raw, &mut pass));
        facts
    }

    fn take(&mut self, raw: &str, Pass { script, echoes, logs, other }: &mut Pass<'_, '_>) {
        let shown = on_screen(&raw[..raw.floor_char_boundary(MAX_LINE)]);
        let line = shown.trim_ascii();
        if line.is_empty() || script.was_typed(line) {
            return;
        }
        self.any_output = true;
        // What came before an echo may have lacked its newline.
        let mut is_echo = false;
        for &echo in echoes.iter().filter(|&echo| line.ends_with(echo)) {
            is_echo |= echo.len() == line.len();
            self.echoed.insert(echo.to_owned());
        }
        if is_echo || is_status_entry(&shown) || *logs && self.read_log(&shown) || self.read(line) {
            return;
        }
        self.read_other(line);
        if let Some(visit) = other {
            visit(line);
        }
    }

    /// Whether an error message names `word`, as a program or as a file.
    pub fn error_names(&self, word: &str) -> bool {
        let names = |line: &String| {
            line.split([':', '\'', '‘', '’']).any(|part| {
                let part = part.trim();
                part == word
                    || part.strip_prefix("cannot create ").or(part.strip_prefix("can't read "))
                        == Some(word)
            })
        };
        self.errors.iter().any(names)
    }

    /// Takes the line if it has a known shape.
    fn read(&mut self, line: &str) -> bool {
        let previous = std::mem::take(&mut self.previous);
        if self.has_failed {
            let is_denial = is_denial(line);
            self.denial |= is_denial;
            if (is_denial || line.starts_with("Failed to ")) && is_file_denial(line) {
                keep(&mut self.denials, line);
            }
            self.nothing_to_run |= has_nothing_to_run(line);
        }
        openings::of(line).is_some_and(|opening| self.read_opening(line, opening, &previous))
            || self.asks_gh && self.read_gh(line, &previous)
    }

    fn read_opening(&mut self, line: &str, opening: (Opening, &str), previous: &Previous) -> bool {
        match opening {
            (Opening::Bracket, _) => {
                let Some(commit) = summary(line) else { return false };
                self.root_commit |= line.contains(" (root-commit) ");
                keep(&mut self.listings, (commit.hash.clone(), Contents::default()));
                keep(&mut self.summaries, commit);
                self.previous = Previous::Summary;
            }
            (Opening::Author, _) if *previous == Previous::Summary => {
                self.previous = Previous::Summary;
            }
            (Opening::FileChange, change) => {
                self.note_commit_stats(previous);
                let is_mode = |c: char| c.is_ascii_digit() || "=>".contains(c);
                let mut path = change;
                while let Some((_, rest)) =
                    path.split_once(' ').filter(|(word, _)| word.chars().all(is_mode))
                {
                    path = rest;
                }
                self.list_file(path.trim_matches('"'));
            }
            (Opening::FileLikeness, change) if line.ends_with("%)") => {
                self.note_commit_stats(previous);
                // A file that was moved into the journal, or out of it, is no mere note.
                if let Some([old, new]) = renamed(change) {
                    self.list_file(if paths::is_journal(&old, "") { &new } else { &old });
                }
            }
            (Opening::Digit, _) if is_file_count(line) => {
                self.note_commit_stats(previous);
                self.count_files(line.split(' ').next().and_then(|count| count.parse().ok()));
            }
            (Opening::Applying, subject) => {
                keep(&mut self.applied, LoggedCommit::new(None, Some(subject)))
            }
            (Opening::PatchFailed, _) => {
                self.applied.pop();
            }
            (Opening::NothingToCommit, _) => self.nothing_to_commit += 1,
            (Opening::Staged, "") => self.staged = true,
            (Opening::Merged, _) => self.merges += 1,
            (Opening::NoMerge, _) => self.no_merge = true,
            (Opening::Pushed, _) => self.pushed = true,
            (Opening::To, address) if !address.contains(' ') => self.pushed = true,
            (Opening::Remark, _) => {}
            (Opening::WrapperConfirmed, rest) => match rest.trim_start_matches(['✓', ' ']) {
                hash if is_hash(hash) => {
                    keep(&mut self.summaries, LoggedCommit::new(Some(hash), None))
                }
                _ => return false,
            },
            (Opening::WrapperFailed, _) => {
                self.wrapper_refusals += usize::from(line.contains(" commit"));
                self.wrapped_git_failed = true;
            }
            (Opening::WrapperRefused, _) => self.wrapper_refusals += 1,
            (Opening::JjWorkingCopy, _) => {
                if let Some(commit) = jj_commit(line) {
                    keep(&mut self.jj_working_copies, commit);
                }
            }
            (Opening::JjParent, _) => {
                if let Some(commit) = jj_commit(line) {
                    keep(&mut self.jj_parents, commit);
                }
            }
            // These are noted, and may be words of failure too.
            (other, _) => {
                self.patched |= other == Opening::Patched;
                self.traceback |= other == Opening::Traceback;
                self.names_hook |= other == Opening::Hook;
                return false;
            }
        }
        true
    }

    fn note_commit_stats(&mut self, previous: &Previous) {
        self.commit_stats = true;
        if let Some(commit) = self.summaries.last().filter(|_| *previous == Previous::Summary) {
            keep(&mut self.full_summaries, commit.clone());
        }
    }

    fn count_files(&mut self, count: Option<usize>) {
        if self.listings.last().is_none_or(|(_, contents)| contents.count.is_some()) {
            keep(&mut self.listings, (None, Contents::default()));
        }
        if let Some((_, contents)) = self.listings.last_mut() {
            contents.count = count;
        }
    }

    fn list_file(&mut self, path: &str) {
        if self.listings.last().is_none_or(|(_, contents)| contents.is_listed_in_full()) {
            keep(&mut self.listings, (None, Contents::default()));
        }
        if let Some((_, contents)) = self.listings.last_mut() {
            contents.list(path);
        }
    }

    /// What git said of the files in the commit with this hash, or in one whose summary is missing.
    pub fn contents_of(&self, hash: Option<&str>) -> Contents {
        let listing = self.listings.iter().find(|(listed, _)| listed.as_deref() == hash);
        listing.map(|(_, contents)| contents.clone()).unwrap_or_default()
    }

    fn read_gh(&mut self, line: &str, previous: &Previous) -> bool {
        let names_item = || line.contains("ull request") || line.contains("ssue ");
        // Graphite and rtk put words around the address.
        let created = line.strip_suffix(" (created)").or(line.strip_prefix("ok created "));
        let line = created.and_then(|words| words.rsplit(' ').next()).unwrap_or(line);
        if defers_merge(line) {
            self.merge_deferred = true;
        } else if line.starts_with("http")
            && !line.contains(' ')
            && gh::Item::at(line).is_some()
            && *previous != Previous::AlreadyExists
        {
            keep(&mut self.urls, line);
        } else if line.contains("already exists") && names_item() {
            self.previous = Previous::AlreadyExists;
            keep(&mut self.gh_errors, line);
        } else if line.starts_with('!') && line.contains(" already ") && names_item() {
            keep(&mut self.gh_already, line);
        } else if line.starts_with('✓') && (names_item() || line.to_lowercase().contains("merged"))
            || is_gh_clean_up(line)
        {
            keep(&mut self.gh_done, line);
        } else {
            return false;
        }
        true
    }

    fn read_other(&mut self, line: &str) {
        if is_error_message(line) {
            keep(&mut self.errors, line);
        }
        if self.asks_gh && is_gh_error(line) {
            keep(&mut self.gh_errors, line);
        }
    }

    /// Takes the line if it belongs to an entry of `git log`, in the short or the default format.
    fn read_log(&mut self, line: &str) -> bool {
        let entry = |hash: &str, subject: Option<&str>| LoggedCommit::new(Some(hash), subject);
        let mut words = line.trim_start_matches("* ").trim_end().splitn(2, ' ');
        let (first, rest) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let second = rest.split(' ').next().unwrap_or_default();
        if first == "commit" && is_hash(second) {
            keep(&mut self.logged, entry(second, None));
            self.previous = Previous::LogHeader;
        } else if is_hash(first) && !rest.is_empty() {
            let undecorated = rest.strip_prefix("(HEAD").and_then(|rest| rest.split_once(") "));
            keep(&mut self.logged, entry(first, Some(undecorated.map_or(rest, |split| split.1))));
        } else if self.previous != Previous::LogHeader {
            return false;
        } else if let Some((last, subject)) = self.logged.last_mut().zip(line.strip_prefix("    "))
        {
            last.subject = Some(subject.trim().into());
            self.previous = Previous::Nothing;
        }
        true
    }

    /// The entry of `git log` that has the subject `given`.
    pub fn logged_as(&self, given: &str) -> Option<&LoggedCommit> {
        self.logged.iter().find(|entry| {
            entry.subject.as_deref().is_some_and(|printed| {
                printed == given
                    || (given.len() > 8 || !paths::is_known(given))
                        && git::subject_fits(given, printed)
            })
        })
    }
}

/// Whether any line is git's summary of a commit. This is quicker than gathering all facts.
pub fn has_summary(output: &dyn Output) -> bool {
    let mut has_summary = false;
    output.each_line(&mut |line| {
        if !has_summary {
            let shown = on_screen(&line[..line.floor_char_boundary(MAX_LINE)]);
            has_summary = summary(shown.trim_ascii()).is_some();
        }
    });
    has_summary
}

fn keep<T>(kept: &mut Vec<T>, item: impl Into<T>) {
    if kept.len() < MAX_KEPT {
        kept.push(item.into());
    }
}
