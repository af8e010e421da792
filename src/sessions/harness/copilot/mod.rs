//! GitHub Copilot CLI: one `events.jsonl` for each session, shared with its sub-agents.

mod actions;
mod channel;
mod copies;
mod places;
mod reader;
mod record;
mod shells;
mod tools;
mod usage;

use super::definition::{FirstUse, Harness, Storage};
use super::worktree::WorktreeNeeds;

pub const HARNESS: Harness = Harness {
    name: "copilot",
    revision: 3,
    roots: places::roots,
    storage: Storage::LINES,
    is_side_file: places::is_side_file,
    neighbours: places::neighbours,
    recognises: record::recognises,
    work_markers: &["tool.execution", "toolCallId"],
    redundant_types: &["model.messages_snapshot", "system.message", "hook.start", "hook.end"],
    reader: |context| Box::new(reader::LogReader::new(context)),
    permission: "grant permission with `--allow-tool write --allow-tool shell`, \
        or `--allow-all-tools`",
    first_use: FirstUse::with_flags(&["--allow-tool=write", "--allow-tool=shell"]),
    launch: &[
        "copilot",
        "--model",
        "{model}",
        "--reasoning-effort",
        "{effort}",
        "--session-id",
        "{session}",
        "--prompt={prompt}",
    ],
    channel: channel::deliver,
    refusal_codes: &[],
    worktree: WorktreeNeeds::NONE,
};
