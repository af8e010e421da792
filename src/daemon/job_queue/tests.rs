//! Each test plays the part of a job, and says how each of its runs ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

const TIMEOUT: Duration = Duration::from_secs(60);

enum Ending {
    Succeed,
    FailInStore,
    Panic,
}

struct ScriptedJob {
    began: mpsc::Sender<Trigger>,
    endings: Arc<Mutex<mpsc::Receiver<Ending>>>,
}

impl Job for ScriptedJob {
    const REST_AFTER_STORE_FAILURE: Rest = Rest::UntilRequested;

    fn run(&mut self, trigger: Trigger) -> store::Result<Rest> {
        // Both channels close when the test is over.
        let _ = self.began.send(trigger);
        let ending = self.endings.lock().recv();
        match ending.unwrap_or(Ending::Succeed) {
            Ending::Succeed => Ok(Rest::UntilRequested),
            Ending::FailInStore => Err(rusqlite::Error::InvalidQuery),
            Ending::Panic => panic!("a bug"),
        }
    }
}

struct Script {
    began: mpsc::Receiver<Trigger>,
    endings: mpsc::Sender<Ending>,
    jobs_made: Arc<AtomicUsize>,
}

impl Script {
    /// Starts a worker, and returns once its first run has begun.
    fn start(queue: &Arc<JobQueue>, kind: JobKind) -> Self {
        let (report, began) = mpsc::channel();
        let (endings, read_endings) = mpsc::channel();
        let script = Self { began, endings, jobs_made: Arc::default() };
        let read_endings = Arc::new(Mutex::new(read_endings));
        let jobs_made = script.jobs_made.clone();
        let new_job = move || {
            jobs_made.fetch_add(1, Ordering::SeqCst);
            ScriptedJob { began: report.clone(), endings: read_endings.clone() }
        };
        let queue = queue.clone();
        std::thread::spawn(move || queue.work(kind, new_job));
        assert_eq!(script.await_run(), Trigger::Timer);
        script
    }

    fn await_run(&self) -> Trigger {
        self.began.recv_timeout(TIMEOUT).unwrap()
    }

    fn end_run(&self, ending: Ending) {
        self.endings.send(ending).unwrap();
    }
}

/// Ends the run that is under way, and returns the result of a requested one that ends so.
fn result_of_next_run(queue: &JobQueue, script: &Script, ending: Ending) -> JobResult {
    let result = queue.request(JobKind::Outcomes);
    script.end_run(Ending::Succeed);
    assert_eq!(script.await_run(), Trigger::Request);
    script.end_run(ending);
    result.recv_timeout(TIMEOUT).unwrap()
}

fn outcomes_worker() -> (Arc<JobQueue>, Script) {
    let queue = Arc::default();
    let script = Script::start(&queue, JobKind::Outcomes);
    (queue, script)
}

fn the_panic() -> JobError {
    JobError::Panic { kind: JobKind::Outcomes, message: "a bug".to_owned() }
}

#[test]
fn a_request_waits_for_a_run_that_begins_after_it() {
    let (queue, script) = outcomes_worker();
    let result = queue.request(JobKind::Outcomes);
    script.end_run(Ending::Succeed);
    script.await_run();
    assert_eq!(result.try_recv(), Err(mpsc::TryRecvError::Empty));
    script.end_run(Ending::Succeed);
    assert_eq!(result.recv_timeout(TIMEOUT), Ok(Ok(())));
}

#[test]
fn a_slow_job_holds_up_no_other() {
    let (queue, script) = outcomes_worker();
    let _judge_that_never_ends = Script::start(&queue, JobKind::Judge);
    assert_eq!(result_of_next_run(&queue, &script, Ending::Succeed), Ok(()));
}

#[test]
fn a_request_hears_of_a_panic() {
    let (queue, script) = outcomes_worker();
    assert_eq!(result_of_next_run(&queue, &script, Ending::Panic), Err(the_panic()));
}

#[test]
fn a_request_hears_of_a_store_failure() {
    let (queue, script) = outcomes_worker();
    let result = result_of_next_run(&queue, &script, Ending::FailInStore);
    assert_eq!(result, Err(rusqlite::Error::InvalidQuery.into()));
}

#[test]
fn a_job_that_panicked_is_made_anew_and_run_unasked() {
    let (_queue, script) = outcomes_worker();
    script.end_run(Ending::Panic);
    assert_eq!(script.await_run(), Trigger::Timer);
    assert_eq!(script.jobs_made.load(Ordering::SeqCst), 2);
}

#[test]
fn a_panic_is_a_problem_until_a_run_succeeds() {
    let (queue, script) = outcomes_worker();
    assert_eq!(queue.problem(), None);
    script.end_run(Ending::Panic);
    script.await_run();
    assert_eq!(queue.problem().as_deref(), Some("the outcomes job panicked: a bug"));
    result_of_next_run(&queue, &script, Ending::Succeed).unwrap();
    assert_eq!(queue.problem(), None);
}

#[test]
fn a_request_does_not_wait_for_a_back_off_to_end() {
    let queue = Arc::<JobQueue>::default();
    let backing_off = queue.clone();
    std::thread::spawn(move || backing_off.outcomes.refuse_requests(LONGEST_BACK_OFF, the_panic()));
    assert_eq!(queue.request(JobKind::Outcomes).recv_timeout(TIMEOUT), Ok(Err(the_panic())));
}

#[test]
fn the_back_off_doubles_up_to_five_minutes() {
    let seconds = [1, 2, 3, 9, 10, u32::MAX].map(|panics| back_off(panics).as_secs());
    assert_eq!(seconds, [1, 2, 4, 256, 300, 300]);
}
