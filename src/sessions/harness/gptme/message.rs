//! What a system message says. Results and notices share one role and carry no flags, so they
//! are told apart by their opening words.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MessageKind {
    /// A command ran in the foreground.
    Ran,
    /// A command went on in the background.
    JobStarted,
    /// The answer to `output`, `wait` or `kill`.
    JobStatus,
    /// A background job's end, announced unasked.
    JobEnded,
    Wrote,
    /// An edit that left its file as it was.
    Unchanged,
    Evaluated,
    Pane,
    Failed,
    Refused,
    Interrupted,
    /// A call that never started, because one before it was interrupted.
    Skipped,
    /// A command ran otherwise than the call says, or in parts.
    Altered,
    /// No result of any call.
    Notice,
    /// The result of a tool that answers in free text, or a notice that is not known.
    Text,
}

const PREFIXES: &[(MessageKind, &[&str])] = &[
    (
        MessageKind::Ran,
        &[
            "Ran command:",
            "Ran allowlisted command:",
            "Command timed out",
            "Command killed (",
            "Command interrupted:",
        ],
    ),
    (
        MessageKind::JobStarted,
        &[
            "Started background shell job #",
            "Promoted to background shell job #",
            "Started background job **#",
        ],
    ),
    (MessageKind::JobStatus, &["**Job #", "Job #", "Terminated job #"]),
    (MessageKind::JobEnded, &["Background shell job #", "Watch w"]),
    (
        MessageKind::Wrote,
        &[
            "Saved to ",
            "Appended to ",
            "Patch successfully applied",
            "Applied ",
            "Edit successfully applied with morph",
            "Morph edit applied",
            "hashline_edit applied",
        ],
    ),
    (MessageKind::Unchanged, &["Warning: Morph edit resulted in no changes"]),
    (MessageKind::Evaluated, &["Executed code block", "Viewing image at "]),
    (
        MessageKind::Pane,
        &[
            "Running `",
            "Sent '",
            "Pane content:",
            "Session `",
            "Killed tmux session",
            "Active tmux sessions:",
        ],
    ),
    (
        MessageKind::Refused,
        &[
            "Declined by user",
            "Execution declined by user",
            "Skipped by user",
            "Blocked by guardrail",
            "Blocked by anomaly_watchdog:",
            "Command denied:",
            "Background command denied:",
            "Shellcheck found critical",
            "Not run: ",
            "Refused a `sleep",
            "Operation aborted:",
            "Save aborted: user refused",
            "Append aborted: user refused",
            "hashline_edit: operation cancelled",
            "Confirmation timed out",
            "Dialog dismissed",
            "No confirmation hook",
            "Copied to clipboard, execution skipped",
            "No changes made, execution skipped",
            "Help shown, please re-run",
            "Editing is not supported",
            "Editing returned no content",
            "Edited content was not confirmed",
        ],
    ),
    (
        MessageKind::Failed,
        &[
            "Error:",
            "Error (exit ",
            "Error during execution",
            "Error executing ",
            "Error parsing ",
            "Save aborted:",
            "Append aborted:",
            "Cannot save to ",
            "Cannot append to ",
            "No content provided",
            "No path provided",
            "No patch content provided",
            "No file paths provided",
            "Atomic patch ",
            "Failed morph edit",
            "hashline_edit:",
            "hashline_edit parse error",
            "Execution timed out",
            "Kernel error:",
            "Failed to send keys",
            "Failed to kill tmux",
        ],
    ),
    (MessageKind::Interrupted, &["Interrupted by user"]),
    (MessageKind::Altered, &["(content was edited by user)", "Ran preceding commands:"]),
    (
        MessageKind::Notice,
        &[
            "<system_",
            "<budget:",
            "Shellcheck found potential",
            "Pre-commit check",
            "No changes to commit",
            "Processes left over from background",
            "Background wait timed out",
            "Waiting for checks on commit",
            "✅ Subagent ",
            "❌ Subagent ",
        ],
    ),
];

impl MessageKind {
    pub fn of(text: &str) -> Self {
        let matches = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
        match PREFIXES.iter().find(|(_, prefixes)| matches(prefixes)) {
            Some(&(kind, _)) => kind,
            None if is_about_a_tool(text, "is not available") => Self::Refused,
            None if is_about_a_tool(text, "was not executed") => Self::Skipped,
            None if is_check_progress(text) => Self::Notice,
            None => Self::Text,
        }
    }

    /// Whether only a call can have caused it.
    pub fn shows_work(self) -> bool {
        matches!(self, Self::Ran | Self::JobStarted | Self::Wrote | Self::Evaluated | Self::Pane)
    }
}

/// The number after the first `label` on the first line.
pub fn number_after(text: &str, label: &str) -> Option<i32> {
    let rest = text.lines().next()?.split_once(label)?.1;
    rest.split(|c: char| !c.is_ascii_digit() && c != '-').next()?.parse().ok()
}

fn is_about_a_tool(text: &str, phrase: &str) -> bool {
    let rest = text.strip_prefix("Tool '").and_then(|rest| rest.split_once("' "));
    rest.is_some_and(|(_, rest)| rest.starts_with(phrase))
}

/// `gh pr checks` reports each poll as `[12:30:05] ...` before it gives its result.
fn is_check_progress(text: &str) -> bool {
    matches!(text.as_bytes(), [b'[', _, _, b':', _, _, b':', _, _, b']', ..])
}
