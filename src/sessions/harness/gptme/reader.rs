//! Follows a conversation message by message.

use std::sync::Arc;

use super::channel::CARRIER;
use super::dispatch::Dispatch;
use super::folder::{self, FolderAbove};
use super::message::MessageKind;
use super::metadata::Metadata;
use super::python;
use super::request::{Reply, Request, Tool};
use crate::json::Json;
use crate::sessions::event::{Event, Mode, Sink, Tokens, Turn};
use crate::sessions::harness::interface::{Content, LogContext, Reader};
use crate::sessions::harness::provider_errors::provider_error;
use crate::sessions::harness::{lessons, tools};
use crate::sessions::work::suspicion::hints_at_failure;
use crate::util::hash;

const LESSONS: &str = "# Relevant Lessons";
/// Introduces the summary that `/compact` puts in the place of earlier messages.
const SUMMARY: &str = "Previous conversation resumed from";

/// How a headless run's last message starts when an error ends it.
const FATAL_ERRORS: [&str; 4] = [
    "error: rate_limit\n",
    "error: auth_error\n",
    "error: model_unavailable\n",
    "error: generic\n",
];

pub struct Conversation {
    session: Metadata,
    dispatch: Dispatch,
    messages: usize,
    /// The latest turn, or `None` until the user or the model has spoken.
    turn: Option<Turn>,
    /// Whether the log itself shows that the run is over.
    exited: bool,
    /// Whether the latest result is that of an interrupted command.
    cut_short: bool,
}

impl Reader for Conversation {
    fn record(&mut self, record: Json<'_>, sink: &mut dyn Sink) -> Content {
        if self.messages == 0 {
            self.session.identify(sink);
        }
        self.messages += 1;
        let role = record.get("role").text();
        let content = record.get("content");
        match (&*role, content.str()) {
            ("system", Some(text)) if self.is_prompt(record, &text) => {
                self.session.read_prompt(&text, sink);
                return Content::Noise;
            }
            _ if self.messages <= self.session.inherited => return Content::Noise,
            ("system", Some(text)) => {
                self.note_time(record, sink);
                return self.system(record, &text, sink);
            }
            ("user", Some(text)) => self.user(record, &text, sink),
            ("assistant", Some(text)) => self.assistant(record, &text, sink),
            ("system" | "user" | "assistant", None) => {
                sink.emit(Event::unread_work("field:content"))
            }
            ("", _) if content.exists() => sink.emit(Event::unread_work("field:role")),
            (role, text) if content.exists() => {
                // The message is still a step, so that a fork gets no credit for its copy of it.
                self.begin_step(record, &text.unwrap_or_default(), sink);
                sink.emit(Event::unread_work(&format!("role:{role}")));
            }
            _ => tools::unknown_record(
                &format!("record:{}", record.get("type").text()),
                record,
                sink,
            ),
        }
        Content::Conversation
    }

    fn damage(&mut self) {
        self.dispatch.note_damage();
    }

    fn conclude(&self, sink: &mut dyn Sink) {
        self.dispatch.clone().conclude(sink);
        if !self.exited && self.session.has_exited() {
            sink.emit(Event::Exited);
        }
    }
}

impl Conversation {
    pub fn new(mut context: LogContext) -> Self {
        if folder::undo_number(&context.path).is_some() {
            context.side_files = Arc::new(FolderAbove(context.side_files));
        }
        let session = Metadata::new(&context);
        Self {
            session,
            dispatch: Dispatch::new(context),
            messages: 0,
            turn: None,
            exited: false,
            cut_short: false,
        }
    }

    /// The prompt opens the log, and comes again after `/model`.
    fn is_prompt(&self, record: Json<'_>, text: &str) -> bool {
        let is_first =
            self.turn.is_none() && !text.starts_with(SUMMARY) && !text.starts_with(LESSONS);
        !record.get("call_id").exists()
            && ((is_first && !MessageKind::of(text).shows_work() && !is_fatal(record, text))
                || (record.get("pinned").is_true() && record.get("hide").is_true()))
    }

    fn user(&mut self, record: Json<'_>, text: &str, sink: &mut dyn Sink) {
        self.begin_step(record, text, sink);
        self.set_turn(Turn::Open, sink);
    }

    fn assistant(&mut self, record: Json<'_>, text: &str, sink: &mut dyn Sink) {
        self.begin_step(record, text, sink);
        let metadata = record.get("metadata");
        sink.emit(Event::Reply { model: metadata.get("model").str().as_deref() });
        sink.emit(Event::Paid(
            tokens(metadata.get("usage").or(metadata)),
            metadata.get("cost").number().unwrap_or(0.0),
        ));

        let timings = metadata.get("timings").get("tool_ms_by_name");
        let dispatched: Vec<String> =
            timings.entries().map(|(name, _)| name.into_owned()).collect();
        let reply = Reply {
            text,
            dispatched: &dispatched,
            expects_xml: self.session.xml,
            tools: &self.dispatch.tools,
        };
        let requests = reply.requests();
        for name in
            dispatched.iter().filter(|name| !requests.iter().any(|call| call.calls_tool(name)))
        {
            sink.emit(Event::unread_work(&format!("call:{name}")));
        }
        if self.session.loses_sub_agents()
            && (self.session.is_named_as_sub_agent() || requests.iter().any(directs_sub_agent))
        {
            sink.emit(Event::unread_work("unlinked-sub-agent"));
        }
        let waits = !dispatched.is_empty() || requests.iter().any(|call| call.id.is_some());
        self.dispatch.expect(requests);
        self.set_turn(Turn::Open, sink);
        if text.trim_end().ends_with("^C Interrupted") {
            self.set_turn(Turn::Interrupted, sink);
        } else if !waits {
            self.set_turn(Turn::Completed, sink);
        }
    }

