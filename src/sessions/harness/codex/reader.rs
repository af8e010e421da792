//! Sorts a rollout's records, and follows its turns.

use std::path::PathBuf;

use jiff::Timestamp;

use super::activity::Activity;
use super::completion::Completion;
use super::origin::{self, EventCoverage, Inherited};
use super::usage::Usage;
use crate::json::Json;
use crate::sessions::event::{Event, Mode, Outcome, Sink, Turn};
use crate::sessions::harness::interface::{Content, LogContext, Reader};
use crate::sessions::harness::lessons;
use crate::sessions::harness::provider_errors::provider_error;
use crate::sessions::harness::tools::unknown_record;

const IGNORED_RECORDS: &[&str] = &[
    "world_state",
    "dynamic_tools_updated",
    "realtime_item",
    "security_risk_score",
    "inter_agent_communication",
    "inter_agent_communication_metadata",
];
const IGNORED_RESPONSES: &[&str] = &[
    "additional_tools",
    "agent_message",
    "compaction",
    "compaction_summary",
    "context_compaction",
    "ghost_snapshot",
    "tool_search_output",
];
/// Events and items that carry no work, or only repeat a response item.
const IGNORED_EVENTS: &[&str] = &[
    "agent_message",
    "agent_reasoning",
    "agent_reasoning_raw_content",
    "collab_agent_interaction_end",
    "collab_agent_spawn_end",
    "collab_close_end",
    "collab_resume_end",
    "collab_waiting_end",
    "context_compacted",
    "dynamic_tool_call_request",
    "dynamic_tool_call_response",
    "guardian_assessment",
    "image_generation_end",
    "sub_agent_activity",
    "thread_goal_updated",
    "thread_name_updated",
    "thread_rolled_back",
    "thread_settings_applied",
    "undo_completed",
    "view_image_tool_call",
    "web_search_end",
    "AgentMessage",
    "CollabAgentToolCall",
    "ContextCompaction",
    "DynamicToolCall",
    "Extension",
    "FunctionCallOutput",
    "HookPrompt",
    "ImageGeneration",
    "ImageView",
    "Plan",
    "Reasoning",
    "Sleep",
    "SubAgentActivity",
    "WebSearch",
];

/// Where the conversation stands within a turn.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    /// A prompt or a result awaits the model's reply.
    Asked,
    Replying,
    /// The reply ended the turn, in a log that does not mark turns.
    Answered,
    SaidNothing,
    Failed,
}

#[derive(Default)]
pub struct Rollout {
    path: PathBuf,
    thread: Option<String>,
    inherited: Inherited,
    mode: Option<Mode>,
    model: Option<String>,
    now: Option<Timestamp>,
    phase: Phase,
    /// The latest `error` event.
    error: String,
    /// Whether the log marks the start and end of turns, which early versions do not.
    marks_turns: bool,
    /// Whether a review is running. Its events come from its helper thread.
    reviewing: bool,
    /// Whether a response has come whose tokens have not been counted.
    awaits_token_count: bool,
    usage: Usage,
    activity: Activity,
}

impl Reader for Rollout {
    fn record(&mut self, record: Json<'_>, sink: &mut dyn Sink) -> Content {
        let kind = record.get("type").text();
        let payload = record.get("payload");
        if kind == "session_meta" {
            self.meta(record, sink);
            return Content::Noise;
        }
        if self.inherited.covers(record) {
            if self.inherited.is_doubtful(record) {
                sink.emit(Event::unread_work("fork-boundary"));
            }
            // The thread's own totals continue from the copied ones.
            self.usage.count(payload, None);
            return Content::Noise;
        }
        self.note_time(record, sink);
        match &*kind {
            "response_item" | "event_msg" if !payload.is_object() => {
                sink.emit(Event::unread_work(&format!("field:{kind}.payload")));
                return Content::Conversation;
            }
            "response_item" => return self.response_item(record, sink),
            "event_msg" => return self.event(payload, sink),
            "turn_context" => self.context(payload, sink),
            "token_usage_record" => {
                if let Some(tokens) = self.usage.response(payload) {
                    sink.emit(Event::Tokens(tokens));
                }
            }
            // The last token count was for the compaction's summary, and not for an empty reply.
            "compacted" if self.phase == Phase::SaidNothing => self.phase = Phase::Asked,
            "compacted" => self.awaits_token_count = true,
            known if IGNORED_RECORDS.contains(&known) => {}
            // A copy of the parent's first record may follow, and pass for this thread's own.
            _ if self.thread.is_none() && payload.get("id").exists() => {
                sink.emit(Event::unread_work(&format!("record:{kind}")));
            }
            _ => return unknown("record", record, sink),
        }
        Content::Noise
    }

