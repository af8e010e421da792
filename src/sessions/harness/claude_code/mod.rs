//! Claude Code: transcripts, their sub-agents' logs, and saved `stream-json` output.

mod actions;
mod background;
mod channel;
mod copies;
mod delegation;
mod identity;
mod notices;
mod places;
mod quota;
mod reader;
mod record;
mod replies;
mod reruns;
mod results;
mod tools;
mod turns;
mod warm_up;

use super::definition::{FirstUse, Harness, Storage};
use super::worktree::WorktreeNeeds;

pub const HARNESS: Harness = Harness {
    name: "claude-code",
    revision: 3,
    roots: places::roots,
    storage: Storage::LINES,
    is_side_file: places::is_side_file,
    neighbours: places::neighbours,
    recognises: record::recognises,
    work_markers: &["tool_use", "tool_result"],
    redundant_types: &["progress", "api-request-blob"],
    reader: |context| Box::new(reader::LogReader::new(context)),
    permission: "grant permission with `--permission-mode acceptEdits` and `--allowedTools Bash`, \
        or in Claude Code's settings",
    first_use: FirstUse::with_flags(&["--permission-mode=acceptEdits", "--allowedTools=Bash"]),
    launch: &[
        "claude",
        "--print",
        "--model",
        "{model}",
        "--effort",
        "{effort}",
        "--session-id",
        "{session}",
        "--",
        "{prompt}",
    ],
    channel: channel::deliver,
    refusal_codes: &[],
    // Claude Code finds the checkout's `settings.local.json` by itself.
    worktree: WorktreeNeeds::settings(&[".claude/settings.json"]),
};
