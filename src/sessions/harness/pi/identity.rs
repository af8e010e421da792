//! Works out which session a log belongs to.

use std::path::Path;

use super::places::{self, LogName};
use crate::json::Json;
use crate::sessions::event::{Event, Identity, Sink};
use crate::sessions::harness::definition::name;
use crate::util::hash;

/// What is known of a log's origin before its first reply.
pub struct Origin {
    thread: String,
    /// The log that this one was started or forked from.
    source: Option<String>,
    is_sub_agent: bool,
}

impl Origin {
    pub fn new(log: &Path, header: Json<'_>, sink: &mut dyn Sink) -> Self {
        let id = header.get("id").text();
        let thread = if places::is_uuid(&id) {
            id.into_owned()
        } else {
            // Sub-agents know only the name of this file.
            if let Some(own) = LogName::of(name(log)).filter(|own| own.id == id) {
                sink.emit(Event::Link(own.stem));
            }
            // An id that the caller chose is unique only within its directory.
            format!("{id}@{:08x}", hash::of(&header.get("cwd").text()) >> 32)
        };
        let folder = places::parent_folder(log).map(name);
        let named = header.get("parentSession").text();
        let source = LogName::of(folder.unwrap_or(&named)).map(|it| it.thread().to_owned());
        Self { thread, source, is_sub_agent: folder.is_some() || places::is_in_run_folder(log) }
    }

    /// Reads the session's name. Older releases of `pi-subagents` put a forked sub-agent's log
    /// beside its parent's, and only the name `subagent-<agent>-<run>-<n>` tells it from a fork.
    pub fn named(&mut self, name: &str) {
        let Some(rest) = name.strip_prefix("subagent-") else { return };
        let is_run = |word: &str| word.len() >= 8 && word.bytes().all(|it| it.is_ascii_hexdigit());
        self.is_sub_agent |= rest.split('-').any(is_run);
    }

    pub fn report(&self, sink: &mut dyn Sink) {
        let unknown = || format!("parent-of-{}", self.thread);
        let parent = self.is_sub_agent.then(|| self.source.clone().unwrap_or_else(unknown));
        sink.emit(Event::Identified(&Identity { parent, ..Identity::main(&self.thread) }));
    }
}
