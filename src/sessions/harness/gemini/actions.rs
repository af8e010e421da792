//! Reports each entry of `toolCalls` once, although it is written again on every change.

use std::borrow::Cow;

use super::background::Background;
use super::shell::{self, Ended, ShellResult, Spilled};
use super::{places, tools};
use crate::json::Json;
use crate::sessions::event::{Clipped, Event, Operation, Outcome, Sink, Turn};
use crate::sessions::harness::calls::{Deferred, Seen, report};
use crate::sessions::harness::interface::LogContext;
use crate::sessions::harness::open_calls::{OpenCall, OpenCalls};
use crate::sessions::harness::tools::Call;
use crate::sessions::work::suspicion::hints_at_failure;

/// Words of the errors for a call of a tool that the model was not given.
const MISSING_TOOL: &[&str] = &["not found in registry", "\" not found."];
/// Words of the error for a call whose arguments the model got wrong.
const BAD_ARGUMENTS: &[&str] = &["params must have"];
/// Words of the errors for a call that a person or a rule turned down.
const REFUSALS: &[&str] =
    &["User denied", "User did not allow", "denied by policy", "Tool execution blocked: "];

fn is_missing(tool: &str, error: &str) -> bool {
    error.contains(&format!("Tool \"{tool}\" not found"))
}

pub struct Actions {
    /// The directory that every call starts from.
    pub root: Option<String>,
    context: LogContext,
    background: Background,
    waiting: OpenCalls<Option<Operation>>,
    /// The ids of all calls, copied ones too.
    known: Seen,
}

impl Actions {
    pub fn new(context: LogContext) -> Self {
        Self {
            root: None,
            context,
            background: Background::default(),
            waiting: OpenCalls::default(),
            known: Seen::default(),
        }
    }

    /// Remembers the calls in a copied message, which a compression may restate.
    pub fn inherit(&mut self, message: Json<'_>) {
        let parts = message.get("content").items();
        let restated = parts.map(|part| part.get("functionCall").or(part.get("functionResponse")));
        for call in message.get("toolCalls").items().chain(restated) {
            self.known.insert(&call.get("id").text());
        }
    }

    /// Reads one entry. Returns the state of the turn, unless the entry is a mere repeat.
    pub fn read(&mut self, entry: Json<'_>, sink: &mut dyn Sink) -> Option<Turn> {
        let (Some(id), Some(tool)) = (entry.get("id").str(), entry.get("name").str()) else {
            sink.emit(Event::unread_work("field:toolCalls"));
            return Some(Turn::Open);
        };
        let is_new = self.known.insert(&id);
        if is_new {
            sink.emit(Event::Call { tool: &tool });
        } else if self.waiting.get_mut(&id).is_none() {
            return None;
        }
        let root = self.root.clone();
        let call = Call { tool: &tool, arguments: entry.get("args"), dir: root.as_deref() };
        let status = entry.get("status").text();
        match &*status {
            "success" | "error" | "cancelled" => {
                self.waiting.take(&id);
                self.finish(call, entry, sink);
            }
            "scheduled" | "validating" | "awaiting_approval" | "executing" => {
                if !is_new {
                    return None;
                }
                let read = |unread: &mut Deferred| {
                    tools::operation(call, Json::MISSING, &self.context.tools, unread)
                };
                self.waiting.open(&id, OpenCall::new(&tool, sink, read), sink);
            }
            _ => sink.emit(Event::unread_work(&format!("status:{status}"))),
        }
        Some(if status == "cancelled" { Turn::Interrupted } else { Turn::Open })
    }

    fn finish(&mut self, call: Call<'_>, entry: Json<'_>, sink: &mut dyn Sink) {
        let succeeded = entry.get("status").is("success");
        let error = if succeeded { "".into() } else { result_text(entry) };
        let says = |words: &[&str]| words.iter().any(|word| error.contains(word));
        let display = entry.get("resultDisplay");
        let mappings = &self.context.tools;
        let operation = if says(MISSING_TOOL) || says(BAD_ARGUMENTS) {
            tools::operation(call, display, mappings, &mut Deferred::default())
        } else {
            tools::operation(call, display, mappings, sink)
        };
        if entry.get("agentId").exists() || (succeeded && call.tool == tools::DELEGATE) {
            sink.emit(Event::Delegated);
        }
        let was_withheld = display.text().starts_with("Tool result blocked:");
        // A hook stops the agent in the same words before a call and after it.
        let may_have_run = error.starts_with("Agent execution stopped by hook: ")
            && !matches!(operation, None | Some(Operation::Other { .. }));
        if was_withheld || may_have_run || succeeded && hints_at_failure(response(entry)) {
            sink.emit(Event::unread_work(&format!("result:{}", call.tool)));
        }
        if succeeded && !mappings.contains(call.tool) {
            if call.tool == tools::POLL {
                self.background.poll(call.arguments, &result_text(entry), sink);
            } else if self.background.is_named_in(call.arguments) {
                sink.emit(Event::unread_work(&format!("poll:{}", call.tool)));
            }
        }
        let outcome = match &*entry.get("status").text() {
            "success" => Outcome::SUCCESS,
            _ if says(REFUSALS) => Outcome::Refused,
            // A headless run leaves out the tools that would have to ask.
            _ if tools::NEED_APPROVAL.contains(&call.tool) && is_missing(call.tool, &error) => {
                Outcome::Refused
            }
            "cancelled" => Outcome::CutOff,
            _ => Outcome::Failed,
        };
        match operation {
            Some(operation @ Operation::Command { .. }) => {
                self.command(call, operation, outcome, entry, sink)
            }
            Some(operation @ Operation::GitHub { .. }) => {
                report(&operation, outcome, &result_text(entry), sink)
            }
            Some(operation) => report(&operation, outcome, &"", sink),
            None => {}
        }
    }

