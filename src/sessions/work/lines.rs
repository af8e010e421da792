//! The shapes of the lines that git, gh, shells and terminals print. Those that every line is
//! tried against are inlined.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::args::among;
use super::commits::Made;
use super::{paths, shell};
use crate::util::bytes::has_any;
use crate::util::text::starts;

pub const GH_ERROR: &[&str] = &[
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
    "head branch \"",
    "accepts ",
    "Usage:",
    "ERROR",
    // The advice after a refusal, which may be all that `tail` leaves.
    "To have the pull request merged",
    "To use administrator privileges",
    "Run the following to resolve",
    "gh pr checkout ",
];
/// In lower case, as is the next. A pattern that ignores case is slower to build and to run.
const TROUBLE: &str =
    "fatal|error|fail|reject|abort|denied|refus|blocked|forbidden|not allowed|not found";

/// What a command says when a sandbox keeps it from a file or the network.
const DENIAL: &str = "not permitted|permission denied|read-only file system|sandbox|error connecting\
    |could not resolve host|no such host|network is unreachable|name resolution|enotfound|eai_again|eperm";
/// What a task runner or an interpreter says when it has nothing to run.
const NOTHING_TO_RUN: &str = "Missing script|No rule to make target|No targets specified|no such command\
    |python[0-9.]*: (No module named|can't open file)|no task .* found|could not find `Cargo.toml`";

fn pattern(text: &str) -> Option<Regex> {
    RegexBuilder::new(text).unicode(false).build().ok()
}

pub fn is_denial(line: &str) -> bool {
    static WORDS: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(DENIAL));
    WORDS.as_ref().is_some_and(|words| words.is_match(&line.as_bytes().to_ascii_lowercase()))
}

/// Whether the line says that a file could not be written for want of permission.
pub fn is_file_denial(line: &str) -> bool {
    const WORDS: &[&str] = &["read-only file system", "permission denied", "not permitted"];
    // Codex's `apply_patch` leaves out the system's reason.
    const PATCH: &[&str] = &["Failed to write file ", "Failed to create parent directories "];
    let lower = line.to_ascii_lowercase();
    starts(line, PATCH) || WORDS.iter().any(|words| lower.contains(words))
}

pub fn has_nothing_to_run(line: &str) -> bool {
    static WORDS: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(NOTHING_TO_RUN));
    WORDS.as_ref().is_some_and(|words| words.is_match(line.as_bytes()))
}

/// Whether the line has words of failure, other than to say that there was none.
pub fn is_trouble(line: &str) -> bool {
    let words = line.split_whitespace();
    let counted = std::iter::once("").chain(words.clone()).zip(words);
    let mut counts = counted.filter(|(_, word)| has_failure_word(word)).peekable();
    has_failure_word(line)
        && (counts.peek().is_none() || counts.any(|(count, _)| !among(count, "0 no No")))
}

fn has_failure_word(text: &str) -> bool {
    static WORDS: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(TROUBLE));
    WORDS.as_ref().is_some_and(|words| words.is_match(&text.as_bytes().to_ascii_lowercase()))
}

/// Whether gh failed to leave or delete a branch, which it tries only after merging it.
pub fn is_gh_clean_up(line: &str) -> bool {
    starts(line, &["failed to delete local branch", "failed to delete remote branch"])
        || line.starts_with("failed to run git: ")
            && !line.contains("not a git repository")
            && !line.contains("dubious ownership")
}

/// Reads `[branch (root-commit) 1a2b3c4] subject`. The words before the hash may be translated.
pub fn summary(line: &str) -> Option<Made> {
    let line = line.strip_prefix('[')?;
    line.match_indices(']').find_map(|(at, _)| {
        let (place, hash) = line[..at].rsplit_once(' ')?;
        let subject = &line[at + 1..];
        let is_branch = !place.is_empty() && !place.contains([':', '[']);
        (is_branch && is_hash(hash) && (subject.is_empty() || subject.starts_with(' '))).then(
            || Made {
                branch: place.split(' ').next().map(Into::into),
                ..Made::new(Some(hash), Some(subject.trim()))
            },
        )
    })
}

/// Reads what follows the label in jj's `Parent commit (@-): change hash bookmarks | subject`.
pub fn jj_commit(line: &str) -> Option<Made> {
    let mut words = line.split_once(": ")?.1.splitn(3, ' ');
    let (change, hash, rest) =
        (words.next()?, words.next().filter(|it| is_hash(it))?, words.next()?);
    let subject = rest.split_once(" | ").map_or(rest, |(_, subject)| subject);
    let is_blank = subject.starts_with("(empty)") || subject.ends_with("(no description set)");
    (!is_blank)
        .then(|| Made { change: Some(change.into()), ..Made::new(Some(hash), Some(subject)) })
}

/// Whether gh says that it has left the merge for later.
pub fn defers_merge(line: &str) -> bool {
    ["merge queue", "queued to merge", "will be automatically merged"]
        .iter()
        .any(|words| line.contains(words))
}

/// A line of the list of flags that follows a usage error.
pub fn is_flag_help(line: &str) -> bool {
    match line.as_bytes() {
        [b'-', b'-', letter, ..] | [b'-', letter, b',', b' ', ..] => letter.is_ascii_alphabetic(),
        _ => false,
    }
}

pub fn is_hash(word: &str) -> bool {
    (7..=64).contains(&word.len()) && word.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

pub fn is_file_count(line: &str) -> bool {
    let rest = &line[line.bytes().take_while(u8::is_ascii_digit).count()..];
    rest.starts_with(" file changed") || rest.starts_with(" files changed")
}

/// The paths before and after, in what follows `rename` in git's summary: `d/{a => b} (90%)`.
pub fn renamed(change: &str) -> Option<[String; 2]> {
    let (paths, _) = change.rsplit_once(" (")?;
    let (before, after) = paths.split_once(" => ")?;
    let (folder, old) = before.split_once('{').unwrap_or(("", before));
    let (new, rest) = after.split_once('}').unwrap_or((after, ""));
    Some([old, new].map(|middle| format!("{folder}{middle}{rest}")))
}

#[inline(always)]
pub fn is_complaint(line: &str) -> bool {
    has_any([b':'], line.as_bytes()) && names_speaker(line)
}

fn names_speaker(line: &str) -> bool {
    line.find(':').is_some_and(|colon| {
        let speaker = paths::name(&line[..colon]).trim_start_matches('-');
        (shell::is_shell(speaker)
            || shell::is_plain(speaker)
            || among(speaker, "fatal error (eval) grep rg diff find"))
            && line[colon..].contains(": ")
    })
}

/// A file as `git status` lists it, whose name may hold any word.
#[inline(always)]
pub fn is_status_entry(line: &str) -> bool {
    let codes = ["\t", "?? ", " M ", "M  ", "MM ", "A  ", "AM ", " D ", "D  ", "R  ", "## "];
    matches!(line.as_bytes(), [b'\t', ..] | [_, _, b' ', ..]) && starts(line, &codes)
}

/// The line as a terminal leaves it: without escape codes and what a carriage return overwrote.
#[inline(always)]
pub fn on_screen(line: &str) -> Cow<'_, str> {
    let line = line.trim_ascii_end();
    if !has_any([b'\x1b', b'\r'], line.as_bytes()) {
        return line.into();
    }
    without_controls(line).into()
}

#[cold]
fn without_controls(line: &str) -> String {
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
    shown.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default().to_owned()
}
