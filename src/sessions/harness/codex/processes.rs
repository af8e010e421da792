//! Finds the running command that keystrokes or an event belong to. A script may leave out its id.

use super::completion::{Completion, Subject};
use super::response::{Response, Status};
use crate::sessions::event::{Event, Operation, Outcome, Sink};
use crate::sessions::harness::calls::report;
use crate::sessions::harness::jobs::{CTRL_C, Job, Jobs};
use crate::sessions::work::in_powershell;

/// Accounts for a `write_stdin` call. Without an id, it is meant for the newest process.
pub fn input(
    jobs: &mut Jobs,
    id: Option<&str>,
    text: String,
    response: Response,
    sink: &mut dyn Sink,
) {
    let job = match id.filter(|id| jobs.contains(id)) {
        Some(id) => jobs.get_mut(id),
        None => jobs.iter_mut().rfind(|job| id.is_none() || job.id.is_none()),
    };
    match (response.status, job) {
        (Status::Ended(Outcome::Refused | Outcome::Invalid | Outcome::Failed), _)
            if text.is_empty() => {}
        (Status::Ended(outcome @ (Outcome::Refused | Outcome::Invalid | Outcome::Failed)), _) => {
            let typed =
                Operation::Typed { into: String::new(), earlier: Vec::new(), text, dir: None };
            report(&typed, outcome, &response.output, sink);
        }
        (_, None) if text.chars().all(|key| key == CTRL_C) => {}
        (_, None) => sink.emit(Event::unread_work("input-without-process")),
        (status, Some(job)) => {
            job.id = job.id.take().or(id.map(str::to_owned));
            job.record_input(text, &response.output, sink);
            if let Status::Ended(outcome @ Outcome::Exited(_)) = status {
                let id = job.id.get_or_insert_default().clone();
                jobs.finish(&id, outcome, &"", sink);
            }
        }
    }
}

/// Applies the event for a process that ended. Returns whether the process is one of `jobs`.
pub fn complete(jobs: &mut Jobs, completion: &Completion, sink: &mut dyn Sink) -> bool {
    let Subject::Command { script, process: id, .. } = &completion.subject else { return false };
    let runs_script = |job: &&mut Job| {
        let Operation::Command { script: own, .. } = &job.operation else { return false };
        !job.is_reported
            && (job.id.is_none() || id.is_none())
            && (own == script || *own == in_powershell(script))
    };
    let job = match id.as_deref().filter(|id| jobs.contains(id)) {
        Some(id) => jobs.get_mut(id),
        None => jobs.iter_mut().find(runs_script),
    };
    let Some(job) = job else { return false };
    job.id = job.id.take().or_else(|| id.clone());
    job.complete(completion.outcome, &completion.output, sink);
    true
}
