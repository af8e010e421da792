//! Codex CLI rollouts: one file of `{timestamp, type, payload}` records per thread.

mod activity;
mod cell;
mod channel;
mod completion;
mod config;
mod ids;
mod nested;
mod origin;
mod printed;
mod processes;
mod reader;
mod request;
mod response;
mod sandbox;
mod script;
mod tool_names;
mod usage;

use std::path::{Path, PathBuf};

use super::definition::{FirstUse, Harness, SearchFolder, Storage, name};
use super::environment::Environment;
use super::worktree::WorktreeNeeds;
use crate::json::Json;

pub const HARNESS: Harness = Harness {
    name: "codex",
    revision: 3,
    roots,
    storage: Storage::LINES,
    is_side_file,
    neighbours,
    recognises,
    work_markers: &["call_id", "_call", "CommandExecution", "FileChange"],
    redundant_types: &["compacted"],
    reader: |context| Box::new(reader::Rollout::new(context)),
    permission: "grant permission with `--sandbox workspace-write`; a commit also needs `.git` \
        among the sandbox's `writable_roots`, and gh needs its `network_access`",
    first_use: FirstUse::with_flags(&["--sandbox", "workspace-write"]),
    launch: &[
        "codex",
        "exec",
        "--json",
        "--model",
        "{model}",
        "--config=model_reasoning_effort={effort}",
        "--",
        "{prompt}",
    ],
    channel: channel::deliver,
    refusal_codes: &[],
    worktree: WorktreeNeeds {
        project_settings: &[config::PROJECT_CONFIG],
        carry_permissions: sandbox::carry_permissions,
    },
};

const LOG_FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];

fn roots(environment: &Environment<'_>) -> Vec<PathBuf> {
    log_folders(&config::home(environment))
}

fn log_folders(codex_home: &Path) -> Vec<PathBuf> {
    LOG_FOLDERS.map(|folder| codex_home.join(folder)).into()
}

fn is_side_file(path: &Path) -> bool {
    let name = name(path);
    matches!(name, "history.jsonl" | "session_index.jsonl" | "shell_snapshots")
        || name.starts_with(".rollout-")
        || (name.starts_with("rollout-") && name.ends_with(".tmp"))
}

/// A thread can be resumed on any day and archived at any time, so its other files may be anywhere.
fn neighbours(log: &Path) -> Vec<SearchFolder> {
    let is_root = |folder: &&Path| LOG_FOLDERS.iter().any(|name| folder.ends_with(name));
    // A log lies at most as deep as `sessions/YYYY/MM/DD`.
    match log.ancestors().skip(1).take(4).find(is_root).and_then(Path::parent) {
        Some(home) => {
            log_folders(home).into_iter().map(|folder| SearchFolder::new(folder, 4)).collect()
        }
        None => log.parent().map(|folder| SearchFolder::new(folder, 1)).into_iter().collect(),
    }
}

fn recognises(record: Json<'_>) -> bool {
    let kinds = ["session_meta", "response_item", "event_msg", "turn_context"];
    record.get("payload").is_object() && kinds.iter().any(|kind| record.get("type").is(kind))
}
