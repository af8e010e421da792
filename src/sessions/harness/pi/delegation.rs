//! Counts the sub-agents that extensions start with logs of their own, and names those logs.

use std::path::Path;

use jiff::Timestamp;

use super::places::{self, LogName};
use crate::json::Json;
use crate::sessions::event::{Event, Sink};
use crate::sessions::harness::calls::Seen;

/// No call starts more sub-agents than this. Even so many that are missing hold the session.
const MAX_PER_CALL: usize = 1024;
const TASK_KEYS: &[&str] = &["prompt", "task", "tasks", "chain", "workflowScript"];

/// What a call that starts sub-agents asks for.
pub struct Request {
    /// Each sub-agent's directory, if it was given one.
    pub dirs: Vec<Option<String>>,
    count: usize,
    is_detached: bool,
}

impl Request {
    pub fn of(arguments: Json<'_>) -> Self {
        let tasks = || arguments.get("chain").items().chain(arguments.get("tasks").items());
        let copies = |task: Json<'_>| task.get("count").number::<u8>().map_or(1, usize::from);
        let size = |step: Json<'_>| {
            step.get("parallel").items().map(copies).sum::<usize>().max(copies(step))
        };
        Self {
            dirs: tasks().chain([arguments]).map(|task| task.get("cwd").string()).collect(),
            count: tasks().map(size).sum::<usize>().max(1),
            is_detached: arguments.get("async").is_true(),
        }
    }

    /// How many sub-agents it started whose messages are not in its result.
    pub fn started_elsewhere(&self, details: Json<'_>) -> usize {
        let runs = details.get("results");
        let is_detached = self.is_detached
            || ["asyncId", "asyncDir", "runId"].iter().any(|key| details.get(key).exists());
        if runs.items().next().is_some() || runs.is_array() && !is_detached {
            runs.items().filter(|&run| !is_inline(run)).count()
        } else {
            self.count
        }
    }
}

pub fn is_about_agents(tool: &str) -> bool {
    let tool = tool.to_lowercase();
    tool == "task" || ["agent", "spawn", "delegate"].iter().any(|word| tool.contains(word))
}

/// Whether a call gives a sub-agent a task, as opposed to listing, steering or awaiting one.
pub fn gives_task(tool: &str, arguments: Json<'_>) -> bool {
    let action = arguments.get("action").str();
    is_about_agents(tool)
        && TASK_KEYS.iter().any(|key| arguments.get(key).exists())
        && action.is_none_or(|action| matches!(&*action, "run" | "spawn" | "start"))
}

/// Whether a sub-agent's messages are in its parent's log and nowhere else.
pub fn is_inline(run: Json<'_>) -> bool {
    run.get("messages").is_array() && log_of(run).is_none()
}

fn log_of(run: Json<'_>) -> Option<String> {
    let is_log_key = |key: &str| key.to_lowercase().contains("session") && !key.contains("parent");
    let values = run.entries().filter(|(key, _)| is_log_key(key));
    values.filter_map(|(_, value)| value.string()).find(|path| path.ends_with(".jsonl"))
}

#[derive(Default)]
pub struct SubAgents {
    /// When this log began. No sub-agent's log is older.
    pub began: Timestamp,
    logs: Seen,
    named: usize,
    started: usize,
    reported: usize,
}

impl SubAgents {
    pub fn start(&mut self, count: usize, sink: &mut dyn Sink) {
        self.started += count.min(MAX_PER_CALL);
        self.report(sink);
    }

    /// Looks for sub-agents' logs in a result's details. Returns whether it names any.
    pub fn find_logs(
        &mut self,
        tool: &str,
        called: Timestamp,
        details: Json<'_>,
        sink: &mut dyn Sink,
    ) -> bool {
        let is_about_agents = is_about_agents(tool);
        // Any tool may name a log that it only read, but such a log is older than the call.
        let since = if is_about_agents { self.began } else { called };
        let mut names_any = false;
        for run in details.descendants().filter(|value| value.is_object()) {
            if let Some(log) = log_of(run) {
                let is_child = LogName::of(&log).map_or(is_about_agents, |it| it.began > since);
                if is_child {
                    self.add_log(&log, sink);
                }
                names_any |= is_child;
            }
        }
        names_any
    }

    /// Reads the message with which `pi-subagents` says that a detached run is over.
    pub fn notice(&mut self, text: &str, sink: &mut dyn Sink) {
        let size = |line: &str| {
            let (_, rest) = line.strip_prefix("Workflow ")?.split_once(" with ")?;
            rest.split_once(" child run")?.0.parse::<usize>().ok()
        };
        // One of a workflow's sub-agents was counted when it started.
        self.start(text.lines().take(3).find_map(size).unwrap_or(0).saturating_sub(1), sink);
        if let Some(log) = text.lines().last().and_then(|it| it.strip_prefix("Session file: "))
            && LogName::of(log).is_none_or(|name| name.began > self.began)
        {
            self.add_log(log, sink);
        }
    }

    fn add_log(&mut self, log: &str, sink: &mut dyn Sink) {
        if !self.logs.insert(log) {
            return;
        }
        self.named += 1;
        // A log below its parent's folder names that parent itself.
        if let Some(name) = LogName::of(log)
            && places::is_uuid(name.id)
            && places::parent_folder(Path::new(log)).is_none()
        {
            sink.emit(Event::SubAgent(name.id));
        }
        self.report(sink);
    }

    /// A detached sub-agent is started by one record and named by another, and counts once.
    fn report(&mut self, sink: &mut dyn Sink) {
        while self.reported < self.started.max(self.named) {
            self.reported += 1;
            sink.emit(Event::Delegated);
        }
    }
}
