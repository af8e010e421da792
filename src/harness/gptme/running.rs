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
}

impl Process {
    fn report(&self, outcome: Outcome, sink: &mut dyn Sink) {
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
        let process = Process { deed, output: String::new(), clipped: false };
        if let Some(displaced) = self.0.insert(id, process) {
            displaced.report(Outcome::Unknown, sink);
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
            report(&process.deed, outcome, &Whole(&process, output), sink);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().next().is_none()
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.0.iter().for_each(|(_, process)| process.report(Outcome::Unknown, sink));
    }
}
