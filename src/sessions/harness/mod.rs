//! One reader per harness: where its logs live, and how its records translate to common events.
//!
//! Readers know nothing of git, `gh`, patches or grades, and call `work` where they need to. They
//! reach the disk only through [`SideFiles`].

mod calls;
mod captured;
mod definition;
mod environment;
mod instructions;
mod interface;
mod jobs;
mod lessons;
mod open_calls;
mod options;
mod provider_errors;
mod tools;
mod worktree;

mod claude_code;
mod codex;
mod copilot;
mod events;
mod gemini;
mod gptme;
mod opencode;
mod pi;

use std::path::Path;

pub use definition::{Harness, SearchFolder, is_named_like_log};
pub use environment::Environment;
pub use instructions::{GivenLesson, Instructions};
pub use interface::{Content, LogContext, Reader, SideFiles};
pub use options::Options;
pub use tools::ToolMap;
pub use worktree::{WorktreeFolders, WorktreeRun};

pub const ALL: &[&Harness] = &[
    &claude_code::HARNESS,
    &codex::HARNESS,
    &copilot::HARNESS,
    &gemini::HARNESS,
    &gptme::HARNESS,
    &opencode::HARNESS,
    &pi::HARNESS,
    &events::HARNESS,
];

pub fn named(name: &str) -> Option<&'static Harness> {
    ALL.iter().copied().find(|harness| harness.name == name)
}

/// Returns the harness whose reader handles `name`. A name that is not in [`ALL`] comes from a
/// wrapper that writes the events format.
pub fn reader_of(name: &str) -> &'static Harness {
    named(name).unwrap_or(&events::HARNESS)
}

/// Whether any harness keeps this beside its logs.
pub fn is_side_file(path: &Path) -> bool {
    ALL.iter().any(|harness| (harness.is_side_file)(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_wrapper_may_use_the_name_of_a_reader() {
        let names: Vec<&str> = ALL.iter().map(|harness| harness.name).collect();
        assert_eq!(events::RESERVED, names);
    }
}
