//! Translates a session and its messages.

use jiff::{SignedDuration, Timestamp};

use super::fields::{report_attachment, report_effort, report_payment, time};
use super::tools::Tools;
use super::v2;
use crate::json::Json;
use crate::sessions::event::{Event, Identity, Mode, Sink, Turn};
use crate::sessions::harness::interface::{Content, LogContext, Reader};
use crate::sessions::harness::lessons;
use crate::sessions::harness::provider_errors::provider_error;
use crate::sessions::harness::tools::unknown_record;

/// Parts that tell of no call. A `patch` lists what changed, whoever changed it.
const IGNORED_PARTS: &[&str] = &[
    "agent",
    "compaction",
    "file",
    "patch",
    "reasoning",
    "retry",
    "snapshot",
    "step-finish",
    "step-start",
    "subtask",
    "text",
];

pub fn is_session(record: Json<'_>) -> bool {
    record.get("info").get("id").text().starts_with("ses_")
}

pub struct MessageReader {
    tools: Tools,
    created: Option<Timestamp>,
    is_identified: bool,
    is_sub_agent: bool,
    is_headless: bool,
    /// Whether opencode wrote the latest prompt, as it does for a command that the user types.
    is_prompt_synthetic: bool,
    turn: Turn,
}

impl Reader for MessageReader {
    fn record(&mut self, record: Json<'_>, sink: &mut dyn Sink) -> Content {
        if is_session(record) {
            self.session(record.get("info"), sink);
            self.details(record.get("info"), sink);
            // An export on one line is one record.
            if record.entries().any(|(key, value)| key != "messages" && value.is_array()) {
                sink.emit(Event::unread_work("field:messages"));
            }
            let mut content = Content::Noise;
            for message in record.get("messages").items() {
                if self.message(message, sink) == Content::Conversation {
                    content = Content::Conversation;
                }
            }
            return content;
        }
        if let Some(table) = record.get("table").str() {
            sink.emit(Event::unread_work(&format!("table:{table}")));
        } else if record.get("details").exists() {
            self.details(record.get("details"), sink);
        } else if let Some(kind) = record.get("kind").str() {
            return self.v2_message(&kind, record.get("data"), sink);
        } else {
            return self.message(record, sink);
        }
        Content::Noise
    }

    fn conclude(&self, sink: &mut dyn Sink) {
        self.tools.conclude(sink);
    }
}

impl MessageReader {
    pub fn new(context: LogContext) -> Self {
        Self {
            tools: Tools::new(context),
            created: None,
            is_identified: false,
            is_sub_agent: false,
            is_headless: false,
            is_prompt_synthetic: false,
            turn: Turn::Open,
        }
    }

    fn session(&mut self, info: Json<'_>, sink: &mut dyn Sink) {
        // An upgraded database has a session in its old and its new tables.
        if std::mem::replace(&mut self.is_identified, true) {
            return;
        }
        let parent = info.get("parentID").string();
        self.is_sub_agent = parent.is_some();
        sink.emit(Event::Identified(&Identity { parent, ..Identity::main(info.get("id").text()) }));
        if !self.is_sub_agent && info.get("title").text().ends_with(" subagent)") {
            sink.emit(Event::unread_work("field:parentID"));
        }
        if let Some(dir) = info.get("directory").str() {
            sink.emit(Event::StartDir(&dir));
        }
        self.created = time(info, "created");
        if let Some(time) = self.created {
            sink.emit(Event::Time(time));
        }
    }

    fn details(&mut self, info: Json<'_>, sink: &mut dyn Sink) {
        if let Some(version) = info.get("version").str() {
            sink.emit(Event::Version(&version));
        }
        // `opencode run` forbids the tools that would wait for a person.
        let forbids_questions =
            |rule: Json<'_>| rule.get("permission").is("question") && rule.get("action").is("deny");
        if !self.is_sub_agent && info.get("permission").items().any(forbids_questions) {
            self.is_headless = true;
            sink.emit(Event::Mode(Mode::Headless));
        }
    }

    /// Reports a message's times. Returns false, and reports none, if a fork has copied it.
    fn begin_message(&self, info: Json<'_>, sink: &mut dyn Sink) -> bool {
        match time(info, "created").zip(self.created) {
            // Nothing else marks the history that a fork has copied.
            Some((written, created)) if written < created => return false,
            Some((written, _)) => sink.emit(Event::Time(written)),
            None => sink.emit(Event::unread_work("field:time.created")),
        }
        if let Some(time) = time(info, "completed") {
            sink.emit(Event::Time(time));
        }
        true
    }

