//! One run of a code-mode script: which calls it made, and how those without an event went.

use super::completion::{Completion, Subject};
use super::nested::{CallResult, NestedCall};
use super::origin::EventCoverage;
use super::request::{Invocation, Request};
use super::response::{Response, is_malformed_call, stated_outcome};
use super::tool_names::{COMMAND, INPUT, PATCH};
use super::{printed, script};
use crate::sessions::event::{Event, Outcome, Sink};
use crate::sessions::harness::tools::ToolMap;

pub enum Ending {
    Completed,
    /// The script threw this error.
    Failed(String),
    Stopped,
    /// The script goes on under this cell id.
    Yielded(String),
}

#[derive(Clone)]
pub struct Cell {
    script: Invocation,
    calls: Vec<NestedCall>,
    /// Whether the script catches errors, so that a call can fail without ending it.
    catches: bool,
    printed: Vec<String>,
    yielded: bool,
}

impl Cell {
    const BLOCKS_KEPT: usize = 1024;

    pub fn new(source: &str, script: Invocation, tools: &ToolMap, sink: &mut dyn Sink) -> Self {
        let outline = script::outline(source);
        for site in outline.sites.iter().filter(|site| !site.tool.is_empty()) {
            sink.emit(Event::Call { tool: &site.tool });
            if site.argument.get("sandbox_permissions").is_some() {
                let tool = site.tool.clone();
                let arguments = site.argument.to_string();
                Invocation { tool, arguments, dir: script.dir.clone() }.report_escalation(sink);
            }
        }
        let calls = outline.sites.into_iter().map(|site| NestedCall::new(site, tools)).collect();
        Self { script, calls, catches: outline.catches, printed: Vec::new(), yielded: false }
    }

    pub fn has_yielded(&self) -> bool {
        self.yielded
    }

    /// Ties an event to the call that caused it, if this script has one.
    pub fn attach_event(
        &mut self,
        completion: &Completion,
        fits: fn(&NestedCall, &Subject) -> bool,
    ) -> bool {
        let call = self
            .calls
            .iter_mut()
            .find(|call| call.event.is_none() && fits(call, &completion.subject));
        let Some(call) = call else { return false };
        call.event = Some(completion.outcome);
        true
    }

    /// Adds a result's output, and returns the script's state. Returns `None` if the result does
    /// not show it, as with a progress note.
    pub fn receive(&mut self, blocks: Vec<String>) -> Option<Ending> {
        let mut blocks = blocks.into_iter();
        let first = blocks.next()?;
        let (header, inline) = first.split_once("Output:\n").unwrap_or((&first, ""));
        if !inline.is_empty() {
            self.printed.push(inline.to_owned());
        }
        self.printed.extend(blocks);
        self.printed.drain(..self.printed.len().saturating_sub(Self::BLOCKS_KEPT));
        let state = header.lines().next()?;
        if let Some(id) = state.strip_prefix("Script running with cell ID ") {
            self.yielded = true;
            return Some(Ending::Yielded(id.to_owned()));
        }
        match state {
            "Script completed" => Some(Ending::Completed),
            "Script failed" => Some(Ending::Failed(self.take_error())),
            "Script terminated" => Some(Ending::Stopped),
            _ if is_malformed_call(state) => {
                self.calls.clear();
                Some(Ending::Failed(state.to_owned()))
            }
            _ => (stated_outcome(header)? == Outcome::CutOff).then_some(Ending::Stopped),
        }
    }

    fn take_error(&mut self) -> String {
        let last = self.printed.pop().unwrap_or_default();
        let (before, error) = last.rsplit_once("Script error:\n").unwrap_or((&last, ""));
        if !before.is_empty() {
            self.printed.push(before.to_owned());
        }
        error.trim_start_matches("Error: ").to_owned()
    }

    /// The calls that no event has accounted for, with their results.
    pub fn finish(
        self,
        ending: &Ending,
        coverage: EventCoverage,
        tools: &ToolMap,
        sink: &mut dyn Sink,
    ) -> Vec<(Request, Response)> {
        let results = self.results(ending, coverage);
        let prints = |(call, result): &(&NestedCall, &CallResult)| {
            call.has_output() && **result == CallResult::Returned
        };
        let printing = self.calls.iter().zip(&results).filter(prints).count();
        let outputs = printed::responses(&self.printed, printing);
        if outputs.is_none() && printing > 0 {
            sink.emit(Event::unread_work("result:exec"));
        }
        let mut outputs = outputs.into_iter().flatten();
        let mut settled = Vec::new();
        for (call, result) in self.calls.iter().zip(&results) {
            let output = prints(&(call, result)).then(|| outputs.next());
            if call.is_reported() || *result == CallResult::NotReached {
                continue;
            }
            if *result == CallResult::NoSuchTool {
                settled
                    .push((Request::Act(self.script.other()), Response::silent(Outcome::Invalid)));
                continue;
            }
            let response = match (*result, output) {
                (CallResult::Threw(outcome), _) => Response::silent(outcome),
                (CallResult::CutOff, _) => Response::silent(Outcome::CutOff),
                _ if call.is_left_to_events(*result, coverage) => continue,
                (CallResult::Returned, Some(Some(response))) if call.is_readable() => response,
                (CallResult::Returned, None) if call.is_readable() => {
                    Response::silent(call.event.unwrap_or(Outcome::SUCCESS))
                }
                _ if call.may_hide_work() => {
                    sink.emit(Event::unread_work(&format!("script:{}", call.label())));
                    continue;
                }
                _ => Response::silent(call.event.unwrap_or(Outcome::Unknown)),
            };
            settled.push((self.request(call, tools, sink), response));
        }
        settled.extend(self.own_action(ending, &results));
        settled
    }

