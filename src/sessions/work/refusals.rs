//! The attempts to deliver that a person, a rule or a sandbox did not permit.

use super::lines::is_file_denial;
use super::paths;
use crate::sessions::event::{Outcome, Output};

/// What a call would have delivered.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// The harness did not permit a write to this path.
    Write(String),
    /// The system denied a write to this path. That suggests a sandbox only inside the project.
    DeniedWrite(String),
    Commit,
    /// A request to GitHub, or a delivery whose kind cannot be told.
    Other,
}

/// The refusals in a call of an editing tool that was to write `files`.
pub fn of_edit(files: &[String], outcome: Outcome, output: &dyn Output) -> Vec<Refusal> {
    let is_denied = || {
        let mut is_denied = false;
        output.each_line(&mut |line| is_denied |= is_file_denial(line));
        is_denied
    };
    match outcome {
        // A patch that only deletes names no file to write.
        Outcome::Refused if files.is_empty() => vec![Refusal::Other],
        Outcome::Refused => files.iter().cloned().map(Refusal::Write).collect(),
        Outcome::Failed | Outcome::Exited(1..) if is_denied() => {
            files.iter().cloned().map(Refusal::DeniedWrite).collect()
        }
        _ => Vec::new(),
    }
}

pub fn is_in_project(file: &str, start: &str) -> bool {
    start.is_empty() || paths::is_inside(file, start)
}
