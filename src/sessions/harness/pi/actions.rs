//! Pairs calls with their results, in a session and in the sub-agents and scripts inside it.

use jiff::Timestamp;

use super::delegation::{SubAgents, is_inline};
use super::outcome::outcome;
use super::tools::{self, DELEGATE, Purpose, SCRIPT};
use crate::json::{Json, with_json};
use crate::sessions::event::{Clipped, Event, MAX_NESTING, Operation, Outcome, Sink, Tokens};
use crate::sessions::harness::calls::{Seen, report};
use crate::sessions::harness::open_calls::{EarlyResults, OpenCall, OpenCalls, Purpose as _};
use crate::sessions::harness::tools::{Call, ToolMap, unknown_record};
use crate::sessions::work::suspicion::hints_at_failure;

/// pi shortens the error of a call that a script made, so one this long may have lost its exit status.
const LONG_ERROR: usize = 400;

pub struct Actions {
    pub sub_agents: SubAgents,
    /// When the model last replied, which is when the calls that are open were made.
    pub called: Timestamp,
    mappings: ToolMap,
    /// A sub-agent's own directory.
    dir: Option<String>,
    depth: usize,
    waiting: OpenCalls<Purpose>,
    early: EarlyResults,
    /// The ids of calls whose results are ignored: those that a fork copied, and those in replies
    /// that broke off.
    ignored: Seen,
}

impl Actions {
    pub fn new(mappings: ToolMap) -> Self {
        Self {
            sub_agents: SubAgents::default(),
            called: Timestamp::UNIX_EPOCH,
            mappings,
            dir: None,
            depth: 0,
            waiting: OpenCalls::default(),
            early: EarlyResults::default(),
            ignored: Seen::default(),
        }
    }

    pub fn inherit(&mut self, message: Json<'_>) {
        for id in message.get("content").items().filter_map(|block| block.get("id").str()) {
            self.ignored.insert(&id);
        }
    }

    pub fn mark_unanswered(&mut self, outcome: Outcome) {
        self.waiting.mark_unanswered(|_| true, outcome);
    }

    pub fn calls(&mut self, reply: Json<'_>, sink: &mut dyn Sink) {
        self.mark_unanswered(Outcome::Lost);
        // pi runs no call of a reply that broke off.
        if matches!(&*reply.get("stopReason").text(), "error" | "aborted") {
            self.inherit(reply);
            return;
        }
        if !reply.get("content").is_array() {
            sink.emit(Event::unread_work("field:content"));
        }
        for block in reply.get("content").items() {
            match (&*block.get("type").text(), block.get("id").str(), block.get("name").str()) {
                ("text" | "thinking", ..) => {}
                ("toolCall", Some(id), Some(tool)) => {
                    sink.emit(Event::Call { tool: &tool });
                    let call = self.read_call(&tool, block.get("arguments"), sink);
                    self.waiting.open(&id, call, sink);
                    if let Some(early) = self.early.take(&id) {
                        with_json(&early, |result| self.result(result, sink));
                    }
                }
                ("toolCall", ..) => sink.emit(Event::unread_work("field:toolCall")),
                (kind, ..) => unknown_record(&format!("block:{kind}"), block, sink),
            }
        }
    }

    fn read_call(&self, tool: &str, arguments: Json<'_>, sink: &dyn Sink) -> OpenCall<Purpose> {
        let call = Call { tool, arguments, dir: self.dir.as_deref() };
        OpenCall::new(tool, sink, |unread| {
            tools::purpose(call, self.called, &self.mappings, unread)
        })
    }

    pub fn result(&mut self, result: Json<'_>, sink: &mut dyn Sink) {
        let id = result.get("toolCallId").text();
        let Some(call) = self.waiting.take(&id) else {
            if !self.ignored.contains(&id) && !self.early.keep(&id, result) {
                sink.emit(Event::unread_work("result-without-call"));
            }
            return;
        };
        let text = text_of(result);
        let details = result.get("details");
        let is_other = matches!(call.purpose.operation(), Some(Operation::Other { .. }));
        let names_logs =
            is_other && self.sub_agents.find_logs(&call.tool, self.called, details, sink);
        // A sub-agent's own log has its usage too.
        if !names_logs {
            report_usage(result.get("usage"), sink);
        }
        let is_error =
            result.get("isError").bool().filter(|&is_error| is_error || !hints_at_failure(result));
        let Some(is_error) = is_error.filter(|_| result.get("content").is_array()) else {
            sink.emit(Event::unread_work(&format!("result:{}", call.tool)));
            return;
        };
        let (outcome, printed) = outcome(&call.tool, is_error, &text);
        if !outcome.never_ran() {
            call.unread.report(sink);
        }
        let any_inner_failed = self.nested_calls(result, &call.tool, sink);
        // Extensions add tools of any name, and may keep a sub-agent's work anywhere in a result's
        // details.
        if matches!(call.purpose, Purpose::Action(Operation::Other { .. }))
            && !result.get("nestedCalls").exists()
        {
            if details.get("results").items().any(is_inline) {
                let others = details.get("results").items().filter(|&run| !is_inline(run));
                self.sub_agents.start(others.count(), sink);
                self.inline_sub_agents(result, &[], sink);
            } else if !names_logs && details.descendants().any(mentions_tool_call) {
                sink.emit(Event::unread_work(&format!("result:{}", call.tool)));
            }
        }
        match call.purpose {
            Purpose::Script if any_inner_failed || !is_error => {}
            Purpose::Script => report(&tools::FAILED_SCRIPT, outcome, &"", sink),
            Purpose::Delegation(operation, request) => {
                let runs = details.get("results");
                if !is_error || runs.items().next().is_some() {
                    self.sub_agents.start(request.started_elsewhere(details), sink);
                    self.inline_sub_agents(result, &request.dirs, sink);
                } else if !outcome.never_ran() && !runs.is_array() && !names_logs {
                    sink.emit(Event::unread_work(&format!("result:{}", call.tool)));
                }
                report(&operation, outcome, &"", sink);
            }
            Purpose::Action(operation) if details.get("truncation").exists() => {
                report(&operation, outcome, &Clipped(&printed), sink)
            }
            Purpose::Action(operation) => {
                report(&tools::with_diff(operation, details), outcome, &printed, sink)
            }
            Purpose::Bookkeeping => {}
        }
    }

