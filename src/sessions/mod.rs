//! Everything from a log's bytes to a graded record. It knows nothing of the store or the daemon.
//!
//! ```text
//! source ─▶ harness ─▶ work ─▶ summary ─▶ assembly ─▶ record ─▶ grade
//! records   events     signals  one part   a session
//! ```
//!
//! [`SessionReader`] is the way in, for `banditd grade` and the daemon alike.

mod assembly;
mod assessment;
mod commit_traces;
pub mod event;
mod filter;
pub mod grade;
pub mod harness;
mod losses;
pub mod model;
mod prices;
mod reader;
mod reading;
mod record;
mod record_text;
mod relatives;
mod search;
mod settings;
mod side_files;
pub mod source;
mod summary;
mod tally;
mod transcript;
pub mod work;

pub use assembly::{MAX_NESTING, Session};
pub use assessment::{Assessment, REFUSED, Verdict};
pub use commit_traces::{Sought, commits_shown};
pub use filter::Filter;
pub use prices::Prices;
pub use reader::{End, Format, SessionReader, Update};
pub use record::{Ending, Record, SessionKey, UnreadExample, reader_revision};
pub use search::Search;
pub use settings::{HarnessName, Settings};
pub use summary::Part;
pub use transcript::Priority;

/// Tells a judge command's own session by its prompt. It is written in halves so that a session
/// that is given this file does not bear it.
pub const JUDGE_MARKER: &str = concat!("banditd-judge-", "request-5c1e97d2");
/// A judge command runs in a folder of this name, which tells its sessions too.
pub const JUDGE_FOLDER: &str = ".banditd-judge-runs";
