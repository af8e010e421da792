//! One pass over a script's output, keeping the few lines that bear on what it did.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::args::among;
use super::shell::{self, Role, Script};
use super::{Commit, gh, git, paths};
use crate::event::Output;

/// The most that is kept of each kind of line.
const MAX_KEPT: usize = 1024;
/// Git and gh say what matters at the start of a line.
const MAX_LINE: usize = 2048;

const NOTHING_TO_COMMIT: &[&str] =
    &["nothing to commit", "nothing added to commit", "no changes added to commit"];
const NO_MERGE: &[&str] = &["Already up", "Fast-forward", "Automatic merge"];
const PUSH: &[&str] = &[
    "To ",
    "Everything up-to-date",
    "error: failed to push",
    "error: src refspec",
    "fatal: No configured push",
    "fatal: The current branch",
    "fatal: Could not read from remote",
    "fatal: unable to access",
];
const GH_ERROR: &[&str] = &[
    "GraphQL:",
    "HTTP 4",
    "HTTP 5",
    "gh: ",
    "X ",
    "failed to ",
    "could not ",
    "pull request create failed",
    "no pull requests found",
    "unknown flag",
    "error connecting",
    "To get started with GitHub CLI",
    "must provide",
    "aborted: ",
    "none of the git remotes",
    "no git remotes",
];
const TROUBLE: &[&str] = &[
    "fatal",
    "error",
    "fail",
    "reject",
    "abort",
    "denied",
    "refus",
    "blocked",
    "forbidden",
    "not allowed",
    "not found",
];

#[derive(Default)]
pub struct Clues {
    /// Lines such as `[main 1a2b3c4] subject`.
    pub summaries: Vec<Commit>,
    /// The first entries that `git log` or `git show` printed.
    pub logged: Vec<Commit>,
    /// The lines that follow a summary, which is all that `tail` may leave.
    pub commit_stats: bool,
    pub nothing_to_commit: bool,
    pub merges: usize,
    pub no_merge: bool,
    pub pushed: bool,
    pub patched: bool,
    /// Error messages of the shell, git and the file utilities.
    pub complaints: Vec<String>,
    /// Lines that are the address of a pull request, an issue or a comment.
    pub urls: Vec<String>,
    /// What gh said it did, and what it found done already.
    pub gh_done: Vec<String>,
    pub gh_already: Vec<String>,
    pub gh_errors: Vec<String>,
    /// Some line has words of failure in it.
    pub trouble: bool,
    /// The script's own `echo` lines that appeared.
    pub echoed: BTreeSet<String>,
    pub clipped: bool,
    previous: Previous,
}

/// What the lines before lead one to expect.
#[derive(Default, PartialEq)]
enum Previous {
    #[default]
    Nothing,
    LogHeader,
    AlreadyExists,
}

impl Clues {
    pub fn gather(script: &Script, output: &dyn Output) -> Self {
        let echoes: BTreeSet<&str> = script.steps.iter().filter_map(|step| step.echo()).collect();
        let logs = script.steps.iter().any(|step| matches!(step.role, Role::Log));
        let mut clues = Self { clipped: output.is_clipped(), ..Self::default() };
        output.each_line(&mut |raw| {
            let shown = on_screen(&raw[..raw.floor_char_boundary(MAX_LINE)]);
            let line = shown.trim();
            if echoes.contains(line) {
                clues.echoed.insert(line.to_owned());
            } else if !(line.is_empty() || script.was_typed(line) || logs && clues.read_log(&shown))
            {
                clues.read(line);
            }
        });
        clues
    }

    /// Whether an error message names `word`, as a program or as a file.
    pub fn blames(&self, word: &str) -> bool {
        let names = |line: &String| {
            line.split([':', '\'', '‘', '’']).any(|part| {
                let part = part.trim();
                part == word
                    || part.strip_prefix("cannot create ").or(part.strip_prefix("can't read "))
                        == Some(word)
            })
        };
        self.complaints.iter().any(names)
    }

