//! Where gptme keeps its sessions, and what a session's folder holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::sessions::event::Output;
use crate::sessions::harness::definition::{SearchFolder, is_named_like_log, name};
use crate::sessions::harness::environment::Environment;
use crate::sessions::harness::interface::SideFiles;

/// The log that `/compact` shortens.
const CONVERSATION: &str = "conversation.jsonl";
/// The whole history, kept from the first `/compact` on.
pub const LOSSLESS: &str = "lossless.jsonl";
const LOGS: [&str; 2] = [CONVERSATION, LOSSLESS];

const BRANCHES: &str = "branches";

const SIDE_FILES: &[&str] = &[
    "attachments",
    BRANCHES,
    "control.jsonl",
    "conv-checkpoints.jsonl",
    "injection-attempts.jsonl",
    "lesson-items.jsonl",
    "progress.jsonl",
    "skill-events.jsonl",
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

/// Whether a file is one that gptme keeps beside a log. The names are common, so they count only
/// inside a session's folder. Under `gptme/logs` any name counts, because releases and plugins keep
/// adding files.
pub fn is_side_file(path: &Path) -> bool {
    if name(path) == BRANCHES
        || undo_number(path).is_some()
        || LOGS.contains(&name(path)) && !path.ancestors().nth(2).is_some_and(has_logs)
    {
        return false;
    }
    let is_in_own_place = path.ancestors().nth(2).is_some_and(|root| root.ends_with("gptme/logs"));
    (is_in_own_place && is_named_like_log(path) && path.parent().is_some_and(has_logs))
        || path
            .ancestors()
            .take(SIDE_FILE_DEPTH)
            .any(|entry| SIDE_FILES.contains(&name(entry)) && entry.parent().is_some_and(has_logs))
}

/// Forks and sub-agents get folders beside their parent's, and a fork does not say whose it is.
pub fn neighbours(log: &Path) -> Vec<SearchFolder> {
    Vec::from_iter(
        session_folder(log).and_then(Path::parent).map(|root| SearchFolder::new(root, 3)),
    )
}

/// The folder that names the session, unless the log was saved under a name of its own.
pub fn session_folder(log: &Path) -> Option<&Path> {
    let folder = if undo_number(log).is_some() {
        log.parent()?.parent()
    } else {
        log.parent().filter(|_| LOGS.contains(&name(log)))
    };
    folder.filter(|folder| folder.file_name().is_some())
}

/// `/undo` first copies the log to `branches/main-undo-N.jsonl`. What it takes back still happened.
pub fn undo_number(log: &Path) -> Option<u32> {
    let number = name(log).strip_prefix("main-undo-")?.strip_suffix(".jsonl")?.parse().ok()?;
    let session = log.parent().filter(|folder| name(folder) == BRANCHES)?.parent()?;
    (!name(session).starts_with("subagent-")).then_some(number)
}

fn has_logs(folder: &Path) -> bool {
    LOGS.iter().any(|log| folder.join(log).is_file())
}

/// The side files of a log that lies one folder below them.
pub struct FolderAbove(pub Arc<dyn SideFiles>);

impl SideFiles for FolderAbove {
    fn exists(&self, relative: &Path) -> bool {
        self.0.exists(&Path::new("..").join(relative))
    }

    fn read(&self, relative: &Path) -> Option<String> {
        self.0.read(&Path::new("..").join(relative))
    }

    fn output(&self, relative: &Path) -> Option<Box<dyn Output>> {
        self.0.output(&Path::new("..").join(relative))
    }
}
