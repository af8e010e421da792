//! The shapes of the lines that git, gh, shells and terminals print.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::commits::LoggedCommit;
use super::{paths, programs};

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
/// This pattern and the next are in lower case, since ignoring case is slower.
const FAILURE: &str =
    "fatal|error|fail|reject|abort|denied|refus|blocked|forbidden|not allowed|not found";

/// What a command says when a sandbox keeps it from a file or the network.
const DENIAL: &str = "not permitted|permission denied|read-only file system|sandbox\
    |error connecting|could not resolve host|no such host|network is unreachable|name resolution\
    |enotfound|eai_again|eperm";
/// What a task runner or an interpreter says when it has nothing to run.
const NOTHING_TO_RUN: &str = "Missing script|No rule to make target|No targets specified\
    |no such command|python[0-9.]*: (No module named|can't open file)|no task .* found\
    |could not find `Cargo.toml`";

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
    PATCH.iter().any(|prefix| line.starts_with(prefix))
        || WORDS.iter().any(|words| lower.contains(words))
}

pub fn has_nothing_to_run(line: &str) -> bool {
    static WORDS: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(NOTHING_TO_RUN));
    WORDS.as_ref().is_some_and(|words| words.is_match(line.as_bytes()))
}

/// Whether the line has words of failure, other than in a count such as `0 failed`.
pub fn reports_failure(line: &str) -> bool {
    if !has_failure_word(line) {
        return false;
    }
    let words = line.split_whitespace();
    let with_previous = std::iter::once("").chain(words.clone()).zip(words);
    let mut counts = with_previous.filter(|(_, word)| has_failure_word(word)).peekable();
    // A phrase such as `not found` spans two words, so no single word matches.
    counts.peek().is_none() || counts.any(|(count, _)| !matches!(count, "0" | "no" | "No"))
}

fn has_failure_word(text: &str) -> bool {
    static WORDS: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(FAILURE));
    WORDS.as_ref().is_some_and(|words| words.is_match(&text.as_bytes().to_ascii_lowercase()))
}

/// Whether gh failed to leave or delete a branch, which it tries only after merging it.
pub fn is_gh_clean_up(line: &str) -> bool {
    let failed_to_delete = line.starts_with("failed to delete local branch")
        || line.starts_with("failed to delete remote branch");
    let git_failed = line.starts_with("failed to run git: ")
        && !line.contains("not a git repository")
        && !line.contains("dubious ownership");
    failed_to_delete || git_failed
}

/// Reads `[branch (root-commit) 1a2b3c4] subject`. The words before the hash may be translated.
pub fn summary(line: &str) -> Option<LoggedCommit> {
    let line = line.strip_prefix('[')?;
    line.match_indices(']').find_map(|(at, _)| {
        let (place, hash) = line[..at].rsplit_once(' ')?;
        let subject = &line[at + 1..];
        let is_branch = !place.is_empty() && !place.contains([':', '[']);
        let is_subject = subject.is_empty() || subject.starts_with(' ');
        if !is_branch || !is_hash(hash) || !is_subject {
            return None;
        }
        let branch = place.split(' ').next().map(Into::into);
        Some(LoggedCommit { branch, ..LoggedCommit::new(Some(hash), Some(subject.trim())) })
    })
}

/// Reads what follows the label in jj's `Parent commit (@-): change hash bookmarks | subject`.
pub fn jj_commit(line: &str) -> Option<LoggedCommit> {
    let mut words = line.split_once(": ")?.1.splitn(3, ' ');
    let change = words.next()?;
    let hash = words.next().filter(|word| is_hash(word))?;
    let rest = words.next()?;
    let subject = rest.split_once(" | ").map_or(rest, |(_, subject)| subject);
    let is_blank = subject.starts_with("(empty)") || subject.ends_with("(no description set)");
    if is_blank {
        return None;
    }
    let change = Some(change.into());
    Some(LoggedCommit { change, ..LoggedCommit::new(Some(hash), Some(subject)) })
}

/// Whether gh says that it has left the merge for later.
pub fn defers_merge(line: &str) -> bool {
    ["merge queue", "queued to merge", "will be automatically merged"]
        .iter()
        .any(|words| line.contains(words))
}

/// Whether the line is in the list of flags that follows a usage error.
fn is_flag_help(line: &str) -> bool {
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

/// Whether the line is an error message of a shell, git or a utility, as in `cp: cannot stat`.
pub fn is_error_message(line: &str) -> bool {
    const OTHER_SOURCES: &[&str] = &["fatal", "error", "(eval)", "grep", "rg", "diff", "find"];
    let Some(colon) = line.find(':') else { return false };
    let source = paths::name(&line[..colon]).trim_start_matches('-');
    let is_known = programs::is_shell(source)
        || programs::is_file_utility(source)
        || OTHER_SOURCES.contains(&source);
    is_known && line[colon..].contains(": ")
}

/// Whether the line is one with which gh reports an error, or a part of its usage text.
pub fn is_gh_error(line: &str) -> bool {
    GH_ERROR.iter().any(|prefix| line.starts_with(prefix)) || is_flag_help(line)
}

/// Whether the line is a file in `git status`, whose name may hold any word.
pub fn is_status_entry(line: &str) -> bool {
    let has_code = matches!(
        line.get(..3),
        Some("?? " | " M " | "M  " | "MM " | "A  " | "AM " | " D " | "D  " | "R  " | "## ")
    );
    has_code || line.starts_with('\t')
}

/// The line as a terminal leaves it: without escape codes and what a carriage return overwrote.
pub fn on_screen(line: &str) -> Cow<'_, str> {
    let line = line.trim_ascii_end();
    if memchr::memchr2(b'\x1b', b'\r', line.as_bytes()).is_none() {
        return line.into();
    }
    without_controls(line).into()
}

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