    fn conclude(&self, sink: &mut dyn Sink) {
        let outcome = if self.phase == Phase::Answered { Outcome::Lost } else { Outcome::CutOff };
        self.activity.clone().conclude(outcome, sink);
        sink.emit(Event::Quota(&self.usage.quota));
    }
}

impl Rollout {
    pub fn new(context: LogContext) -> Self {
        Self { path: context.path, activity: Activity::new(context.tools), ..Self::default() }
    }

    fn meta(&mut self, record: Json<'_>, sink: &mut dyn Sink) {
        let meta = record.get("payload");
        if let Some(thread) = &self.thread {
            // Another thread's first record opens a copy of its history.
            if matches!(self.inherited, Inherited::Nothing) && !meta.get("id").is(thread) {
                self.inherited = Inherited::until_own_turn(thread, record);
            }
            return;
        }
        let Some(identity) = origin::identity(record, &self.path) else {
            sink.emit(Event::unread_work("field:session_meta.id"));
            return;
        };
        sink.emit(Event::Identified(&identity));
        if origin::is_helper(meta.get("source")) {
            sink.emit(Event::Helper);
        } else if identity.parent.is_none() && meta.get("source").get("subagent").exists() {
            sink.emit(Event::unread_work("field:session_meta.parent_thread_id"));
        }
        if let Some(version) = meta.get("cli_version").str() {
            sink.emit(Event::Version(&version));
        }
        if let Some(url) = meta.get("git").get("repository_url").str() {
            sink.emit(Event::Remote(&url));
        }
        self.context(meta, sink);
        let mode = origin::mode(meta);
        self.mode = Some(mode);
        sink.emit(Event::Mode(mode));
        self.note_time(record, sink);
        self.thread = Some(identity.thread);
        self.inherited = Inherited::of(record);
        self.activity.coverage = EventCoverage::of(meta);
    }

    fn note_time(&mut self, record: Json<'_>, sink: &mut dyn Sink) {
        if let Some(time) = record.get("timestamp").time() {
            self.now = Some(time);
            sink.emit(Event::Time(time));
        }
    }

    fn context(&mut self, context: Json<'_>, sink: &mut dyn Sink) {
        if let Some(dir) = context.get("cwd").string() {
            sink.emit(Event::StartDir(&dir));
            self.activity.dir = Some(dir);
        }
        if let Some(effort) = context.get("effort").str() {
            sink.emit(Event::Effort(&effort));
        }
        if let Some(model) = context.get("model").string() {
            sink.emit(Event::Requested { model: &model });
            self.model = Some(model);
        }
    }

