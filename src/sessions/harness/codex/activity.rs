//! Joins calls, results and events, so that each action is sent once.

use std::cell::LazyCell;

use super::cell::{Cell, Ending};
use super::completion::{Completion, Subject};
use super::ids::id_of;
use super::nested::NestedCall;
use super::origin::EventCoverage;
use super::processes;
use super::request::{Invocation, Request};
use super::response::{self, Exited, PATCH_APPLIED, Response, Status};
use crate::json::{Json, with_json};
use crate::sessions::event::{Event, Operation, Outcome, Output, Sink};
use crate::sessions::harness::calls::{Seen, Waiting, report};
use crate::sessions::harness::captured::Captured;
use crate::sessions::harness::jobs::{Job, Jobs};
use crate::sessions::harness::open_calls::EarlyResults;
use crate::sessions::harness::tools::ToolMap;

#[derive(Clone, Default)]
pub struct Activity {
    pub dir: Option<String>,
    pub coverage: EventCoverage,
    tools: ToolMap,
    calls: Waiting<Pending>,
    /// Scripts that are under way, by call id, or by cell id once they have yielded.
    cells: Waiting<Cell>,
    jobs: Jobs,
    early: EarlyResults,
    ids: Seen,
}

#[derive(Clone)]
struct Pending {
    invocation: Invocation,
    completion: Option<Completion>,
}

impl Activity {
    pub fn new(tools: ToolMap) -> Self {
        Self { tools, ..Self::default() }
    }

    pub fn call(&mut self, item: Json<'_>, stamp: &str, sink: &mut dyn Sink) {
        let Some(id) = item.get("call_id").str() else {
            sink.emit(Event::unread_work("field:call.call_id"));
            return;
        };
        // Some providers reuse ids, so only a call from the same instant is a repeat.
        if !self.ids.insert_within(stamp, &id) {
            return;
        }
        self.ids.insert(&id);
        let invocation = Invocation::of(item, self.dir.clone());
        sink.emit(Event::Call { tool: &invocation.tool });
        if invocation.tool == "exec"
            && !self.tools.contains("exec")
            && let Some(source) = item.get("input").str()
        {
            let cell = Cell::new(&source, invocation, &self.tools, sink);
            self.keep_cell(&id, cell, sink);
        } else {
            invocation.report_escalation(sink);
            if let Some(displaced) =
                self.calls.insert(&id, Pending { invocation, completion: None })
            {
                self.abandon(displaced, Outcome::CutOff, sink);
            }
        }
        if let Some(early) = self.early.take(&id) {
            with_json(&early, |item| self.result(item, sink));
        }
    }

    /// A call that the provider answers, which has no result record to wait for.
    pub fn hosted_call(&mut self, tool: &str, item: Json<'_>, sink: &mut dyn Sink) {
        sink.emit(Event::Call { tool });
        let arguments = item.get("action").raw().to_owned();
        let request =
            Invocation { tool: tool.to_owned(), arguments, dir: None }.request(&self.tools, sink);
        let failed = item.get("status").is("failed");
        let outcome = if failed { Outcome::Failed } else { Outcome::SUCCESS };
        self.report_response(request, Response::silent(outcome), sink);
    }

    pub fn result(&mut self, item: Json<'_>, sink: &mut dyn Sink) {
        let id = item.get("call_id").text();
        let output = item.get("output");
        let blocks = || response::blocks(output);
        if let Some(pending) = self.calls.take(&id) {
            // A refusal is plain text, and a success is JSON that names the agent.
            if pending.invocation.starts_agent()
                && blocks().iter().flatten().any(|text| text.starts_with('{'))
            {
                self.delegated(&id, sink);
            }
            match self.awaited_cell(&pending.invocation) {
                Some(cell) => self.resume_cell(&cell, blocks(), sink),
                None => self.answer(pending, output, sink),
            }
        } else if self.cells.get_mut(&id).is_some() {
            self.resume_cell(&id, blocks(), sink);
        } else if id.is_empty()
            && (item.get("name").or(item.get("namespace")).exists() || !self.awaits_results())
        {
            // This is a message from Codex or an app to the model, such as its goal, in the shape
            // of a result.
        } else if !self.ids.contains(&id) && !self.early.keep(&id, item) {
            sink.emit(Event::unread_work("result-without-call"));
        }
    }

