//! Pairs calls with their results, and reports each action once.

use super::record::Record;
use super::shells::{Printed, State};
use super::tools::{self, Purpose};
use crate::json::{Json, with_json};
use crate::sessions::event::{Change, Event, Operation, Outcome, Sink, Text};
use crate::sessions::harness::calls::report;
use crate::sessions::harness::jobs::Jobs;
use crate::sessions::harness::open_calls::{self, EarlyResults, OpenCall, OpenCalls, Purpose as _};
use crate::sessions::harness::tools::{Call, ToolMap};
use crate::sessions::work::suspicion::hints_at_failure;

pub struct Actions {
    pub background: Jobs,
    /// Where calls run. A `cd` does not outlast its command.
    pub dir: Option<String>,
    mappings: ToolMap,
    waiting: OpenCalls<Purpose>,
    early: EarlyResults,
}

impl Actions {
    pub fn new(mappings: ToolMap) -> Self {
        Self {
            background: Jobs::default(),
            dir: None,
            mappings,
            waiting: OpenCalls::default(),
            early: EarlyResults::default(),
        }
    }

    pub fn call(&mut self, record: &Record<'_>, sink: &mut dyn Sink) {
        let data = record.data;
        let (Some(id), Some(tool)) = (data.get("toolCallId").str(), tools::name(data)) else {
            return sink.emit(Event::unread_work("field:tool.execution_start"));
        };
        sink.emit(Event::Call { tool: &tool });
        let call = Call { tool: &tool, arguments: data.get("arguments"), dir: self.dir.as_deref() };
        let open =
            OpenCall::new(&tool, sink, |unread| tools::purpose(call, &self.mappings, unread));
        self.waiting.open(&id, OpenCall { agent: record.agent, ..open }, sink);
        if let Some(early) = self.early.take(&id) {
            with_json(&early, |data| self.result(data, sink));
        }
    }

    pub fn result(&mut self, data: Json<'_>, sink: &mut dyn Sink) {
        let Some(call) = self.waiting.take(&data.get("toolCallId").text()) else {
            // A fork closes the call that its copied history was cut off in.
            if !data.get("isUserRequested").is_true()
                && !["interrupted", "denied", "rejected"]
                    .iter()
                    .any(|code| data.get("error").get("code").is(code))
                && !self.early.keep(&data.get("toolCallId").text(), data)
            {
                sink.emit(Event::unread_work("result-without-call"));
            }
            return;
        };
        if !rejects_call(data) {
            call.unread.report(sink);
        }
        let understood = match data.get("success").bool() {
            Some(true) => self.succeed(call.purpose, data, sink) && !hints_at_failure(data),
            Some(false) => fail(&call, data, sink),
            None => {
                call.report(Outcome::Unknown, sink);
                false
            }
        };
        if !understood {
            sink.emit(Event::unread_work(&format!("result:{}", call.tool)));
        }
    }

    /// Reads a result that is logged as a success, as a failed command's is too. Says whether its
    /// shape is known.
    fn succeed(&mut self, purpose: Purpose, data: Json<'_>, sink: &mut dyn Sink) -> bool {
        let content = data.get("result").get("content");
        match purpose {
            Purpose::Shell(operation) => self.command(operation, Outcome::Unknown, data, sink),
            Purpose::Act(operation @ Operation::Command { .. }) => {
                self.command(operation, Outcome::SUCCESS, data, sink);
                content.is_string()
            }
            Purpose::Poll(shell) if self.background.contains(&shell) => {
                let text = content.text();
                let printed = Printed::new(&text, data);
                printed.update(&mut self.background, &shell, sink);
                content.is_string() && printed.state.is_some()
            }
            Purpose::Stop(shell) => {
                self.background.end(&shell, Outcome::CutOff);
                true
            }
            Purpose::Act(operation @ Operation::Write { .. }) => {
                let diff = Some(data.get("result").get("detailedContent"))
                    .filter(|text| text.raw().contains("diff --git"));
                report(
                    &operation.changing(diff.and_then(Text::of).map(Change::Diff)),
                    Outcome::SUCCESS,
                    &"",
                    sink,
                );
                true
            }
            other => {
                other
                    .operation()
                    .into_iter()
                    .for_each(|it| report(it, Outcome::SUCCESS, &content.text(), sink));
                true
            }
        }
    }

    /// Says whether the result gives both the command's output and its state.
    fn command(
        &mut self,
        operation: Operation,
        usual: Outcome,
        data: Json<'_>,
        sink: &mut dyn Sink,
    ) -> bool {
        let content = data.get("result").get("content");
        let text = content.text();
        let printed = Printed::new(&text, data);
        match printed.state {
            Some(State::Running { shell }) => {
                self.background.start(shell, operation, printed.output, sink)
            }
            Some(State::Exited(code)) => report(&operation, Outcome::Exited(code), &printed, sink),
            None => report(&operation, usual, &printed, sink),
        }
        content.is_string() && printed.state.is_some()
    }

    pub fn move_on(&mut self, agent: Option<u64>, outcome: Outcome) {
        self.waiting.move_on(|other| other == agent, outcome);
    }

    /// A new process has taken the session over, and numbers its shells afresh.
    pub fn restart(&mut self, sink: &mut dyn Sink) {
        self.conclude(sink);
        (self.background, self.waiting, self.early) = Default::default();
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.background.conclude(sink);
        self.waiting.conclude(sink);
        self.early.iter().for_each(|_| sink.emit(Event::unread_work("result-without-call")));
    }
}

/// Whether the model got the tool's name or arguments wrong, so that nothing ran.
fn rejects_call(result: Json<'_>) -> bool {
    let message = result.get("error").get("message").text();
    message.ends_with("\": Required")
        || message.starts_with("Tool '") && message.contains("' does not exist")
}

/// Reports a call that failed. One that changed files on its way is not understood.
fn fail(call: &OpenCall<Purpose>, data: Json<'_>, sink: &mut dyn Sink) -> bool {
    // The provider's answer to a sub-agent, which opens with its HTTP status.
    let message = data.get("error").get("message").text();
    let status = message.split(' ').next().and_then(|word| word.parse::<u16>().ok());
    let is_outage = call.tool == "task" && matches!(status, Some(400..600));
    let outcome = match &*data.get("error").get("code").text() {
        "denied" | "rejected" => Outcome::Refused,
        "interrupted" => Outcome::CutOff,
        _ if is_outage => Outcome::CutOff,
        _ => Outcome::Failed,
    };
    call.report(outcome, sink);
    data.get("fileEdits").items().next().is_none()
}

impl open_calls::Purpose for Purpose {
    fn operation(&self) -> Option<&Operation> {
        match self {
            Self::Act(operation) | Self::Shell(operation) => Some(operation),
            _ => None,
        }
    }
}
