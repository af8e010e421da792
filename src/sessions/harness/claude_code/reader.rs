//! Sorts a log's records, and translates those that are the session's own.

use super::actions::Actions;
use super::copies::Copies;
use super::identity::{self, Origin};
use super::record::{Record, Role, texts};
use super::replies::Replies;
use super::warm_up::WarmUps;
use super::{notices, tools, turns};
use crate::json::Json;
use crate::sessions::event::{Event, Mode, Outcome, Sink, Turn};
use crate::sessions::harness::calls::{Seen, report};
use crate::sessions::harness::interface::{Content, LogContext, Reader};
use crate::sessions::harness::lessons;
use crate::sessions::harness::tools::{Call, unknown_record};
use crate::util::hash;

pub struct LogReader {
    origin: Origin,
    copies: Copies,
    warm_ups: WarmUps,
    records: Seen,
    replies: Replies,
    actions: Actions,
    /// How the latest run was started. A session can be resumed in another way.
    mode: Option<Mode>,
    awaits_fork_start: bool,
    /// What `stream-json` last said of a spent quota.
    quota_reset: Option<jiff::Timestamp>,
}

impl Reader for LogReader {
    fn record(&mut self, json: Json<'_>, sink: &mut dyn Sink) -> Content {
        let record = Record::new(json);
        if self.warm_ups.is_warm_up(&record) {
            return Content::Noise;
        }
        self.origin.read(&record, sink);
        if !record.is_chained() {
            self.copies.note(&record);
        } else if !self.accept(&record, sink) {
            return Content::Noise;
        }
        match (record.role, &*record.kind) {
            (Some(role), _) => self.message(&record, role, sink),
            (_, "attachment") => self.attachment(json.get("attachment"), sink),
            (_, "system") => self.system(&record, sink),
            (_, "result") if self.origin.is_stream() => self.stream_result(json, sink),
            (_, "queue-operation") => self.notifications(texts(json.get("content")), sink),
            (_, "fork-context-ref") => {
                self.awaits_fork_start = true;
                Content::Noise
            }
            (_, "continued-in") => continued_in(json, sink),
            (_, "rate_limit_event") => {
                self.quota_reset = turns::rejected_until(json.get("rate_limit_info"));
                super::quota::report(json.get("rate_limit_info"), sink);
                Content::Noise
            }
            (_, "cost-state") => {
                let total = json
                    .get("totalCostUSD")
                    .number()
                    .filter(|_| !json.get("hasUnknownModelCost").is_true());
                sink.emit(Event::TotalCost(total.unwrap_or(0.0)));
                sink.emit(Event::Exited);
                Content::Noise
            }
            (_, kind) if notices::is_record(kind) => Content::Noise,
            (_, kind) => unknown("record", kind, json, sink),
        }
    }

    fn conclude(&self, sink: &mut dyn Sink) {
        self.actions.conclude(sink);
    }
}

impl LogReader {
    pub fn new(context: LogContext) -> Self {
        Self {
            origin: Origin::new(&context.path),
            copies: Copies::default(),
            warm_ups: WarmUps::default(),
            records: Seen::default(),
            replies: Replies::default(),
            actions: Actions::new(&context),
            mode: None,
            awaits_fork_start: false,
            quota_reset: None,
        }
    }

    /// Whether a record is neither a repeat nor copied history.
    fn accept(&mut self, record: &Record<'_>, sink: &mut dyn Sink) -> bool {
        let uuid = record.uuid.as_deref().map(hash::of);
        if uuid.is_some_and(|uuid| !self.records.insert_hash(uuid)) {
            return false;
        }
        // Copied records are steps too, so that a fork begins as its parent does even if only the
        // start of its copy is marked.
        if let Some(uuid) = uuid
            && record.role.is_some()
            && !self.origin.is_stream()
        {
            sink.emit(Event::Step(uuid));
        }
        let session = self.origin.main_transcript();
        let copied = session.is_some_and(|session| self.copies.is_copy(record, session));
        if copied {
            sink.emit(Event::Forked);
            self.actions.inherit(record);
        }
        !copied
    }

    fn message(&mut self, record: &Record<'_>, role: Role, sink: &mut dyn Sink) -> Content {
        self.origin.describe(record, sink);
        self.actions.delegation.is_inline |= !self.origin.is_main_thread(record);
        let queued = self.copies.launched_by_queue().then_some(Mode::Headless);
        if let Some(mode) = identity::mode(record).or(queued).filter(|&new| self.mode != Some(new))
        {
            self.mode = Some(mode);
            sink.emit(Event::Mode(mode));
        }
        if let Some(time) = record.time() {
            sink.emit(Event::Time(time));
        } else if self.copies.depends_on_time() {
            sink.emit(Event::unread_work("field:timestamp"));
        }
        if !record.content().is_array() && !record.content().is_string() {
            sink.emit(Event::unread_work(&format!("field:{}.message.content", record.kind)));
        }
        match role {
            Role::User => self.user(record, sink),
            Role::Assistant => self.assistant(record, sink),
        }
        Content::Conversation
    }

