//! Commands that outlive their call, and what is typed into them.
//!
//! A command's status and output arrive apart, in any order, more than once or never. It is
//! reported when both are known, or else as it stands when the log ends.

use std::collections::VecDeque;

use super::calls::report;
use super::captured::Captured;
use crate::sessions::event::{Clipped, Operation, Outcome, Output, Sink};

const MAX_JOBS: usize = 128;
const MAX_INPUTS: usize = 256;
pub const CTRL_C: char = '\u{3}';

/// The commands that are still being followed, oldest first.
#[derive(Clone, Default)]
pub struct Jobs(VecDeque<Job>);

#[derive(Clone)]
pub struct Job {
    /// The job's id, or `None` while the log has not shown it.
    pub id: Option<String>,
    pub operation: Operation,
    pub output: Captured,
    /// Whether its call was interrupted. The command may have gone on.
    pub was_interrupted: bool,
    pub is_reported: bool,
    end: Option<Outcome>,
    inputs: Vec<String>,
    /// The output since the latest input, until that is reported.
    answer: Option<Captured>,
    /// The end of the output, which the harness logged and no poll has shown yet.
    unpolled: Captured,
}

impl Jobs {
    pub fn start(&mut self, id: &str, operation: Operation, output: &str, sink: &mut dyn Sink) {
        let mut job = Job::new(Some(id.to_owned()), operation);
        job.output.append_lines(&output);
        self.add(job, sink);
    }

    /// Adds a job. An earlier job with the same id is reported as it stands, and so is the oldest
    /// if there are too many.
    pub fn add(&mut self, job: Job, sink: &mut dyn Sink) {
        self.give_up(|known| known.id.is_some() && known.id == job.id, sink);
        if self.0.len() >= MAX_JOBS
            && let Some(oldest) = self.0.pop_front()
        {
            oldest.close(sink);
        }
        self.0.push_back(job);
    }

    pub fn contains(&self, id: &str) -> bool {
        self.0.iter().any(|job| job.has_id(id))
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Job> {
        self.iter_mut().find(|job| job.has_id(id))
    }

    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Job> {
        self.0.iter_mut()
    }

    /// Records how a command ended. Only the first outcome counts.
    pub fn end(&mut self, id: &str, outcome: Outcome) {
        if let Some(job) = self.get_mut(id) {
            job.end.get_or_insert(outcome);
        }
    }

    /// Reports and removes a command whose status and last output come together. A second call for
    /// the same id does nothing.
    pub fn finish(&mut self, id: &str, outcome: Outcome, last: &dyn Output, sink: &mut dyn Sink) {
        let at = self.0.iter().position(|job| job.has_id(id));
        if let Some(mut job) = at.and_then(|at| self.0.remove(at)) {
            let earlier = std::mem::take(&mut job.output);
            job.report_input(sink);
            job.report(job.end.unwrap_or(outcome), &earlier.followed_by(last), sink);
        }
    }

    /// Takes a poll that may repeat any of what earlier ones showed.
    pub fn observe(&mut self, id: &str, output: &dyn Output) {
        let Some(job) = self.get_mut(id) else { return };
        let seen = job.answer.as_mut().unwrap_or(&mut job.output);
        let earlier = std::mem::take(seen);
        seen.append_lines(&earlier.followed_by(output));
    }

    pub fn any_running(&self) -> bool {
        self.0.iter().any(|job| job.end.is_none())
    }

    /// Reports a finished run of a command that is being run again, to keep the two in order.
    pub fn report_earlier_run(&mut self, operation: &Operation, sink: &mut dyn Sink) {
        self.give_up(|job| job.end.is_some() && job.operation == *operation, sink);
    }

    /// Reports and removes the jobs that `which` selects, with whatever is known of them.
    pub fn give_up(&mut self, which: impl Fn(&Job) -> bool, sink: &mut dyn Sink) {
        while let Some(job) = self.0.iter().position(&which).and_then(|at| self.0.remove(at)) {
            job.close(sink);
        }
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        for job in &self.0 {
            job.clone().close(sink);
        }
    }
}

impl Job {
    pub fn new(id: Option<String>, operation: Operation) -> Self {
        Self {
            id,
            operation,
            output: Captured::default(),
            was_interrupted: false,
            is_reported: false,
            end: None,
            inputs: Vec::new(),
            answer: None,
            unpolled: Captured::default(),
        }
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.id.as_deref() == Some(id)
    }

    /// Returns the operation of typing `text` into this command.
    pub fn typing(&self, text: String) -> Operation {
        let (into, dir) = match &self.operation {
            Operation::Command { script, dir } => (script.clone(), dir.clone()),
            _ => Default::default(),
        };
        Operation::Typed { into, earlier: self.inputs.clone(), text, dir }
    }

    /// Takes keystrokes, or a poll if there are none, and the output that came next. Keystrokes
    /// are reported when the next ones come, since polls may add to their output until then.
    pub fn record_input(&mut self, text: String, output: &Captured, sink: &mut dyn Sink) {
        self.unpolled = Captured::default();
        if !text.is_empty() {
            self.report_input(sink);
            self.inputs.drain(..self.inputs.len().saturating_sub(MAX_INPUTS));
            self.inputs.push(text);
            self.answer = Some(Captured::default());
        }
        if let Some(answer) = &mut self.answer {
            answer.append(output);
        }
        self.output.append(output);
    }

    /// Reports the command from the harness's own account. A poll of it may still follow.
    pub fn complete(&mut self, outcome: Outcome, whole: &Captured, sink: &mut dyn Sink) {
        self.unpolled = whole.after(&self.output);
        self.output = whole.clone();
        self.report(outcome, whole, sink);
    }

    fn close(mut self, sink: &mut dyn Sink) {
        self.report_input(sink);
        let mut output = std::mem::take(&mut self.output);
        // Its end was announced, and nobody fetched the rest of its output.
        output.clipped |= self.end.is_some();
        self.report(self.end.unwrap_or(Outcome::Unknown), &output, sink);
    }

    fn report_input(&mut self, sink: &mut dyn Sink) {
        if let Some(mut answer) = self.answer.take()
            && let Some(text) = self.inputs.pop()
        {
            answer.append(&self.unpolled);
            report(&self.typing(text.clone()), Outcome::Unknown, &answer, sink);
            self.inputs.push(text);
        }
    }

    fn report(&mut self, outcome: Outcome, output: &dyn Output, sink: &mut dyn Sink) {
        if self.is_reported {
            return;
        }
        self.is_reported = true;
        let was_stopped = self.was_interrupted && outcome == Outcome::Unknown
            || self.inputs.last().is_some_and(|text| text.contains(CTRL_C));
        let outcome =
            if was_stopped && outcome != Outcome::SUCCESS { Outcome::CutOff } else { outcome };
        // A command that was last seen running may have printed more.
        if outcome == Outcome::Unknown && self.id.is_some() && self.inputs.is_empty() {
            report(&self.operation, outcome, &Clipped(output), sink);
        } else {
            report(&self.operation, outcome, output, sink);
        }
    }
}
