//! One call, with its result if it has one.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::fields::time;
use super::places;
use crate::json::Json;
use crate::sessions::event::{Change, Clipped, Event, Operation, Outcome, Sink, Text};
use crate::sessions::harness::calls::{Deferred, Seen, report};
use crate::sessions::harness::interface::LogContext;
use crate::sessions::harness::tools::Call;
use crate::sessions::work::suspicion::hints_at_failure;

pub const SHELLS: &[&str] = &["bash", "shell"];
const DELEGATES: &[&str] = &["task", "subagent"];
/// What a call to an unknown tool is turned into.
const INVALID: &str = "invalid";
const WITHOUT_WORK: &[&str] = &[
    INVALID,
    "codesearch",
    "glob",
    "grep",
    "list",
    "lsp",
    "question",
    "read",
    "skill",
    "webfetch",
    "websearch",
];
const BOOKKEEPING: &[&str] = &["plan_enter", "plan_exit", "todoread", "todowrite"];
const REFUSALS: &[&str] = &[
    "The user has specified a rule",
    "The user rejected permission",
    "The user dismissed",
    "The user declined",
];

/// A call with its result, from any version.
pub struct ToolUse<'a> {
    pub tool: &'a str,
    pub input: Json<'a>,
    pub metadata: Json<'a>,
    /// This is `None` if the result has an unknown shape.
    pub outcome: Option<Outcome>,
    pub time: Option<Timestamp>,
    pub output: &'a dyn Fn() -> Cow<'a, str>,
    /// Whether the call has ended, so that `output` is more than a preview.
    pub has_output: bool,
}

pub struct Tools {
    context: LogContext,
    /// The ids of the sub-agents so far, because a later call may resume one.
    sub_agents: Seen,
    /// The commands that are running in the background, by their shell's id.
    background: BTreeMap<String, Operation>,
}

impl Tools {
    pub fn new(context: LogContext) -> Self {
        Self { context, sub_agents: Seen::default(), background: BTreeMap::new() }
    }

    /// Reads a `tool` part of opencode 1.
    pub fn read(&mut self, part: Json<'_>, sink: &mut dyn Sink) {
        let state = part.get("state");
        let Some(tool) = part.get("tool").str() else {
            sink.emit(Event::unread_work("field:tool"));
            return;
        };
        let metadata = state.get("metadata");
        let used = ToolUse {
            tool: &tool,
            input: state.get("input"),
            metadata,
            outcome: outcome(&tool, state),
            time: time(state, "end").or_else(|| time(state, "start")),
            // While a call runs there is only the shorter copy.
            output: &|| {
                state.get("output").or(metadata.get("output")).or(state.get("error")).text()
            },
            has_output: state.get("output").is_string(),
        };
        self.report(&used, sink);
    }

    pub fn report(&mut self, used: &ToolUse<'_>, sink: &mut dyn Sink) {
        let ToolUse { tool, metadata, .. } = *used;
        sink.emit(Event::Call { tool });
        let call = Call { tool, arguments: used.input, dir: None };
        let Some(outcome) = used.outcome else {
            sink.emit(Event::unread_work(&format!("result:{tool}")));
            return;
        };
        if let Some(at) = used.time {
            sink.emit(Event::Time(at));
        }
        let is_new_sub_agent = match metadata.get("sessionId").or(metadata.get("sessionID")).str() {
            _ if !DELEGATES.contains(&tool) => false,
            Some(id) => self.sub_agents.insert(&id),
            None => outcome == Outcome::SUCCESS,
        };
        if is_new_sub_agent {
            sink.emit(Event::Delegated);
        }
        let operation = if outcome.never_ran() {
            self.operation(call, metadata, &mut Deferred::default())
        } else {
            self.operation(call, metadata, sink)
        };
        let Some(operation) = operation else { return };
        if let Some(shell) = metadata.get("shellID").string()
            && outcome == Outcome::Unknown
            && !self.background.contains_key(&shell)
        {
            self.background.insert(shell, operation);
        } else if matches!(operation, Operation::Command { .. } | Operation::GitHub { .. }) {
            let text = (used.output)();
            self.report_with_output(&operation, outcome, &text, used.has_output, metadata, sink);
        } else {
            report(&operation, outcome, &"", sink);
        }
    }

