//! The traits that connect a source to the consumer of its records.

use std::io;

use jiff::Timestamp;

use crate::json::Json;

pub trait Source: Send {
    /// Hands over what is new, for about `budget` bytes.
    fn advance(&mut self, budget: u64, records: &mut dyn Records) -> io::Result<Progress>;

    fn cursor(&self) -> Cursor;

    /// Passes over the streams that have not changed since an earlier cursor's position.
    fn skip_to(&mut self, _position: &[u8]) {}

    fn skip_all_but_latest(&mut self, _streams: usize) {}
}

/// Receives a source's records, one stream after another.
pub trait Records {
    /// What follows is this stream, from its start. Returns whether it is wanted.
    fn begin(&mut self, stream: &str) -> bool;

    fn record(&mut self, record: Json<'_>, line: u64);

    fn damage(&mut self, damage: Damage<'_>);

    /// Some of the stream could not be got at, and may hold work.
    fn unread(&mut self, kind: &'static str, line: u64);

    /// The stream has no more for now. Unless another begins, it may go on later.
    fn end(&mut self, modified: Timestamp);
}

/// Text that is no record.
#[derive(Clone, Copy)]
pub struct Damage<'a> {
    pub kind: &'static str,
    pub text: &'a str,
    pub line: u64,
    /// It may be a record that is still being written, and will be handed over again.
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
    /// A hash of what `stat` said. While it holds, the file is not opened again.
    pub stamp: u64,
    /// Only the source knows what this means. A log has none, since its reader would need all that
    /// came before to go on from there.
    pub position: Vec<u8>,
}

/// What a file's first lines show.
pub enum Opening<T> {
    Recognised(T),
    Unrecognised,
    /// No more than the beginning of a first line.
    Empty,
}

impl<T> Opening<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Opening<U> {
        match self {
            Self::Recognised(found) => Opening::Recognised(convert(found)),
            Self::Unrecognised => Opening::Unrecognised,
            Self::Empty => Opening::Empty,
        }
    }

    pub fn recognised(self) -> Option<T> {
        if let Self::Recognised(found) = self { Some(found) } else { None }
    }
}
