//! Reads a `tool_result` block: how the call ended, and what a command printed.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::places::SideFolder;
use super::record::{Record, joined};
use super::reruns::{ALIAS_OPENING, split_alias};
use crate::json::Json;
use crate::sessions::event::{Change, Clipped, Event, Operation, Outcome, Output, Sink, Text};
use crate::sessions::harness::calls::report;

const TOOL_ERROR: &str = "<tool_use_error>";

/// The prefixes of refusals in releases that have no `toolDenialKind`.
const REFUSALS: &[&str] = &[
    "The user doesn't want to",
    "Claude requested permissions to",
    "Permission to use ",
    "Permission for this ",
    "This command requires approval",
    "This Bash command contains multiple operations",
    "PreToolUse:",
    "Hook PreToolUse:",
    "Blocked by hook",
    "Execution stopped by PreToolUse hook",
    "Permission denied by hook",
    "Permission denied by PermissionRequest hook",
];
/// Words in the first line of refusals that begin by quoting a command or a path.
const QUOTING_REFUSALS: &[&str] = &[
    " was blocked. For security, Claude Code",
    " requires approval",
    " operation blocked by hook",
];
/// The notice below the output of a command that was killed because the harness was ended.
const SHUTDOWN: &str = "This command was cut off: ";
const CANCELLATIONS: &[&str] = &["Sibling tool call errored", "Cancelled: parallel tool call"];
/// Fields that appear only in the details of read-only tools.
const LOOKUP_FIELDS: &[&str] =
    &["file", "filenames", "numFiles", "oldTodos", "query", "bytes", "answers", "plan"];

pub struct ToolResult<'a> {
    block: Json<'a>,
    pub details: Json<'a>,
    denial: Json<'a>,
    /// Whether the call is logged as a refusal although it had begun to run.
    was_stopped: bool,
    /// The text is decoded on demand, because most results are files that were read.
    text: OnceCell<Cow<'a, str>>,
}

impl<'a> ToolResult<'a> {
    pub fn new(block: Json<'a>, record: &Record<'a>) -> Self {
        let denial = record.json.get("toolDenialKind");
        let streamed =
            record.json.get("tool_result_meta").items().map(|meta| meta.get("call_ended"));
        let mut endings = streamed.chain([record.json.get("toolCallEnded")]);
        let was_stopped = endings.any(|ending| ending.is("stopped_during_run"));
        Self { block, details: record.details(), denial, was_stopped, text: OnceCell::new() }
    }

    pub fn text(&self) -> &str {
        self.text.get_or_init(|| joined(self.block.get("content")))
    }

    /// The harness's own account of an edit, which has whole lines.
    pub fn change(&self) -> Option<Change> {
        let hunks = self.details.get("structuredPatch");
        hunks.items().next().and(Text::of(hunks)).map(Change::Diff)
    }

    pub fn has_known_shape(&self) -> bool {
        let content = self.block.get("content");
        let flag = self.block.get("is_error");
        let known = |part: Json<'_>| part.get("text").is_string() || part.get("type").is("image");
        (content.is_string() || (content.is_array() && content.items().all(known)))
            && (!flag.exists() || flag.bool().is_some())
    }

    /// Whether the call failed. `is_error` is often left out on success, so without it the other
    /// fields decide.
    pub fn is_error(&self) -> bool {
        self.block.get("is_error").bool().unwrap_or_else(|| {
            !self.details.is_object()
                && (self.denial.exists()
                    || self.details.text().starts_with("Error: ")
                    || self.text().starts_with(TOOL_ERROR)
                    || self.exit_code().is_some()
                    || self.is_refused_or_cancelled())
        })
    }

    /// Whether the model got the tool's name or arguments wrong, so that nothing ran.
    pub fn rejects_call(&self) -> bool {
        let reasons = ["InputValidationError", "Error: No such tool available"];
        self.is_error() && self.error_starts_with(&reasons)
    }

    pub fn outcome(&self, operation: &Operation) -> Outcome {
        let is_command = matches!(operation, Operation::Command { .. });
        if self.was_stopped || self.details.get("interrupted").is_true() {
            Outcome::CutOff
        } else if !self.is_error() {
            // The harness explains status 1 of `grep`, `diff` and the like instead of giving it.
            Outcome::Exited(self.details.get("returnCodeInterpretation").is_string().into())
        } else if self.is_interruption() {
            Outcome::CutOff
        } else if self.error_starts_with(CANCELLATIONS) {
            Outcome::Cancelled
        } else if self.is_refusal() || self.is_quoting_refusal() {
            Outcome::Refused
        } else if is_command && self.text().starts_with(TOOL_ERROR) {
            Outcome::Invalid
        } else {
            self.exit_code().map_or(Outcome::Failed, |(code, _)| Outcome::Exited(code))
        }
    }

    fn error_text(&self) -> &str {
        self.text().strip_prefix(TOOL_ERROR).unwrap_or(self.text())
    }

    fn error_starts_with(&self, prefixes: &[&str]) -> bool {
        let text = self.error_text();
        prefixes.iter().any(|prefix| text.starts_with(prefix))
    }

    pub fn was_not_run(&self) -> bool {
        self.is_error() && !self.was_stopped && self.is_refused_or_cancelled()
    }

    fn is_refused_or_cancelled(&self) -> bool {
        self.is_refusal() || self.error_starts_with(CANCELLATIONS)
    }

    fn is_refusal(&self) -> bool {
        self.denial.exists() || self.error_starts_with(REFUSALS)
    }

    /// Whether the first line has the words of a refusal. Ask this only of an error, because a
    /// command may print the same words.
    fn is_quoting_refusal(&self) -> bool {
        let first_line = self.error_text().lines().next().unwrap_or_default();
        QUOTING_REFUSALS.iter().any(|words| first_line.contains(words))
    }