    fn user(&mut self, record: &Record<'_>, sink: &mut dyn Sink) {
        self.replies.note_user();
        let texts: Vec<_> = texts(record.content()).collect();
        // A forked sub-agent's log opens with some of its parent's, up to the prompt for the fork.
        let is_fork_prompt = || texts.iter().any(|text| text.starts_with("<fork-boilerplate>"));
        if self.origin.is_sub_agent()
            && (std::mem::take(&mut self.awaits_fork_start) || is_fork_prompt())
        {
            self.actions.forget_copy();
            sink.emit(Event::EndOfCopy);
            return;
        }
        for block in record.content().items() {
            match &*block.get("type").text() {
                "tool_result" => self.actions.result(block, record, sink),
                "text" | "image" | "document" => {}
                kind => {
                    unknown("block", kind, block, sink);
                }
            }
        }
        self.notifications(texts.iter(), sink);
        for text in texts {
            if text.starts_with("<user-prompt-submit-hook>")
                || text.starts_with("<session-start-hook>")
            {
                lessons::from_hook(&text, sink);
            }
            if let Some(turn) = turns::after_user_text(record, &text)
                && self.origin.is_main_thread(record)
            {
                self.actions.mark_unanswered(Outcome::CutOff);
                self.report_turn(turn, sink);
            }
        }
    }

    fn assistant(&mut self, record: &Record<'_>, sink: &mut dyn Sink) {
        let is_main_thread = self.origin.is_main_thread(record);
        let failure = turns::provider_error(record);
        if failure.is_some() || record.is_synthetic() {
            if is_main_thread && let Some(turn) = failure {
                self.actions.mark_unanswered(Outcome::CutOff);
                self.report_turn(turn, sink);
            }
            return;
        }
        if let Some(effort) = record.json.get("effort").str() {
            sink.emit(Event::Effort(&effort));
        }
        if self.replies.read(record, is_main_thread, sink) && is_main_thread {
            self.actions.mark_unanswered(Outcome::Lost);
        }

        for block in record.content().items() {
            match &*block.get("type").text() {
                "tool_use" => self.actions.call(block, record, is_main_thread, sink),
                "text" | "thinking" | "redacted_thinking" => {}
                kind => provider_block(kind, block, sink),
            }
        }
        if is_main_thread {
            let turn = turns::after_reply(record, self.actions.is_blocked());
            if record.message.get("stop_reason").exists() {
                self.report_turn(turn, sink);
            } else {
                sink.emit(Event::Turn(turn));
            }
        }
    }

    /// Reports the turn's state. A headless run exits when its turn ends, unless a background job
    /// will start another.
    fn report_turn(&self, turn: Turn, sink: &mut dyn Sink) {
        sink.emit(Event::Turn(turn));
        let headless = self.mode == Some(Mode::Headless);
        if turn != Turn::Open && headless && !self.actions.background.is_busy() {
            sink.emit(Event::Exited);
        }
    }

    fn attachment(&mut self, attachment: Json<'_>, sink: &mut dyn Sink) -> Content {
        match &*attachment.get("type").text() {
            "queued_command" => return self.notifications(texts(attachment.get("prompt")), sink),
            "hook_additional_context" | "hook_success" => {
                for text in texts(attachment.get("content")) {
                    let whole = self.actions.side_folder.text(&text);
                    lessons::from_hook(whole.as_deref().unwrap_or(&text), sink);
                }
            }
            "model" => {
                if let Some(model) = attachment.get("identity").get("modelId").str() {
                    sink.emit(Event::Requested { model: &model });
                }
            }
            "max_turns_reached" => self.report_turn(Turn::Interrupted, sink),
            kind if notices::is_attachment(kind) => {}
            kind => return unknown("attachment", kind, attachment, sink),
        }
        Content::Noise
    }

    fn system(&mut self, record: &Record<'_>, sink: &mut dyn Sink) -> Content {
        let field = |key| record.json.get(key).text();
        match &*field("subtype") {
            "init" => self.origin.init(record, sink),
            "task_notification" => {
                self.actions.background.notify(
                    &field("task_id"),
                    &field("status"),
                    &field("summary"),
                );
            }
            subtype if notices::is_system_message(subtype) => {}
            subtype => return unknown("system", subtype, record.json, sink),
        }
        Content::Noise
    }

    fn notifications(
        &mut self,
        texts: impl Iterator<Item: AsRef<str>>,
        sink: &mut dyn Sink,
    ) -> Content {
        let Actions { background, delegation, .. } = &mut self.actions;
        for text in texts {
            background.notifications(text.as_ref(), |notice| delegation.notice(notice, sink));
        }
        Content::Noise
    }

    fn stream_result(&mut self, result: Json<'_>, sink: &mut dyn Sink) -> Content {
        self.replies.total(result.get("usage"), sink);
        sink.emit(Event::TotalCost(result.get("total_cost_usd").number().unwrap_or(0.0)));
        self.actions.mark_unanswered(Outcome::CutOff);
        sink.emit(Event::Turn(turns::after_result(result, self.quota_reset)));
        sink.emit(Event::Exited);
        Content::Noise
    }
}

/// A run that is sent to the background goes on in a copy under a new id.
fn continued_in(record: Json<'_>, sink: &mut dyn Sink) -> Content {
    sink.emit(Event::Link(&record.get("continuedInSessionId").text()));
    sink.emit(Event::Delegated);
    Content::Noise
}

/// A block that is neither the model's words nor a call for the harness to run.
fn provider_block(kind: &str, block: Json<'_>, sink: &mut dyn Sink) {
    let tool = block.get("name").text();
    if kind == "server_tool_use" && tools::is_provider_lookup(&tool) {
        sink.emit(Event::Call { tool: &tool });
        let operation = Call { tool: &tool, arguments: block.get("input"), dir: None }.other();
        report(&operation, Outcome::Unknown, &"", sink);
    } else if !tools::is_provider_lookup(kind) {
        unknown("block", kind, block, sink);
    }
}

fn unknown(class: &str, kind: &str, value: Json<'_>, sink: &mut dyn Sink) -> Content {
    unknown_record(&format!("{class}:{kind}"), value, sink);
    Content::Conversation
}