    fn read(&mut self, line: &str) {
        let starts = |openings: &[&str]| openings.iter().any(|opening| line.starts_with(opening));
        let exists = std::mem::take(&mut self.previous) == Previous::AlreadyExists;
        if let Some(commit) = summary(line) {
            return keep(&mut self.summaries, commit);
        }
        if gh::Item::at(line).is_some() && !line.contains(' ') && !exists {
            return keep(&mut self.urls, line);
        }
        if starts(&["create mode ", "delete mode "]) || is_file_count(line) {
            self.commit_stats = true;
            return;
        }
        self.nothing_to_commit |= starts(NOTHING_TO_COMMIT);
        self.merges += usize::from(line.starts_with("Merge made by "));
        self.no_merge |= starts(NO_MERGE);
        self.pushed |= starts(PUSH) && (!line.starts_with("To ") || line.matches(' ').count() == 1);
        self.patched |= line.starts_with("Success. Updated the following files");
        self.trouble = self.trouble || has_trouble(line);
        if is_complaint(line) {
            keep(&mut self.complaints, line);
        }
        if line.contains("already exists") && line.contains("pull request") {
            self.previous = Previous::AlreadyExists;
            keep(&mut self.gh_errors, line);
        } else if line.starts_with('!') && line.contains(" already ") {
            keep(&mut self.gh_already, line);
        } else if line.starts_with('✓') {
            keep(&mut self.gh_done, line);
        } else if starts(GH_ERROR) {
            keep(&mut self.gh_errors, line);
        }
    }

    /// Takes the line if it belongs to an entry of `git log`, in the short or the default format.
    fn read_log(&mut self, line: &str) -> bool {
        let entry = |hash: &str, subject: Option<&str>| Commit {
            hash: Some(hash.to_owned()),
            subject: subject.map(str::to_owned),
        };
        let mut words = line.trim_start_matches("* ").trim_end().splitn(2, ' ');
        let (first, rest) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let second = rest.split(' ').next().unwrap_or_default();
        if first == "commit" && is_hash(second) {
            keep(&mut self.logged, entry(second, None));
            self.previous = Previous::LogHeader;
        } else if is_hash(first) && first.len() >= 7 && !rest.is_empty() {
            let undecorated = rest.strip_prefix("(HEAD").and_then(|rest| rest.split_once(") "));
            keep(&mut self.logged, entry(first, Some(undecorated.map_or(rest, |split| split.1))));
        } else if self.previous != Previous::LogHeader {
            return false;
        } else if let Some((last, subject)) = self.logged.last_mut().zip(line.strip_prefix("    "))
        {
            last.subject = Some(subject.trim().to_owned());
            self.previous = Previous::Nothing;
        }
        true
    }

    /// The entry of `git log` that has the subject `given`.
    pub fn logged_as(&self, given: &str) -> Option<&Commit> {
        self.logged.iter().find(|entry| {
            entry.subject.as_ref().is_some_and(|printed| {
                printed == given
                    || (given.len() > 8 || !paths::is_known(given))
                        && git::subject_fits(given, printed)
            })
        })
    }
}

fn keep<T>(kept: &mut Vec<T>, item: impl Into<T>) {
    if kept.len() < MAX_KEPT {
        kept.push(item.into());
    }
}

/// Reads `[branch (root-commit) 1a2b3c4] subject`. The words before the hash may be translated.
fn summary(line: &str) -> Option<Commit> {
    let line = line.strip_prefix('[')?;
    line.match_indices(']').find_map(|(at, _)| {
        let (place, hash) = line[..at].rsplit_once(' ')?;
        let subject = &line[at + 1..];
        let is_branch = !place.is_empty() && !place.contains([':', '[']);
        (is_branch && is_hash(hash) && (subject.is_empty() || subject.starts_with(' '))).then(
            || Commit { hash: Some(hash.to_owned()), subject: Some(subject.trim().to_owned()) },
        )
    })
}

fn is_hash(word: &str) -> bool {
    (4..=64).contains(&word.len()) && word.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_file_count(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.starts_with(" file changed") || rest.starts_with(" files changed")
}

fn is_complaint(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(speaker, _)| {
        let speaker =
            paths::name(speaker.split(':').next().unwrap_or(speaker)).trim_start_matches('-');
        shell::is_shell(speaker) || shell::is_plain(speaker) || among(speaker, "fatal error")
    })
}

fn has_trouble(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    TROUBLE.iter().any(|word| line.contains(word))
}

/// The line as a terminal leaves it: without escape codes and what a carriage return overwrote.
fn on_screen(line: &str) -> Cow<'_, str> {
    let line = line.trim_end_matches('\r');
    if !line.contains('\x1b') {
        return line.rsplit('\r').next().unwrap_or(line).into();
    }
    let mut shown = String::new();
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => {
                match chars.next() {
                    Some('[') => chars.find(|c| ('@'..='~').contains(c)),
                    Some(']') => chars.find(|c| matches!(c, '\x07' | '\\')),
                    Some('(') => chars.next(),
                    _ => None,
                };
            }
            _ => shown.push(c),
        }
    }
    shown.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default().to_owned().into()
}