    fn is_interruption(&self) -> bool {
        let output = self.exit_code().map_or(self.error_text(), |(_, output)| output);
        let first_line = self.text().lines().next().unwrap_or_default();
        let filled_in_on_resume = first_line.contains("outcome") && first_line.contains("unknown");
        self.denial.is("interrupted")
            || output.starts_with("[Request interrupted by user")
            || output.starts_with("Agent terminated early due to an API error")
            || output.starts_with("Command timed out")
            || self
                .exit_code()
                .is_some_and(|(code, _)| code == 143 && output.contains("Command timed out after"))
            || output.lines().any(|line| line.starts_with(SHUTDOWN))
            || filled_in_on_resume
    }

    fn exit_code(&self) -> Option<(i32, &str)> {
        let rest = self.text().strip_prefix("Exit code ")?;
        let (code, output) = rest.split_once('\n').unwrap_or((rest, ""));
        Some((code.parse().ok()?, output))
    }

    /// The id of the job that a command goes on as.
    pub fn background_job(&self) -> Option<String> {
        self.details.get("backgroundTaskId").string().or_else(|| self.announced_job())
    }

    /// The id in the harness's notice, unless the command itself printed those words.
    fn announced_job(&self) -> Option<String> {
        // Checking the raw JSON first saves decoding most outputs.
        if !self.block.get("content").raw().contains("background") {
            return None;
        }
        let notice = self.text().lines().find(|line| !line.is_empty())?.strip_prefix("Command ")?;
        let (_, rest) = notice.split_once("background")?.1.split_once("ID: ")?;
        let job = rest.split(['.', ')', ' ']).next()?;
        (!self.details.get("stdout").text().contains(notice)).then(|| job.to_owned())
    }

    /// The name under which the model can run this command again.
    pub fn alias(&self) -> Option<&str> {
        // Checking the raw JSON first saves decoding most outputs.
        if !self.block.get("content").raw().contains(ALIAS_OPENING) {
            return None;
        }
        split_alias(without_reminder(self.text())).map(|(_, alias)| alias)
    }

    /// A command's output as far as the log holds it, without what the harness added.
    pub fn printed(&self) -> &str {
        let status = self.exit_code().filter(|_| self.is_error());
        let text = without_reminder(status.map_or(self.text(), |(_, output)| output));
        let text = split_alias(text).map_or(text, |(output, _)| without_reminder(output));
        let (earlier, last_line) = text.rsplit_once('\n').unwrap_or(("", text));
        let added = last_line.starts_with("Shell cwd was reset to ")
            || last_line == "(Bash completed with no output)";
        if added { earlier } else { text }
    }

    /// Reports a result whose call is not in the log. The session is held unless the result shows
    /// what the call did.
    pub fn report_without_call(&self, sink: &mut dyn Sink) {
        const KIND: &str = "result-without-call";
        let has = |key: &str| self.details.get(key).exists();
        let operation =
            match self.details.get("filePath").string().filter(|_| has("structuredPatch")) {
                Some(path) => Operation::write(path, None).changing(self.change()),
                None => Operation::Other { fingerprint: self.block.fingerprint() },
            };
        let did_nothing = self.was_not_run() || self.text().starts_with(TOOL_ERROR);
        let is_understood = matches!(operation, Operation::Write { .. })
            || has("agentId")
            || LOOKUP_FIELDS.iter().copied().any(has);
        if !did_nothing && !is_understood {
            sink.emit(Event::unread_work(KIND));
            return;
        }
        sink.emit(Event::harmless(KIND));
        if has("agentId") {
            sink.emit(Event::Delegated);
        }
        // A refusal may be all that a new session keeps of the one before it.
        if !self.was_not_run() {
            report(&operation, self.outcome(&operation), &"", sink);
        }
    }

    pub fn report(&self, operation: &Operation, side_folder: &SideFolder, sink: &mut dyn Sink) {
        let outcome = self.outcome(operation);
        let prints = matches!(operation, Operation::Command { .. } | Operation::GitHub { .. });
        if prints && !outcome.never_ran() {
            report(operation, outcome, &LazyOutput { result: self, side_folder }, sink);
        } else if outcome == Outcome::Failed {
            report(operation, outcome, &self.text(), sink);
        } else {
            report(operation, outcome, &"", sink);
        }
    }
}

fn without_reminder(text: &str) -> &str {
    if !text.trim_end().ends_with("</system-reminder>") {
        return text;
    }
    text.rsplit_once("<system-reminder>").map_or(text, |(output, _)| output.trim_end())
}

/// A command's output, which is decoded only if it decides something.
struct LazyOutput<'a, 'r> {
    result: &'a ToolResult<'r>,
    side_folder: &'a SideFolder,
}

impl LazyOutput<'_, '_> {
    fn with<T>(&self, read: impl FnOnce(&dyn Output) -> T) -> T {
        let text = self.result.printed();
        if SideFolder::is_preview(text) {
            match self.side_folder.output(text) {
                Some(whole) => read(&*whole),
                None => {
                    read(&Clipped(&self.result.details.get("stdout").str().unwrap_or(text.into())))
                }
            }
        } else if is_truncated(text) {
            read(&Clipped(&text))
        } else {
            read(&text)
        }
    }
}

impl Output for LazyOutput<'_, '_> {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        self.with(|output| output.each_line(visit));
    }

    fn is_clipped(&self) -> bool {
        self.with(|output| output.is_clipped())
    }
}

/// Whether the harness cut part of this output away.
pub fn is_truncated(text: &str) -> bool {
    text.contains(" truncated] ...")
        || text.trim_end().ends_with(" lines truncated]")
        || text.starts_with("[Truncated")
}
