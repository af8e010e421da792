//! A file's first bytes, which tell what kind of source it is.

use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;
use parking_lot::Mutex;

use super::lines::ZSTD_MAGIC;
use crate::platform::files::open_with_metadata;
use crate::util::files::Stamp;

const LENGTH: usize = 4096;

/// Closing any descriptor of a file drops all of this process's locks on it. This mutex keeps
/// unknown files from being opened while a database is being read.
pub(super) static OPEN_FILE_LOCK: Mutex<()> = Mutex::new(());

pub struct Head {
    bytes: Vec<u8>,
    /// The stamp is taken before any reading, so that a concurrent write makes the file look
    /// changed.
    pub stamp: Stamp,
}

impl Head {
    pub fn of(path: &Path) -> io::Result<Self> {
        let _guard = OPEN_FILE_LOCK.lock();
        let mut bytes = Vec::with_capacity(LENGTH);
        let (file, metadata) = open_with_metadata(path)?;
        file.take(LENGTH as u64).read_to_end(&mut bytes)?;
        Ok(Self { bytes, stamp: Stamp::of(&metadata) })
    }

    pub fn is_database(&self) -> bool {
        self.bytes.starts_with(b"SQLite format 3\0")
    }

    /// Whether one JSON object is spread over the file's lines, and `mark` is near its top.
    pub fn is_document_with(&self, mark: &str) -> bool {
        self.first_line().is_some_and(|line| line.trim_ascii() == "{")
            && memchr::memmem::find(&self.bytes, mark.as_bytes()).is_some()
    }

    /// Returns the first line, which may be cut short.
    pub fn first_line(&self) -> Option<&str> {
        self.lines().next()?.to_str().ok()
    }

    pub fn may_hold_records(&self) -> bool {
        self.is_database()
            || self.bytes.starts_with(&ZSTD_MAGIC)
            || self.lines().any(|line| line.starts_with(b"{"))
    }

    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&self.bytes).trim_ascii_start().lines()
    }
}
