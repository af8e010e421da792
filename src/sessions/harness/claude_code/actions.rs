//! Pairs calls with their results, and reports each action once.

use super::background::Background;
use super::places::SideFolder;
use super::record::Record;
use super::results::ToolResult;
use super::tools::{self, Purpose};
use crate::json::Json;
use crate::sessions::event::{Clipped, Event, Operation, Outcome, Sink, Unread};
use crate::sessions::harness::calls::{Deferred, Seen, Waiting, report};
use crate::sessions::harness::tools::Call;
use crate::sessions::harness::{LogContext, ToolMap};

pub struct Actions {
    pub background: Background,
    pub side_folder: SideFolder,
    /// Whether sub-agents write to this log, and not to files of their own.
    pub has_inline_agents: bool,
    mappings: ToolMap,
    waiting: Waiting<Pending>,
    /// Calls by reply and id, since some providers number each reply's calls afresh.
    made: Seen,
    /// The ids of all calls, copied ones too, and of sub-agents.
    ids: Seen,
    /// The reply whose command finished last, and the directory that it left the shell in.
    shell: Option<(u64, String)>,
}

struct Pending {
    tool: String,
    purpose: Purpose,
    unread: Deferred,
    reply: u64,
    wait: Wait,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// The log's own conversation cannot go on without the result.
    Blocking,
    /// A sub-agent that shares the log made the call.
    Inline,
    /// A new prompt showed the call to be cut off.
    Aside,
    /// The model replied again, so there was a result, and the reader has not seen it.
    Overdue,
}

impl Actions {
    pub fn new(source: &LogContext) -> Self {
        Self {
            background: Background::default(),
            side_folder: SideFolder::beside(source),
            has_inline_agents: false,
            mappings: source.tools.clone(),
            waiting: Waiting::default(),
            made: Seen::default(),
            ids: Seen::default(),
            shell: None,
        }
    }

    /// Remembers the calls in copied history, whose results a fork may fill in.
    pub fn inherit(&mut self, record: &Record<'_>) {
        for id in record.content().items().filter_map(|block| block.get("id").str()) {
            self.ids.insert(&id);
            self.made.insert_within(&record.message.get("id").text(), &id);
        }
    }

    pub fn call(&mut self, block: Json<'_>, record: &Record<'_>, wait: Wait, sink: &mut dyn Sink) {
        let (Some(id), Some(tool)) = (block.get("id").str(), block.get("name").string()) else {
            return sink.emit(Event::unread_work("field:tool_use"));
        };
        let reply = record.message.get("id").text();
        if !self.made.insert_within(&reply, &id) {
            return;
        }
        self.ids.insert(&id);
        sink.emit(Event::Call { tool: &tool });
        let dir = record.json.get("cwd").str();
        let call = Call { tool: &tool, arguments: block.get("input"), dir: dir.as_deref() };
        let mut unread = Deferred::default();
        let purpose = tools::purpose(call, &self.mappings, &mut unread);
        let pending = Pending { tool, purpose, unread, reply: crate::hash::of(&reply), wait };
        if let Some(displaced) = self.waiting.insert(&id, pending) {
            displaced.report_unanswered(sink);
        }
    }

