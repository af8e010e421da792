//! Reads the text that the CLI puts into `user` messages.

use crate::json::Json;
use crate::sessions::event::Sink;
use crate::sessions::harness::lessons;

const SESSION_CONTEXT: &str = "<session_context>";
const HOOK_CONTEXT: &str = "<hook_context>";

/// Whether the text asks the model for a reply.
pub fn is_prompt(text: &str) -> bool {
    !text.starts_with(SESSION_CONTEXT) && !text.starts_with("I ran the following shell command")
}

/// Reports the lessons that `GEMINI.md` imports, and those that a hook adds.
pub fn report_lessons(text: &str, sink: &mut dyn Sink) {
    if text.starts_with(SESSION_CONTEXT) {
        let imports = text.split("<!-- Imported from: ").skip(1);
        for (path, _) in imports.filter_map(|import| import.split_once(" -->")) {
            lessons::from_file(path, sink);
        }
    }
    if let Some((_, added)) = text.split_once(HOOK_CONTEXT) {
        lessons::from_hook(added, sink);
    }
}

/// Reports the lessons that a hook put at the end of a tool's output.
pub fn report_lessons_after(output: Json<'_>, sink: &mut dyn Sink) {
    if output.raw().ends_with("hook_context>\"")
        && let Some((_, added)) = output.text().rsplit_once(HOOK_CONTEXT)
    {
        lessons::from_hook(added, sink);
    }
}

/// The first of the workspace's directories.
pub fn workspace(text: &str) -> Option<&str> {
    let (_, list) = text.strip_prefix(SESSION_CONTEXT)?.split_once("Workspace Directories:")?;
    list.lines().nth(1)?.trim().strip_prefix("- ")
}
