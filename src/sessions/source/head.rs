//! A file's first bytes, which tell what kind of source it is.

use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;
use parking_lot::Mutex;

use super::lines::ZSTD_MAGIC;
use crate::platform::files::open_regular;

const LENGTH: usize = 4096;

/// Closing any descriptor of a file drops all of this process's locks on it. So nothing looks into
/// an unknown file while a database is being read.
pub(super) static LOOKING: Mutex<()> = Mutex::new(());

pub struct Head(Vec<u8>);

impl Head {
    pub fn of(path: &Path) -> io::Result<Self> {
        let (_alone, mut bytes) = (LOOKING.lock(), Vec::with_capacity(LENGTH));
        open_regular(path)?.take(LENGTH as u64).read_to_end(&mut bytes)?;
        Ok(Self(bytes))
    }

    pub fn is_database(&self) -> bool {
        self.0.starts_with(b"SQLite format 3\0")
    }

    /// Whether one JSON object is spread over the file's lines, and `mark` is near its top.
    pub fn is_document_with(&self, mark: &str) -> bool {
        self.lines().next().is_some_and(|line| line.trim_ascii() == b"{")
            && memchr::memmem::find(&self.0, mark.as_bytes()).is_some()
    }

    /// It may be cut short.
    pub fn first_line(&self) -> Option<&str> {
        self.lines().next()?.to_str().ok()
    }

    pub fn may_hold_records(&self) -> bool {
        self.is_database()
            || self.0.starts_with(&ZSTD_MAGIC)
            || self.lines().any(|line| line.starts_with(b"{"))
    }

    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.0.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&self.0).trim_ascii_start().lines()
    }
}
