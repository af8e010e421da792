//! Sorts a journal's lines, and translates the messages that are the session's own.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use super::actions::Actions;
use super::copies::Copies;
use super::{context, places};
use crate::json::Json;
use crate::sessions::event::{Event, Identity, Mode, Outcome, Sink, Tokens, Turn};
use crate::sessions::harness::calls::Seen;
use crate::sessions::harness::interface::{Content, LogContext, Reader, SideFiles};
use crate::sessions::harness::provider_errors::provider_error;
use crate::sessions::harness::tools::unknown_record;
use crate::sessions::work::suspicion::is_call_like;

const CHANGES: &[&str] = &["$set", "$patch", "$rewindTo"];
const MESSAGES: &[&str] = &["user", "gemini", "info", "warning", "error"];
const PARTS: &[&str] = &["text", "functionCall", "functionResponse", "inlineData", "fileData"];

pub fn recognises(record: Json<'_>) -> bool {
    let has = |key: &&str| record.get(key).exists();
    let is_message = MESSAGES.iter().any(|kind| record.get("type").is(kind))
        && ["id", "timestamp", "content"].iter().all(has);
    is_message || is_header(record) || CHANGES.iter().any(has)
}

fn is_header(record: Json<'_>) -> bool {
    record.get("projectHash").is_string() && record.get("sessionId").is_string()
}

pub struct JournalReader {
    path: PathBuf,
    side_files: Arc<dyn SideFiles>,
    copies: Copies,
    actions: Actions,
    messages: Seen,
    /// The messages whose tokens have been counted. They may be missing from the first writing.
    counted: Seen,
    turn: Turn,
}

impl Reader for JournalReader {
    fn record(&mut self, record: Json<'_>, sink: &mut dyn Sink) -> Content {
        if record.get("id").exists() || record.get("type").exists() {
            return self.message(record, sink);
        }
        if is_header(record) {
            self.header(record, sink);
            return self.listed_messages(record, sink);
        }
        let changed = record.get("$set");
        if changed.is_object() {
            if changed.get("sessionId").exists() {
                self.copies.end();
                self.actions.mark_unanswered(Outcome::CutOff);
            }
            return self.listed_messages(changed, sink);
        }
        if record.get("$patch").is_object() {
            // A resumed or imported session gets its context afresh.
            for update in record.get("$patch").get("updates").items() {
                for text in texts(update) {
                    context::report_lessons(&text, sink);
                }
            }
        } else if record.get("$rewindTo").is_string() {
            if self.turn == Turn::Open {
                self.set_turn(Turn::Interrupted, sink);
            }
        } else {
            let key = record.entries().next().map(|(key, _)| key).unwrap_or_default();
            unknown_record(&format!("record:{key}"), record, sink);
            return Content::Conversation;
        }
        Content::Noise
    }

    fn conclude(&self, sink: &mut dyn Sink) {
        self.actions.conclude(sink);
    }
}

impl JournalReader {
    pub fn new(context: LogContext) -> Self {
        Self {
            path: context.path.clone(),
            side_files: context.side_files.clone(),
            copies: Copies::default(),
            actions: Actions::new(context),
            messages: Seen::default(),
            counted: Seen::default(),
            turn: Turn::Open,
        }
    }

    fn header(&mut self, header: Json<'_>, sink: &mut dyn Sink) {
        let id = header.get("sessionId").text();
        let kind = header.get("kind");
        let is_sub_agent =
            kind.is("subagent") || (!kind.is("main") && places::is_in_sub_agent_folder(&self.path));
        let (identity, root) = if is_sub_agent {
            let root = header.get("directories").items().next().and_then(Json::string);
            (Identity::sub_agent(id, places::name_above(&self.path, 1)), root)
        } else {
            (Identity::main(id), places::project_root(&*self.side_files))
        };
        sink.emit(Event::Identified(&identity));
        self.start_in(root.as_deref(), sink);
        self.copies.started = header.get("startTime").time();
        if let Some(time) = self.copies.started {
            sink.emit(Event::Time(time));
        }
    }

    fn start_in(&mut self, root: Option<&str>, sink: &mut dyn Sink) {
        if self.actions.root.is_none()
            && let Some(root) = root
        {
            sink.emit(Event::StartDir(root));
            self.actions.root = Some(root.to_owned());
        }
    }

    fn listed_messages(&mut self, holder: Json<'_>, sink: &mut dyn Sink) -> Content {
        let mut content = Content::Noise;
        for message in holder.get("messages").items() {
            if self.message(message, sink) == Content::Conversation {
                content = Content::Conversation;
            }
        }
        content
    }

    fn message(&mut self, message: Json<'_>, sink: &mut dyn Sink) -> Content {
        let (Some(id), Some(kind)) = (message.get("id").str(), message.get("type").str()) else {
            sink.emit(Event::unread_work("field:message"));
            return Content::Conversation;
        };
        if self.copies.is_copy(&id, message) {
            self.actions.inherit(message);
            return Content::Noise;
        }
        let is_new = self.messages.insert(&id);
        if let Some(time) = message.get("timestamp").time() {
            sink.emit(Event::Time(time));
        }
        match &*kind {
            "gemini" => self.reply(&id, message, is_new, sink),
            _ if message.get("toolCalls").exists() => {
                sink.emit(Event::unread_work(&format!("message:{kind}")));
                Content::Conversation
            }
            _ if !is_new => Content::Noise,
            "user" => self.user(message, sink),
            "info" | "warning" | "error" => self.notice(message, sink),
            _ => {
                unknown_record(&format!("message:{kind}"), message, sink);
                Content::Conversation
            }
        }
    }

