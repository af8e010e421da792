//! Runs the operator's `on_alarm` command.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::ledger::{Alarm, Event};
use crate::queries::health::Part;
use crate::util::program::Program;
use crate::util::text::printable;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

/// What the command is told.
#[derive(Serialize)]
struct Notification {
    /// 0 for a problem of the fleet, which cannot be dismissed.
    id: u32,
    harness: String,
    kind: &'static str,
    message: String,
    opened: Timestamp,
}

/// Starts the command if the event calls for a person, and does not wait for it.
pub fn start(command: &Program, event: &Event, now: Timestamp) {
    let told = match event {
        Event::Alarm(alarm) => {
            let Alarm { id, harness, kind, message, opened } = alarm.clone();
            Notification { id, harness, kind: kind.name(), message, opened }
        }
        Event::Unhealthy(problem) => Notification {
            id: 0,
            kind: Part::from(problem.part).name(),
            message: problem.to_string(),
            harness: problem.harness.clone(),
            opened: now,
        },
        _ => return,
    };
    let command = command.clone();
    std::thread::spawn(move || {
        let (id, message) = (told.id.to_string(), printable(&told.message));
        let variables = [
            ("BANDITD_ALARM_ID", &*id),
            ("BANDITD_ALARM_HARNESS", &told.harness),
            ("BANDITD_ALARM_KIND", told.kind),
            ("BANDITD_ALARM_MESSAGE", &message),
        ];
        let input = format!("{}\n", serde_json::json!(told));
        if let Err(error) = command.run(&input, &variables, None, COMMAND_TIMEOUT) {
            tracing::warn!("the on_alarm command failed: {error}");
        }
    });
}
