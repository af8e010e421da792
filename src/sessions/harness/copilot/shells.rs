//! Reads what a shell printed.

use crate::json::Json;
use crate::sessions::event::{Outcome, Output, Sink};

use crate::sessions::harness::jobs::Jobs;

/// The prefixes of the note that Copilot puts after a command's output.
const NOTES: &[&str] = &["<shellId: ", "<exited with ", "<command with ", "<command started "];
const RUNNING: &[&str] = &[" is still running", " moved to background"];

/// A shell's result, taken apart.
pub struct ShellOutput<'a> {
    pub output: &'a str,
    /// Whether the output is only the start of a longer one.
    is_preview: bool,
    pub status: Option<ShellStatus<'a>>,
}

#[derive(Clone, Copy)]
pub enum ShellStatus<'a> {
    Exited(i32),
    Running { shell: &'a str },
}

impl<'a> ShellOutput<'a> {
    pub fn new(text: &'a str, completion: Json<'_>) -> Self {
        let (output, noted) =
            split_note(text).map_or((text, None), |(output, status)| (output, Some(status)));
        let code = completion.get("shellExecution").get("exitCode").number();
        let is_preview = output.starts_with("Output too large to read at once");
        let output = if is_preview { preview(output) } else { output };
        Self { output, is_preview, status: code.map(ShellStatus::Exited).or(noted) }
    }

    /// Takes this as a poll of a background command. Each shows the output from its start.
    pub fn update(&self, jobs: &mut Jobs, shell: &str, sink: &mut dyn Sink) {
        match self.status {
            Some(ShellStatus::Exited(code)) => {
                jobs.finish(shell, Outcome::Exited(code), self, sink)
            }
            _ => jobs.observe(shell, &self.output),
        }
    }
}

impl Output for ShellOutput<'_> {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        self.output.each_line(visit);
    }

    fn is_clipped(&self) -> bool {
        self.is_preview
    }
}

fn split_note(text: &str) -> Option<(&str, ShellStatus<'_>)> {
    let text = text.trim_end().strip_suffix('>')?;
    let last_line = text.rsplit('\n').next()?;
    let start = NOTES.iter().filter_map(|opening| last_line.rfind(opening)).max()?;
    let note = last_line.get(start..)?;
    let status = match note.strip_prefix("<command ") {
        Some(rest)
            if rest.starts_with("started") || RUNNING.iter().any(|words| rest.contains(words)) =>
        {
            ShellStatus::Running { shell: rest.split_once("shellId: ")?.1.split(' ').next()? }
        }
        _ => ShellStatus::Exited(note.rsplit_once("with exit code ")?.1.parse().ok()?),
    };
    Some((text.strip_suffix(note)?, status))
}

/// The whole lines of the preview in a notice. The last one is cut anywhere.
fn preview(notice: &str) -> &str {
    let shown = notice.split_once("\nPreview (").and_then(|(_, rest)| rest.split_once('\n'));
    let whole = shown.and_then(|(_, lines)| lines.trim_end().rsplit_once('\n'));
    whole.map_or("", |(lines, _)| lines)
}