    /// Reports a shell command. `logged` is the outcome according to the entry's status.
    fn command(
        &mut self,
        call: Call<'_>,
        operation: Operation,
        logged: Outcome,
        entry: Json<'_>,
        sink: &mut dyn Sink,
    ) {
        let result = result_text(entry);
        let shown = entry.get("resultDisplay").text();
        match shell::parse(&result, &shown) {
            Some(ShellResult::InBackground { pid, output }) => {
                self.background.start(pid, operation, output, sink);
            }
            Some(ShellResult::Ended(mut ended)) => {
                if ended.outcome == Outcome::SUCCESS {
                    ended.outcome = logged;
                }
                self.report_ended(&operation, &ended, &shown, sink);
            }
            // The shell's own failures have a trailer, so this command never ran.
            None if logged == Outcome::Failed && call.tool == tools::SHELL => {
                report(&operation, Outcome::Invalid, &"", sink);
            }
            None if logged == Outcome::SUCCESS => {
                if call.tool == tools::SHELL || result.is_empty() {
                    sink.emit(Event::unread_work(&format!("result:{}", call.tool)));
                }
                report(&operation, Outcome::Unknown, &result, sink);
            }
            None => report(&operation, logged, &"", sink),
        }
    }

    fn report_ended(
        &self,
        operation: &Operation,
        ended: &Ended<'_>,
        shown: &str,
        sink: &mut dyn Sink,
    ) {
        let Ended { outcome, output, spill, after } = *ended;
        match spill.map(|path| places::spill(path, &*self.context.side_files)) {
            None => report(operation, outcome, &output, sink),
            Some(Some(file)) => report(operation, outcome, &Spilled { file: &*file, after }, sink),
            Some(None) => {
                let longer = if shown.len() > output.len() { shown } else { output };
                report(operation, outcome, &Clipped(&longer), sink);
            }
        }
    }

    /// Checks a result that a `user` message repeats against the calls that were read.
    pub fn check_repeated_result(&mut self, response: Json<'_>, sink: &mut dyn Sink) {
        let id = response.get("id").text();
        let error = response.get("response").get("error").text();
        if error.starts_with("Unauthorized tool call") {
            if let Some(call) = self.waiting.take(&id) {
                call.report(Outcome::Invalid, sink);
            }
            return;
        }
        match self.waiting.get_mut(&id) {
            Some(call) => {
                call.unanswered.get_or_insert(Outcome::Lost);
            }
            None if !self.known.contains(&id) => {
                sink.emit(Event::unread_work("result-without-call"))
            }
            _ => {}
        }
    }

    /// Notes that the conversation went on without the results it was waiting for. They may still
    /// come.
    pub fn mark_unanswered(&mut self, outcome: Outcome) {
        self.waiting.mark_unanswered(|_| true, outcome);
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.background.conclude(sink);
        self.waiting.conclude(sink);
        let lost = self.waiting.iter().filter(|call| call.unanswered == Some(Outcome::Lost));
        for _ in lost.filter(|call| call.tool == tools::DELEGATE) {
            sink.emit(Event::Delegated);
        }
    }
}

fn result_text(entry: Json<'_>) -> Cow<'_, str> {
    let response = response(entry);
    response.get("output").or(response.get("error")).text()
}

/// An entry may hold the results of the calls that ran beside it too.
fn response(entry: Json<'_>) -> Json<'_> {
    let id = entry.get("id").text();
    let mut responses = entry.get("result").items().map(|part| part.get("functionResponse"));
    let own = responses.find(|response| response.get("id").is(&id));
    own.unwrap_or(Json::MISSING).get("response")
}
