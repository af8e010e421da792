//! What a tool answered: its status and its output, out of the wrapping of each version.

use std::cell::OnceCell;

use crate::json::{Json, with_json};
use crate::sessions::event::{Outcome, Output};
use crate::sessions::harness::captured::Captured;

pub const PATCH_APPLIED: &str = "Success. Updated the following files";

/// How Codex says that a call never reached its tool.
const MALFORMED: &[&str] =
    &["failed to parse function arguments", "unsupported call", "unsupported custom tool call"];
const REFUSALS: &[&str] = &[
    "approval policy is",
    "Command blocked by PreToolUse hook",
    "exec command rejected",
    "patch rejected",
    "rejected by user",
    "Rejected(",
    "This action was rejected",
    "Tool call blocked by PreToolUse hook",
    "user cancelled MCP tool call",
    "user rejected MCP tool call",
];
/// The tool could not start the command, or reach the process.
const INVALID: &[&str] = &["exec_command failed", "write_stdin failed"];
const FAILURES: &[&str] = &[
    "apply_patch handler received",
    "apply_patch verification failed",
    "collab spawn failed",
    "error: ",
    "execution error",
    "failed in sandbox",
    "failed to read",
    "tool call error",
    "unable to locate image",
];
const EXIT_HEADERS: &[&str] = &["Chunk ID: ", "Command: ", "Exit code: "];
const PLAIN_HEADERS: &[&str] =
    &["Chunk ID:", "Command:", "Original token count:", "Total output lines:", "Wall time"];

#[derive(Clone, PartialEq, Eq)]
pub enum Status {
    Ended(Outcome),
    /// The process with this id is still running.
    Running(String),
}

#[derive(Clone)]
pub struct Response {
    pub status: Status,
    pub output: Captured,
}

impl Response {
    pub fn ended(outcome: Outcome, output: Captured) -> Self {
        Self { status: Status::Ended(outcome), output }
    }

    pub fn silent(outcome: Outcome) -> Self {
        Self::ended(outcome, Captured::default())
    }

    /// `None` if the text has no known shape.
    pub fn parse(text: &str) -> Option<Self> {
        if text.starts_with('{') {
            return with_json(text, |result| {
                let code = result.get("metadata").get("exit_code").number()?;
                let output = captured(&result.get("output").str()?);
                Some(Self::ended(Outcome::Exited(code), output))
            });
        }
        match stated_outcome(text) {
            Some(outcome) => Some(Self::ended(outcome, captured(text))),
            None => Self::under_header(text),
        }
    }

    fn under_header(text: &str) -> Option<Self> {
        let (header, body) = text.split_once("\nOutput:")?;
        let body = body.strip_prefix('\n').unwrap_or(body);
        let status = header.lines().rev().find_map(status_line).or_else(|| {
            let is_plain = |line: &str| PLAIN_HEADERS.iter().any(|known| line.starts_with(known));
            // A patch that was caught on its way to the shell has no status line of its own.
            let inner = body.lines().take(4).find_map(|line| {
                status_line(line).or_else(|| stated_outcome(line).map(Status::Ended))
            });
            header.lines().all(is_plain).then(|| inner.unwrap_or(Status::Ended(Outcome::Unknown)))
        })?;
        Some(Self { status, output: captured(body) })
    }
}

/// The usual result of a command, which has an exit code in its header. Its output is decoded only
/// if it decides something: most outputs are files that were read.
pub struct Exited<'a> {
    pub outcome: Outcome,
    text: Json<'a>,
    output: OnceCell<Captured>,
}

impl<'a> Exited<'a> {
    pub fn of(text: Json<'a>) -> Option<Self> {
        let escaped = text
            .raw()
            .strip_prefix('"')
            .filter(|it| EXIT_HEADERS.iter().any(|prefix| it.starts_with(prefix)))?;
        let (header, _) = escaped.split_once(r"\nOutput:")?;
        match header.rsplit(r"\n").find_map(status_line)? {
            Status::Ended(outcome) => Some(Self { outcome, text, output: OnceCell::new() }),
            Status::Running(_) => None,
        }
    }

    fn output(&self) -> &Captured {
        let decode = || Response::parse(&self.text.text()).map(|response| response.output);
        self.output.get_or_init(|| decode().unwrap_or_else(|| Captured::partial("")))
    }
}

impl Output for Exited<'_> {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        self.output().each_line(visit);
    }

    fn is_clipped(&self) -> bool {
        self.output().is_clipped()
    }
}

fn status_line(line: &str) -> Option<Status> {
    if let Some(process) = line.strip_prefix("Process running with session ID ") {
        return Some(Status::Running(process.to_owned()));
    }
    let code = line.strip_prefix("Exit code: ").or(line.strip_prefix("Process exited with code "));
    Some(Status::Ended(Outcome::Exited(code?.parse().ok()?)))
}

/// The outcome that one of Codex's own bare messages states.
pub fn stated_outcome(text: &str) -> Option<Outcome> {
    let after_timing = text.strip_prefix("Wall time").and_then(|rest| rest.split_once('\n'));
    // A rule's verdict quotes the command: "`rm -rf /` rejected: blocked by policy".
    let forbidden = text.starts_with('`') && text.contains("` rejected: ");
    if after_timing.map_or(text, |(_, rest)| rest).starts_with("aborted")
        || text.starts_with("command timed out")
    {
        Some(Outcome::CutOff)
    } else if forbidden
        || REFUSALS.iter().any(|prefix| text.starts_with(prefix))
        || INVALID.iter().any(|prefix| text.starts_with(prefix)) && text.contains("Rejected(")
    {
        Some(Outcome::Refused)
    } else if INVALID.iter().any(|prefix| text.starts_with(prefix)) {
        Some(Outcome::Invalid)
    } else if FAILURES.iter().any(|prefix| text.starts_with(prefix)) {
        Some(Outcome::Failed)
    } else {
        text.starts_with(PATCH_APPLIED).then_some(Outcome::SUCCESS)
    }
}

pub fn is_malformed_call(text: &str) -> bool {
    MALFORMED.iter().any(|prefix| text.starts_with(prefix))
}

/// The pieces of text in an output, which is a string or a list of blocks.
pub fn blocks(output: Json<'_>) -> Option<Vec<String>> {
    if !output.is_array() {
        return output.string().map(|text| vec![text]);
    }
    let is_media = |block: Json<'_>| {
        ["input_image", "input_audio", "encrypted_content"].iter().any(|t| block.get("type").is(t))
    };
    output.items().filter(|&b| !is_media(b)).map(|block| block.get("text").string()).collect()
}

pub fn joined(blocks: Vec<String>) -> String {
    blocks.into_iter().reduce(|all, next| all + "\n" + &next).unwrap_or_default()
}

/// Removes the notice that Codex puts before output that it cut.
pub fn without_notice(text: &str) -> &str {
    let notices = ["Warning: truncated output", "Total output lines:"];
    let skip = |text, notice| Some(str::strip_prefix(text, notice)?.split_once('\n')?.1);
    notices.into_iter().fold(text, |text, notice| {
        skip(text, notice).map_or(text, |rest| rest.trim_start_matches('\n'))
    })
}

/// A command's output, which Codex may have cut.
pub fn captured(text: &str) -> Captured {
    let body = without_notice(text);
    let has = |mark| body.contains(mark);
    let is_cut = body.len() < text.len()
        || has("truncated") && (has(" truncated…") || has(" truncated for persistence"))
        || has("omitted") && (has("[... omitted ") || has(" bytes omitted ..."));
    if is_cut { Captured::partial(body) } else { Captured::whole(body) }
}
