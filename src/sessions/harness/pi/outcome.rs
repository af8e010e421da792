//! How a result says that its call failed, or never ran.
//!
//! An extension blocks a call with an error in words of its own, and nothing marks it. So an error
//! of a built-in tool is a refusal unless it is in the tool's words.

use crate::sessions::event::Outcome;

const INTERRUPTIONS: &[&str] = &["Command timed out", "Command aborted", "Operation aborted"];
const REFUSALS: &[&str] = &["Blocked", "Tool execution was blocked"];
/// How the errors of the shell tools begin when they have no exit status.
const SHELL_ERRORS: &[&str] =
    &["Command terminated", "Working directory does not exist", "Invalid timeout", "spawn "];
/// How output begins when an extension has shortened it, and has dropped the exit status.
const SHORTENED: &[&str] = &["Test Results:", "Traceback (most recent call last):"];
const FILE_ERRORS: &[&str] = &[
    "Cannot preserve unchanged lines",
    "Could not edit file",
    "Could not find edits[",
    "Could not find the exact text",
    "Edit tool input is invalid",
    "File not found",
    "Found ",
    "No changes made",
    "Offset ",
    "Replacement range",
    "edits[",
    "oldText must",
];

/// Returns a result's outcome and its output. pi has no field for an exit status, and puts it on an
/// error's last line. An extension may add lines after that.
pub fn outcome<'a>(tool: &str, is_error: bool, text: &'a str) -> (Outcome, &'a str) {
    let text = text.trim_end();
    let is_invalid = text.starts_with("Validation failed for tool")
        || text.starts_with("Tool ")
            && [" not found", " is not available"].iter().any(|it| text.contains(it));
    let (outcome, printed) = match is_error.then(|| ending(text)) {
        None => (Outcome::SUCCESS, text),
        Some(Some(ending)) => ending,
        Some(None) if is_invalid => (Outcome::Invalid, ""),
        Some(None) if was_blocked(tool, text) => (Outcome::Refused, ""),
        Some(None) => (Outcome::Failed, text),
    };
    (outcome, if printed.trim() == "(no output)" { "" } else { printed })
}

/// Finds the last line that says how a command ended. Returns that, and the text above it.
fn ending(mut text: &str) -> Option<(Outcome, &str)> {
    while !text.is_empty() {
        let (above, line) = text.rsplit_once('\n').unwrap_or(("", text));
        let status = line.strip_prefix("Command exited with code ");
        if let Some(code) = status.and_then(|code| code.parse().ok()) {
            return Some((Outcome::Exited(code), above));
        } else if starts_with_any(line, INTERRUPTIONS) {
            return Some((Outcome::CutOff, above));
        }
        text = above;
    }
    None
}

fn was_blocked(tool: &str, text: &str) -> bool {
    match tool {
        _ if text.is_empty() => false,
        "bash" | "powershell" => !text.lines().any(is_from_shell),
        "read" | "write" | "edit" => !starts_with_any(text, FILE_ERRORS) && !is_system_error(text),
        _ => starts_with_any(text, REFUSALS),
    }
}

fn is_from_shell(line: &str) -> bool {
    let is_search_summary = line
        .split_once(" matches in ")
        .is_some_and(|(count, files)| count.parse::<u64>().is_ok() && files.ends_with(" files:"));
    starts_with_any(line, SHELL_ERRORS) || starts_with_any(line, SHORTENED) || is_search_summary
}

/// Node begins these with a code, as in `ENOENT: no such file or directory`.
fn is_system_error(text: &str) -> bool {
    text.split_once(": ").is_some_and(|(code, _)| {
        code.starts_with('E') && code != "ERROR" && code.bytes().all(|it| it.is_ascii_uppercase())
    })
}

fn starts_with_any(text: &str, openings: &[&str]) -> bool {
    openings.iter().any(|opening| text.starts_with(opening))
}
