//! The event that Codex logs for a finished command, patch or MCP call, apart from the result that
//! the model sees.

use super::ids::id_of;
use super::response::captured;
use crate::json::{Json, with_json};
use crate::sessions::event::{Change, Edit, Operation, Outcome, Text};
use crate::sessions::harness::captured::Captured;
use crate::sessions::harness::tools::{Call, ToolMap, in_powershell};
use crate::sessions::work::{paths, script_of};

#[derive(Clone)]
pub struct Completion {
    pub subject: Subject,
    pub outcome: Outcome,
    pub output: Captured,
}

#[derive(Clone)]
pub enum Subject {
    Command {
        script: String,
        dir: Option<String>,
        process: Option<String>,
        is_powershell: bool,
    },
    /// `touched` names every file in the patch, and `written` those that it leaves in place.
    Patch {
        touched: Vec<String>,
        written: Vec<String>,
        edits: Vec<Edit>,
    },
    /// `arguments` is JSON.
    Mcp {
        server: String,
        tool: String,
        arguments: String,
    },
}

impl Completion {
    /// Parses a command's event. Returns `None` if a needed field is missing.
    pub fn command(event: Json<'_>) -> Option<Self> {
        let process = id_of(event.get("process_id"));
        let status = event.get("status");
        let output = event.get("aggregated_output");
        let outcome = match event.get("exit_code").number() {
            _ if status.is("declined") => Outcome::Refused,
            // Codex ended a process that was left open, which is no failure.
            Some(-1) if process.is_some() || event.get("source").is("unified_exec_startup") => {
                Outcome::Unknown
            }
            code => Outcome::Exited(code?),
        };
        let output = match output.str() {
            Some(text) => captured(&text),
            None if outcome == Outcome::Refused || is_silent(event) => Captured::default(),
            None => return None,
        };
        let (script, is_powershell) = shell_script(event.get("command"))?;
        let dir = event.get("cwd").str().map(|cwd| directory(&cwd));
        Some(Self {
            subject: Subject::Command { script, dir, process, is_powershell },
            outcome,
            output,
        })
    }

    /// Parses a patch's event. Returns `None` if a needed field is missing.
    pub fn patch(event: Json<'_>) -> Option<Self> {
        let outcome = match (&*event.get("status").text(), event.get("success").bool()) {
            ("declined", _) => Outcome::Refused,
            ("failed", _) | (_, Some(false)) => Outcome::Failed,
            ("completed", _) | (_, Some(true)) => Outcome::SUCCESS,
            _ => return None,
        };
        let changes = Some(event.get("changes")).filter(|changes| changes.is_object())?;
        let mut touched = Vec::new();
        let mut written = Vec::new();
        let mut edits = Vec::new();
        for (path, change) in changes.entries() {
            match &*change.get("type").text() {
                "add" | "update" => {
                    written.push(change.get("move_path").string().unwrap_or(path.to_string()));
                }
                "delete" => {}
                _ => return None,
            }
            let is_added = change.get("type").is("add");
            let done = [
                Text::of(change.get("content")).filter(|_| is_added).map(Change::Whole),
                Text::of(change.get("unified_diff")).map(Change::Diff),
                change.get("type").is("delete").then_some(Change::Delete),
                change.get("move_path").string().map(Change::MoveTo),
            ];
            edits.extend(
                done.into_iter().flatten().map(|change| Edit { path: path.to_string(), change }),
            );
            touched.push(path.into_owned());
        }
        let subject = Subject::Patch { touched, written, edits };
        let error = event.get("stderr").str().filter(|_| outcome == Outcome::Failed);
        let output = error.map(|text| captured(&text)).unwrap_or_default();
        Some(Self { subject, outcome, output })
    }

    pub fn mcp(event: Json<'_>) -> Self {
        let result = event.get("result");
        let failed = event.get("status").is("failed")
            || result.get("Err").exists()
            || result.get("Ok").or(result).get("isError").is_true();
        let call = event.get("invocation").or(event);
        let server = call.get("server").text().into_owned();
        let tool = call.get("tool").text().replace(['-', '.'], "_");
        let arguments = call.get("arguments").raw().to_owned();
        let answer = result.get("Ok").or(result);
        let output =
            Captured::whole(answer.get("structuredContent").or(answer.get("content")).raw());
        let outcome = if failed { Outcome::Failed } else { Outcome::SUCCESS };
        Self { subject: Subject::Mcp { server, tool, arguments }, outcome, output }
    }
}

impl Subject {
    /// Returns the event's operation. Most MCP calls have none here, because their arguments are
    /// read from the call.
    pub fn into_operation(self, tools: &ToolMap) -> Option<Operation> {
        match self {
            Self::Command { script, dir, is_powershell, .. } => {
                let operation = Operation::Command { script, dir };
                Some(if is_powershell { in_powershell(operation) } else { operation })
            }
            Self::Patch { written, edits, .. } => {
                Some(Operation::Write { paths: written, edits, dir: None })
            }
            Self::Mcp { server, tool, arguments } => with_json(&arguments, |arguments| {
                let tool = &format!("mcp__{server}__{tool}");
                Call { tool, arguments, dir: None }.on_github().filter(|_| !tools.contains(tool))
            }),
        }
    }
}

/// Whether a command event has no field that could hold output under another name.
fn is_silent(event: Json<'_>) -> bool {
    let labels = ["type", "id", "call_id", "turn_id", "process_id", "cwd", "source", "status"];
    event.entries().all(|(key, value)| labels.contains(&&*key) || value.text().is_empty())
}

/// The script as the model wrote it, without the shell that Codex ran it in, and whether that was
/// PowerShell.
fn shell_script(command: Json<'_>) -> Option<(String, bool)> {
    let words: Vec<_> = command.items().map(Json::text).collect();
    let (script, is_powershell) = match &words[..] {
        [shell, .., flag, text]
            if matches!(paths::program(shell), "pwsh" | "powershell")
                && flag.to_lowercase().starts_with("-c") =>
        {
            (text, true)
        }
        [shell, flag, text]
            if paths::program(shell).ends_with("sh") && matches!(&**flag, "-lc" | "-c") =>
        {
            (text, false)
        }
        _ => return Some((script_of(command)?, false)),
    };
    Some((script.to_string(), is_powershell))
}

/// A path, given plainly or as a `file://` URL.
fn directory(cwd: &str) -> String {
    let Some(encoded) = cwd.strip_prefix("file://") else { return cwd.to_owned() };
    percent_encoding::percent_decode_str(encoded).decode_utf8_lossy().into_owned()
}
