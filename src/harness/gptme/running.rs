//! Commands whose output comes in later messages: background jobs and tmux panes.

use crate::event::{Clipped, Deed, Outcome, Output, Sink};
use crate::harness::calls::{Waiting, report};
use crate::hash;

/// The most output kept for one command.
const OUTPUT_LIMIT: usize = 256 * 1024;

#[derive(Clone)]
struct Process {
    deed: Deed,
    output: String,
    clipped: bool,
    /// It was told to stop, and its last output may yet come.
    stopped: bool,
}

impl Process {
    fn outcome(&self, told: Outcome) -> Outcome {
        if self.stopped && told != Outcome::SUCCESS { Outcome::CutOff } else { told }
    }

    fn report_unfinished(&self, sink: &mut dyn Sink) {
        let outcome = self.outcome(Outcome::Unknown);
        match self.clipped {
            true => report(&self.deed, outcome, &Clipped(&self.output), sink),
            false => report(&self.deed, outcome, &self.output, sink),
        }
    }
}

/// What was seen of a command earlier, followed by what is seen now.
struct Whole<'a>(&'a Process, &'a dyn Output);

impl Output for Whole<'_> {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        // Polls repeat each other, unless they ask only for what is new.
        let mut unrepeated: hash::Set<&str> = self.0.output.lines().collect();
        self.1.each_line(&mut |line| _ = unrepeated.remove(line));
        self.0.output.lines().filter(|line| unrepeated.contains(line)).for_each(&mut *visit);
        self.1.each_line(visit);
    }

    fn is_clipped(&self) -> bool {
        self.0.clipped || self.1.is_clipped()
    }
}

#[derive(Clone, Default)]
pub struct Running(Waiting<Process>);

impl Running {
    /// Whatever ran under this id before is over, with no status.
    pub fn start(&mut self, id: &str, deed: Deed, sink: &mut dyn Sink) {
        let process = Process { deed, output: String::new(), clipped: false, stopped: false };
        if let Some(displaced) = self.0.insert(id, process) {
            displaced.report_unfinished(sink);
        }
    }

    pub fn deed(&mut self, id: &str) -> Option<&Deed> {
        self.0.get_mut(id).map(|process| &process.deed)
    }

    pub fn observe(&mut self, id: &str, output: &dyn Output) {
        let Some(process) = self.0.get_mut(id) else { return };
        let whole = Whole(process, output);
        let (mut kept, mut clipped) = (String::new(), whole.is_clipped());
        whole.each_line(&mut |line| match kept.len() + line.len() < OUTPUT_LIMIT {
            true => kept.extend([line, "\n"]),
            false => clipped = true,
        });
        (process.output, process.clipped) = (kept, clipped);
    }

    /// A job's end is told twice when it is polled; the second telling finds nothing to end.
    pub fn end(&mut self, id: &str, outcome: Outcome, output: &dyn Output, sink: &mut dyn Sink) {
        if let Some(process) = self.0.take(id) {
            report(&process.deed, process.outcome(outcome), &Whole(&process, output), sink);
        }
    }

    pub fn stop(&mut self, id: &str) {
        if let Some(process) = self.0.get_mut(id) {
            process.stopped = true;
        }
    }

    pub fn any_running(&self) -> bool {
        self.0.iter().any(|(_, process)| !process.stopped)
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.0.iter().for_each(|(_, process)| process.report_unfinished(sink));
    }
}
