//! Where Copilot keeps its logs, and what lies beside them.

use std::path::{Path, PathBuf};

use crate::sessions::harness::definition::{SearchFolder, name};
use crate::sessions::harness::environment::Environment;

const SESSIONS: &str = "session-state";

pub fn roots(environment: &Environment<'_>) -> Vec<PathBuf> {
    let folder = environment.folder("COPILOT_HOME");
    vec![folder.unwrap_or_else(|| environment.home.join(".copilot")).join(SESSIONS)]
}

pub fn is_side_file(path: &Path) -> bool {
    path.ancestors().any(|entry| match name(entry) {
        ".session-operation-locks" => folder_above(entry, 1).is_some(),
        "checkpoints" | "rewind-file-snapshots" | "files" | "workspace.yaml" | "plan.md" => {
            folder_above(entry, 2).is_some()
        }
        other => other.starts_with("inuse.") && folder_above(entry, 2).is_some(),
    })
}

/// The other sessions, which include any fork's parent.
pub fn neighbours(log: &Path) -> Vec<SearchFolder> {
    folder_above(log, 2).map(|sessions| SearchFolder::new(sessions, 2)).into_iter().collect()
}

/// Whether a file is one of the plans and notes that the model keeps in a session's folder.
pub fn is_own_note(path: &str) -> bool {
    let is_id = |name: &str| name.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let mut below = path.split(['/', '\\']).skip_while(|&name| name != SESSIONS);
    below.nth(1).is_some_and(is_id)
}

/// The folder of all sessions, if it is this many levels up.
fn folder_above(path: &Path, levels: usize) -> Option<&Path> {
    path.ancestors().nth(levels).filter(|folder| name(folder) == SESSIONS)
}
