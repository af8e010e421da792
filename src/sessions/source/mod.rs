//! The edge between log files and readers: finding files, and feeding them record by record.

mod damage;
mod lines;
mod losses;
mod reading;
mod relatives;
mod sessions;
mod side_files;
mod story;
mod translator;
mod walk;

pub use lines::{LogFile, has_whole_line};
pub use reading::{Progress, Reading, Setup};
pub use relatives::relatives;
pub use sessions::read_sessions;
pub use story::story;
pub use walk::{Found, Stamp, Walk, absolute, is_named_like_log, is_wanted, walk};
