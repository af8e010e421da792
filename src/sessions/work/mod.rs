//! The one interpretation of work: actions in, signals out, whichever harness recorded them.
//!
//! `shell` turns a script into steps, `facts` picks what matters from its output, and `verdict`
//! weighs the two. `actions` adds each verdict to the `tally`, and `results` reads the signals from
//! that. The rules are listed in `docs/reference/grading.md`.

mod actions;
mod answers;
mod args;
mod commits;
pub mod edits;
mod facts;
mod gh;
mod git;
pub mod github_tools;
mod home;
mod journal;
mod lines;
mod openings;
pub mod patch;
pub mod paths;
mod programs;
mod python;
mod reach;
mod refusals;
mod results;
mod retries;
mod rewriters;
mod role;
mod scratch;
mod shell;
mod signals;
pub mod suspicion;
mod tally;
#[cfg(test)]
mod tests;
mod verdict;
mod writers;

pub use actions::LOST;
pub use commits::LoggedCommit;
pub use edits::Edits;
pub use shell::{in_powershell, script_of};
pub use signals::{Commit, Signals};
pub use tally::Work;

/// Raised whenever the same actions would give different signals.
pub const REVISION: u32 = 3;
