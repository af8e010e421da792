//! Everything from a log's bytes to a graded record. It knows nothing of the store or the daemon.
//!
//! ```text
//! source ─▶ harness ─▶ work ─▶ summary ─▶ assembly ─▶ record ─▶ grade
//! records   events     signals  one part   a session
//! ```
//!
//! [`SessionReader`] drives these stages, for `banditd grade` and the daemon alike.

mod assembly;
pub mod event;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
pub mod grade;
pub mod harness;
pub mod model;
mod prices;
mod raw;
mod reader;
mod record;
mod settings;
pub mod source;
mod summary;
pub mod work;

pub use assembly::{Assessment, REFUSED, Session, Verdict};
pub use event::MAX_NESTING;
pub use prices::{Prices, UNCOUNTED_SESSION};
pub use raw::{Priority, Sought, commits_shown};
pub use reader::{End, Format, Search, SessionReader, Update};
pub use record::{Ending, Record, SessionKey, UnreadExample, reader_revision};
pub use settings::{Filter, HarnessName, Reported, Settings};
pub use summary::{JUDGE_FOLDER, JUDGE_MARKER, Part};