    fn response_item(&mut self, record: Json<'_>, sink: &mut dyn Sink) -> Content {
        let item = record.get("payload");
        match &*item.get("type").text() {
            "message" => return self.message(item, sink),
            "reasoning" => self.reply(sink),
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                self.reply(sink);
                sink.emit(Event::Turn(Turn::Open));
                self.activity.call(item, &record.get("timestamp").text(), sink);
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.phase = Phase::Asked;
                self.activity.result(item, sink);
            }
            kind @ ("web_search_call" | "image_generation_call" | "tool_search_call") => {
                self.reply(sink);
                self.activity.hosted_call(kind.trim_end_matches("_call"), item, sink);
            }
            known if IGNORED_RESPONSES.contains(&known) => return Content::Noise,
            _ => return unknown("response_item", item, sink),
        }
        Content::Conversation
    }

    fn message(&mut self, message: Json<'_>, sink: &mut dyn Sink) -> Content {
        let content = message.get("content");
        if !content.exists() {
            sink.emit(Event::unread_work("field:message.content"));
        }
        match &*message.get("role").text() {
            "assistant" => {
                self.reply(sink);
                if !self.marks_turns && !message.get("phase").is("commentary") {
                    self.phase = Phase::Answered;
                    self.end_turn(Turn::Completed, sink);
                }
                return Content::Conversation;
            }
            "developer" | "system" => {
                for block in content.items() {
                    lessons::from_hook(&block.get("text").text(), sink);
                }
            }
            // What the person typed has an event of its own; the rest is Codex's boilerplate.
            "user" => {}
            _ => sink.emit(Event::unread_work("field:message.role")),
        }
        Content::Noise
    }

    fn reply(&mut self, sink: &mut dyn Sink) {
        self.awaits_token_count = true;
        let before = std::mem::replace(&mut self.phase, Phase::Replying);
        if !matches!(before, Phase::Replying | Phase::Answered) {
            sink.emit(Event::Reply { model: self.model.as_deref() });
        }
    }

    /// Reads an event, or the item that stands for one in a paginated log.
    fn event(&mut self, payload: Json<'_>, sink: &mut dyn Sink) -> Content {
        let is_item = payload.get("type").is("item_completed");
        let event = if is_item { payload.get("item").or(payload) } else { payload };
        match &*event.get("type").text() {
            "user_message" | "UserMessage" => {
                self.phase = Phase::Asked;
                sink.emit(Event::Turn(Turn::Open));
                return Content::Conversation;
            }
            // `migrate-rollouts` makes these up for a log that marked no turns, however it ended.
            "task_started" | "task_complete"
                if event.get("turn_id").text().starts_with("rollout-") => {}
            "task_started" | "turn_started" => {
                self.marks_turns = true;
                self.reviewing = false;
                self.phase = Phase::Idle;
                self.activity.give_up(Outcome::CutOff, sink);
                sink.emit(Event::Turn(Turn::Open));
            }
            "task_complete" | "turn_complete" => self.complete(event, sink),
            "turn_aborted" => {
                if !self.marks_turns {
                    self.activity.give_up(Outcome::CutOff, sink);
                }
                self.end_turn(Turn::Interrupted, sink);
            }
            "error" => {
                self.phase = Phase::Failed;
                self.error = event.raw().to_owned();
            }
            "token_count" => {
                let has_new_output = self.usage.has_new_output(event);
                // Tokens for a response without items mean that the model had nothing more to say.
                if has_new_output
                    && !std::mem::take(&mut self.awaits_token_count)
                    && self.phase == Phase::Asked
                {
                    self.phase = Phase::SaidNothing;
                }
                if let Some(tokens) = self.usage.count(event, self.now) {
                    sink.emit(Event::Tokens(tokens));
                }
            }
            "entered_review_mode" | "EnteredReviewMode" => self.reviewing = true,
            "exited_review_mode" | "ExitedReviewMode" => self.reviewing = false,
            "exec_command_end" | "CommandExecution" if self.is_foreign_command(event) => {}
            "exec_command_end" | "CommandExecution" => {
                return self.completion(event, Completion::command(event), sink);
            }
            "patch_apply_end" | "FileChange" => {
                return self.completion(event, Completion::patch(event), sink);
            }
            "mcp_tool_call_end" | "McpToolCall" => {
                return self.completion(event, Some(Completion::mcp(event)), sink);
            }
            "SubAgentActivity" if event.get("kind").is("started") && event.get("id").exists() => {
                self.activity.delegated(&event.get("id").text(), sink);
            }
            "CollabAgentToolCall"
                if event.get("tool").is("spawn_agent")
                    && event.get("status").is("completed")
                    && event.get("id").exists() =>
            {
                self.activity.delegated(&event.get("id").text(), sink);
            }
            known if IGNORED_EVENTS.contains(&known) => {}
            _ => return unknown(if is_item { "item" } else { "event_msg" }, event, sink),
        }
        Content::Noise
    }

    /// Whether a command event tells of something other than a command that the agent started.
    fn is_foreign_command(&self, event: Json<'_>) -> bool {
        let source = event.get("source");
        self.reviewing || source.is("user_shell") || source.is("unified_exec_interaction")
    }

    fn completion(
        &mut self,
        event: Json<'_>,
        completion: Option<Completion>,
        sink: &mut dyn Sink,
    ) -> Content {
        match event.get("call_id").or(event.get("id")).str().zip(completion) {
            Some((id, completion)) => self.activity.completion(&id, completion, sink),
            None => sink.emit(Event::unread_work(&format!("result:{}", event.get("type").text()))),
        }
        Content::Conversation
    }

    fn complete(&mut self, event: Json<'_>, sink: &mut dyn Sink) {
        // Most versions log no error: the turn just ends while the model still owes a reply.
        let unanswered = matches!(self.phase, Phase::Asked | Phase::Failed)
            && !event.get("last_agent_message").exists();
        if unanswered || event.get("error").exists() {
            let words = std::mem::take(&mut self.error) + event.get("error").raw();
            self.end_turn(provider_error(None, &words, self.usage.reset_after(self.now)), sink);
        } else {
            self.end_turn(Turn::Completed, sink);
            self.activity.give_up(Outcome::Lost, sink);
        }
    }

    fn end_turn(&mut self, turn: Turn, sink: &mut dyn Sink) {
        sink.emit(Event::Turn(turn));
        if self.mode == Some(Mode::Headless) {
            sink.emit(Event::Exited);
        }
    }
}

fn unknown(level: &str, value: Json<'_>, sink: &mut dyn Sink) -> Content {
    unknown_record(&format!("{level}:{}", value.get("type").text()), value, sink);
    Content::Conversation
}
