//! What each of Claude Code's built-in tools does.

use super::reruns::{Reruns, is_rerun};
use crate::sessions::event::{Event, Operation, Sink};
use crate::sessions::harness::tools::{Call, ToolMap, in_powershell};

pub enum Purpose {
    Act(Operation),
    /// Starts a command whose output and status come later as notifications, if at all.
    Watch(Operation),
    /// Fetches a background job's output.
    Poll {
        job: String,
        view: View,
    },
    /// Ends a background job.
    Stop {
        job: String,
    },
    Bookkeeping,
}

/// The form in which a poll shows a job's output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// The output file with line numbers, from its start.
    File,
    /// A chosen stretch of that file.
    Excerpt,
    /// Tagged text that holds all output so far.
    Snapshot,
    /// Tagged text that holds the output since the last poll.
    Increment,
}

pub fn purpose(
    call: Call<'_>,
    mappings: &ToolMap,
    reruns: &Reruns,
    sink: &mut dyn Sink,
) -> Purpose {
    let built_in = if mappings.contains(call.tool) { None } else { built_in(call, reruns, sink) };
    built_in.unwrap_or_else(|| mappings.read(call, sink).map_or(Purpose::Bookkeeping, Purpose::Act))
}

fn built_in(call: Call<'_>, reruns: &Reruns, sink: &mut dyn Sink) -> Option<Purpose> {
    Some(match call.tool {
        "Bash" | "PowerShell" if is_rerun(call) => Purpose::Act(reruns.operation(call, sink)),
        "Bash" => Purpose::Act(call.command(Some("command"), sink)),
        "PowerShell" => Purpose::Act(in_powershell(call.command(Some("command"), sink))),
        "Write" | "Edit" | "MultiEdit" if is_own_note(&call.arguments.get("file_path").text()) => {
            Purpose::Bookkeeping
        }
        "Write" | "Edit" | "MultiEdit" => Purpose::Act(call.write(Some("file_path"), sink)),
        "NotebookEdit" => Purpose::Act(call.write(Some("notebook_path"), sink)),
        "Read" => read(call, sink),
        "Monitor" if call.arguments.get("ws").exists() => Purpose::Bookkeeping,
        "Monitor" => Purpose::Watch(call.command(Some("command"), sink)),
        "BashOutput" => Purpose::Poll { job: job(call, sink), view: View::Increment },
        "TaskOutput" => Purpose::Poll { job: job(call, sink), view: View::Snapshot },
        "KillBash" | "KillShell" | "TaskStop" => Purpose::Stop { job: job(call, sink) },
        "Agent"
        | "Task"
        | "Workflow"
        | "Skill"
        | "SlashCommand"
        | "SendMessage"
        | "Glob"
        | "Grep"
        | "LS"
        | "LSP"
        | "NotebookRead"
        | "WebFetch"
        | "WebSearch"
        | "AskUserQuestion"
        | "EnterWorktree"
        | "ExitWorktree"
        | "ListMcpResourcesTool"
        | "ReadMcpResourceTool"
        | "ReadMcpResourceDirTool"
        | "CronCreate"
        | "CronDelete"
        | "RemoteTrigger"
        | "PushNotification"
        | "TeamCreate"
        | "TeamDelete"
        | "Artifact"
        | "SendUserFile" => Purpose::Act(call.other()),
        "TodoWrite"
        | "TodoRead"
        | "TaskCreate"
        | "TaskGet"
        | "TaskList"
        | "TaskUpdate"
        | "EnterPlanMode"
        | "ExitPlanMode"
        | "exit_plan_mode"
        | "ToolSearch"
        | "ListAgents"
        | "AgentOutputTool"
        | "McpTaskCheck"
        | "CronList"
        | "ScheduleWakeup"
        | "Sleep"
        | "WaitForMcpServers"
        | "StructuredOutput"
        | "ReportFindings"
        | "RefreshMcpTools"
        | "ReadNotifications"
        | "ProposeGoal"
        | "ProposeSkills"
        | "OfferChromeSetup"
        | "ShowOnboardingRolePicker" => Purpose::Bookkeeping,
        _ => return None,
    })
}

pub fn starts_agent(tool: &str) -> bool {
    matches!(tool, "Agent" | "Task")
}

/// Whether a file is in one of the folders where Claude Code keeps its plans and its memory.
fn is_own_note(path: &str) -> bool {
    if !path.contains(".claude") {
        return false;
    }
    let folders: Vec<&str> =
        path.split(['/', '\\']).skip_while(|&name| name != ".claude").collect();
    matches!(folders[..], [_, "plans", _, ..] | [_, "projects", _, "memory", _, ..])
}

fn read(call: Call<'_>, sink: &mut dyn Sink) -> Purpose {
    let argument = |name| call.arguments.get(name);
    let Some(path) = argument("file_path").str() else {
        sink.emit(Event::unread_work("field:Read.file_path"));
        return Purpose::Act(call.other());
    };
    let Some(job) = job_named_in(&path) else { return Purpose::Act(call.other()) };
    let chosen = argument("offset").or(argument("limit")).exists();
    Purpose::Poll { job: job.to_owned(), view: if chosen { View::Excerpt } else { View::File } }
}

fn job(call: Call<'_>, sink: &mut dyn Sink) -> String {
    let keys = ["task_id", "bash_id", "shell_id"];
    keys.into_iter().find_map(|key| call.arguments.get(key).string()).unwrap_or_else(|| {
        sink.emit(Event::unread_work(&format!("field:{}.task_id", call.tool)));
        String::new()
    })
}

/// The background job whose output file, `tasks/<id>.output`, a path or a script names.
pub fn job_named_in(text: &str) -> Option<&str> {
    let (path, _) = text.split_once(".output")?;
    let (folder, job) = path.rsplit_once(['/', '\\'])?;
    folder.ends_with("tasks").then_some(job)
}

/// Whether a block is a call to, or the result of, a tool that the provider runs and that
/// changes nothing.
pub fn is_provider_lookup(name: &str) -> bool {
    ["web_search", "web_fetch", "advisor", "tool_search"].iter().any(|tool| name.starts_with(tool))
}
