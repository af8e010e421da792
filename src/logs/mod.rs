//! The edge between log files and readers: finding files, and feeding them record by record.

mod damage;
mod lines;
mod reading;
mod relatives;
mod sessions;
mod side_files;
mod walk;

pub use reading::{Progress, Reading, Setup, read};
pub use relatives::relatives;
pub use sessions::{Problem, read_sessions};
pub use walk::{Found, Stamp, absolute, is_named_like_log, walk};
