//! Sorts a log's entries, and follows the session's own conversation.

use std::path::PathBuf;

use jiff::Timestamp;

use super::actions::{Actions, report_usage, text_of};
use super::identity::Origin;
use crate::json::Json;
use crate::sessions::event::{Event, Outcome, Sink, Turn};
use crate::sessions::harness::calls::Seen;
use crate::sessions::harness::interface::{Content, LogContext, Reader};
use crate::sessions::harness::lessons;
use crate::sessions::harness::provider_errors::provider_error;
use crate::sessions::harness::tools::unknown_record;

const NEWEST_FORMAT: u32 = 3;
/// What stands before the path of a file that was put into the model's context.
const FILE_TAGS: &[&str] = &["<file name=\"", "<project_instructions path=\""];

pub fn recognises(record: Json<'_>) -> bool {
    let message = record.get("message");
    let is_pi_message =
        message.get("role").is("toolResult") || message.get("stopReason").is_string();
    is_header(record) || record.get("type").is("message") && is_pi_message
}

fn is_header(record: Json<'_>) -> bool {
    record.get("type").is("session")
        && record.get("id").is_string()
        && !record.get("banditd").exists()
}

pub struct EntryReader {
    path: PathBuf,
    /// It is kept until the first reply, since the session's name may show that it is a sub-agent.
    origin: Option<Origin>,
    actions: Actions,
    entries: Seen,
    /// When the log began, until its first own entry. A fork's copied entries are older.
    began: Option<Timestamp>,
    is_fork: bool,
}

impl Reader for EntryReader {
    fn record(&mut self, entry: Json<'_>, sink: &mut dyn Sink) -> Content {
        if is_header(entry) {
            self.header(entry, sink);
            return Content::Noise;
        }
        if entry.get("id").str().is_some_and(|id| !self.entries.insert(&id)) {
            return Content::Noise;
        }
        let kind = entry.get("type").text();
        let message = entry.get("message");
        // The effort and the lessons apply to a fork even when they are in its copied history.
        if let Some(level) = entry.get("thinkingLevel").str() {
            sink.emit(Event::Effort(&level));
        }
        for (_, text) in message.get("sections").entries() {
            report_lessons(&text.text(), sink);
        }
        if self.is_copy(entry, sink) {
            self.actions.inherit(message);
            return Content::Noise;
        }
        if let Some(time) = entry.get("timestamp").time() {
            sink.emit(Event::Time(time));
            if message.get("role").is("assistant") {
                self.actions.called = time;
            }
        }
        match &*kind {
            "message" => return self.message(message, sink),
            "model_change" => {
                if let Some(model) = &entry.get("modelId").str() {
                    sink.emit(Event::Requested { model });
                }
            }
            "compaction" | "branch_summary" | "usage" => report_usage(entry.get("usage"), sink),
            "session_info" => {
                if let Some(origin) = &mut self.origin {
                    origin.named(&entry.get("name").text());
                }
            }
            "custom_message" if entry.get("customType").is("subagent-notify") => {
                self.actions.sub_agents.notice(&text_of(entry), sink);
            }
            "custom_message" => report_lessons(&text_of(entry), sink),
            "thinking_level_change" | "context_edit" | "custom" | "label" => {}
            _ => {
                let kind = format!("record:{kind}");
                if message.get("role").exists() {
                    sink.emit(Event::unread_work(&kind));
                } else {
                    unknown_record(&kind, entry, sink);
                }
                return Content::Conversation;
            }
        }
        Content::Noise
    }

    fn conclude(&self, sink: &mut dyn Sink) {
        if let Some(origin) = &self.origin {
            origin.report(sink);
        }
        self.actions.conclude(sink);
    }
}

impl EntryReader {
    pub fn new(context: LogContext) -> Self {
        Self {
            path: context.path,
            origin: None,
            actions: Actions::new(context.tools),
            entries: Seen::default(),
            began: None,
            is_fork: false,
        }
    }

    fn header(&mut self, header: Json<'_>, sink: &mut dyn Sink) {
        if self.origin.is_none() {
            self.origin = Some(Origin::new(&self.path, header, sink));
        }
        if let Some(dir) = header.get("cwd").str() {
            sink.emit(Event::StartDir(&dir));
        }
        self.began = header.get("timestamp").time();
        self.actions.sub_agents.began = self.began.unwrap_or_default();
        self.is_fork = header.get("parentSession").exists();
        match self.began {
            Some(time) => sink.emit(Event::Time(time)),
            None if self.is_fork => sink.emit(Event::unread_work("field:timestamp")),
            None => {}
        }
        if header.get("version").number().is_some_and(|format: u32| format > NEWEST_FORMAT) {
            sink.emit(Event::harmless("format-version"));
        }
    }

    fn is_copy(&mut self, entry: Json<'_>, sink: &mut dyn Sink) -> bool {
        let Some(began) = self.began else { return false };
        match (entry.get("timestamp").time().map(|time| time < began), self.is_fork) {
            (Some(true), true) => return true,
            // It may be a copy or an import, and only one of those is this session's own work.
            (Some(true), false) | (None, true) => sink.emit(Event::unread_work("copied-history")),
            (Some(false), _) | (None, false) => {}
        }
        self.began = None;
        false
    }

    fn message(&mut self, message: Json<'_>, sink: &mut dyn Sink) -> Content {
        match &*message.get("role").text() {
            "user" => {
                report_lessons(&text_of(message), sink);
                self.actions.mark_unanswered(Outcome::CutOff);
                sink.emit(Event::Turn(Turn::Open));
            }
            "assistant" => self.reply(message, sink),
            "toolResult" => self.actions.result(message, sink),
            // A `bashExecution` is a command that the user typed.
            "system" | "custom" | "branchSummary" | "compactionSummary" | "bashExecution" => {
                return Content::Noise;
            }
            role if message.get("stopReason").exists()
                || message.get("toolCallId").exists()
                || role.is_empty() =>
            {
                sink.emit(Event::unread_work(&format!("message:{role}")));
            }
            role => unknown_record(&format!("message:{role}"), message, sink),
        }
        Content::Conversation
    }

    fn reply(&mut self, message: Json<'_>, sink: &mut dyn Sink) {
        if let Some(origin) = self.origin.take() {
            origin.report(sink);
        }
        let model = message.get("model").str();
        let error = message.get("errorMessage").text();
        if let Some(level) = message.get("thinkingLevel").str() {
            sink.emit(Event::Effort(&level));
        }
        match model.as_deref() {
            Some(model) if !error.is_empty() => sink.emit(Event::Requested { model }),
            model => sink.emit(Event::Reply { model }),
        }
        report_usage(message.get("usage"), sink);
        self.actions.calls(message, sink);
        let turn = match &*message.get("stopReason").text() {
            "stop" => Turn::Completed,
            "aborted" => Turn::Interrupted,
            "error" => {
                let status = error.split([' ', ':']).next().and_then(|word| word.parse().ok());
                provider_error(status, &error, None)
            }
            _ => Turn::Open,
        };
        sink.emit(Event::Turn(turn));
    }
}

fn report_lessons(text: &str, sink: &mut dyn Sink) {
    let tagged = FILE_TAGS.iter().flat_map(|tag| text.split(tag).skip(1));
    for (path, _) in tagged.filter_map(|rest| rest.split_once('"')) {
        lessons::from_file(path, sink);
    }
    lessons::from_hook(text, sink);
}
