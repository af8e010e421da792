//! One reader per harness: where its logs live, and how its records translate to common events.
//!
//! Readers know nothing of git, `gh`, patches or grades. Where they must, they ask `work`. They reach the disk only through [`SideFiles`].

mod calls;
mod captured;
mod jobs;
mod lessons;
mod open_calls;

mod provider_errors;
mod tools;

mod claude_code;
mod codex;
mod copilot;
mod events;
mod gemini;
mod gptme;
mod opencode;
mod pi;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use tools::ToolMap;

use crate::json::Json;
use crate::sessions::event::{Output, Sink};
use crate::sessions::source::Schema;

pub const ALL: &[&Harness] = &[
    &claude_code::HARNESS,
    &codex::HARNESS,
    &copilot::HARNESS,
    &gemini::HARNESS,
    &gptme::HARNESS,
    &opencode::HARNESS,
    &pi::HARNESS,
    &events::HARNESS,
];

pub fn named(name: &str) -> Option<&'static Harness> {
    ALL.iter().copied().find(|harness| harness.name == name)
}

/// A name that is not in [`ALL`] was given by a wrapper that writes our own format.
pub fn reader_of(name: &str) -> &'static Harness {
    named(name).unwrap_or(&events::HARNESS)
}

pub fn is_named_like_log(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zst")
}

/// Whether any harness keeps this beside its logs.
pub fn is_side_file(path: &Path) -> bool {
    ALL.iter().any(|harness| (harness.is_side_file)(path))
}

/// A path's last part, or nothing if that is not text.
fn name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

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
    /// The folders that may hold the rest of a log's session: its parent, its
    /// sub-agents, its other segments, and the log that it was forked from. Told by the path alone.
    pub neighbours: fn(&Path) -> Vec<Nearby>,
    /// Whether a record could only have been written by this harness. It is tried on a file's
    /// first records until one harness says yes.
    pub recognises: fn(Json<'_>) -> bool,
    /// Words that show that a damaged record may have held a call or a result.
    pub work_marks: &'static [&'static str],
    /// The `type`s of records that only repeat others, so that losing one loses no work.
    pub echoes: &'static [&'static str],
    pub reader: fn(LogContext) -> Box<dyn Reader>,
    /// How `launch` starts it headless, as `[launch] commands` would say. It grants no permission.
    pub launch: &'static [&'static str],
    /// What an operator must do so that a headless run may write and commit.
    pub permission: &'static str,
}

impl Harness {
    /// Whether a search for this harness's logs must look at this file, or into this folder.
    pub fn wants(&self, path: &Path, is_folder: bool) -> bool {
        (is_folder || (self.storage.is_log)(path)) && !(self.is_side_file)(path)
    }
}

/// The kinds of file that a harness keeps its sessions in.
pub struct Storage {
    /// Whether a file in its folders is one of them, going by the path.
    pub is_log: fn(&Path) -> bool,
    /// If it also writes a session as one JSON document: text that stands near the top.
    pub document_mark: Option<&'static str>,
    pub database: Option<&'static Schema>,
}

impl Storage {
    /// Logs of one JSON record a line, and nothing else.
    const LINES: Self = Self { is_log: is_named_like_log, document_mark: None, database: None };
}

/// A folder to search, and how many levels below it logs may lie.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Nearby {
    pub folder: PathBuf,
    pub depth: usize,
}

impl Nearby {
    fn new(folder: impl Into<PathBuf>, depth: usize) -> Self {
        Self { folder: folder.into(), depth }
    }
}

/// The user's home and environment variables.
pub struct Environment<'a> {
    pub home: &'a Path,
    pub variable: &'a dyn Fn(&str) -> Option<OsString>,
}

impl Environment<'_> {
    /// The folder that a variable names, unless it is unset or empty.
    pub fn folder(&self, name: &str) -> Option<PathBuf> {
        (self.variable)(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    fn data_home(&self) -> PathBuf {
        self.folder("XDG_DATA_HOME").unwrap_or_else(|| self.home.join(".local/share"))
    }
}

/// What a reader is given besides the records.
pub struct LogContext {
    pub path: PathBuf,
    pub side_files: Arc<dyn SideFiles>,
    pub tools: ToolMap,
}

/// Files that a harness keeps beside a log. Paths are relative to the log's folder, and one that
/// leads out of it gives nothing. If a file that was missing appears, the log is read again.
pub trait SideFiles: Send + Sync {
    fn exists(&self, relative: &Path) -> bool;

    /// A file's text, up to its first megabyte.
    fn read(&self, relative: &Path) -> Option<String>;

    /// A file of any length, to be read line by line.
    fn output(&self, relative: &Path) -> Option<Box<dyn Output>>;
}

/// Translates one file, record by record. Its memory must not grow with the file's length.
pub trait Reader: Send {
    fn record(&mut self, record: Json<'_>, sink: &mut dyn Sink) -> Content;

    /// Hears that text which is no record comes here. Only a reader that passes over calls without
    /// results needs to know.
    fn damage(&mut self) {}

    /// Says what is still open, such as calls without results, as if the log ended here.
    /// More records may follow, so it changes nothing.
    fn conclude(&self, sink: &mut dyn Sink);
}

/// Whether a record is part of the session's own conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// A prompt, a reply, a call, a result, or anything that the reader does not know.
    Conversation,
    /// Known to tell nothing new: bookkeeping, the maker's prompt, a repeat, copied history.
    Noise,
}
