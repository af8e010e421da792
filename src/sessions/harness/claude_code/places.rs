//! Where Claude Code keeps its logs, and what lies beside them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::sessions::event::Output;
use crate::sessions::harness::definition::{SearchFolder, name};
use crate::sessions::harness::environment::Environment;
use crate::sessions::harness::interface::{LogContext, SideFiles};

/// Side chains that replay the conversation to summarise it, or to answer or suggest a prompt.
const SIDE_CHAINS: &[&str] =
    &["agent-acompact-", "agent-aside_question-", "agent-aprompt_suggestion-"];

/// How far below `subagents` a workflow's logs may lie.
const MAX_DEPTH: usize = 5;

pub fn roots(environment: &Environment<'_>) -> Vec<PathBuf> {
    let folder = environment.folder("CLAUDE_CONFIG_DIR");
    vec![folder.unwrap_or_else(|| environment.home.join(".claude")).join("projects")]
}

pub fn is_side_file(path: &Path) -> bool {
    let above = |levels| path.ancestors().nth(levels).map(name).unwrap_or_default();
    match name(path) {
        "tool-results" | "custom-title.json" => is_uuid(above(1)),
        "model-calls" => above(1) == "subagents",
        "journal.jsonl" => (2..=MAX_DEPTH).any(|levels| above(levels) == "workflows"),
        "history.jsonl" => above(1) == ".claude",
        "memory" | "sessions-index.json" => above(2) == "projects" && above(1).starts_with('-'),
        other => {
            above(1) == "tool-results" && is_uuid(above(2))
                || (other.starts_with("agent-") && other.ends_with(".meta.json"))
                || SIDE_CHAINS.iter().any(|prefix| other.starts_with(prefix))
                || other.contains(".jsonl.compact.tmp")
                || other.contains(".jsonl.superseded-")
                || other == "calls.jsonl.record"
        }
    }
}

/// The session's sub-agent folder, and the logs of its project, which include any fork's parent.
pub fn neighbours(log: &Path) -> Vec<SearchFolder> {
    let sub_agents = log.ancestors().take(MAX_DEPTH + 1).find(|folder| name(folder) == "subagents");
    let session = sub_agents.and_then(Path::parent).map_or(log.with_extension(""), Path::to_owned);
    let project = session.parent().map(|project| SearchFolder::new(project, 1));
    project.into_iter().chain([SearchFolder::new(session.join("subagents"), MAX_DEPTH)]).collect()
}

/// A log's name without its extensions.
pub fn stem(log: &Path) -> &str {
    name(log).split('.').next().unwrap_or_default()
}

pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// The folder in which a session keeps text too long for its own.
pub struct SideFolder {
    files: Arc<dyn SideFiles>,
    folder: PathBuf,
}

impl SideFolder {
    pub fn beside(context: &LogContext) -> Self {
        let depth = context
            .path
            .ancestors()
            .take(MAX_DEPTH + 1)
            .position(|folder| name(folder) == "subagents");
        let folder =
            depth.map_or(stem(&context.path).into(), |depth| PathBuf::from_iter(vec![".."; depth]));
        Self { files: context.side_files.clone(), folder }
    }

    /// Whether `text` is only a preview of what was spilled.
    pub fn is_preview(text: &str) -> bool {
        text.starts_with("<persisted-output>")
    }

    pub fn output(&self, preview: &str) -> Option<Box<dyn Output>> {
        self.files.output(&self.path(preview)?)
    }

    pub fn text(&self, preview: &str) -> Option<String> {
        self.files.read(&self.path(preview)?)
    }

    /// Finds the file that a preview names. Only its base name is used, because the log may have
    /// moved and may name any path.
    fn path(&self, preview: &str) -> Option<PathBuf> {
        let notice = preview.strip_prefix("<persisted-output>")?.trim_start().lines().next()?;
        let (_, name) = notice.trim_end().rsplit_once(['/', '\\'])?;
        Some(self.folder.join("tool-results").join(name))
    }
}
