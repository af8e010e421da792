//! Describes a harness: where its logs are, how to recognise them, and how to start it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::instructions::Channel;
use super::interface::{LogContext, Reader};
use super::worktree::WorktreeNeeds;
use crate::json::Json;
use crate::sessions::source::Schema;

/// All that the rest of the program knows about a harness.
pub struct Harness {
    pub name: &'static str,
    /// Raise this whenever the reader's output changes for any log. That opens a new epoch.
    pub revision: u32,
    /// The folders or files that the harness writes logs to, whether or not they exist.
    pub roots: fn(&Environment<'_>) -> Vec<PathBuf>,
    pub storage: Storage,
    /// Whether a file or folder is one that the harness keeps beside its logs, and holds no
    /// session. It must not be true of another harness's logs.
    pub is_side_file: fn(&Path) -> bool,
    /// The folders that may hold the rest of a log's session: its parent, its sub-agents, its other
    /// segments, and the log that it was forked from. Only the path is consulted.
    pub neighbours: fn(&Path) -> Vec<SearchFolder>,
    /// Whether a record could only have been written by this harness. It is tried on a file's
    /// first records until one harness says yes.
    pub recognises: fn(Json<'_>) -> bool,
    /// Words that show that a damaged record may have held a call or a result.
    pub work_markers: &'static [&'static str],
    /// The `type`s of records that only repeat others, so that losing one loses no work.
    pub redundant_types: &'static [&'static str],
    pub reader: fn(LogContext) -> Box<dyn Reader>,
    /// How `launch` starts it headless, as `[launch] commands` would say. It grants no permission.
    pub launch: &'static [&'static str],
    /// What an operator must do so that a headless run may write and commit.
    pub permission: &'static str,
    pub first_use: FirstUse,
    /// How `launch` gives it lessons.
    pub channel: Channel,
    /// The exit codes by which it declines to start, each with what the operator must do.
    pub refusal_codes: &'static [(i32, &'static str)],
    pub worktree: WorktreeNeeds,
}

impl Harness {
    /// Whether a search for this harness's logs must look at this file, or into this folder.
    pub fn wants(&self, path: &Path, is_folder: bool) -> bool {
        (is_folder || (self.storage.is_log)(path)) && !(self.is_side_file)(path)
    }
}

/// What a first configuration must say of a harness.
pub struct FirstUse {
    /// The flags that let it write files and run commands unattended, if it needs any.
    pub permission_flags: &'static [&'static str],
    /// It must be told `provider/model`, while its logs give the model alone.
    pub needs_provider: bool,
}

impl FirstUse {
    pub const fn with_flags(permission_flags: &'static [&'static str]) -> Self {
        Self { permission_flags, needs_provider: false }
    }
}

/// The kinds of file that a harness keeps its sessions in.
pub struct Storage {
    /// Whether a file in the harness's folders is a log, going by its path.
    pub is_log: fn(&Path) -> bool,
    /// Text near the top of a session, for a harness that also writes sessions as single JSON
    /// documents.
    pub document_mark: Option<&'static str>,
    pub database: Option<&'static Schema>,
}

impl Storage {
    /// Logs of one JSON record a line, and nothing else.
    pub const LINES: Self = Self { is_log: is_named_like_log, document_mark: None, database: None };
}

/// A folder to search, and how many levels below it logs may lie.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SearchFolder {
    pub folder: PathBuf,
    pub depth: usize,
    /// Whether a sub-agent's log may not name its parent, so that only the parent's whole log shows it.
    pub has_unnamed_parents: bool,
}

impl SearchFolder {
    pub fn new(folder: impl Into<PathBuf>, depth: usize) -> Self {
        Self { folder: folder.into(), depth, has_unnamed_parents: false }
    }
}

pub fn is_named_like_log(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zst")
}

/// Returns a path's last component, or an empty string if that is not UTF-8.
pub fn name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}
