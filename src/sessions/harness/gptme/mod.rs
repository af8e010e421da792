//! gptme: one folder per session, whose log is a flat list of messages.
//!
//! Calls are text inside a reply, and results are prose. [`request`] finds the calls, [`message`]
//! tells what a system message says, and [`dispatch`] pairs the two.

mod channel;
mod dispatch;
mod edits;
mod folder;
mod jobs;
mod markdown;
mod message;
mod metadata;
mod operations;
mod printed;
mod python;
mod reader;
mod request;
mod tmux;
mod xml;

use super::definition::{FirstUse, Harness, Storage};
use super::worktree::WorktreeNeeds;
use crate::json::Json;

pub const HARNESS: Harness = Harness {
    name: "gptme",
    revision: 3,
    roots: folder::roots,
    storage: Storage::LINES,
    is_side_file: folder::is_side_file,
    neighbours: folder::neighbours,
    recognises,
    work_markers: &[
        "```",
        "tool-use",
        "function_calls",
        "call_",
        "tool_ms",
        "Ran ",
        "Saved to",
        "Appended to",
        "applied",
    ],
    redundant_types: &[],
    reader: |context| Box::new(reader::Conversation::new(context)),
    permission: "grant permission with `--non-interactive`, and check the hooks that deny commands",
    first_use: FirstUse::with_flags(&[]),
    launch: &[
        "GPTME_THINKING_EFFORT={effort}",
        "gptme",
        "--non-interactive",
        "--model",
        "{model}",
        "--name",
        "{session}",
        "--",
        "{prompt}",
    ],
    channel: channel::deliver,
    refusal_codes: &[],
    worktree: WorktreeNeeds::settings(&[
        "gptme.toml",
        "gptme.local.toml",
        ".github/gptme.toml",
        ".github/gptme.local.toml",
    ]),
};

fn recognises(record: Json<'_>) -> bool {
    let speaks = ["system", "user", "assistant"].iter().any(|role| record.get("role").is(role));
    let content = record.get("content");
    let is_plain_message = content.is_string() && !record.get("type").exists();
    is_plain_message
        && ((speaks && record.get("timestamp").is_string())
            || content.text().starts_with("You are gptme"))
}
