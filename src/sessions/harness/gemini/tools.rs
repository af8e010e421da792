//! What each of Gemini CLI's tools is for.

use super::places::is_own_note;
use crate::json::Json;
use crate::sessions::event::{Change, Operation, Sink, Text};
use crate::sessions::harness::tools::{Call, ToolMap, changes, in_powershell};
use crate::sessions::work::paths::has_drive;

pub const SHELL: &str = "run_shell_command";
pub const POLL: &str = "read_background_output";
pub const DELEGATE: &str = "invoke_agent";
pub const NEED_APPROVAL: &[&str] = &[SHELL, "write_file", "replace"];

const WITHOUT_WORK: &[&str] = &[
    DELEGATE,
    "activate_skill",
    "ask_user",
    "get_internal_docs",
    "glob",
    "google_web_search",
    "grep_search",
    "list_directory",
    "list_mcp_resources",
    "read_file",
    "read_many_files",
    "read_mcp_resource",
    "search_file_content",
    "web_fetch",
];

const BOOKKEEPING: &[&str] = &[
    POLL,
    "complete_task",
    "enter_plan_mode",
    "exit_plan_mode",
    "list_background_processes",
    "save_memory",
    "update_topic",
    "write_todos",
];

/// What a call sets out to do, or `None` if it is no action. `display` is its `resultDisplay`.
pub fn operation(
    call: Call<'_>,
    display: Json<'_>,
    mappings: &ToolMap,
    sink: &mut dyn Sink,
) -> Option<Operation> {
    match call.tool {
        tool if mappings.contains(tool) => mappings.read(call, sink),
        SHELL if call.dir.is_some_and(has_drive) => {
            Some(in_powershell(call.command(Some("command"), sink)))
        }
        SHELL => Some(call.command(Some("command"), sink)),
        "write_file" | "replace" => write(call, display, sink),
        tool if WITHOUT_WORK.contains(&tool) => Some(call.other()),
        tool if BOOKKEEPING.contains(&tool) || tool.starts_with("tracker_") => None,
        _ => mappings.read(call, sink),
    }
}

/// The CLI may correct the path that the model gave, so the one that it shows comes first.
fn write(call: Call<'_>, display: Json<'_>, sink: &mut dyn Sink) -> Option<Operation> {
    let operation = match display.get("filePath").string() {
        Some(path) => Operation::write(path, None)
            .changing(changes(call.arguments))
            .changing(Text::of(display.get("fileDiff")).map(Change::Diff)),
        None => call.write(Some("file_path"), sink),
    };
    match &operation {
        Operation::Write { paths, .. } if paths.iter().all(|path| is_own_note(path)) => None,
        _ => Some(operation),
    }
}
