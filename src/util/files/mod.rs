//! Finding files, and replacing them safely.

mod identity;
mod replace;
mod walk;

pub use identity::{FileId, with_suffix};
pub use replace::{Backup, content, read, replace};
pub use walk::{Found, Stamp, Walk, absolute, walk};
