//! What each of Copilot's built-in tools does.

use super::places::is_own_note;
use crate::json::Json;
use crate::sessions::event::{Event, Operation, Sink};
use crate::sessions::harness::tools::{Call, ToolMap, in_powershell};
use crate::sessions::work::patch;

pub enum Purpose {
    Act(Operation),
    /// A command in Copilot's own shell, whose result must say how it stands.
    Shell(Operation),
    /// Fetches the output of the shell with this id.
    Poll(String),
    /// Ends the shell with this id.
    Stop(String),
    Bookkeeping,
}

/// A call's tool. MCP tools are spelt as in other harnesses, so that the same rules apply to them.
pub fn name(start: Json<'_>) -> Option<String> {
    match (start.get("mcpServerName").str(), start.get("mcpToolName").str()) {
        (Some(server), Some(tool)) => Some(format!("mcp__{server}__{tool}")),
        _ => start.get("toolName").string(),
    }
}

pub fn purpose(call: Call<'_>, mappings: &ToolMap, sink: &mut dyn Sink) -> Purpose {
    let built_in = if mappings.contains(call.tool) { None } else { built_in(call, sink) };
    match built_in.or_else(|| mappings.read(call, sink).map(Purpose::Act)) {
        Some(Purpose::Act(operation)) if only_takes_notes(&operation) => Purpose::Bookkeeping,
        purpose => purpose.unwrap_or(Purpose::Bookkeeping),
    }
}

fn built_in(call: Call<'_>, sink: &mut dyn Sink) -> Option<Purpose> {
    Some(match call.tool {
        "bash" => Purpose::Shell(call.command(Some("command"), sink)),
        "powershell" => Purpose::Shell(in_powershell(call.command(Some("command"), sink))),
        "read_bash" | "read_powershell" => Purpose::Poll(shell(call, sink)),
        "stop_bash" | "stop_powershell" => Purpose::Stop(shell(call, sink)),
        "write_bash" | "write_powershell" => {
            sink.emit(Event::unread_work(&format!("tool:{}", call.tool)));
            Purpose::Act(call.other())
        }
        "create" | "edit" => Purpose::Act(call.write(Some("path"), sink)),
        "apply_patch" => Purpose::Act(call.patch(None, sink)),
        "view" | "grep" | "rg" | "glob" | "lsp" | "show_file" | "web_fetch" | "web_search"
        | "task" | "write_agent" | "skill" | "ask_user" | "session_store_sql" => {
            Purpose::Act(call.other())
        }
        "fetch_copilot_cli_documentation" | "semantic_code_search" => Purpose::Act(call.other()),
        // `sql` works on the session's own database, which holds its to-do list.
        "sql" | "update_todo" | "report_intent" | "store_memory" | "task_complete"
        | "exit_plan_mode" | "list_bash" | "list_powershell" | "read_agent" | "list_agents"
        | "send_inbox" | "context_board" => Purpose::Bookkeeping,
        _ => return None,
    })
}

fn shell(call: Call<'_>, sink: &mut dyn Sink) -> String {
    let id = call.arguments.get("shellId").or(call.arguments.get("sessionId")).string();
    id.unwrap_or_else(|| {
        sink.emit(Event::unread_work(&format!("field:{}.shellId", call.tool)));
        String::new()
    })
}

fn only_takes_notes(operation: &Operation) -> bool {
    match operation {
        Operation::Write { paths, .. } => paths.iter().all(|path| is_own_note(path)),
        Operation::Patch { text, .. } => {
            let mut paths = patch::written(text).peekable();
            paths.peek().is_some() && paths.all(is_own_note)
        }
        _ => false,
    }
}
