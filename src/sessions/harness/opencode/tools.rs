//! A `tool` part: one call, with its result if it has one.

use jiff::Timestamp;

use super::places;
use crate::json::Json;
use crate::sessions::event::{Change, Clipped, Event, Operation, Outcome, Sink, Text};
use crate::sessions::harness::calls::{Deferred, Seen, report};
use crate::sessions::harness::interface::LogContext;
use crate::sessions::harness::tools::Call;
use crate::sessions::work::suspicion::hints_at_failure;

const SHELL: &str = "bash";
const DELEGATE: &str = "task";
/// What a call to an unknown tool is turned into.
const INVALID: &str = "invalid";
const WITHOUT_WORK: &[&str] = &[
    DELEGATE,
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
const REFUSALS: &[&str] =
    &["The user has specified a rule", "The user rejected permission", "The user dismissed"];

pub struct Tools {
    context: LogContext,
    /// The ids of the sub-agents so far, because a later call may resume one.
    sub_agents: Seen,
}

impl Tools {
    pub fn new(context: LogContext) -> Self {
        Self { context, sub_agents: Seen::default() }
    }

    pub fn read(&mut self, part: Json<'_>, sink: &mut dyn Sink) {
        let state = part.get("state");
        let Some(tool) = part.get("tool").str() else {
            sink.emit(Event::unread_work("field:tool"));
            return;
        };
        sink.emit(Event::Call { tool: &tool });
        let call = Call { tool: &tool, arguments: state.get("input"), dir: None };
        let metadata = state.get("metadata");
        let Some(outcome) = outcome(&tool, state) else {
            sink.emit(Event::unread_work(&format!("result:{tool}")));
            return;
        };
        let ended = state.get("time").get("end").or(state.get("time").get("start")).number();
        if let Some(at) = ended.and_then(|at| Timestamp::from_millisecond(at).ok()) {
            sink.emit(Event::Time(at));
        }
        let is_new_sub_agent = match metadata.get("sessionId").str() {
            _ if tool != DELEGATE => false,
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
        match operation {
            Some(operation @ (Operation::Command { .. } | Operation::GitHub { .. })) => {
                self.report_with_output(&operation, outcome, state, sink)
            }
            Some(operation) => report(&operation, outcome, &"", sink),
            None => {}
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
        match call.tool {
            tool if mappings.contains(tool) => mappings.read(call, sink),
            SHELL => Some(call.command(Some("command"), sink)),
            "write" | "edit" | "multiedit"
                if places::is_own_plan(&call.arguments.get("filePath").text()) =>
            {
                None
            }
            "write" | "edit" | "multiedit" => {
                let diff = Text::of(metadata.get("filediff").get("patch")).map(Change::Diff);
                Some(call.write(Some("filePath"), sink).changing(diff))
            }
            "apply_patch" => Some(call.patch(Some("patchText"), sink)),
            tool if WITHOUT_WORK.contains(&tool) => Some(call.other()),
            tool if BOOKKEEPING.contains(&tool) => None,
            _ => mappings.read(call, sink),
        }
    }

    fn report_with_output(
        &self,
        operation: &Operation,
        outcome: Outcome,
        state: Json<'_>,
        sink: &mut dyn Sink,
    ) {
        let metadata = state.get("metadata");
        // While a call runs there is only the shorter copy.
        let text = state.get("output").or(metadata.get("output")).or(state.get("error")).text();
        let printed = text
            .trim_end()
            .strip_suffix("</shell_metadata>")
            .and_then(|rest| rest.rsplit_once("<shell_metadata>"));
        let printed = printed.map_or(&*text, |(printed, _)| printed).trim_end();
        let printed = if printed == "(no output)" { "" } else { printed };
        let is_whole = outcome.never_ran()
            || state.get("output").is_string() && !metadata.get("truncated").is_true();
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
        "error" if metadata.get("interrupted").is_true() || error == "Tool execution aborted" => {
            Some(if state.get("input").entries().next().is_some() {
                Outcome::CutOff
            } else {
                Outcome::Cancelled
            })
        }
        "error" if REFUSALS.iter().any(|words| error.contains(words)) => Some(Outcome::Refused),
        "error" if error.contains("invalid arguments") || error.contains("unavailable tool") => {
            Some(Outcome::Invalid)
        }
        "error" => Some(Outcome::Failed),
        "completed" if tool == INVALID => Some(Outcome::Invalid),
        "completed" if hints_at_failure(state) || !state.get("output").is_string() => None,
        // A command that fails is `completed` too.
        "completed" => match metadata.get("exit").raw() {
            "" => (tool != SHELL).then_some(Outcome::SUCCESS),
            "null" => Some(Outcome::CutOff),
            code => code.parse().ok().map(Outcome::Exited),
        },
        _ => None,
    }
}
