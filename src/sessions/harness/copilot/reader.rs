//! Sorts a log's records, and translates those that are the session's own.

use super::actions::Actions;
use super::copies::Copies;
use super::record::{Record, is_notice};
use super::usage::Usage;
use crate::json::Json;
use crate::sessions::event::{Event, Identity, Mode, Outcome, Sink, Turn};
use crate::sessions::harness::calls::Seen;
use crate::sessions::harness::interface::{Content, LogContext, Reader};
use crate::sessions::harness::provider_errors::provider_error;
use crate::sessions::harness::tools::unknown_record;
use crate::util::hash;

const PROVIDER_ERRORS: &[&str] =
    &["authentication", "authorization", "quota", "rate_limit", "context_limit", "query"];

pub struct LogReader {
    /// This is `None` until the session has started.
    copies: Option<Copies>,
    records: Seen,
    actions: Actions,
    usage: Usage,
    /// The main thread's latest turn, once it has had one.
    turn: Option<Turn>,
    has_sub_agents: bool,
}

impl Reader for LogReader {
    fn record(&mut self, json: Json<'_>, sink: &mut dyn Sink) -> Content {
        let record = Record::new(json);
        if record.kind == "session.start" {
            self.start(&record, sink);
            return Content::Conversation;
        }
        self.has_sub_agents |= !record.is_main_thread() || record.kind == "subagent.started";
        if is_notice(&record.kind) || !self.accept(&record, sink) {
            return Content::Noise;
        }
        let data = record.data;
        if let Some(effort) = data.get("reasoningEffort").str().filter(|_| record.is_main_thread())
        {
            sink.emit(Event::Effort(&effort));
        }
        match &*record.kind {
            "user.message" => self.set_turn(&record, Turn::Open, sink),
            "assistant.message" => self.reply(&record, sink),
            "tool.execution_start" => self.actions.call(&record, sink),
            "tool.execution_complete" => {
                // Older releases name the model nowhere else.
                if record.is_main_thread() {
                    report_requested_model(data.get("model"), sink);
                }
                self.actions.result(data, sink);
            }
            "system.notification" => self.notification(data.get("kind")),
            "session.error" => self.error(&record, sink),
            "abort" => self.stop(&record, Turn::Interrupted, sink),
            _ if self.read_metadata(&record, sink) => return Content::Noise,
            kind => unknown_record(&format!("record:{kind}"), json, sink),
        }
        if let Some(time) = record.time {
            sink.emit(Event::Time(time));
        }
        Content::Conversation
    }

    fn conclude(&self, sink: &mut dyn Sink) {
        self.actions.conclude(sink);
        self.usage.conclude(sink);
        if let Some(copies) = &self.copies {
            copies.conclude(sink);
        }
    }
}

impl LogReader {
    pub fn new(context: LogContext) -> Self {
        Self {
            copies: None,
            records: Seen::default(),
            actions: Actions::new(context.tools),
            usage: Usage::default(),
            turn: None,
            has_sub_agents: false,
        }
    }

    fn start(&mut self, record: &Record<'_>, sink: &mut dyn Sink) {
        if self.copies.is_some() {
            return;
        }
        let Some(session) = record.data.get("sessionId").string() else { return };
        sink.emit(Event::Identified(&Identity::main(&session)));
        self.copies = Some(Copies::new(session, record));
        if let Some(version) = record.data.get("copilotVersion").str() {
            sink.emit(Event::Version(&version));
        }
        if let Some(time) = record.time {
            sink.emit(Event::Time(time));
        }
        if let Some(effort) = record.data.get("reasoningEffort").str() {
            sink.emit(Event::Effort(&effort));
        }
        self.set_dir(record.data.get("context"), sink);
        report_requested_model(record.data.get("selectedModel"), sink);
    }

    /// Whether a record is neither a repeat nor copied history.
    fn accept(&mut self, record: &Record<'_>, sink: &mut dyn Sink) -> bool {
        if let Some(id) = &record.id {
            if !self.records.insert(id) {
                return false;
            }
            sink.emit(Event::Step(hash::of(id)));
        }
        let copied = self.copies.as_mut().is_some_and(|copies| copies.is_copy(record, sink));
        if copied {
            self.usage.ignore_totals();
        }
        !copied
    }

