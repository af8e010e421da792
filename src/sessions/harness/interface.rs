//! The trait that each harness's reader implements, and what a reader is given.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::tools::ToolMap;
use crate::json::Json;
use crate::sessions::event::{Output, Sink};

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

    /// Notes that damaged text comes at this point. Only a reader that skips calls without results
    /// needs to know.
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
    /// The record adds nothing: it is bookkeeping, the system prompt, a repeat or copied history.
    Noise,
}
