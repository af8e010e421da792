//! The background jobs. None of them holds a lock while it reads a file or asks the judge.

mod judge;
mod outcomes;
pub mod reflog;

use super::job_queue::JobKind;
use super::state::State;

/// Makes the calling thread the worker for one kind of job, for as long as the process runs.
pub fn work(kind: JobKind, state: &State) {
    match kind {
        JobKind::Judge => state.jobs.work(kind, || judge::AskJudge { state }),
        JobKind::Reflog => state.jobs.work(kind, || reflog::CompareReflogs { state }),
        JobKind::Outcomes => {
            crate::platform::process::lower_thread_priority();
            state.jobs.work(kind, || outcomes::FindOutcomes::new(state))
        }
    }
}
