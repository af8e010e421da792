//! Pairs a reply's calls with the results that follow it, by id where there is one and
//! otherwise by order and shape.

use std::collections::VecDeque;
use std::sync::Arc;

use super::message::{MessageKind, number_after};
use super::printed::{Printed, Ran};
use super::request::{Request, Tool};
use super::{jobs, operations, python, tmux};
use crate::sessions::event::{Event, Operation, Outcome, Output, Sink};
use crate::sessions::harness::calls::report;
use crate::sessions::harness::jobs::Jobs;
use crate::sessions::harness::{LogContext, SideFiles, ToolMap};
use crate::util::hash;

#[derive(Clone)]
struct Pending {
    request: Request,
    /// The instructions of a `tmux` call that have no result yet, once one has.
    instructions: Option<VecDeque<String>>,
    /// A message came in its turn that may be its result in a shape that is not known.
    may_be_answered: bool,
}

impl Pending {
    /// Whether a message without an id can be this call's result, given that its turn has come.
    fn takes(&self, kind: MessageKind) -> bool {
        let in_free_text = !has_known_results(self.request.tool) || jobs::is_control(&self.request);
        match kind {
            MessageKind::Failed | MessageKind::Refused => true,
            MessageKind::Text => in_free_text && self.request.id.is_none(),
            _ => self.request.tool == Tool::Foreign,
        }
    }

    /// Whether a message has the shape of this tool's results.
    fn owns(&self, kind: MessageKind) -> bool {
        match self.request.tool {
            Tool::Shell => {
                matches!(kind, MessageKind::Ran | MessageKind::JobStarted | MessageKind::JobStatus)
            }
            Tool::Edit | Tool::PatchMany => {
                matches!(kind, MessageKind::Wrote | MessageKind::Unchanged)
            }
            Tool::Python => kind == MessageKind::Evaluated,
            Tool::Tmux => kind == MessageKind::Pane,
            _ => false,
        }
    }
}

fn has_known_results(tool: Tool) -> bool {
    matches!(tool, Tool::Shell | Tool::Edit | Tool::PatchMany | Tool::Python | Tool::Tmux)
}

#[derive(Clone)]
pub struct Dispatch {
    /// The shell's directory, which the editing tools share.
    pub dir: Option<String>,
    pub tools: ToolMap,
    side_files: Arc<dyn SideFiles>,
    pending: VecDeque<Pending>,
    /// Unreadable text came after the last reply, and may have been another.
    after_damage: bool,
    jobs: Jobs,
    panes: Jobs,
}

impl Dispatch {
    pub fn new(source: LogContext) -> Self {
        Self {
            dir: None,
            tools: source.tools,
            side_files: source.side_files,
            pending: VecDeque::new(),
            after_damage: false,
            jobs: Jobs::default(),
            panes: Jobs::default(),
        }
    }

    pub fn expect(&mut self, requests: Vec<Request>) {
        self.after_damage = false;
        let pending = |request| Pending { request, instructions: None, may_be_answered: false };
        self.pending.extend(requests.into_iter().map(pending));
    }

    /// Something unreadable came, which may have been a call or the next call's result.
    pub fn note_damage(&mut self) {
        self.after_damage = true;
        if let Some(call) = self.pending.front_mut() {
            call.may_be_answered = true;
        }
    }

    pub fn has_jobs(&self) -> bool {
        self.jobs.any_running()
    }

    /// Takes a system message, and says whether it was a call's result.
    pub fn take_message(
        &mut self,
        kind: MessageKind,
        text: &str,
        id: Option<&str>,
        sink: &mut dyn Sink,
    ) -> bool {
        if matches!(kind, MessageKind::JobStatus | MessageKind::JobEnded) {
            jobs::follow(text, &Printed::new(text, &*self.side_files), &mut self.jobs, sink);
        }
        let call = match id {
            Some(id) => self.take_by_id(id),
            None if kind == MessageKind::JobEnded => None,
            None => self.take_by_order(kind, text, sink),
        };
        if call.is_none() && kind == MessageKind::Failed && self.after_damage {
            sink.emit(Event::unread_work("result-without-call"));
        }
        let Some(call) = call else { return false };
        if call.instructions.is_none() {
            sink.emit(Event::Call { tool: &call.request.name });
        }
        match call.request.tool {
            Tool::Tmux => self.settle_tmux(call, kind, text, sink),
            _ => self.settle(&call.request, kind, text, sink),
        }
        true
    }

    /// Ctrl-C stops the call in progress, and those after it never start.
    pub fn interrupt(&mut self, already_reported: bool, sink: &mut dyn Sink) {
        self.pending.truncate(usize::from(!already_reported));
        self.close(self.pending.len(), Outcome::CutOff, sink);
    }

    /// The conversation goes on, so no more results will come.
    pub fn end_step(&mut self, sink: &mut dyn Sink) {
        self.close(self.pending.len(), Outcome::Lost, sink);
    }

    pub fn conclude(mut self, sink: &mut dyn Sink) {
        self.close(self.pending.len(), Outcome::CutOff, sink);
        self.jobs.conclude(sink);
        self.panes.conclude(sink);
    }

    fn take_by_id(&mut self, id: &str) -> Option<Pending> {
        let at = self.pending.iter().position(|call| call.request.id.as_deref() == Some(id))?;
        self.pending.remove(at)
    }

