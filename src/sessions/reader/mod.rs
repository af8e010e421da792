//! Finds log files and reads them, by connecting a source to its harness's reader.

mod reading;
mod relatives;
mod search;
mod session_reader;
mod side_files;

pub use reading::{ReaderFactory, source_of};
pub use search::Search;
pub use session_reader::{End, Format, SessionReader, Update};