    pub fn completion(&mut self, id: &str, completion: Completion, sink: &mut dyn Sink) {
        if let Some(pending) = self.calls.get_mut(id) {
            pending.completion = Some(completion);
            return;
        }
        let is_new = self.ids.insert(id);
        if processes::complete(&mut self.jobs, &completion, sink) || !is_new {
            return;
        }
        // No call has this id, so a script made the call.
        match completion.subject {
            Subject::Command { .. } => self.coverage.commands = true,
            Subject::Patch { .. } => self.coverage.patches = true,
            Subject::Mcp { .. } => {}
        }
        // A call that spells out the event's subject is preferred to one that merely could match.
        if !self.attach_to_cell(&completion, NestedCall::matches_event) {
            self.attach_to_cell(&completion, NestedCall::may_cause);
        }
        if let Some(operation) = completion.subject.into_operation(&self.tools) {
            self.report_response(
                Request::Act(operation),
                Response::ended(completion.outcome, completion.output),
                sink,
            );
        }
    }

    /// Attaches an event to the newest script with a call that fits. Returns whether one did.
    fn attach_to_cell(
        &mut self,
        completion: &Completion,
        fits: fn(&NestedCall, &Subject) -> bool,
    ) -> bool {
        self.cells.values_mut().rev().any(|cell| cell.attach_event(completion, fits))
    }

    /// Both a call's result and an event may say that the call started a sub-agent.
    pub fn delegated(&mut self, call_id: &str, sink: &mut dyn Sink) {
        if self.ids.insert_within("delegated", call_id) {
            sink.emit(Event::Delegated);
        }
    }

    pub fn awaits_results(&self) -> bool {
        !self.calls.is_empty() || self.cells.iter().any(|(_, cell)| !cell.has_yielded())
    }

    /// Accounts for the calls that will get no result.
    pub fn give_up(&mut self, outcome: Outcome, sink: &mut dyn Sink) {
        for (id, pending) in std::mem::take(&mut self.calls).iter() {
            if outcome == Outcome::Lost && pending.invocation.starts_agent() {
                self.delegated(id, sink);
            }
            self.abandon(pending.clone(), outcome, sink);
        }
        if outcome == Outcome::Lost && self.awaits_results() {
            sink.emit(Event::unread_work("call-without-result"));
        }
        self.stop_cells(|cell| !cell.has_yielded(), sink);
    }

    pub fn conclude(mut self, outcome: Outcome, sink: &mut dyn Sink) {
        self.early.report_unmatched(sink);
        self.give_up(outcome, sink);
        self.stop_cells(|_| true, sink);
        self.jobs.conclude(sink);
    }

    fn abandon(&mut self, pending: Pending, outcome: Outcome, sink: &mut dyn Sink) {
        let response = match pending.completion {
            Some(completion) => Response::ended(completion.outcome, completion.output),
            None if outcome == Outcome::Lost => Response::ended(outcome, Captured::partial("")),
            None => Response::silent(outcome),
        };
        self.report_response(pending.invocation.request(&self.tools, sink), response, sink);
    }

    fn answer(&mut self, pending: Pending, output: Json<'_>, sink: &mut dyn Sink) {
        let Pending { invocation, completion } = pending;
        let exited = if completion.is_none() { Exited::of(output) } else { None };
        let text = LazyCell::new(|| response::blocks(output).map(response::joined));
        if exited.is_none() && text.as_deref().is_some_and(response::is_malformed_call) {
            report(&invocation.other(), Outcome::Invalid, &"", sink);
            return;
        }
        let request = invocation.request(&self.tools, sink);
        if let Request::Act(command @ Operation::Command { .. }) = &request
            && let Some(exited) = &exited
        {
            self.give_up_unnamed_jobs(sink);
            report(command, exited.outcome, exited, sink);
            return;
        }
        let parsed = text.as_deref().and_then(|text| self.interpret(&request, &invocation, text));
        let response = match (parsed, completion) {
            (Some(Response { status: Status::Running(id), output }), Some(completion)) => {
                self.report_response(
                    request,
                    Response { status: Status::Running(id), output },
                    sink,
                );
                processes::complete(&mut self.jobs, &completion, sink);
                return;
            }
            (Some(parsed), Some(event))
                if event.output.text().is_empty()
                    || matches!(event.subject, Subject::Mcp { .. }) =>
            {
                Response::ended(event.outcome, parsed.output)
            }
            (Some(parsed), Some(event)) if parsed.output.is_clipped() => {
                Response { output: event.output, ..parsed }
            }
            (Some(parsed), _) => parsed,
            (None, Some(event)) => Response::ended(event.outcome, event.output),
            (None, None) => {
                if !matches!(request, Request::Bookkeeping | Request::Act(Operation::Other { .. }))
                {
                    sink.emit(Event::unread_work(&format!("result:{}", invocation.tool)));
                }
                Response::silent(Outcome::Unknown)
            }
        };
        self.report_response(request, response, sink);
    }

