//! Pairs calls with their results, and reports each action once.

use super::background::Background;
use super::delegation::Delegation;
use super::places::SideFolder;
use super::record::Record;
use super::reruns::Reruns;
use super::results::ToolResult;
use super::tools::{self, Purpose};
use crate::json::{Json, with_json};
use crate::sessions::event::{Clipped, Event, Operation, Outcome, Sink};
use crate::sessions::harness::calls::{Seen, report};
use crate::sessions::harness::interface::LogContext;
use crate::sessions::harness::open_calls::{self, EarlyResults, OpenCall, OpenCalls, Purpose as _};
use crate::sessions::harness::tools::{Call, ToolMap};
use crate::util::hash;

pub struct Actions {
    pub background: Background,
    pub side_folder: SideFolder,
    mappings: ToolMap,
    reruns: Reruns,
    waiting: OpenCalls<Purpose>,
    early: EarlyResults,
    pub delegation: Delegation,
    /// Calls by reply and id, since some providers number each reply's calls afresh.
    calls_by_reply: Seen,
    /// The ids of all calls, copied ones too.
    ids: Seen,
    /// A hash of the latest reply's id.
    latest_reply: u64,
    /// The directory in which that reply's last finished command left the shell.
    shell_dir: Option<String>,
}

impl Actions {
    pub fn new(context: &LogContext) -> Self {
        Self {
            background: Background::default(),
            side_folder: SideFolder::beside(context),
            mappings: context.tools.clone(),
            reruns: Reruns::default(),
            waiting: OpenCalls::default(),
            early: EarlyResults::default(),
            delegation: Delegation::default(),
            calls_by_reply: Seen::default(),
            ids: Seen::default(),
            latest_reply: 0,
            shell_dir: None,
        }
    }

    /// Remembers the calls in copied history, whose results a fork may fill in.
    pub fn inherit(&mut self, record: &Record<'_>) {
        for id in record.content().items().filter_map(|block| block.get("id").str()) {
            self.ids.insert(&id);
            self.calls_by_reply.insert_within(&record.message.get("id").text(), &id);
        }
    }

    pub fn call(
        &mut self,
        block: Json<'_>,
        record: &Record<'_>,
        is_main_thread: bool,
        sink: &mut dyn Sink,
    ) {
        let (Some(id), Some(tool)) = (block.get("id").str(), block.get("name").str()) else {
            sink.emit(Event::unread_work("field:tool_use"));
            return;
        };
        let reply = record.message.get("id").text();
        if !self.calls_by_reply.insert_within(&reply, &id) {
            return;
        }
        self.ids.insert(&id);
        sink.emit(Event::Call { tool: &tool });
        let dir = record.json.get("cwd").str();
        let call = Call { tool: &tool, arguments: block.get("input"), dir: dir.as_deref() };
        if call.arguments.get("dangerouslyDisableSandbox").is_true()
            && let Some(script) =
                self.reruns.script(call).map(Into::into).or(call.arguments.get("command").str())
        {
            sink.emit(Event::Escalation(&script));
        }
        let reply = hash::of(&reply);
        if self.latest_reply != reply {
            self.latest_reply = reply;
            self.shell_dir = None;
        }
        let open = OpenCall::new(&tool, sink, |unread| {
            tools::purpose(call, &self.mappings, &self.reruns, unread)
        });
        self.waiting.open(&id, OpenCall { agent: (!is_main_thread).then_some(0), ..open }, sink);
        if let Some(early) = self.early.take(&id) {
            with_json(&early, |json| {
                let record = Record::new(json);
                self.result(result_block(&record, &id), &record, sink);
            });
        }
    }

    pub fn result<'a>(&mut self, block: Json<'a>, record: &Record<'a>, sink: &mut dyn Sink) {
        let id = block.get("tool_use_id").text();
        let result = ToolResult::new(block, record);
        let Some(call) = self.waiting.take(&id) else {
            if !self.ids.contains(&id) && !self.early.keep(&id, record.json) {
                result.report_without_call(sink);
            }
            return;
        };
        if !call.unread.is_empty() && !result.rejects_call() && !result.was_not_run() {
            call.unread.report(sink);
        }
        let is_needed = match call.purpose.operation() {
            Some(operation) => !matches!(operation, Operation::Other { .. }),
            None => matches!(call.purpose, Purpose::Poll { .. }),
        };
        if is_needed && !result.has_known_shape() {
            sink.emit(Event::unread_work(&format!("result:{}", call.tool)));
        }
        match call.purpose {
            Purpose::Act(Operation::Command { script, dir }) => {
                // The call's own record may have been written before an earlier command of its
                // reply changed the directory.
                let dir =
                    std::mem::replace(&mut self.shell_dir, record.json.get("cwd").string()).or(dir);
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
                    self.delegation.follow(&call.tool, record, &mut self.background, sink);
                }
                let change = if sink.wants_edits() { result.change() } else { None };
                result.report(&operation.changing(change), &self.side_folder, sink);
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

    fn finish_command(
        &mut self,
        script: String,
        dir: Option<String>,
        result: &ToolResult<'_>,
        sink: &mut dyn Sink,
    ) {
        if let Some(alias) = result.alias() {
            self.reruns.remember(alias, &script);
        }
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

    /// Forgets what was under way in history that turns out to be copied.
    pub fn forget_copy(&mut self) {
        self.background = Background::default();
        self.waiting = OpenCalls::default();
        self.early = EarlyResults::default();
        self.delegation = Delegation::default();
    }

    pub fn is_blocked(&self) -> bool {
        self.waiting.iter().any(|call| call.agent.is_none() && call.unanswered.is_none())
    }

    /// Notes that the conversation went on without the results it was waiting for. They may still
    /// come.
    pub fn mark_unanswered(&mut self, outcome: Outcome) {
        let agents_are_done = !self.background.is_busy();
        self.waiting.mark_unanswered(|agent| agent.is_none() || agents_are_done, outcome);
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.background.conclude(sink);
        let lost = self.waiting.iter().filter(|call| call.unanswered == Some(Outcome::Lost));
        self.delegation.conclude(lost.map(|call| &*call.tool), sink);
        for (id, early) in self.early.iter() {
            with_json(early, |json| {
                let record = Record::new(json);
                ToolResult::new(result_block(&record, id), &record).report_without_call(sink);
            });
        }
        self.waiting.conclude(sink);
    }
}

impl open_calls::Purpose for Purpose {
    fn operation(&self) -> Option<&Operation> {
        match self {
            Self::Act(operation) | Self::Watch(operation) => Some(operation),
            _ => None,
        }
    }
}

fn result_block<'a>(record: &Record<'a>, id: &str) -> Json<'a> {
    record.content().items().find(|block| block.get("tool_use_id").is(id)).unwrap_or(Json::MISSING)
}
