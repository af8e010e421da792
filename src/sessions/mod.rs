//! Everything from a log's bytes to a graded record.

mod assembly;
pub mod event;
mod filter;
pub mod grade;
pub mod harness;
mod headline;
mod record;
pub mod source;
mod summary;
pub mod work;

pub use assembly::{MAX_NESTING, Session, group};
pub use filter::Filter;
pub use record::{Ending, Record, Rules, Status, UnreadExample, reader_revision};
pub use summary::{Inheritance, Part, Tally, UNNAMED};