    pub fn result<'a>(&mut self, block: Json<'a>, record: &Record<'a>, sink: &mut dyn Sink) {
        let id = block.get("tool_use_id").text();
        let Some(call) = self.waiting.take(&id) else {
            if !self.ids.contains(&id) {
                sink.emit(Event::unread_work("result-without-call"));
            }
            return;
        };
        let result = ToolResult::new(block, record);
        if !call.unread.is_empty() && !result.rejects_call() {
            call.unread.report(sink);
        }
        if call.can_deliver() && !result.has_known_shape() {
            sink.emit(Event::unread_work(&format!("result:{}", call.tool)));
        }
        match call.purpose {
            Purpose::Act(Operation::Command { script, dir }) => {
                let dir = self.follow_shell(call.reply, record).or(dir);
                self.finish_command(script, dir, &result, sink);
            }
            Purpose::Watch(operation) if !result.is_error() => {
                match result.details.get("taskId").str() {
                    Some(job) => self.background.start_command(&job, operation, sink),
                    None => report(&operation, Outcome::Unknown, &Clipped(&""), sink),
                }
            }
            Purpose::Act(operation) | Purpose::Watch(operation) => {
                if !result.is_error() {
                    self.follow_agent(&call.tool, record, sink);
                }
                result.report(&operation, &self.side_folder, sink);
            }
            Purpose::Poll { job, view } if !result.is_error() => {
                self.background.poll(&job, view, result.text(), sink);
            }
            Purpose::Stop { job } if !result.is_error() => {
                self.background.end(&job, Outcome::CutOff)
            }
            Purpose::Poll { .. } | Purpose::Stop { .. } | Purpose::Bookkeeping => {}
        }
    }

    /// Takes note of the sub-agent that a result speaks of, if any.
    fn follow_agent(&mut self, tool: &str, result: &Record<'_>, sink: &mut dyn Sink) {
        let details = result.details();
        let agent = details.get("agentId");
        if details.get("status").is("async_launched") {
            self.background.start_agent(&agent.or(details.get("taskId")).text());
        }
        let is_new = match agent.str() {
            Some(agent) => self.ids.insert(&agent),
            // A teammate may run as a session of its own.
            None => tools::starts_agent(tool) && !details.get("status").is("teammate_spawned"),
        };
        if is_new && !self.has_inline_agents && result.stream_session().is_none() {
            sink.emit(Event::Delegated);
        }
    }

    /// Where an earlier command of the same reply left the shell. The call's own record cannot
    /// say, since it may have been written before that command ran.
    fn follow_shell(&mut self, reply: u64, result: &Record<'_>) -> Option<String> {
        let now = result.json.get("cwd").string().map(|dir| (reply, dir));
        let (earlier_reply, dir) = std::mem::replace(&mut self.shell, now)?;
        (earlier_reply == reply).then_some(dir)
    }

    fn finish_command(
        &mut self,
        script: String,
        dir: Option<String>,
        result: &ToolResult<'_>,
        sink: &mut dyn Sink,
    ) {
        if let Some(job) = tools::job_named_in(&script) {
            self.background.add_output(job, result.printed());
        }
        let operation = Operation::Command { script, dir };
        self.background.report_earlier_run(&operation, sink);
        match result.background_job() {
            Some(job) => self.background.start_command(&job, operation, sink),
            None => result.report(&operation, &self.side_folder, sink),
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.waiting.iter().any(|(_, call)| call.wait == Wait::Blocking)
    }

    /// The conversation went on without the results that it was waiting for. They may yet come.
    pub fn move_on(&mut self, wait: Wait) {
        let agents_are_done = !self.background.is_busy();
        let is_awaited = |wait| wait == Wait::Blocking || wait == Wait::Inline && agents_are_done;
        for call in self.waiting.values_mut().filter(|call| is_awaited(call.wait)) {
            call.wait = wait;
        }
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.background.conclude(sink);
        self.waiting.iter().for_each(|(_, call)| call.report_unanswered(sink));
    }
}

impl Pending {
    /// Whether the grade may depend on what the result says.
    fn can_deliver(&self) -> bool {
        !matches!(
            self.purpose,
            Purpose::Act(Operation::Other { .. }) | Purpose::Stop { .. } | Purpose::Bookkeeping
        )
    }

    fn report_unanswered(&self, sink: &mut dyn Sink) {
        self.unread.report(sink);
        if self.wait == Wait::Overdue {
            let work = self.can_deliver();
            sink.emit(Event::Unread(Unread { kind: "call-without-result", work, remedy: None }));
        }
        if let Purpose::Act(operation) | Purpose::Watch(operation) = &self.purpose {
            report(operation, Outcome::CutOff, &"", sink);
        }
    }
}
