//! Gemini CLI: the journals of its sessions and of their sub-agents.
//!
//! A journal lists changes to what the model remembers. The work is in its messages' `toolCalls`,
//! so it is never replayed: what is rewound, patched or compressed away still happened.

mod actions;
mod background;
mod context;
mod copies;
mod places;
mod reader;
mod shell;
mod tools;
mod trust;

use super::definition::{FirstUse, Harness, Storage};
use super::worktree::WorktreeNeeds;

pub const HARNESS: Harness = Harness {
    name: "gemini",
    revision: 3,
    roots: places::roots,
    storage: Storage {
        is_log: places::is_log,
        document_mark: Some("\"projectHash\""),
        database: None,
    },
    is_side_file: places::is_side_file,
    neighbours: places::neighbours,
    recognises: reader::recognises,
    work_markers: &["toolCalls", "functionResponse"],
    redundant_types: &[],
    reader: |context| Box::new(reader::JournalReader::new(context)),
    permission: "grant permission with `--approval-mode auto_edit` for edits, \
        or `--approval-mode yolo` for commands too",
    first_use: FirstUse::with_flags(&["--approval-mode=yolo"]),
    launch: &["gemini", "--model", "{model}", "--session-id", "{session}", "--prompt={prompt}"],
    channel: |_| None,
    refusal_codes: &[(
        55,
        "Gemini CLI does not trust the project; start `gemini` in it once and trust the folder, \
        or set GEMINI_CLI_TRUST_WORKSPACE=true",
    )],
    worktree: WorktreeNeeds {
        project_settings: &[".gemini/settings.json"],
        carry_permissions: trust::carry_permissions,
    },
};