    fn begin_step(&mut self, record: Json<'_>, text: &str, sink: &mut dyn Sink) {
        self.dispatch.end_step(sink);
        // A resumed run starts in the workspace again.
        if self.exited || self.dispatch.dir.is_none() {
            self.dispatch.dir.clone_from(&self.session.start_dir);
        }
        match record.get("timestamp").str() {
            // Without a timestamp, a fork's copied history cannot be told from its own.
            None => sink.emit(Event::unread_work("field:timestamp")),
            Some(_) if self.session.identity.parent.is_some() => {}
            Some(stamp) => sink.emit(Event::Step(hash::chain(hash::of(&stamp), text))),
        }
        self.note_time(record, sink);
    }

    fn system(&mut self, record: Json<'_>, text: &str, sink: &mut dyn Sink) -> Content {
        let id = record.get("call_id").str();
        let kind = MessageKind::of(text);
        if let Some(dir) = changed_dir(text) {
            self.dispatch.dir = Some(dir.to_owned());
        } else if text.starts_with(LESSONS) && id.is_none() {
            for path in lessons::labelled(text, "*Path: ").filter(|it| !it.ends_with(CARRIER)) {
                sink.emit(Event::Lesson(path));
            }
        } else if is_fatal(record, text) {
            self.set_turn(provider_error(None, text, None), sink);
            self.exit(sink);
        } else if text.starts_with("LLM request failed:") {
            self.set_turn(provider_error(None, text, None), sink);
        } else if text.starts_with("Stopped: reached max steps limit") {
            self.set_turn(Turn::Interrupted, sink);
        } else if text.starts_with(SUMMARY) && self.session.identity.fallback {
            sink.emit(Event::unread_work("compacted-history"));
        } else if kind == MessageKind::Interrupted {
            self.dispatch.interrupt(self.cut_short, sink);
            self.set_turn(Turn::Interrupted, sink);
        } else if kind == MessageKind::Altered {
            sink.emit(Event::unread_work("altered-call"));
        } else if is_notice(record, kind) {
            return Content::Noise;
        } else {
            if kind.shows_work()
                && [record, record.get("metadata")].into_iter().any(hints_at_failure)
            {
                sink.emit(Event::unread_work("result:status"));
            }
            self.result(kind, text, id.as_deref(), sink);
        }
        Content::Conversation
    }

    fn result(&mut self, kind: MessageKind, text: &str, id: Option<&str>, sink: &mut dyn Sink) {
        self.cut_short = text.starts_with("Command interrupted:");
        if self.dispatch.take_message(kind, text, id, sink) {
            if !self.exited {
                self.set_turn(Turn::Open, sink);
            }
        } else if id.is_some() || (kind.shows_work() && !self.is_between_turns()) {
            sink.emit(Event::unread_work("result-without-call"));
        }
        if text.starts_with("Task complete. Autonomous session finished") {
            self.set_turn(Turn::Completed, sink);
            if !self.dispatch.has_jobs() {
                self.exit(sink);
            }
        }
    }

    /// Between turns the user can run a tool, as in `/shell ls`, and only its result is logged.
    fn is_between_turns(&self) -> bool {
        self.turn != Some(Turn::Open) && self.session.mode != Some(Mode::Headless)
    }

    fn note_time(&mut self, record: Json<'_>, sink: &mut dyn Sink) {
        if let Some(time) =
            record.get("timestamp").str().and_then(|stamp| self.session.time(&stamp))
        {
            sink.emit(Event::Time(time));
        }
    }

    fn set_turn(&mut self, turn: Turn, sink: &mut dyn Sink) {
        self.turn = Some(turn);
        self.exited &= turn != Turn::Open;
        sink.emit(Event::Turn(turn));
    }

    fn exit(&mut self, sink: &mut dyn Sink) {
        self.exited = true;
        sink.emit(Event::Exited);
    }
}

fn directs_sub_agent(request: &Request) -> bool {
    request.tool == Tool::Python
        && request
            .with_arguments(|arguments| python::directs_sub_agent(&arguments.get("code").text()))
}

fn is_fatal(record: Json<'_>, text: &str) -> bool {
    record.get("metadata").get("error_class").exists()
        || FATAL_ERRORS.iter().any(|error| text.starts_with(error))
}

fn is_notice(record: Json<'_>, kind: MessageKind) -> bool {
    let is_flagged = record.get("hide").is_true() || record.get("ui_only").is_true();
    let is_paired = record.get("call_id").exists();
    kind == MessageKind::Skipped
        || (!is_paired && !kind.shows_work() && (is_flagged || kind == MessageKind::Notice))
}

fn changed_dir(text: &str) -> Option<&str> {
    text.strip_prefix("<system_info>Working directory changed to: ")?.strip_suffix("</system_info>")
}

/// gptme has already taken the cached part out of `input_tokens`.
fn tokens(usage: Json<'_>) -> Tokens {
    let count = |key| usage.get(key).number().unwrap_or(0);
    Tokens {
        input: count("input_tokens"),
        output: count("output_tokens"),
        cache_read: count("cache_read_tokens"),
        cache_write: count("cache_creation_tokens"),
    }
}