    fn v2_message(&mut self, kind: &str, data: Json<'_>, sink: &mut dyn Sink) -> Content {
        if !self.begin_message(data, sink) {
            return Content::Noise;
        }
        if let Some(turn) = v2::read(kind, data, self.turn, &mut self.tools, sink) {
            self.set_turn(turn, sink);
        }
        if matches!(kind, "user" | "assistant") { Content::Conversation } else { Content::Noise }
    }

    fn message(&mut self, message: Json<'_>, sink: &mut dyn Sink) -> Content {
        let info = message.get("info");
        let parts = message.get("parts");
        if !self.begin_message(info, sink) {
            return Content::Noise;
        }
        if !parts.is_array() {
            sink.emit(Event::unread_work("field:parts"));
        }
        match &*info.get("role").text() {
            "user" => self.prompt(parts, sink),
            "assistant" => return self.reply(info, parts, sink),
            role => sink.emit(Event::unread_work(&format!("message:{role}"))),
        }
        Content::Conversation
    }

    fn prompt(&mut self, parts: Json<'_>, sink: &mut dyn Sink) {
        for part in parts.items() {
            report_attachment(part.get("url"), sink);
            lessons::from_hook(&part.get("text").text(), sink);
            check_for_hidden_call(part, sink);
        }
        let is_synthetic =
            |part: Json<'_>| part.get("synthetic").is_true() || part.get("type").is("compaction");
        self.is_prompt_synthetic =
            parts.items().next().is_some() && parts.items().all(is_synthetic);
        if !self.is_prompt_synthetic {
            self.set_turn(Turn::Open, sink);
        }
    }

    fn reply(&mut self, info: Json<'_>, parts: Json<'_>, sink: &mut dyn Sink) -> Content {
        let has_step = parts.items().any(|part| part.get("type").is("step-start"));
        let finish = info.get("finish");
        let error = info.get("error");
        if self.is_prompt_synthetic
            && !has_step
            && !finish.exists()
            && !error.exists()
            && parts.items().all(|part| part.get("tool").is("bash"))
        {
            return Content::Noise;
        }
        let model = info.get("modelID").str();
        let is_summary = info.get("summary").is_true();
        report_effort(info.get("variant"), sink);
        let has_spoken =
            finish.exists() || parts.items().any(|part| !part.get("type").is("step-start"));
        match model.as_deref() {
            Some(model) if is_summary => sink.emit(Event::BilledTo(model)),
            model if has_spoken => sink.emit(Event::Reply { model }),
            Some(model) => sink.emit(Event::Requested { model }),
            None => {}
        }
        report_payment(info, sink);
        for part in parts.items() {
            if part.get("type").is("tool") {
                self.tools.read(part, sink);
            } else {
                check_for_hidden_call(part, sink);
            }
        }
        // A summary answers no prompt, but its failure ends a turn that was waiting for it.
        if !is_summary || (error.exists() && self.turn == Turn::Open) {
            self.set_turn(turn_after(info), sink);
        }
        if is_summary { Content::Noise } else { Content::Conversation }
    }

    fn set_turn(&mut self, turn: Turn, sink: &mut dyn Sink) {
        self.turn = turn;
        sink.emit(Event::Turn(turn));
        if self.is_headless && turn != Turn::Open {
            sink.emit(Event::Exited);
        }
    }
}

fn check_for_hidden_call(part: Json<'_>, sink: &mut dyn Sink) {
    let kind = part.get("type").text();
    if part.get("callID").exists() || part.get("state").exists() {
        sink.emit(Event::unread_work(&format!("part:{kind}")));
    } else if !IGNORED_PARTS.contains(&&*kind) {
        unknown_record(&format!("part:{kind}"), part, sink);
    }
}

fn turn_after(reply: Json<'_>) -> Turn {
    let error = reply.get("error");
    let completed = time(reply, "completed");
    if error.get("name").is("MessageAbortedError") {
        return Turn::Interrupted;
    }
    if error.exists() {
        let data = error.get("data");
        let wait = data.get("responseHeaders").get("retry-after").text().parse().ok();
        let reset = completed
            .zip(wait)
            .and_then(|(at, wait)| at.checked_add(SignedDuration::from_secs(wait)).ok());
        // The headers are left out, because they mention rate limits in every response.
        let words =
            [error.get("name"), data.get("message"), data.get("responseBody")].map(Json::text);
        return provider_error(data.get("statusCode").number(), &words.join(" "), reset);
    }
    match &*reply.get("finish").text() {
        "stop" if completed.is_some() => Turn::Completed,
        _ => Turn::Open,
    }
}
