//! Runs the operator's `on_alarm` command.

use std::time::Duration;

use crate::ledger::Alarm;
use crate::util::program::Program;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

/// Starts the command, and does not wait for it.
pub fn start(command: Program, alarm: Alarm) {
    std::thread::spawn(move || {
        let id = alarm.id.to_string();
        let message = crate::util::text::printable(&alarm.message);
        let variables = [
            ("BANDITD_ALARM_ID", &*id),
            ("BANDITD_ALARM_HARNESS", &alarm.harness),
            ("BANDITD_ALARM_KIND", alarm.kind.name()),
            ("BANDITD_ALARM_MESSAGE", &message),
        ];
        let input = format!("{}\n", serde_json::json!(alarm));
        if let Err(error) = command.run(&input, &variables, None, COMMAND_TIMEOUT) {
            tracing::warn!("the on_alarm command failed: {error}");
        }
    });
}
