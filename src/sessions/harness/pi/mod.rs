//! pi: one log for each session. It is a tree, and is read in the order of writing, since the work
//! on an abandoned branch still happened.

mod actions;
mod channel;
mod delegation;
mod identity;
mod outcome;
mod places;
mod reader;
mod tools;

use std::path::PathBuf;

use super::definition::{FirstUse, Harness, Storage};
use super::environment::Environment;
use super::worktree::WorktreeNeeds;

pub const HARNESS: Harness = Harness {
    name: "pi",
    revision: 2,
    roots,
    storage: Storage::LINES,
    is_side_file: places::is_side_file,
    neighbours: places::neighbours,
    recognises: reader::recognises,
    work_markers: &["toolCall", "toolResult"],
    redundant_types: &[],
    reader: |context| Box::new(reader::EntryReader::new(context)),
    permission: "pi asks for no permission, so check its extensions and its sandbox",
    first_use: FirstUse::with_flags(&[]),
    launch: &[
        "pi",
        "--print",
        "--model",
        "{model}",
        "--thinking",
        "{effort}",
        "--session-id",
        "{session}",
    ],
    channel: channel::deliver,
    refusal_codes: &[],
    worktree: WorktreeNeeds::NONE,
};

fn roots(environment: &Environment<'_>) -> Vec<PathBuf> {
    let folder = |name| {
        let folder = environment.folder(name)?;
        Some(folder.strip_prefix("~").map_or(folder.clone(), |below| environment.home.join(below)))
    };
    let agent =
        || folder("PI_CODING_AGENT_DIR").unwrap_or_else(|| environment.home.join(".pi/agent"));
    vec![folder("PI_CODING_AGENT_SESSION_DIR").unwrap_or_else(|| agent().join("sessions"))]
}
