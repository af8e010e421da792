//! Looks for the making of a commit in a log's raw bytes, which no reader can misread.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;

use memchr::memmem;

use super::source::LogFile;

const SHORT_HASH: usize = 7;
/// A shorter subject turns up by chance.
const SHORTEST_SUBJECT: usize = 6;
/// Room for `git commit -m "$(cat <<'EOF'` before a subject.
const COMMAND_REACH: usize = 48;
/// A few commits make the case as well as many.
const MAX_SOUGHT: usize = 32;
const MAX_BYTES_PER_LOG: u64 = 64 << 20;

pub struct Sought<'a> {
    pub hash: &'a str,
    pub subject: Option<&'a str>,
}

/// The hashes of those commits that one of the logs shows being made.
pub fn commits_shown<'a>(
    logs: &[String],
    commits: impl Iterator<Item = Sought<'a>>,
) -> BTreeSet<String> {
    let mut sought: Vec<Sought<'_>> = commits.take(MAX_SOUGHT).collect();
    let mut shown = BTreeSet::new();
    for log in logs {
        if sought.is_empty() {
            break;
        }
        let Ok(file) = LogFile::open(Path::new(log)) else { continue };
        // What cannot be read shows nothing.
        let _ = file.each_line(0, |line| {
            let found = sought.extract_if(.., |commit| shows(line.bytes, commit));
            shown.extend(found.map(|commit| commit.hash.to_owned()));
            match sought.is_empty() || line.end > MAX_BYTES_PER_LOG {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
    }
    shown
}

/// Git announces a commit as `[branch hash] subject`. A record with the hash in any other form
/// is a listing, like that of `git log`, which has other people's commits too.
fn shows(record: &[u8], commit: &Sought<'_>) -> bool {
    let hash = commit.hash.get(..SHORT_HASH).unwrap_or(commit.hash);
    let mut mentions = memmem::find_iter(record, hash).peekable();
    if mentions.peek().is_some() {
        return mentions.any(|at| {
            record[at..].iter().take(65).find(|byte| !byte.is_ascii_hexdigit()) == Some(&b']')
        });
    }
    let subject = commit.subject.map_or("", unescaped_start);
    subject.len() >= SHORTEST_SUBJECT
        && memmem::find_iter(record, subject).any(|at| expects_message(&record[..at]))
}

/// As much of a subject as is spelled the same under any quoting.
fn unescaped_start(subject: &str) -> &str {
    let is_plain = |c: char| c == ' ' || c.is_ascii_graphic() && !"\"'\\`$<>&".contains(c);
    subject.split(|c| !is_plain(c)).next().unwrap_or_default()
}

/// Whether a commit command, or the opening quote of a command's argument, comes just before.
fn expects_message(before: &[u8]) -> bool {
    let near = &before[before.len().saturating_sub(COMMAND_REACH)..];
    let opens_argument = matches!(near.last(), Some(b'"' | b'\'')) && {
        let mut earlier = near.iter().rev().skip(1).skip_while(|&&byte| byte == b'\\');
        // After `: ` or `, ` the quote is JSON's own.
        earlier.next() == Some(&b' ') && !matches!(earlier.next(), Some(b':' | b','))
    };
    opens_argument || memmem::find(near, b"git commit").is_some()
}
