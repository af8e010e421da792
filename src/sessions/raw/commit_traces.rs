//! Looks for the making of a commit in a log's raw bytes, which no reader can misread.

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

/// The hashes of those commits that one of a session's logs shows being made.
pub fn commits_shown<'a>(
    session: &Record,
    commits: impl Iterator<Item = Sought<'a>>,
) -> BTreeSet<String> {
    let mut traces = Traces {
        session: &session.session,
        sought: commits.take(MAX_SOUGHT).collect(),
        shown: BTreeSet::new(),
    };
    for log in &session.logs {
        if !traces.sought.is_empty() {
            // What cannot be read shows nothing.
            let _ = traces.search(Path::new(log));
        }
    }
    traces.shown
}

struct Traces<'a, 'b> {
    session: &'a str,
    sought: Vec<Sought<'b>>,
    shown: BTreeSet<String>,
}

impl Traces<'_, '_> {
    fn search(&mut self, path: &Path) -> io::Result<()> {
        let head = Head::of(path)?;
        if head.is_database() {
            let source = source_of(path, &head)?.recognised();
            return source
                .into_iter()
                .try_for_each(|(mut source, _)| source.advance(MAX_BYTES_PER_LOG, self).map(drop));
        }
        let visit = |line: Line<'_>| {
            self.look_at(line.bytes);
            match self.sought.is_empty() || line.end > MAX_BYTES_PER_LOG {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        };
        LogFile::open(path)?.each_line(0, visit).map(drop)
    }

    fn look_at(&mut self, record: &[u8]) {
        let found = self.sought.extract_if(.., |commit| shows(record, commit));
        self.shown.extend(found.map(|commit| commit.hash.to_owned()));
    }
}

/// A database has other sessions' commits too.
impl Records for Traces<'_, '_> {
    fn begin(&mut self, stream: &str) -> bool {
        stream == self.session
    }

    fn record(&mut self, record: Json<'_>, _: u64) {
        self.look_at(record.raw().as_bytes());
    }

    fn damage(&mut self, damage: Damage<'_>) {
        self.look_at(damage.text.as_bytes());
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
