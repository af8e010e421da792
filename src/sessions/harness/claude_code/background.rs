//! Follows commands and sub-agents that go on in the background.

use super::record::tagged;
use super::results::is_truncated;
use super::tools::View;
use crate::sessions::event::{Operation, Outcome, Sink};
use crate::sessions::harness::calls::Waiting;
use crate::sessions::harness::captured::Captured;
use crate::sessions::harness::jobs::Jobs;

/// The most lines that `Read` shows unless it is asked for others.
const READ_LIMIT: usize = 2000;

#[derive(Default)]
pub struct Background {
    commands: Jobs,
    agents: Waiting<()>,
}

impl Background {
    pub fn start_command(&mut self, id: &str, operation: Operation, sink: &mut dyn Sink) {
        self.commands.start(id, operation, "", sink);
    }

    pub fn start_agent(&mut self, id: &str) {
        // An agent that is displaced is merely no longer waited for.
        let _displaced = self.agents.insert(id, ());
    }

    pub fn is_busy(&self) -> bool {
        !self.agents.is_empty() || self.commands.any_running()
    }

    pub fn report_earlier_run(&mut self, operation: &Operation, sink: &mut dyn Sink) {
        self.commands.report_earlier_run(operation, sink);
    }

    /// Reads the `<task-notification>` blocks in text that the harness wrote.
    pub fn notifications(&mut self, text: &str, mut on_notice: impl FnMut(&str)) {
        if !text.starts_with("<task-notification>") && !text.starts_with("<system-reminder>") {
            return;
        }
        for notice in text.split("<task-notification>").skip(1) {
            on_notice(notice);
            let field = |tag| tagged(notice, tag).unwrap_or_default();
            self.add_output(field("task-id"), field("event"));
            self.notify(field("task-id"), field("status"), field("summary"));
        }
    }

    pub fn notify(&mut self, id: &str, status: &str, summary: &str) {
        let code = summary.rsplit_once("exit code ").map(|(_, code)| code.trim_end_matches(')'));
        if let Some(outcome) = ending(status, code) {
            self.end(id, outcome);
        }
    }

    pub fn end(&mut self, id: &str, outcome: Outcome) {
        self.agents.take(id);
        self.commands.end(id, outcome);
    }

    /// Adds output that the model fetched in a way that does not show how much it left out.
    pub fn add_output(&mut self, id: &str, output: &str) {
        if let Some(job) = self.commands.get_mut(id) {
            job.output.append_lines(&output);
        }
    }

    pub fn poll(&mut self, id: &str, view: View, text: &str, sink: &mut dyn Sink) {
        let (output, end) = match view {
            View::File | View::Excerpt => from_file(text),
            View::Snapshot | View::Increment => from_tags(text),
        };
        if let Some(outcome) = end {
            self.end(id, outcome);
        }
        let Some(job) = self.commands.get_mut(id) else { return };
        let cut_short = view == View::File && output.lines().count() >= READ_LIMIT;
        let partial = view == View::Excerpt || cut_short || is_truncated(&output);
        if !partial && view != View::Increment && !output.is_empty() {
            job.output = Captured::default();
        }
        job.output.clipped |= partial;
        job.output.append_lines(&output);
        if let Some(outcome) = end
            && !job.output.clipped
        {
            self.commands.finish(id, outcome, &"", sink);
        }
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.commands.conclude(sink);
    }
}

fn ending(status: &str, code: Option<&str>) -> Option<Outcome> {
    let exited = code.and_then(|code| code.parse().ok()).map(Outcome::Exited);
    match status {
        "completed" => exited.or(Some(Outcome::SUCCESS)),
        "failed" => exited.or(Some(Outcome::Failed)),
        "killed" | "stopped" => Some(Outcome::CutOff),
        _ => exited,
    }
}

/// Reads the output file as `Read` shows it. Lines without a number are the harness's.
fn from_file(text: &str) -> (String, Option<Outcome>) {
    let numbered = text.lines().filter_map(|line| {
        let (number, line) = line.split_once(['\t', '→'])?;
        number.trim_start().parse::<u64>().is_ok().then_some(line)
    });
    let output = numbered.collect::<Vec<_>>().join("\n");
    let trailer = output.trim_end().strip_suffix(']').and_then(|rest| {
        let (output, code) = rest.rsplit_once("[exited with code ")?;
        Some((output.trim_end().to_owned(), Some(Outcome::Exited(code.parse().ok()?))))
    });
    trailer.unwrap_or((output, None))
}

/// Reads the result of `BashOutput` or `TaskOutput`.
fn from_tags(text: &str) -> (String, Option<Outcome>) {
    let streams = ["output", "stdout", "stderr"].into_iter().filter_map(|tag| {
        let (_, rest) = text.split_once(&format!("<{tag}>"))?;
        Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim_matches('\n'))
    });
    let end = ending(tagged(text, "status").unwrap_or_default(), tagged(text, "exit_code"));
    (streams.collect::<Vec<_>>().join("\n"), end)
}