    /// The calls that a tool made itself, which are logged without their output. Returns whether
    /// any failed.
    fn nested_calls(&self, result: Json<'_>, tool: &str, sink: &mut dyn Sink) -> bool {
        let nested = result.get("nestedCalls");
        let is_expected =
            tool == SCRIPT && result.get("details").get("calls").items().next().is_some();
        let is_whole = nested.get("complete").is_true() && nested.get("calls").is_array();
        if (nested.exists() || is_expected) && !is_whole {
            sink.emit(Event::unread_work(&format!("result:{tool}")));
        }
        let mut any_failed = false;
        for inner in nested.get("calls").items() {
            let call = self.read_call(&inner.get("name").text(), inner.get("arguments"), sink);
            sink.emit(Event::Call { tool: &call.tool });
            let outcome = match &*inner.get("status").text() {
                "ok" => Some(Outcome::SUCCESS),
                "error" => {
                    let error = inner.get("error").text();
                    Some(match outcome(&call.tool, true, &error).0 {
                        Outcome::Refused if error.len() >= LONG_ERROR => Outcome::Failed,
                        outcome => outcome,
                    })
                }
                "unfinished" => Some(Outcome::CutOff),
                _ => None,
            };
            any_failed |= outcome != Some(Outcome::SUCCESS);
            if !outcome.is_some_and(Outcome::never_ran) {
                call.unread.report(sink);
            }
            match (&call.purpose, outcome) {
                (Purpose::Action(operation), Some(outcome)) if !call.tool.is_empty() => {
                    report(operation, outcome, &Clipped(&""), sink)
                }
                (Purpose::Bookkeeping, _) => {}
                _ => sink.emit(Event::unread_work(&format!("result:{tool}"))),
            }
        }
        any_failed
    }

    /// Reads the sub-agents that write no log, from the result of the call that started them.
    fn inline_sub_agents(&self, result: Json<'_>, dirs: &[Option<String>], sink: &mut dyn Sink) {
        let runs = result.get("details").get("results");
        if self.depth == MAX_NESTING {
            sink.emit(Event::unread_work(&format!("result:{DELEGATE}")));
            return;
        }
        for (at, run) in runs.items().enumerate().filter(|&(_, run)| is_inline(run)) {
            let dir = dirs.get(at).cloned().flatten().or_else(|| self.dir.clone());
            let mut inner = Self {
                dir,
                called: self.called,
                depth: self.depth + 1,
                ..Self::new(self.mappings.clone())
            };
            for message in run.get("messages").items() {
                match &*message.get("role").text() {
                    "assistant" => {
                        if !result.get("usage").exists() {
                            report_usage(message.get("usage"), sink);
                        }
                        inner.calls(message, sink);
                    }
                    "toolResult" => inner.result(message, sink),
                    "user" | "system" => {}
                    role => sink.emit(Event::unread_work(&format!("message:{role}"))),
                }
            }
            inner.conclude(sink);
        }
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.waiting.conclude(sink);
        // Only its result shows what a script or a sub-agent did.
        for call in self.waiting.iter() {
            if matches!(call.purpose, Purpose::Script | Purpose::Delegation(..)) {
                sink.emit(Event::unread_work(&format!("missing:{}-result", call.tool)));
            }
        }
        self.early.report_unmatched(sink);
    }
}

fn mentions_tool_call(value: Json<'_>) -> bool {
    value.is("toolCall") || value.entries().any(|(key, _)| key == "toolCall")
}

/// A message's content is a list of blocks, or a bare string.
pub fn text_of(message: Json<'_>) -> String {
    let content = message.get("content");
    let blocks = content.items().filter_map(|block| block.get("text").str());
    let texts: Vec<_> = content.str().into_iter().chain(blocks).collect();
    texts.join("\n")
}

pub fn report_usage(usage: Json<'_>, sink: &mut dyn Sink) {
    if usage.is_object() {
        let [input, output, cache_read, cache_write] =
            ["input", "output", "cacheRead", "cacheWrite"]
                .map(|key| usage.get(key).number().unwrap_or(0));
        let dollars = usage.get("cost").get("total").number().unwrap_or(0.0);
        sink.emit(Event::Paid(Tokens { input, output, cache_read, cache_write }, dollars));
    }
}
