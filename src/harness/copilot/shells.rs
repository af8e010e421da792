//! Reads what a shell printed, and follows commands that go on in the background.

use crate::event::{Clipped, Deed, Outcome, Sink};
use crate::harness::calls::{Waiting, report};
use crate::json::Json;

/// How the note opens that Copilot puts after a command's output.
const NOTES: &[&str] = &["<shellId: ", "<exited with ", "<command with ", "<command started "];

/// A shell's result, taken apart.
pub struct Printed<'a> {
    output: &'a str,
    /// Whether the output is only the start of a longer one.
    is_preview: bool,
    pub state: Option<State<'a>>,
}

#[derive(Clone, Copy)]
pub enum State<'a> {
    Exited(i32),
    Running { shell: &'a str },
}

impl<'a> Printed<'a> {
    pub fn new(text: &'a str, completion: Json<'_>) -> Self {
        let (output, noted) = split_note(text).map_or((text, None), |(o, state)| (o, Some(state)));
        let code = completion.get("shellExecution").get("exitCode").number();
        let is_preview = output.starts_with("Output too large to read at once");
        let output = if is_preview { preview(output) } else { output };
        Self { output, is_preview, state: code.map(State::Exited).or(noted) }
    }

    pub fn report(&self, deed: &Deed, outcome: Outcome, sink: &mut dyn Sink) {
        match self.is_preview {
            true => report(deed, outcome, &Clipped(&self.output), sink),
            false => report(deed, outcome, &self.output, sink),
        }
    }
}

fn split_note(text: &str) -> Option<(&str, State<'_>)> {
    let text = text.trim_end().strip_suffix('>')?;
    let last_line = text.rsplit('\n').next()?;
    let start = NOTES.iter().filter_map(|opening| last_line.rfind(opening)).max()?;
    let note = last_line.get(start..)?;
    let state = match note.strip_prefix("<command ") {
        Some(rest) if rest.starts_with("started") || rest.contains(" is still running") => {
            State::Running { shell: rest.split_once("shellId: ")?.1.split(' ').next()? }
        }
        _ => State::Exited(note.rsplit_once("with exit code ")?.1.parse().ok()?),
    };
    Some((text.strip_suffix(note)?, state))
}

/// The whole lines of the preview in a notice. The last one is cut anywhere.
fn preview(notice: &str) -> &str {
    let shown = notice.split_once("\nPreview (").and_then(|(_, rest)| rest.split_once('\n'));
    let whole = shown.and_then(|(_, lines)| lines.trim_end().rsplit_once('\n'));
    whole.map_or("", |(lines, _)| lines)
}

/// Commands whose whole output has not been seen yet, by shell.
#[derive(Default)]
pub struct Background(Waiting<Job>);

struct Job {
    deed: Deed,
    end: Option<Outcome>,
    output: String,
}

impl Background {
    pub fn start(&mut self, shell: &str, deed: Deed, printed: &Printed<'_>, sink: &mut dyn Sink) {
        let job = Job { deed, end: None, output: printed.output.to_owned() };
        if let Some(displaced) = self.0.insert(shell, job) {
            displaced.report_unfinished(sink);
        }
    }

    pub fn follows(&self, shell: &str) -> bool {
        self.0.iter().any(|(known, _)| known == shell)
    }

    /// Each poll shows the output from its start.
    pub fn poll(&mut self, shell: &str, printed: &Printed<'_>, sink: &mut dyn Sink) {
        if let Some(State::Exited(code)) = printed.state {
            if let Some(job) = self.0.take(shell) {
                printed.report(&job.deed, Outcome::Exited(code), sink);
            }
        } else if let Some(job) = self.0.get_mut(shell)
            && printed.output.len() > job.output.len()
        {
            printed.output.clone_into(&mut job.output);
        }
    }

    pub fn end(&mut self, shell: &str, outcome: Outcome) {
        if let Some(job) = self.0.get_mut(shell) {
            job.end.get_or_insert(outcome);
        }
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.0.iter().for_each(|(_, job)| job.report_unfinished(sink));
    }
}

impl Job {
    fn report_unfinished(&self, sink: &mut dyn Sink) {
        report(&self.deed, self.end.unwrap_or(Outcome::Unknown), &Clipped(&self.output), sink);
    }
}