    /// Parses a result according to the kind of request. Returns `None` if its shape is not known.
    fn interpret(&self, request: &Request, call: &Invocation, text: &str) -> Option<Response> {
        let parsed = Response::parse(text);
        match request {
            Request::Bookkeeping | Request::Act(Operation::Other { .. }) => {
                let is_refusal = call.starts_agent() && !text.starts_with('{');
                let usual = if is_refusal { Outcome::Failed } else { Outcome::SUCCESS };
                Some(Response::silent(response::stated_outcome(text).unwrap_or(usual)))
            }
            Request::Act(Operation::GitHub { .. }) => {
                let answer = text
                    .split_once("Output:\n")
                    .filter(|_| text.starts_with("Wall time"))
                    .map_or(text, |(_, answer)| answer);
                Some(Response::ended(
                    response::stated_outcome(text).unwrap_or(Outcome::SUCCESS),
                    response::captured(answer),
                ))
            }
            // A mapped tool's result may have any format.
            _ if self.tools.contains(&call.tool) => {
                parsed.or_else(|| Some(Response::ended(Outcome::Unknown, response::captured(text))))
            }
            Request::Act(Operation::Patch { .. }) => parsed.filter(|response| {
                !matches!(response.status, Status::Ended(Outcome::SUCCESS | Outcome::Unknown))
                    || response.output.text().contains(PATCH_APPLIED)
            }),
            _ => parsed,
        }
    }

    fn report_response(&mut self, request: Request, response: Response, sink: &mut dyn Sink) {
        let operation = match request {
            Request::Act(operation) => operation,
            Request::Input { process, text } => {
                processes::input(&mut self.jobs, process.as_deref(), text, response, sink);
                return;
            }
            Request::Bookkeeping => return,
        };
        self.give_up_unnamed_jobs(sink);
        let (id, outcome) = match response.status {
            Status::Running(id) => (Some(id), Outcome::Unknown),
            Status::Ended(outcome) => (None, outcome),
        };
        // It may still be running, and a poll or an event may yet tell how it ended.
        if matches!(
            (&operation, outcome),
            (Operation::Command { .. }, Outcome::Unknown | Outcome::CutOff)
        ) {
            let mut job = Job::new(id, operation);
            job.output = response.output;
            job.was_interrupted = outcome == Outcome::CutOff;
            self.jobs.add(job, sink);
        } else {
            report(&operation, outcome, &response.output, sink);
        }
    }

    /// Reports the commands that have no process id. In a log without events, nothing more will be
    /// heard of them.
    fn give_up_unnamed_jobs(&mut self, sink: &mut dyn Sink) {
        if !self.coverage.commands {
            self.jobs.give_up(|job| job.id.is_none(), sink);
        }
    }

    /// The script whose output a `wait` call collects.
    fn awaited_cell(&mut self, invocation: &Invocation) -> Option<String> {
        if invocation.tool != "wait" {
            return None;
        }
        let id = with_json(&invocation.arguments, |arguments| id_of(arguments.get("cell_id")))?;
        self.cells.get_mut(&id).is_some().then_some(id)
    }

    fn keep_cell(&mut self, key: &str, cell: Cell, sink: &mut dyn Sink) {
        if let Some(displaced) = self.cells.insert(key, cell) {
            self.finish_cell(displaced, &Ending::Stopped, sink);
        }
    }

    fn resume_cell(&mut self, key: &str, blocks: Option<Vec<String>>, sink: &mut dyn Sink) {
        let Some(mut cell) = self.cells.take(key) else { return };
        if blocks.is_none() {
            sink.emit(Event::unread_work("result:exec"));
        }
        match cell.receive(blocks.unwrap_or_default()) {
            None => self.keep_cell(key, cell, sink),
            Some(Ending::Yielded(id)) => self.keep_cell(&id, cell, sink),
            Some(ending) => self.finish_cell(cell, &ending, sink),
        }
    }

    fn stop_cells(&mut self, which: impl Fn(&Cell) -> bool, sink: &mut dyn Sink) {
        for (key, cell) in std::mem::take(&mut self.cells).iter() {
            if which(cell) {
                self.finish_cell(cell.clone(), &Ending::Stopped, sink);
            } else {
                self.keep_cell(key, cell.clone(), sink);
            }
        }
    }

    fn finish_cell(&mut self, cell: Cell, ending: &Ending, sink: &mut dyn Sink) {
        for (request, response) in cell.finish(ending, self.coverage, &self.tools, sink) {
            self.report_response(request, response, sink);
        }
    }
}
