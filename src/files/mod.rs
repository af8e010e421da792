//! Finding files, and replacing them safely.

mod replace;
mod walk;

pub use replace::{Backup, content, read, replace};
pub use walk::{Found, Stamp, Walk, absolute, walk};
