//! Where gptme keeps its sessions, and what a session's folder holds.

use std::path::{Path, PathBuf};

use crate::sessions::harness::{Environment, Nearby, name};

/// The log that `/compact` shortens.
const CONVERSATION: &str = "conversation.jsonl";
/// The whole history, kept from the first `/compact` on.
pub const LOSSLESS: &str = "lossless.jsonl";
const LOGS: [&str; 2] = [CONVERSATION, LOSSLESS];

const SIDE_FILES: &[&str] = &[
    "attachments",
    "branches",
    "compaction.jsonl",
    "context-savings.jsonl",
    "events.jsonl",
    "files",
    "lesson-emissions.jsonl",
    "model_selection_trace.json",
    "phase0-shadow.jsonl",
    "prompt-queue.jsonl",
    "subagent-meta.json",
    "tool-outputs",
    "views",
    "workspace",
];

/// How far below a session's folder gptme's own files lie, as in `tool-outputs/shell/x.txt`.
const SIDE_FILE_DEPTH: usize = 3;

pub fn roots(environment: &Environment<'_>) -> Vec<PathBuf> {
    let chosen = environment
        .folder("GPTME_LOGS_HOME")
        .or_else(|| Some(environment.folder("XDG_DATA_HOME")?.join("gptme/logs")));
    if let Some(root) = chosen {
        return vec![root];
    }
    let mut roots = vec![environment.home.join(".local/share/gptme/logs")];
    if cfg!(target_os = "macos") {
        roots.push(environment.home.join("Library/Application Support/gptme/logs"));
    }
    roots
}

/// The names are common ones, so they count only inside a session's folder.
pub fn is_side_file(path: &Path) -> bool {
    path.ancestors().take(SIDE_FILE_DEPTH).any(|entry| {
        SIDE_FILES.contains(&name(entry))
            && entry.parent().is_some_and(|folder| logs_in(folder).next().is_some())
    })
}

/// Forks and sub-agents get folders beside their parent's, and a fork does not say whose it is.
pub fn neighbours(log: &Path) -> Vec<Nearby> {
    Vec::from_iter(session_folder(log).and_then(Path::parent).map(|root| Nearby::new(root, 2)))
}

/// The folder that names the session, unless the log was saved under a name of its own.
pub fn session_folder(log: &Path) -> Option<&Path> {
    log.parent().filter(|folder| LOGS.contains(&name(log)) && folder.file_name().is_some())
}

fn logs_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    LOGS.map(|log| folder.join(log)).into_iter().filter(|log| log.is_file())
}
