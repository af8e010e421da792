//! Runs the background jobs, and supervises them.
//!
//! Each kind of job has a worker thread of its own, so that a slow judge holds up no outcome. A job
//! runs when it has rested for as long as it asked to, and whenever it is requested. If it panics,
//! the panic is logged and shows in the daemon's health, and a new job starts after a back-off.

#[cfg(test)]
mod tests;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;

use crate::{rpc, store};

const FIRST_BACK_OFF: Duration = Duration::from_secs(1);
const LONGEST_BACK_OFF: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobKind {
    Judge,
    Reflog,
    Outcomes,
}

impl JobKind {
    pub const ALL: [Self; 3] = [Self::Judge, Self::Reflog, Self::Outcomes];

    pub fn name(self) -> &'static str {
        match self {
            Self::Judge => "judge",
            Self::Reflog => "reflog",
            Self::Outcomes => "outcomes",
        }
    }
}

/// Work that the daemon does again and again.
pub trait Job {
    /// How long the job rests before its first run, also when it starts again after a panic.
    const REST_AT_START: Rest = Rest::For(Duration::ZERO);
    /// How long the job rests after the store has failed.
    const REST_AFTER_STORE_FAILURE: Rest;

    fn run(&mut self, trigger: Trigger) -> store::Result<Rest>;
}

/// Why a job runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// The job's rest is over.
    Timer,
    /// Somebody waits for this run.
    Request,
}

/// When a job runs next, unless it is requested sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    For(Duration),
    UntilRequested,
}

/// Why a run did not do its work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JobError {
    #[error("{0}")]
    Store(String),
    #[error("the {} job panicked: {message}", kind.name())]
    Panic { kind: JobKind, message: String },
}

impl From<rusqlite::Error> for JobError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Store(error.to_string())
    }
}

impl From<JobError> for rpc::Error {
    fn from(error: JobError) -> Self {
        match error {
            JobError::Store(cause) => {
                Self::internal(format!("the store failed, and nothing was changed: {cause}"))
            }
            JobError::Panic { .. } => Self::internal(error),
        }
    }
}

pub type JobResult = Result<(), JobError>;

/// Takes the result of a run to whoever requested it.
type Request = Box<dyn FnOnce(JobResult) + Send>;

#[derive(Default)]
pub struct JobQueue {
    judge: Worker,
    reflog: Worker,
    outcomes: Worker,
}

/// What a worker thread shares with the rest of the daemon.
#[derive(Default)]
struct Worker {
    requests: Mutex<Vec<Request>>,
    requested: Condvar,
    /// The latest panic, until a run succeeds.
    panic: Mutex<Option<JobError>>,
}

impl JobQueue {
    /// Requests a run that begins after this call. The receiver gets its result.
    pub fn request(&self, kind: JobKind) -> mpsc::Receiver<JobResult> {
        let (sender, receiver) = mpsc::channel();
        self.worker(kind).push(Box::new(move |result| {
            // The caller may have stopped waiting.
            let _ = sender.send(result);
        }));
        receiver
    }

    /// Requests a run that begins after this call, and waits for it.
    pub async fn run_now(&self, kind: JobKind) -> Result<(), rpc::Error> {
        let (sender, receiver) = oneshot::channel();
        self.worker(kind).push(Box::new(move |result| {
            // The caller may have stopped waiting.
            let _ = sender.send(result);
        }));
        Ok(receiver.await.map_err(rpc::Error::internal)??)
    }

    /// Describes the jobs that have panicked and not yet run well since.
    pub fn problem(&self) -> Option<String> {
        let panics: Vec<String> = JobKind::ALL
            .into_iter()
            .filter_map(|kind| self.worker(kind).panic.lock().as_ref().map(JobError::to_string))
            .collect();
        (!panics.is_empty()).then(|| panics.join("; "))
    }

    /// Makes the calling thread the worker for `kind`. `new_job` is called again after each panic,
    /// since a job that panicked may have been left half changed.
    pub fn work<J: Job>(&self, kind: JobKind, new_job: impl Fn() -> J) -> ! {
        let worker = self.worker(kind);
        let mut job = None;
        let mut rest = J::REST_AT_START;
        let mut panics_in_a_row = 0;
        let mut is_store_failing = false;
        loop {
            let requests = worker.wait(rest);
            let trigger = if requests.is_empty() { Trigger::Timer } else { Trigger::Request };
            let run = AssertUnwindSafe(|| job.get_or_insert_with(&new_job).run(trigger));
            match catch_unwind(run) {
                Ok(Ok(wanted)) => {
                    if worker.panic.lock().take().is_some() {
                        tracing::info!("the {} job works again", kind.name());
                    }
                    answer(requests, &Ok(()));
                    panics_in_a_row = 0;
                    is_store_failing = false;
                    rest = wanted;
                }
                Ok(Err(error)) => {
                    if !is_store_failing {
                        let name = kind.name();
                        tracing::error!(
                            "the store failed, and the {name} job waits for it: {error}"
                        );
                    }
                    answer(requests, &Err(error.into()));
                    is_store_failing = true;
                    rest = J::REST_AFTER_STORE_FAILURE;
                }
                Err(payload) => {
                    job = None;
                    panics_in_a_row += 1;
                    let pause = back_off(panics_in_a_row);
                    let error = JobError::Panic { kind, message: panic_message(&*payload) };
                    tracing::error!("{error}; it starts again in {pause:?}");
                    *worker.panic.lock() = Some(error.clone());
                    answer(requests, &Err(error.clone()));
                    worker.refuse_requests(pause, error);
                    rest = J::REST_AT_START;
                }
            }
        }
    }

    fn worker(&self, kind: JobKind) -> &Worker {
        match kind {
            JobKind::Judge => &self.judge,
            JobKind::Reflog => &self.reflog,
            JobKind::Outcomes => &self.outcomes,
        }
    }
}

impl Worker {
    fn push(&self, request: Request) {
        self.requests.lock().push(request);
        self.requested.notify_one();
    }

    /// Waits until the rest is over or there are requests, and takes those.
    fn wait(&self, rest: Rest) -> Vec<Request> {
        let mut requests = self.requests.lock();
        let is_idle = |requests: &mut Vec<Request>| requests.is_empty();
        match rest {
            Rest::For(length) => {
                self.requested.wait_while_for(&mut requests, is_idle, length);
            }
            Rest::UntilRequested => self.requested.wait_while(&mut requests, is_idle),
        }
        std::mem::take(&mut *requests)
    }

    /// Answers each request with `error` at once, so that nobody waits for a back-off to end.
    fn refuse_requests(&self, length: Duration, error: JobError) {
        let refusal = Err(error);
        let began = Instant::now();
        while let Some(left) = length.checked_sub(began.elapsed()) {
            answer(self.wait(Rest::For(left)), &refusal);
        }
    }
}

fn answer(requests: Vec<Request>, result: &JobResult) {
    for request in requests {
        request(result.clone());
    }
}

fn back_off(panics_in_a_row: u32) -> Duration {
    let factor = 2_u32.saturating_pow(panics_in_a_row.saturating_sub(1));
    FIRST_BACK_OFF.saturating_mul(factor).min(LONGEST_BACK_OFF)
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    let literal = payload.downcast_ref::<&str>().copied();
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    literal.or(formatted).unwrap_or("it gave no message").to_owned()
}