    /// Reads a record that is no part of the conversation, and says whether its type is known.
    fn read_metadata(&mut self, record: &Record<'_>, sink: &mut dyn Sink) -> bool {
        let data = record.data;
        match &*record.kind {
            "assistant.turn_start" => self.set_turn(record, Turn::Open, sink),
            "system.message" => imported_lessons(&data.get("content").text(), sink),
            "session.usage_record" => self.usage.call(data.get("usage"), sink),
            "session.info" | "tool.user_requested" => {}
            "session.task_complete" => {
                if data.get("success").bool() != Some(false) {
                    self.set_turn(record, Turn::Completed, sink);
                }
            }
            "session.model_change" | "session.context_changed" | "session.shutdown"
                if !record.is_main_thread() => {}
            "session.model_change" => {
                report_requested_model(data.get("newModel"), sink);
                if data.get("source").is("startup") && self.turn.is_none() {
                    sink.emit(Event::Mode(Mode::Interactive));
                }
            }
            "session.context_changed" => self.set_dir(data, sink),
            "session.resume" => {
                self.actions.restart(sink);
                self.set_dir(data.get("context"), sink);
                report_requested_model(data.get("selectedModel"), sink);
            }
            "session.shutdown" => {
                // It is the model of whichever thread spoke last.
                if !self.has_sub_agents {
                    report_requested_model(data.get("currentModel"), sink);
                }
                self.usage.shutdown(data.get("modelMetrics"), sink);
                if let Some(time) = record.time {
                    sink.emit(Event::Time(time));
                }
                sink.emit(Event::Exited);
            }
            _ => return false,
        }
        true
    }

    fn set_dir(&mut self, context: Json<'_>, sink: &mut dyn Sink) {
        match context.get("cwd").string() {
            Some(dir) => {
                sink.emit(Event::StartDir(&dir));
                self.actions.dir = Some(dir);
            }
            None => sink.emit(Event::harmless("field:context.cwd")),
        }
    }

    /// Reads a reply. Only the main thread's model is reported, because the operator did not choose
    /// a sub-agent's.
    fn reply(&mut self, record: &Record<'_>, sink: &mut dyn Sink) {
        let model = record.data.get("model").str().filter(|_| record.is_main_thread());
        sink.emit(Event::Reply { model: model.as_deref() });
        self.usage.reply(record.data);
        self.actions.mark_unanswered(record.agent, Outcome::Lost);
        let calls_tools = record.data.get("toolRequests").items().next().is_some();
        self.set_turn(record, if calls_tools { Turn::Open } else { Turn::Completed }, sink);
    }

    fn notification(&mut self, kind: Json<'_>) {
        if kind.get("type").is("shell_completed")
            && let Some(code) = kind.get("exitCode").number()
        {
            self.actions.background.end(&kind.get("shellId").text(), Outcome::Exited(code));
        }
    }

    fn error(&mut self, record: &Record<'_>, sink: &mut dyn Sink) {
        let kind = record.data.get("errorType").text();
        if PROVIDER_ERRORS.contains(&&*kind) || record.data.get("statusCode").exists() {
            let status = record.data.get("statusCode").number();
            let words = format!("{kind} {}", record.data.get("message").text());
            self.stop(record, provider_error(status, &words, None), sink);
        } else {
            sink.emit(Event::harmless(&format!("error:{kind}")));
        }
    }

    /// An error or a Ctrl-C that comes after the answer does not undo it.
    fn stop(&mut self, record: &Record<'_>, turn: Turn, sink: &mut dyn Sink) {
        self.actions.mark_unanswered(record.agent, Outcome::CutOff);
        if self.turn != Some(Turn::Completed) {
            self.set_turn(record, turn, sink);
        }
    }

    fn set_turn(&mut self, record: &Record<'_>, turn: Turn, sink: &mut dyn Sink) {
        if record.is_main_thread() {
            self.turn = Some(turn);
            sink.emit(Event::Turn(turn));
        }
    }
}

fn report_requested_model(model: Json<'_>, sink: &mut dyn Sink) {
    if let Some(model) = model.str() {
        sink.emit(Event::Requested { model: &model });
    }
}

/// Reports the files in a `lessons` folder that the instructions import.
fn imported_lessons(prompt: &str, sink: &mut dyn Sink) {
    let imports = prompt.split("<imported_custom_instruction source=\"").skip(1);
    for (path, _) in imports.filter_map(|import| import.split_once('"')) {
        if path.ends_with(".md") && path.split(['/', '\\']).any(|name| name == "lessons") {
            sink.emit(Event::Lesson(path));
        }
    }
}
