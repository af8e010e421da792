//! Views of a session's raw records, for checks that must not depend on what a reader understood.

mod commit_traces;
mod record_text;
mod transcript;

pub use commit_traces::{Sought, commits_shown};
pub use transcript::Priority;