    fn user(&mut self, message: Json<'_>, sink: &mut dyn Sink) -> Content {
        check_content(message, sink);
        let responses = message.get("content").items().map(|part| part.get("functionResponse"));
        let mut is_result = false;
        for response in responses.filter(|response| response.exists()) {
            is_result = true;
            self.actions.check_repeated_result(response, sink);
            context::report_lessons_after(response.get("response").get("output"), sink);
        }
        let mut content = Content::Noise;
        for text in texts(message) {
            self.start_in(context::workspace(&text), sink);
            context::report_lessons(&text, sink);
            if !is_result && context::is_prompt(&text) {
                self.actions.mark_unanswered(Outcome::CutOff);
                self.set_turn(Turn::Open, sink);
                content = Content::Conversation;
            }
        }
        content
    }

    fn reply(&mut self, id: &str, message: Json<'_>, is_new: bool, sink: &mut dyn Sink) -> Content {
        let model = message.get("model");
        let calls = message.get("toolCalls");
        // A compression writes the turns that it keeps again, as parts and under new ids.
        let is_restated = !model.exists() && !calls.exists() && message.get("content").is_array();
        let mut content = Content::Noise;
        if is_new {
            check_content(message, sink);
            self.set_turn(if is_answer(message) { Turn::Completed } else { Turn::Open }, sink);
        }
        if is_new && !is_restated {
            self.actions.mark_unanswered(Outcome::Lost);
            sink.emit(Event::Reply { model: model.str().as_deref() });
            content = Content::Conversation;
        }
        if message.get("tokens").is_object() && self.counted.insert(id) {
            sink.emit(Event::Tokens(tokens(message.get("tokens"))));
        }
        if calls.exists() && !calls.is_array() {
            sink.emit(Event::unread_work("field:toolCalls"));
        }
        let is_known = |key: &str| matches!(key, "toolCalls" | "content" | "thoughts" | "tokens");
        for (key, _) in
            message.entries().filter(|(key, value)| !is_known(key) && is_call_like(*value))
        {
            sink.emit(Event::unread_work(&format!("field:{key}")));
        }
        for entry in calls.items() {
            let Some(turn) = self.actions.read(entry, sink) else { continue };
            self.set_turn(turn, sink);
            describe_call(entry, sink);
            content = Content::Conversation;
        }
        content
    }

    fn notice(&mut self, message: Json<'_>, sink: &mut dyn Sink) -> Content {
        let text = message.get("content").text();
        if text.starts_with("[API Error") {
            self.set_turn(provider_error(None, &text, None), sink);
        } else if text.starts_with("Request cancelled") {
            self.set_turn(Turn::Interrupted, sink);
        } else {
            return Content::Noise;
        }
        Content::Conversation
    }

    fn set_turn(&mut self, turn: Turn, sink: &mut dyn Sink) {
        self.turn = turn;
        sink.emit(Event::Turn(turn));
    }
}

fn describe_call(entry: Json<'_>, sink: &mut dyn Sink) {
    if let Some(time) = entry.get("timestamp").time() {
        sink.emit(Event::Time(time));
    }
    // Only the terminal UI shows output as rows of a screen.
    if entry.get("resultDisplay").is_array() {
        sink.emit(Event::Mode(Mode::Interactive));
    }
}

/// A message's texts, without the model's thoughts.
fn texts(message: Json<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    let content = message.get("content");
    let spoken = content.items().filter(|part| !part.get("thought").is_true());
    content.str().into_iter().chain(spoken.filter_map(|part| part.get("text").str()))
}

fn is_answer(message: Json<'_>) -> bool {
    let has_calls = message.get("content").items().any(|part| part.get("functionCall").exists());
    !has_calls && texts(message).any(|text| !text.trim().is_empty())
}

fn check_content(message: Json<'_>, sink: &mut dyn Sink) {
    let content = message.get("content");
    if !content.is_string() && !content.is_array() {
        sink.emit(Event::unread_work("field:content"));
    }
    for part in content.items().filter(|part| !PARTS.iter().any(|key| part.get(key).exists())) {
        let key = part.entries().next().map(|(key, _)| key).unwrap_or_default();
        unknown_record(&format!("part:{key}"), part, sink);
    }
}

/// `input` includes what was cached, and `output` leaves out the thoughts.
fn tokens(usage: Json<'_>) -> Tokens {
    let count = |key| usage.get(key).number::<u64>().unwrap_or(0);
    Tokens {
        input: count("input").saturating_sub(count("cached")).saturating_add(count("tool")),
        output: count("output").saturating_add(count("thoughts")),
        cache_read: count("cached"),
        cache_write: 0,
    }
}
