//! What each of pi's tools is for, and how its result says that it failed.

use crate::json::Json;
use crate::sessions::event::{Change, Operation, Outcome, Sink, Text};
use crate::sessions::harness::open_calls;
use crate::sessions::harness::tools::{Call, ToolMap, changes, in_powershell};

/// The tool of the example sub-agent extension that pi ships.
pub const DELEGATE: &str = "subagent";
pub const SCRIPT: &str = "codemode";
/// A script is an action only if it failed by itself.
pub const FAILED_SCRIPT: Operation = Operation::Other { fingerprint: 0 };

const INTERRUPTIONS: &[&str] = &["Command timed out", "Command aborted", "Operation aborted"];

pub enum Purpose {
    Action(Operation),
    /// Starts sub-agents, each in the directory that it was given, if any.
    Delegation(Operation, Vec<Option<String>>),
    Script,
    Bookkeeping,
}

impl open_calls::Purpose for Purpose {
    fn operation(&self) -> Option<&Operation> {
        match self {
            Self::Action(operation) | Self::Delegation(operation, _) => Some(operation),
            Self::Script | Self::Bookkeeping => None,
        }
    }
}

pub fn purpose(call: Call<'_>, mappings: &ToolMap, sink: &mut dyn Sink) -> Purpose {
    let operation = match call.tool {
        tool if mappings.contains(tool) => mappings.read(call, sink),
        SCRIPT => return Purpose::Script,
        DELEGATE => return Purpose::Delegation(call.other(), directories(call.arguments)),
        "bash" => Some(call.command(Some("command"), sink)),
        "powershell" => Some(in_powershell(call.command(Some("command"), sink))),
        "write" | "edit" => Some(match call.arguments.get("path").text().strip_prefix('@') {
            Some(path) => Operation::write(path.to_owned(), call.dir.map(str::to_owned))
                .changing(changes(call.arguments)),
            None => call.write(Some("path"), sink),
        }),
        "read" | "grep" | "find" | "ls" => Some(call.other()),
        _ => mappings.read(call, sink),
    };
    operation.map_or(Purpose::Bookkeeping, Purpose::Action)
}

fn directories(arguments: Json<'_>) -> Vec<Option<String>> {
    let tasks = arguments.get("chain").items().chain(arguments.get("tasks").items());
    tasks.chain([arguments]).map(|task| task.get("cwd").string()).collect()
}

pub fn with_diff(operation: Operation, details: Json<'_>) -> Operation {
    operation.changing(Text::of(details.get("patch")).map(Change::Diff))
}

/// Returns a result's outcome and its output. pi has no field for an exit status, and puts it on an
/// error's last line.
pub fn outcome(is_error: bool, text: &str) -> (Outcome, &str) {
    let text = text.trim_end();
    let (above, last) = text.rsplit_once('\n').unwrap_or(("", text));
    let status = last.strip_prefix("Command exited with code ").and_then(|code| code.parse().ok());
    let is_invalid = text.starts_with("Validation failed for tool")
        || text.starts_with("Tool ") && text.contains(" not found");
    let was_interrupted = INTERRUPTIONS.iter().any(|prefix| last.starts_with(prefix));
    let (outcome, printed) = match status {
        _ if !is_error => (Outcome::SUCCESS, text),
        Some(code) => (Outcome::Exited(code), above),
        None if was_interrupted => (Outcome::CutOff, above),
        None if is_invalid => (Outcome::Invalid, ""),
        None => (Outcome::Failed, text),
    };
    (outcome, if printed.trim() == "(no output)" { "" } else { printed })
}
