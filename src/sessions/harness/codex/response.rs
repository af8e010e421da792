//! What a tool answered: its status and its output, out of the wrapping of each version.

use super::with_json;
use crate::json::Json;
use crate::scan::{self, starts};
use crate::sessions::event::{Outcome, Output};

pub const PATCH_APPLIED: &str = "Success. Updated the following files";

/// How Codex says that a call never reached its tool.
const MALFORMED: &[&str] =
    &["failed to parse function arguments", "unsupported call", "unsupported custom tool call"];
const REFUSALS: &[&str] = &[
    "approval policy is",
    "Command blocked by PreToolUse hook",
    "exec command rejected",
    "exec_command failed",
    "patch rejected",
    "rejected by user",
    "Rejected(",
    "This action was rejected",
    "Tool call blocked by PreToolUse hook",
    "user cancelled MCP tool call",
    "user rejected MCP tool call",
    "write_stdin failed",
];
const FAILURES: &[&str] = &[
    "apply_patch handler received",
    "apply_patch verification failed",
    "collab spawn failed",
    "command timed out",
    "execution error",
    "failed in sandbox",
    "failed to read",
    "tool call error",
    "unable to locate image",
];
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
    pub output: Transcript,
}

impl Response {
    pub fn ended(outcome: Outcome, output: Transcript) -> Self {
        Self { status: Status::Ended(outcome), output }
    }

    pub fn silent(outcome: Outcome) -> Self {
        Self::ended(outcome, Transcript::default())
    }

    /// `None` if the text has no known shape.
    pub fn parse(text: &str) -> Option<Self> {
        if text.starts_with('{') {
            return with_json(text, |result| {
                let code = result.get("metadata").get("exit_code").number()?;
                let output = Transcript::new(&result.get("output").str()?);
                Some(Self::ended(Outcome::Exited(code), output))
            });
        }
        match stated_outcome(text) {
            Some(outcome) => Some(Self::ended(outcome, Transcript::new(text))),
            None => Self::under_header(text),
        }
    }

    fn under_header(text: &str) -> Option<Self> {
        let (header, body) = scan::split_once(text, "\nOutput:")?;
        let body = body.strip_prefix('\n').unwrap_or(body);
        let status = header.lines().rev().find_map(status_line).or_else(|| {
            let is_plain = |line: &str| PLAIN_HEADERS.iter().any(|known| line.starts_with(known));
            // A patch that was caught on its way to the shell has no status line of its own.
            let inner = body.lines().take(4).find_map(|line| {
                status_line(line).or_else(|| stated_outcome(line).map(Status::Ended))
            });
            header.lines().all(is_plain).then(|| inner.unwrap_or(Status::Ended(Outcome::Unknown)))
        })?;
        Some(Self { status, output: Transcript::new(body) })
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
    if after_timing.map_or(text, |(_, rest)| rest).starts_with("aborted") {
        Some(Outcome::CutOff)
    } else if forbidden || starts(text, REFUSALS) {
        Some(Outcome::Refused)
    } else if starts(text, FAILURES) {
        Some(Outcome::Failed)
    } else {
        text.starts_with(PATCH_APPLIED).then_some(Outcome::SUCCESS)
    }
}

pub fn is_malformed_call(text: &str) -> bool {
    starts(text, MALFORMED)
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

/// A command's output, which may arrive in pieces.
#[derive(Clone, Default)]
pub struct Transcript {
    text: String,
    clipped: bool,
}

impl Transcript {
    /// A process that is polled for hours must not fill the memory.
    const LIMIT: usize = 1 << 20;

    pub fn new(text: &str) -> Self {
        let body = without_notice(text);
        let has = |mark| scan::mentions(body, mark);
        let clipped = body.len() < text.len()
            || has("truncated") && (has(" truncated…") || has(" truncated for persistence"))
            || has("omitted") && (has("[... omitted ") || has(" bytes omitted ..."));
        Self { text: body.to_owned(), clipped }
    }

    /// Text that may lack some or all of the output.
    pub fn partial(text: &str) -> Self {
        Self { clipped: true, ..Self::new(text) }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Adds a piece. Past the limit the middle goes, as it does in Codex.
    pub fn append(&mut self, piece: &Self) {
        self.text.push_str(&piece.text);
        self.clipped |= piece.clipped;
        if self.text.len() > Self::LIMIT {
            let from = self.text.floor_char_boundary(Self::LIMIT / 4);
            let to = self.text.floor_char_boundary(self.text.len() - Self::LIMIT / 4);
            self.text.replace_range(from..to, "\n");
            self.clipped = true;
        }
    }

    /// The part that follows the end of `seen`.
    pub fn after(&self, seen: &Self) -> Self {
        let ending =
            &seen.text[seen.text.floor_char_boundary(seen.text.len().saturating_sub(200))..];
        let rest = self.text.strip_prefix(&seen.text);
        let rest = rest.or_else(|| self.text.rsplit_once(ending).map(|(_, rest)| rest));
        rest.map_or_else(|| Self::partial(""), Self::new)
    }
}

impl Output for Transcript {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        self.text.each_line(visit);
    }

    fn is_clipped(&self) -> bool {
        self.clipped
    }
}
