//! Searches a log's raw bytes for signs that it made a commit, independently of any reader.

use std::collections::BTreeSet;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use jiff::Timestamp;
use memchr::memmem;

use crate::json::Json;
use crate::sessions::reader::source_of;
use crate::sessions::record::Record;
use crate::sessions::source::{Damage, Head, Line, LogFile, Records};

const SHORT_HASH: usize = 7;
/// A subject shorter than this could match by chance.
const SHORTEST_SUBJECT: usize = 6;
/// How far before a subject its command may begin, as in `git commit -m "$(cat <<'EOF'`.
const COMMAND_REACH: usize = 48;
/// Only this many commits are searched for, since a few are evidence enough.
const MAX_SOUGHT: usize = 32;
const MAX_BYTES_PER_LOG: u64 = 64 << 20;

pub struct Sought<'a> {
    pub hash: &'a str,
    pub subject: Option<&'a str>,
}

/// The hashes of those commits that one of a session's logs shows being made.
pub fn commits_shown<'a>(
    session: &Record,
    commits: impl Iterator<Item = Sought<'a>>,
) -> BTreeSet<String> {
    let mut search = CommitSearch {
        session: &session.session,
        sought: commits.take(MAX_SOUGHT).collect(),
        shown: BTreeSet::new(),
    };
    for log in &session.logs {
        if !search.sought.is_empty() {
            // A log that cannot be read is treated as showing no commit.
            let _ = search.scan_log(Path::new(log));
        }
    }
    search.shown
}

struct CommitSearch<'a, 'b> {
    session: &'a str,
    sought: Vec<Sought<'b>>,
    shown: BTreeSet<String>,
}

impl CommitSearch<'_, '_> {
    fn scan_log(&mut self, path: &Path) -> io::Result<()> {
        let head = Head::of(path)?;
        if head.is_database() {
            if let Some((mut source, _)) = source_of(path, &head)?.recognised() {
                source.advance(MAX_BYTES_PER_LOG, self)?;
            }
            return Ok(());
        }
        let visit = |line: Line<'_>| {
            self.scan_record(line.bytes);
            if self.sought.is_empty() || line.end > MAX_BYTES_PER_LOG {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        LogFile::open(path)?.each_line(0, visit).map(drop)
    }

    fn scan_record(&mut self, record: &[u8]) {
        let found = self.sought.extract_if(.., |commit| shows(record, commit));
        self.shown.extend(found.map(|commit| commit.hash.to_owned()));
    }
}

/// Only the session's own stream is searched, because a database has other sessions' commits too.
impl Records for CommitSearch<'_, '_> {
    fn begin(&mut self, stream: &str) -> bool {
        stream == self.session
    }

    fn record(&mut self, record: Json<'_>, _: u64) {
        self.scan_record(record.raw().as_bytes());
    }

    fn damage(&mut self, damage: Damage<'_>) {
        self.scan_record(damage.text.as_bytes());
    }

    fn unread(&mut self, _: &'static str, _: u64) {}

    fn end(&mut self, _: Timestamp) {}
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

/// Returns the start of a subject, up to the first character that quoting could change.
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
