//! Pairs calls with their results, and reports each action once.

use super::record::Record;
use super::shells::{ShellOutput, ShellStatus};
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
            sink.emit(Event::unread_work("field:tool.execution_start"));
            return;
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
            let code = data.get("error").get("code").text();
            let is_harmless = data.get("isUserRequested").is_true()
                || matches!(&*code, "interrupted" | "denied" | "rejected");
            if !is_harmless && !self.early.keep(&data.get("toolCallId").text(), data) {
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
                let printed = ShellOutput::new(&text, data);
                printed.update(&mut self.background, &shell, sink);
                content.is_string() && printed.status.is_some()
            }
            Purpose::Stop(shell) => {
                self.background.end(&shell, Outcome::CutOff);
                true
            }
            Purpose::Act(operation @ Operation::Write { .. }) => {
                let details = data.get("result").get("detailedContent");
                let diff =
                    if details.raw().contains("diff --git") { Text::of(details) } else { None };
                report(&operation.changing(diff.map(Change::Diff)), Outcome::SUCCESS, &"", sink);
                true
            }
            other => {
                if let Some(operation) = other.operation() {
                    report(operation, Outcome::SUCCESS, &content.text(), sink);
                }
                true
            }
        }
    }

    /// Says whether the result gives both the command's output and its state.
    fn command(
        &mut self,
        operation: Operation,
        fallback: Outcome,
        data: Json<'_>,
        sink: &mut dyn Sink,
    ) -> bool {
        let content = data.get("result").get("content");
        let text = content.text();
        let printed = ShellOutput::new(&text, data);
        match printed.status {
            Some(ShellStatus::Running { shell }) => {
                self.background.start(shell, operation, printed.output, sink)
            }
            Some(ShellStatus::Exited(code)) => {
                report(&operation, Outcome::Exited(code), &printed, sink)
            }
            None => report(&operation, fallback, &printed, sink),
        }
        content.is_string() && printed.status.is_some()
    }

    pub fn mark_unanswered(&mut self, agent: Option<u64>, outcome: Outcome) {
        self.waiting.mark_unanswered(|other| other == agent, outcome);
    }

    /// Reports and forgets all open calls, because a new process has resumed the session and
    /// numbers its shells afresh.
    pub fn restart(&mut self, sink: &mut dyn Sink) {
        self.conclude(sink);
        self.background = Jobs::default();
        self.waiting = OpenCalls::default();
        self.early = EarlyResults::default();
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.background.conclude(sink);
        self.waiting.conclude(sink);
        self.early.report_unmatched(sink);
    }
}

/// Whether the model got the tool's name or arguments wrong, so that nothing ran.
fn rejects_call(result: Json<'_>) -> bool {
    let message = result.get("error").get("message").text();
    message.ends_with("\": Required")
        || message.starts_with("Tool '") && message.contains("' does not exist")
}

/// Reports a call that failed. Returns false if it changed files before failing, which cannot be
/// read.
fn fail(call: &OpenCall<Purpose>, data: Json<'_>, sink: &mut dyn Sink) -> bool {
    // A provider's error for a sub-agent begins with its HTTP status.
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
