//! What a call asks for: Codex's tools and their arguments.

use super::ids::id_of;
use crate::json::{Json, with_json};
use crate::sessions::event::{Event, Operation, Sink};
use crate::sessions::harness::calls::Deferred;
use crate::sessions::harness::tools::{Call, ToolMap, in_powershell};
use crate::sessions::work::paths::has_drive;

const BOOKKEEPING: &[&str] = &[
    "close_agent",
    "create_goal",
    "curr_time",
    "get_context_remaining",
    "get_goal",
    "interrupt_agent",
    "js_repl_reset",
    "list_agent_models",
    "list_agents",
    "new_context",
    "report_agent_job_result",
    "request_permissions",
    "request_user_input",
    "request_user_input_async",
    "send_message_to_user_async",
    "sleep",
    "tool_search",
    "update_goal",
    "update_plan",
    "wait",
    "wait_agent",
];
const NO_WORK: &[&str] = &[
    "assign_task",
    "followup_task",
    "grep_files",
    "image_generation",
    "imagegen",
    "list_available_plugins_to_install",
    "list_dir",
    "load_workspace_dependencies",
    "list_mcp_resource_templates",
    "list_mcp_resources",
    "read_file",
    "read_mcp_resource",
    "request_plugin_install",
    "resume_agent",
    "search_tool_bm25",
    "send_input",
    "send_message",
    "spawn_agent",
    "spawn_agents_on_csv",
    "tool_suggest",
    "view_image",
    "web__run",
    "web_search",
];

/// A call as the model made it.
#[derive(Clone)]
pub struct Invocation {
    pub tool: String,
    /// JSON text: an object, or a string for a tool whose input is free text.
    pub arguments: String,
    pub dir: Option<String>,
}

pub enum Request {
    Act(Operation),
    /// Keystrokes for a running process, or a poll if there are none.
    Input {
        process: Option<String>,
        text: String,
    },
    Bookkeeping,
}

impl Invocation {
    pub fn of(item: Json<'_>, dir: Option<String>) -> Self {
        if item.get("type").is("local_shell_call") {
            let arguments = item.get("action").raw().to_owned();
            return Self { tool: "local_shell".to_owned(), arguments, dir };
        }
        let given = item.get("arguments");
        let arguments = given.string().unwrap_or_else(|| given.or(item.get("input")).raw().into());
        // An MCP server may reuse a built-in tool's name.
        let namespace = item.get("namespace").text();
        let name = item.get("name").text();
        let tool = if namespace.starts_with("mcp__") || namespace == "web" {
            format!("{}__{name}", namespace.trim_end_matches('_'))
        } else {
            name.into_owned()
        };
        Self { tool, arguments, dir }
    }

    pub fn request(&self, tools: &ToolMap, sink: &mut dyn Sink) -> Request {
        self.with_call(|call| match self.built_in_name() {
            _ if tools.contains(call.tool) => mapped(call, tools, sink),
            "exec_command" => Request::Act(command(call, "cmd", sink)),
            "shell" | "shell_command" | "local_shell" | "container.exec" => {
                Request::Act(command(call, "command", sink))
            }
            "apply_patch" => {
                Request::Act(call.patch(call.arguments.is_object().then_some("input"), sink))
            }
            "write_stdin" => input(call.arguments, sink),
            "exec" => {
                sink.emit(Event::unread_work("field:exec.input"));
                Request::Act(call.other())
            }
            "" => {
                sink.emit(Event::unread_work("field:call.name"));
                Request::Act(call.other())
            }
            name if BOOKKEEPING.contains(&name) => Request::Bookkeeping,
            name if NO_WORK.contains(&name) => Request::Act(call.other()),
            _ => mapped(call, tools, sink),
        })
    }

    pub fn report_escalation(&self, sink: &mut dyn Sink) {
        if !self.arguments.contains("escalated") {
            return;
        }
        self.with_call(|call| {
            let asks = call.arguments.get("sandbox_permissions").is("require_escalated")
                || call.arguments.get("with_escalated_permissions").is_true();
            let key = if call.arguments.get("cmd").exists() { "cmd" } else { "command" };
            if asks
                && let Operation::Command { script, .. } =
                    command(call, key, &mut Deferred::default())
            {
                sink.emit(Event::Escalation(&script));
            }
        });
    }

    pub fn starts_agent(&self) -> bool {
        self.built_in_name() == "spawn_agent"
    }

    /// The call as an action that delivers nothing.
    pub fn other(&self) -> Operation {
        self.with_call(|call| call.other())
    }

    /// Returns the tool's name without its namespace, which scripts spell as a prefix.
    fn built_in_name(&self) -> &str {
        let namespaces =
            ["clock__", "collaboration__", "goals__", "message_user__", "multi_agent_v1__"];
        namespaces.iter().find_map(|prefix| self.tool.strip_prefix(prefix)).unwrap_or(&self.tool)
    }

    fn with_call<T>(&self, read: impl FnOnce(Call<'_>) -> T) -> T {
        let tool = &self.tool;
        let dir = self.dir.as_deref();
        with_json(&self.arguments, |arguments| read(Call { tool, arguments, dir }))
    }
}

/// On Windows a script is PowerShell, unless the call names another shell.
fn command(call: Call<'_>, argument: &str, sink: &mut dyn Sink) -> Operation {
    let shell = call.arguments.get("shell").text();
    let operation = call.command(Some(argument), sink);
    let is_windows_default = call.dir.is_some_and(has_drive)
        && shell.is_empty()
        && call.arguments.get(argument).is_string();
    if is_windows_default || shell.contains("pwsh") || shell.contains("powershell") {
        in_powershell(operation)
    } else {
        operation
    }
}

fn mapped(call: Call<'_>, tools: &ToolMap, sink: &mut dyn Sink) -> Request {
    tools.read(call, sink).map_or(Request::Bookkeeping, Request::Act)
}

fn input(arguments: Json<'_>, sink: &mut dyn Sink) -> Request {
    let text = arguments.get("chars").string();
    // A poll may leave `chars` out, but then it has no other text either.
    let has_text =
        || arguments.entries().any(|(key, value)| key != "session_id" && value.is_string());
    if !arguments.is_object() || (text.is_none() && has_text()) {
        sink.emit(Event::unread_work("field:write_stdin.chars"));
    }
    Request::Input { process: id_of(arguments.get("session_id")), text: text.unwrap_or_default() }
}