    /// Reads a notice, which may tell of the end of a command in the background.
    pub fn read_notice(&mut self, text: &str, metadata: Json<'_>, sink: &mut dyn Sink) {
        if let Some(operation) = self.background.remove(&*metadata.get("shellID").text()) {
            let outcome = metadata.get("exit").number().map_or(Outcome::CutOff, Outcome::Exited);
            self.report_with_output(&operation, outcome, text, true, metadata, sink);
        }
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        for operation in self.background.values() {
            report(operation, Outcome::Unknown, &Clipped(&""), sink);
        }
    }

    /// Returns a call's operation, or `None` if the call is no action.
    fn operation(
        &self,
        call: Call<'_>,
        metadata: Json<'_>,
        sink: &mut dyn Sink,
    ) -> Option<Operation> {
        let mappings = &self.context.tools;
        let path = if call.arguments.get("path").exists() { "path" } else { "filePath" };
        match call.tool {
            tool if mappings.contains(tool) => mappings.read(call, sink),
            tool if SHELLS.contains(&tool) => Some(call.command(Some("command"), sink)),
            "write" | "edit" | "multiedit"
                if places::is_own_plan(&call.arguments.get(path).text()) =>
            {
                None
            }
            "write" | "edit" | "multiedit" => {
                let diff = Text::of(metadata.get("filediff").get("patch")).map(Change::Diff);
                Some(call.write(Some(path), sink).changing(diff))
            }
            "apply_patch" | "patch" => Some(call.patch(Some("patchText"), sink)),
            // Its script can call any other tool.
            "execute" => {
                sink.emit(Event::unread_work("tool:execute"));
                Some(call.other())
            }
            tool if WITHOUT_WORK.contains(&tool) || DELEGATES.contains(&tool) => Some(call.other()),
            tool if BOOKKEEPING.contains(&tool) => None,
            _ => mappings.read(call, sink),
        }
    }

    fn report_with_output(
        &self,
        operation: &Operation,
        outcome: Outcome,
        text: &str,
        has_output: bool,
        metadata: Json<'_>,
        sink: &mut dyn Sink,
    ) {
        let printed = text
            .trim_end()
            .strip_suffix("</shell_metadata>")
            .and_then(|rest| rest.rsplit_once("<shell_metadata>"));
        let printed = printed.map_or(text, |(printed, _)| printed).trim_end();
        let printed = if printed == "(no output)" { "" } else { printed };
        let is_whole = outcome.never_ran() || has_output && !metadata.get("truncated").is_true();
        let spill = || places::spill(&metadata.get("outputPath").str()?, &*self.context.side_files);
        match spill() {
            Some(file) => report(operation, outcome, &*file, sink),
            None if is_whole => report(operation, outcome, &printed, sink),
            None => report(operation, outcome, &Clipped(&printed), sink),
        }
    }
}

/// Returns a call's outcome, or `None` if its result has an unknown shape.
fn outcome(tool: &str, state: Json<'_>) -> Option<Outcome> {
    let metadata = state.get("metadata");
    let error = state.get("error").text();
    match &*state.get("status").text() {
        // Its arguments had not yet arrived.
        "pending" => Some(Outcome::Cancelled),
        "running" => Some(Outcome::CutOff),
        "error" => Some(failure(&error, state)),
        "completed" if tool == INVALID => Some(Outcome::Invalid),
        "completed" if hints_at_failure(state) || !state.get("output").is_string() => None,
        // A command that fails is `completed` too.
        "completed" => match metadata.get("exit").raw() {
            "" => (!SHELLS.contains(&tool)).then_some(Outcome::SUCCESS),
            "null" => Some(Outcome::CutOff),
            code => code.parse().ok().map(Outcome::Exited),
        },
        _ => None,
    }
}

/// Tells how a call failed from its error's words.
pub fn failure(error: &str, state: Json<'_>) -> Outcome {
    if state.get("metadata").get("interrupted").is_true() || error == "Tool execution aborted" {
        interruption(state)
    } else if REFUSALS.iter().any(|words| error.contains(words)) {
        Outcome::Refused
    } else if error.contains("invalid arguments") || error.contains("unavailable tool") {
        Outcome::Invalid
    } else {
        Outcome::Failed
    }
}

/// A call that has no arguments yet cannot have run.
pub fn interruption(state: Json<'_>) -> Outcome {
    if state.get("input").entries().next().is_some() { Outcome::CutOff } else { Outcome::Cancelled }
}
