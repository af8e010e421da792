//! Commands that go on in the background.
//!
//! A command's status and output arrive apart, in any order, more than once or never. It is
//! reported when both are known, or else as it stands when the log ends.

use super::calls::{Waiting, report};
use crate::hash;
use crate::sessions::event::{Clipped, Operation, Outcome, Output, Sink};

/// The most output that is kept for one command.
const OUTPUT_LIMIT: usize = 256 * 1024;

#[derive(Clone, Default)]
pub struct Jobs(Waiting<Job>);

#[derive(Clone)]
pub struct Job {
    pub operation: Operation,
    end: Option<Outcome>,
    output: String,
    /// Whether some output is known to be missing from what the polls showed.
    pub has_gaps: bool,
}

impl Jobs {
    pub fn start(&mut self, id: &str, operation: Operation, output: &str, sink: &mut dyn Sink) {
        let mut job = Job { operation, end: None, output: String::new(), has_gaps: false };
        job.append(output);
        if let Some(displaced) = self.0.insert(id, job) {
            displaced.report_unfinished(sink);
        }
    }

    pub fn contains(&self, id: &str) -> bool {
        self.0.iter().any(|(known, _)| known == id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Job> {
        self.0.get_mut(id)
    }

    /// The caller must report it.
    pub fn take(&mut self, id: &str) -> Option<Job> {
        self.0.take(id)
    }

    /// The first word on how a command ended stands.
    pub fn end(&mut self, id: &str, outcome: Outcome) {
        if let Some(job) = self.0.get_mut(id) {
            job.end.get_or_insert(outcome);
        }
    }

    /// Reports a command whose status and last output come together. A second telling finds nothing.
    pub fn finish(&mut self, id: &str, outcome: Outcome, last: &dyn Output, sink: &mut dyn Sink) {
        if let Some(job) = self.0.take(id) {
            report(&job.operation, job.end.unwrap_or(outcome), &Whole(&job, last), sink);
        }
    }

    /// Takes a poll that may repeat any of what earlier ones showed.
    pub fn observe(&mut self, id: &str, output: &dyn Output) {
        let Some(job) = self.0.get_mut(id) else { return };
        let earlier = job.clone();
        job.forget_output();
        job.has_gaps = earlier.has_gaps || output.is_clipped();
        Whole(&earlier, output).each_line(&mut |line| job.append(line));
    }

    pub fn any_running(&self) -> bool {
        self.0.iter().any(|(_, job)| job.end.is_none())
    }

    /// Reports a finished run of a command that is being run again, to keep the two in order.
    pub fn make_way_for(&mut self, operation: &Operation, sink: &mut dyn Sink) {
        let earlier =
            self.0.iter().find(|(_, job)| job.end.is_some() && job.operation == *operation);
        let id = earlier.map(|(id, _)| id.to_owned());
        if let Some(job) = id.and_then(|id| self.0.take(&id)) {
            job.report_unfinished(sink);
        }
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.0.iter().for_each(|(_, job)| job.report_unfinished(sink));
    }
}

impl Job {
    pub fn output(&self) -> &str {
        &self.output
    }

    /// For a poll that shows the output from its start.
    pub fn forget_output(&mut self) {
        self.output.clear();
        self.has_gaps = false;
    }

    pub fn append(&mut self, output: &str) {
        for line in output.lines() {
            if self.output.len() + line.len() > OUTPUT_LIMIT {
                self.has_gaps = true;
                return;
            }
            self.output.extend([line, "\n"]);
        }
    }

    fn report_unfinished(&self, sink: &mut dyn Sink) {
        report(&self.operation, self.end.unwrap_or(Outcome::Unknown), &Clipped(&self.output), sink);
    }
}

/// What was seen of a command earlier and is not repeated, followed by what is seen now.
struct Whole<'a>(&'a Job, &'a dyn Output);

impl Output for Whole<'_> {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        let mut unrepeated: hash::Set<&str> = self.0.output.lines().collect();
        self.1.each_line(&mut |line| _ = unrepeated.remove(line));
        self.0.output.lines().filter(|line| unrepeated.contains(line)).for_each(&mut *visit);
        self.1.each_line(visit);
    }

    fn is_clipped(&self) -> bool {
        self.0.has_gaps || self.1.is_clipped()
    }
}
