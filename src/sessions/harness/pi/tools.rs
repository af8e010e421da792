//! What each of pi's tools is for.

use jiff::Timestamp;

use super::delegation::{Request, gives_task};
use crate::json::Json;
use crate::sessions::event::{Change, Operation, Sink, Text};
use crate::sessions::harness::open_calls;
use crate::sessions::harness::tools::{Call, ToolMap, changes, in_powershell};

/// The tool of `pi-subagents`, and of the example extension that pi ships.
pub const DELEGATE: &str = "subagent";
pub const SCRIPT: &str = "codemode";
/// A script is an action only if it failed by itself.
pub const FAILED_SCRIPT: Operation = Operation::Other { fingerprint: 0 };

/// When pi 1.11 came out, whose file tools no longer drop a leading `@`. A log names no release.
const KEEPS_AT_SIGN_SINCE: Timestamp = Timestamp::constant(1_797_811_200, 0);

pub enum Purpose {
    Action(Operation),
    /// Starts sub-agents.
    Delegation(Operation, Request),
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

pub fn purpose(
    call: Call<'_>,
    time: Timestamp,
    mappings: &ToolMap,
    sink: &mut dyn Sink,
) -> Purpose {
    let operation = match call.tool {
        tool if mappings.contains(tool) => mappings.read(call, sink),
        SCRIPT => return Purpose::Script,
        tool if gives_task(tool, call.arguments)
            || tool == DELEGATE && !call.arguments.get("action").exists() =>
        {
            return Purpose::Delegation(call.other(), Request::of(call.arguments));
        }
        "bash" => Some(call.command(Some("command"), sink)),
        "powershell" => Some(in_powershell(call.command(Some("command"), sink))),
        "write" | "edit" => Some(match call.arguments.get("path").text().strip_prefix('@') {
            Some(path) if time < KEEPS_AT_SIGN_SINCE => {
                Operation::write(path.to_owned(), call.dir.map(str::to_owned))
                    .changing(changes(call.arguments))
            }
            _ => call.write(Some("path"), sink),
        }),
        "read" | "grep" | "find" | "ls" | DELEGATE => Some(call.other()),
        _ => mappings.read(call, sink),
    };
    operation.map_or(Purpose::Bookkeeping, Purpose::Action)
}

pub fn with_diff(operation: Operation, details: Json<'_>) -> Operation {
    operation.changing(Text::of(details.get("patch")).map(Change::Diff))
}
