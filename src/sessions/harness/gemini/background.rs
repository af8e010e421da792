//! Follows commands that go on in the background. The log never says how they end, so each is
//! reported when the log does, with the output that the model fetched.

use crate::json::Json;
use crate::sessions::event::{Event, Operation, Sink};
use crate::sessions::harness::captured::Captured;
use crate::sessions::harness::jobs::Jobs;

#[derive(Default)]
pub struct Background(Jobs);

impl Background {
    pub fn start(&mut self, pid: u64, operation: Operation, output: &str, sink: &mut dyn Sink) {
        self.0.start(&pid.to_string(), operation, output, sink);
    }

    pub fn is_named_in(&self, arguments: Json<'_>) -> bool {
        self.0.contains(arguments.get("pid").raw())
    }

    pub fn poll(&mut self, arguments: Json<'_>, result: &str, sink: &mut dyn Sink) {
        let Some(pid) = arguments.get("pid").number::<u64>() else {
            sink.emit(Event::unread_work("field:read_background_output.pid"));
            return;
        };
        let Some(job) = self.0.get_mut(&pid.to_string()) else { return };
        let (heading, output) = result.split_once('\n').unwrap_or((result, ""));
        match heading {
            "Log is empty." => return,
            "Full Log Output:" => job.output = Captured::default(),
            _ if heading.starts_with("Showing last ") => {}
            _ if heading.starts_with("Output too large.") => {}
            _ => {
                sink.emit(Event::unread_work("result:read_background_output"));
                return;
            }
        }
        job.output.append_lines(&output);
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        self.0.conclude(sink);
    }
}
