//! The traits that connect a source to the consumer of its records.

use std::io;

use jiff::Timestamp;

use crate::json::Json;

pub trait Source: Send {
    /// Passes new records to `records`, and stops after about `budget` bytes.
    fn advance(&mut self, budget: u64, records: &mut dyn Records) -> io::Result<Progress>;

    fn cursor(&self) -> Cursor;

    /// Passes over the streams that have not changed since an earlier cursor's position.
    fn skip_to(&mut self, _position: &[u8]) {}

    fn skip_all_but_latest(&mut self, _streams: usize) {}
}

/// Receives a source's records, one stream after another.
pub trait Records {
    /// Starts a stream from its beginning. Returns whether its records are wanted.
    fn begin(&mut self, stream: &str) -> bool;

    fn record(&mut self, record: Json<'_>, line: u64);

    fn damage(&mut self, damage: Damage<'_>);

    /// Reports that part of the stream could not be read, and may hold work.
    fn unread(&mut self, kind: &'static str, line: u64);

    /// Reports that the stream has no more records for now. Unless another begins, it may go on
    /// later.
    fn end(&mut self, modified: Timestamp);
}

/// Text that does not parse as a record.
#[derive(Clone, Copy)]
pub struct Damage<'a> {
    pub kind: &'static str,
    pub text: &'a str,
    pub line: u64,
    /// Whether the text may be a record that is still being written, and will be passed again.
    pub is_provisional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    AtEnd,
    /// The budget ran out first.
    Paused,
    /// What was read has changed since, so the file must be opened anew.
    Rewritten,
}

/// How far a source has been read. It is stored together with what was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// A hash of the file's metadata. While it is unchanged, the file is not opened again.
    pub stamp: u64,
    /// A position that only the source can interpret. A log has none, because its reader would need
    /// all earlier records to resume.
    pub position: Vec<u8>,
}

/// What a file's first lines show.
pub enum Detection<T> {
    Recognised(T),
    Unrecognised,
    /// The file holds no more than the beginning of a first line.
    Empty,
}

impl<T> Detection<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Detection<U> {
        match self {
            Self::Recognised(found) => Detection::Recognised(convert(found)),
            Self::Unrecognised => Detection::Unrecognised,
            Self::Empty => Detection::Empty,
        }
    }

    pub fn recognised(self) -> Option<T> {
        if let Self::Recognised(found) = self { Some(found) } else { None }
    }
}