    fn take_by_order(
        &mut self,
        kind: MessageKind,
        text: &str,
        sink: &mut dyn Sink,
    ) -> Option<Pending> {
        let first = self.pending.front_mut()?;
        if !first.takes(kind) {
            first.may_be_answered |=
                kind == MessageKind::Text && has_known_results(first.request.tool);
            let owner = |call: &Pending| call.owns(kind);
            let is_echoed = |call: &Pending| owner(call) && echoes(text, &call.request);
            let has_choice = self.pending.len() > 1;
            let echoed = self.pending.iter().position(|call| has_choice && is_echoed(call));
            let at = echoed.or_else(|| self.pending.iter().position(owner))?;
            self.close(at, Outcome::Lost, sink);
        }
        self.pending.pop_front()
    }

    /// Gives up on the first `count` calls.
    fn close(&mut self, count: usize, outcome: Outcome, sink: &mut dyn Sink) {
        let closed: Vec<Pending> = self.pending.drain(..count).collect();
        for Pending { request, instructions, may_be_answered } in closed {
            if request.dispatched && instructions.is_none() {
                sink.emit(Event::Call { tool: &request.name });
                if let Some(operation) = self.operation(&request, "", sink) {
                    report(&operation, outcome, &"", sink);
                }
            }
            if may_be_answered {
                sink.emit(Event::unread_work(&format!("result:{}", request.name)));
            }
        }
    }

    fn operation(&self, request: &Request, result: &str, sink: &mut dyn Sink) -> Option<Operation> {
        operations::read(request, result, self.dir.as_deref(), &self.tools, sink)
    }

    fn settle(&mut self, request: &Request, kind: MessageKind, text: &str, sink: &mut dyn Sink) {
        let is_poll = kind == MessageKind::JobStatus
            || (kind == MessageKind::Text && jobs::is_control(request));
        if is_poll && request.tool == Tool::Shell {
            return;
        }
        // A tool that the model made up hides no work, whatever its arguments look like.
        let made_up =
            kind == MessageKind::Refused && !request.dispatched && request.tool == Tool::Foreign;
        let operation = match made_up || kind == MessageKind::Unchanged {
            true => Some(Operation::Other { fingerprint: hash::of(&request.arguments) }),
            false => self.operation(request, text, sink),
        };
        let Some(operation) = operation else { return };
        if kind == MessageKind::Evaluated && python::outcome(text, &operation) == Outcome::SUCCESS {
            let started =
                request.with_arguments(|cell| python::sub_agents_started(&cell.get("code").text()));
            (0..started).for_each(|_| sink.emit(Event::Delegated));
        }
        let printed = |body| Printed::new(body, &*self.side_files);
        let mut tell = |outcome, output: &dyn Output| report(&operation, outcome, output, sink);
        match (kind, (kind == MessageKind::Ran).then(|| Ran::parse(text)).flatten()) {
            (MessageKind::Refused, _)
                if ["Tool '", "Shellcheck"].iter().any(|prefix| text.starts_with(prefix)) =>
            {
                tell(Outcome::Invalid, &"")
            }
            (MessageKind::Refused, _) => tell(Outcome::Refused, &""),
            (MessageKind::Failed, _) => tell(failure(text), &text),
            (MessageKind::Ran, Some(Ran { outcome: Some(outcome), body, .. })) => {
                tell(outcome, &printed(body))
            }
            (MessageKind::JobStarted, _) => self.jobs.start(jobs::id(text), operation, "", sink),
            _ if request.tool == Tool::Bookkeeping => {
                self.jobs.start(jobs::id(text), operation, "", sink)
            }
            (MessageKind::Evaluated, _) => tell(python::outcome(text, &operation), &printed(text)),
            (MessageKind::Wrote | MessageKind::Unchanged, _) if request.tool != Tool::Shell => {
                tell(Outcome::SUCCESS, &"")
            }
            _ if kind != MessageKind::Ran && !has_known_results(request.tool) => {
                tell(Outcome::SUCCESS, &text)
            }
            _ => {
                tell(Outcome::Unknown, &"");
                sink.emit(Event::unread_work(&format!("result:{}", request.name)));
            }
        }
    }

    fn settle_tmux(
        &mut self,
        mut call: Pending,
        kind: MessageKind,
        text: &str,
        sink: &mut dyn Sink,
    ) {
        let mut instructions = call.instructions.take().unwrap_or_else(|| {
            match self.operation(&call.request, text, sink) {
                Some(Operation::Command { script, .. }) => tmux::instructions(&script).into(),
                _ => VecDeque::new(),
            }
        });
        let Some(instruction) = instructions.pop_front() else { return };
        let screen = Printed::new(text, &*self.side_files);
        let answer = tmux::Answer { kind, text, screen: &screen, dir: self.dir.clone() };
        tmux::follow(&instruction, answer, &mut self.panes, sink);
        if !instructions.is_empty() && kind != MessageKind::Refused {
            self.pending.push_front(Pending { instructions: Some(instructions), ..call });
        }
    }
}

/// Whether a command's result starts by repeating this call's first line.
fn echoes(text: &str, request: &Request) -> bool {
    let Some(Ran { echo, .. }) = Ran::parse(text) else { return false };
    let start = echo.rsplit_once("... (").map_or(echo, |(start, _)| start);
    request.with_arguments(|arguments| arguments.get("command").text().starts_with(start))
}

fn failure(text: &str) -> Outcome {
    if text.starts_with("Execution timed out") {
        return Outcome::CutOff;
    }
    number_after(text, "Error (exit ").map_or(Outcome::Failed, Outcome::Exited)
}
