//! Codex's own account of a finished command, patch or MCP call, beside what the model was told.

use super::id_of;
use super::response::captured;
use crate::json::Json;
use crate::sessions::event::{Operation, Outcome};
use crate::sessions::harness::captured::Captured;
use crate::sessions::work::script_of;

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
    },
    /// `touched` names every file in the patch, and `written` those that it leaves in place.
    Patch {
        touched: Vec<String>,
        written: Vec<String>,
    },
    Mcp {
        tool: String,
    },
}

impl Completion {
    /// `None` if a needed field is missing.
    pub fn command(event: Json<'_>) -> Option<Self> {
        let process = id_of(event.get("process_id"));
        let (status, output) = (event.get("status"), event.get("aggregated_output"));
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
        let script = shell_script(event.get("command"))?;
        let dir = event.get("cwd").str().map(|cwd| directory(&cwd));
        Some(Self { subject: Subject::Command { script, dir, process }, outcome, output })
    }

    /// `None` if a needed field is missing.
    pub fn patch(event: Json<'_>) -> Option<Self> {
        let outcome = match (&*event.get("status").text(), event.get("success").bool()) {
            ("declined", _) => Outcome::Refused,
            ("failed", _) | (_, Some(false)) => Outcome::Failed,
            ("completed", _) | (_, Some(true)) => Outcome::SUCCESS,
            _ => return None,
        };
        let changes = Some(event.get("changes")).filter(|changes| changes.is_object())?;
        let (mut touched, mut written) = (Vec::new(), Vec::new());
        for (path, change) in changes.entries() {
            match &*change.get("type").text() {
                "add" | "update" => {
                    written.push(change.get("move_path").string().unwrap_or(path.to_string()));
                }
                "delete" => {}
                _ => return None,
            }
            touched.push(path.into_owned());
        }
        let subject = Subject::Patch { touched, written };
        Some(Self { subject, outcome, output: Captured::default() })
    }

    pub fn mcp(event: Json<'_>) -> Self {
        let result = event.get("result");
        let failed = event.get("status").is("failed")
            || result.get("Err").exists()
            || result.get("Ok").or(result).get("isError").is_true();
        let tool = event.get("invocation").or(event).get("tool").text().replace('-', "_");
        let outcome = if failed { Outcome::Failed } else { Outcome::SUCCESS };
        Self { subject: Subject::Mcp { tool }, outcome, output: Captured::default() }
    }
}

impl Subject {
    /// `None` for an MCP call, whose arguments are read from the call.
    pub fn into_operation(self) -> Option<Operation> {
        match self {
            Self::Command { script, dir, .. } => Some(Operation::Command { script, dir }),
            Self::Patch { written, .. } => Some(Operation::Write { paths: written, dir: None }),
            Self::Mcp { .. } => None,
        }
    }
}

/// Whether a command event has no field that could hold output under another name.
fn is_silent(event: Json<'_>) -> bool {
    let labels = ["type", "id", "call_id", "turn_id", "process_id", "cwd", "source", "status"];
    event.entries().all(|(key, value)| labels.contains(&&*key) || value.text().is_empty())
}

/// The script as the model wrote it, without the shell that Codex ran it in.
fn shell_script(command: Json<'_>) -> Option<String> {
    match command.items().collect::<Vec<_>>()[..] {
        [shell, flag, text]
            if shell.text().ends_with("sh") && (flag.is("-lc") || flag.is("-c")) =>
        {
            text.string()
        }
        _ => script_of(command),
    }
}

/// A path, given plainly or as a `file://` URL.
fn directory(cwd: &str) -> String {
    let Some(encoded) = cwd.strip_prefix("file://") else { return cwd.to_owned() };
    percent_encoding::percent_decode_str(encoded).decode_utf8_lossy().into_owned()
}
