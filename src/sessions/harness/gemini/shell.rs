//! Reads a shell call's result. A command that fails is logged as a success, and only the
//! trailer below its output says otherwise.

use crate::sessions::event::{Outcome, Output};

const TIMED_OUT: &str = "Command was automatically cancelled";
const CANCELLED: &str = "Command was cancelled by user";

pub enum ShellResult<'a> {
    Ended(Ended<'a>),
    InBackground { pid: u64, output: &'a str },
}

pub struct Ended<'a> {
    pub outcome: Outcome,
    pub output: &'a str,
    /// Where the whole result is, if the log has only its two ends.
    pub spill: Option<&'a str>,
    /// What follows the output: the trailer and the end of the wrapping.
    pub after: &'a str,
}

/// Parses a shell result, or returns `None` if its shape is unknown. `shown` is the bare output as
/// the user saw it, or empty.
pub fn parse<'a>(result: &'a str, shown: &str) -> Option<ShellResult<'a>> {
    let (spill, wrapped) = match result.strip_prefix("Output too large.") {
        Some(notice) => {
            let (notice, rest) = notice.split_once('\n')?;
            (Some(notice.split_once("see: ")?.1), rest)
        }
        None => (None, result),
    };
    let (text, from_text) = strip_wrapping(wrapped)?;
    let (outcome, output, from_output) = if let Some(body) = text.strip_prefix("Output: ") {
        let (outcome, output) = split_trailer(body, shown)?;
        (outcome, output, from_text.strip_prefix("Output: ")?)
    } else if text.starts_with("Command: ") {
        let (outcome, output) = split_older(text)?;
        (outcome, output, output)
    } else if text.starts_with(TIMED_OUT) || text.starts_with(CANCELLED) {
        (Outcome::CutOff, below_first_line(text), below_first_line(from_text))
    } else {
        return background(text);
    };
    let after = from_output.strip_prefix(output).unwrap_or_default();
    let output = if output == "(empty)" { "" } else { output };
    Some(ShellResult::Ended(Ended { outcome, output, spill, after }))
}

/// The text inside the wrapping, and that text with all that follows it.
fn strip_wrapping(result: &str) -> Option<(&str, &str)> {
    if !result.starts_with("<untrusted_context") {
        return Some((result.trim_end(), result));
    }
    let rest = below_first_line(result);
    Some((rest.rsplit_once("\n</untrusted_context>")?.0, rest))
}

fn below_first_line(text: &str) -> &str {
    text.split_once('\n').map_or("", |(_, rest)| rest)
}

/// Splits the trailer off the output. It works from the end, because a command can print the same
/// words.
fn split_trailer<'a>(body: &'a str, shown: &str) -> Option<(Outcome, &'a str)> {
    let shown = shown.trim_end();
    let mut output = body;
    let mut take_last_line = |label: &str| {
        let (above, line) = output.rsplit_once('\n').filter(|_| output.trim_end() != shown)?;
        let value = line.strip_prefix(label)?;
        output = above;
        Some(value)
    };
    take_last_line("Process Group PGID: ");
    take_last_line("Background PIDs: ");
    let signal = take_last_line("Signal: ");
    let outcome = match (take_last_line("Exit Code: "), signal) {
        (Some(code), _) => Outcome::Exited(code.parse().ok()?),
        // These are SIGINT and SIGTERM.
        (None, Some("2" | "15")) => Outcome::CutOff,
        (None, Some(_)) => Outcome::Failed,
        (None, None) => Outcome::SUCCESS,
    };
    // An extra line that the command did not print may be a new way of reporting a failure.
    let extra = output.strip_prefix(shown).filter(|_| !shown.is_empty()).unwrap_or_default();
    (outcome != Outcome::SUCCESS || extra.trim().is_empty()).then_some((outcome, output))
}

/// Older releases echo the command, and write every line of the trailer, with `(none)` for nothing.
fn split_older(text: &str) -> Option<(Outcome, &str)> {
    let (above, trailer) = text.rsplit_once("\nExit Code: ")?;
    let outcome = match trailer.lines().next()? {
        "(none)" => Outcome::Failed,
        code => Outcome::Exited(code.parse().ok()?),
    };
    let (_, below) = above.rsplit_once("\nError: ")?.0.split_once("\nDirectory: ")?;
    Some((outcome, below_first_line(below).strip_prefix("Output: ")?))
}

fn background(text: &str) -> Option<ShellResult<'_>> {
    let notice = text.lines().next()?.strip_prefix("Command ")?;
    let (_, pid) = notice.split_once("background")?.1.split_once("PID: ")?;
    let pid = pid.split([')', '.']).next()?.parse().ok()?;
    Some(ShellResult::InBackground { pid, output: below_first_line(text) })
}

/// The output in a spill file, which holds the result with its wrapping and its trailer.
pub struct Spilled<'a> {
    pub file: &'a dyn Output,
    pub after: &'a str,
}

impl Output for Spilled<'_> {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        let mut left = 0_usize;
        self.file.each_line(&mut |line| left += usize::from(!line.is_empty()));
        left = left.saturating_sub(self.after.lines().filter(|line| !line.is_empty()).count());
        let mut has_begun = false;
        self.file.each_line(&mut |line| {
            if left > 0 && has_begun {
                visit(line);
            } else if left > 0 && !line.starts_with("<untrusted_context") {
                has_begun = true;
                visit(line.strip_prefix("Output: ").unwrap_or(line));
            }
            left = left.saturating_sub(usize::from(!line.is_empty()));
        });
    }

    fn is_clipped(&self) -> bool {
        self.file.is_clipped()
    }
}
