//! Follows commands that go on in the background. The log never says how they end, so each is
//! reported when the log does, with the output that the model fetched.

use crate::event::{Clipped, Deed, Event, Outcome, Sink};
use crate::harness::calls::{Waiting, report};
use crate::json::Json;

/// The most output that is kept for one command.
const OUTPUT_LIMIT: usize = 256 * 1024;

#[derive(Default)]
pub struct Background(Waiting<Job>);

struct Job {
    deed: Deed,
    output: String,
}

impl Background {
    pub fn start(&mut self, pid: u64, deed: Deed, output: &str, sink: &mut dyn Sink) {
        let mut job = Job { deed, output: String::new() };
        job.append(output);
        if let Some(displaced) = self.0.insert(&pid.to_string(), job) {
            displaced.report(sink);
        }
    }

    pub fn is_named_in(&mut self, arguments: Json<'_>) -> bool {
        self.0.get_mut(arguments.get("pid").raw()).is_some()
    }

    pub fn poll(&mut self, arguments: Json<'_>, result: &str, sink: &mut dyn Sink) {
        let Some(pid) = arguments.get("pid").number::<u64>() else {
            return sink.emit(Event::blind("field:read_background_output.pid"));
        };
        let Some(job) = self.0.get_mut(&pid.to_string()) else { return };
        let (heading, output) = result.split_once('\n').unwrap_or((result, ""));
        match heading {
            "Log is empty." => return,
            "Full Log Output:" => job.output.clear(),
            _ if heading.starts_with("Showing last ") => {}
            _ if heading.starts_with("Output too large.") => {}
            _ => return sink.emit(Event::blind("result:read_background_output")),
        }
        job.append(output);
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.0.iter().for_each(|(_, job)| job.report(sink));
    }
}

impl Job {
    fn append(&mut self, output: &str) {
        for line in output.lines() {
            if self.output.len() + line.len() <= OUTPUT_LIMIT {
                self.output.extend([line, "\n"]);
            }
        }
    }

    fn report(&self, sink: &mut dyn Sink) {
        report(&self.deed, Outcome::Unknown, &Clipped(&self.output), sink);
    }
}