    /// A script is an action itself when it calls nothing, or fails through no call's fault.
    fn own_action(&self, ending: &Ending, results: &[CallResult]) -> Option<(Request, Response)> {
        let blamed = results
            .iter()
            .any(|result| matches!(result, CallResult::Threw(_) | CallResult::NoSuchTool));
        let outcome = match ending {
            Ending::Failed(error) if !blamed && !self.is_hook_error(error) => Outcome::Failed,
            Ending::Completed if self.calls.is_empty() => Outcome::SUCCESS,
            _ => return None,
        };
        Some((Request::Act(self.script.other()), Response::silent(outcome)))
    }

    /// Whether the error comes from a hook after all calls ran, and is not an exception in the
    /// script.
    fn is_hook_error(&self, error: &str) -> bool {
        let is_exception = error.split(':').next().is_some_and(|name| name.ends_with("Error"));
        !is_exception
            && !self.calls.is_empty()
            && self.calls.iter().all(|call| call.event.is_some())
    }

    fn request(&self, call: &NestedCall, tools: &ToolMap, sink: &mut dyn Sink) -> Request {
        if !call.is_readable() {
            return Request::Act(self.script.other());
        }
        let tool = call.site.tool.clone();
        let arguments = call.site.argument.to_string();
        Invocation { tool, arguments, dir: self.script.dir.clone() }.request(tools, sink)
    }

    fn results(&self, ending: &Ending, coverage: EventCoverage) -> Vec<CallResult> {
        let thrower = match ending {
            Ending::Failed(error) => self.throwing_call(error, coverage),
            _ => None,
        };
        let last_event = self.calls.iter().rposition(|call| call.event.is_some());
        let result = |(at, call): (usize, &NestedCall)| match (ending, thrower) {
            (_, Some((threw, result))) if at == threw => result,
            _ if call.event.is_some() => CallResult::Returned,
            (_, Some((threw, _))) if at > threw && !call.site.concurrent => CallResult::NotReached,
            (Ending::Failed(error), _)
                if error.starts_with("SyntaxError") && self.ran_nothing(error) =>
            {
                CallResult::NotReached
            }
            (Ending::Completed, _) if self.catches && self.was_caught(call, coverage) => {
                CallResult::Threw(Outcome::Failed)
            }
            _ if call.site.conditional => CallResult::Unsure,
            (Ending::Completed, _) if self.catches && call.site.tool == PATCH => CallResult::Unsure,
            (Ending::Completed, _) | (_, Some(_)) => CallResult::Returned,
            _ if Some(at) < last_event => CallResult::Returned,
            (Ending::Failed(_), _) => CallResult::Unsure,
            _ => CallResult::CutOff,
        };
        self.calls.iter().enumerate().map(result).collect()
    }

    /// Whether a syntax error was in the script itself, and not in JSON that it parsed.
    fn ran_nothing(&self, error: &str) -> bool {
        self.printed.is_empty() && !error.contains("JSON")
    }

    /// Whether a patch failed in a script that went on.
    fn was_caught(&self, call: &NestedCall, coverage: EventCoverage) -> bool {
        let says_so = || self.printed.iter().any(|text| text.contains("verification failed"));
        call.site.tool == PATCH && coverage.patches && (!call.site.conditional || says_so())
    }

    /// The call that an uncaught error came from, and what became of it.
    fn throwing_call(&self, error: &str, coverage: EventCoverage) -> Option<(usize, CallResult)> {
        if let Some(at) = self.calls.iter().position(|call| call.is_missing_by(error)) {
            return Some((at, CallResult::NoSuchTool));
        }
        let Some(outcome) = stated_outcome(error) else {
            // A patch that failed while it was being written has an event that says so.
            let failed =
                |call: &NestedCall| call.site.tool == PATCH && call.event == Some(Outcome::Failed);
            return Some((
                self.calls.iter().rposition(failed)?,
                CallResult::Threw(Outcome::Failed),
            ));
        };
        let about_patch = error.starts_with(PATCH) || error.starts_with("patch");
        let fits = |call: &NestedCall| {
            if about_patch {
                call.patch_text().is_some() || call.site.tool == PATCH
            } else {
                call.site.tool == if error.starts_with(INPUT) { INPUT } else { COMMAND }
            }
        };
        let open = |call: &NestedCall| {
            matches!(call.event, None | Some(Outcome::Refused | Outcome::Invalid | Outcome::Failed))
        };
        let suspects: Vec<_> =
            self.calls.iter().enumerate().filter(|(_, call)| open(call) && fits(call)).collect();
        let has_events = if about_patch { coverage.patches } else { coverage.commands };
        let quoted =
            suspects.iter().find(|(_, call)| call.command().is_some_and(|cmd| error.contains(cmd)));
        let (at, _) = quoted.or(suspects.first().filter(|_| has_events || suspects.len() == 1))?;
        Some((*at, CallResult::Threw(outcome)))
    }
}
