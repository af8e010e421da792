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

use super::harness::Harness;
pub use crate::files::{Found, Stamp, Walk, absolute, walk};
pub use lines::{LogFile, has_whole_line};
pub use reading::{Progress, Reading, Setup};
pub use relatives::relatives;
pub use sessions::read_sessions;
use std::path::Path;
pub use story::story;

pub fn is_named_like_log(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zst")
}

/// Whether a search for the harness's logs must look at this file, or into this folder.
pub fn is_wanted(harness: &Harness, path: &Path, is_folder: bool) -> bool {
    (is_folder || is_named_like_log(path)) && !(harness.is_side_file)(path)
}
