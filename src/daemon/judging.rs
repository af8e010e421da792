//! The thread that works through the judge's queue. It holds no lock while it reads or asks.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::alarms::record_score;
use super::state::{State, Write};
use super::verdict::Stored;
use crate::config::Config;
use crate::judge::{Failure, Judge, Question, Retry, Settings};
use crate::sessions::{Inheritance, Session, Status};
use crate::store::{self, Durability, Entry, Job, Ledger, Score, SessionKey};

const TICK: Duration = Duration::from_millis(500);
const AFTER_STORE_FAILURE: Duration = Duration::from_mins(1);
const MAX_TRIES: u32 = 6;

/// Called in the transaction that saves a verdict, so that a crash loses no session.
pub fn enqueue(
    write: &mut Write<'_, '_>,
    key: &SessionKey,
    entry: &Entry,
    earlier: Option<&Entry>,
) -> store::Result<()> {
    let Some(settings) = &write.config.judge else { return Ok(()) };
    let has_verdict = |entry: &Entry| matches!(entry.record.status, Status::Graded | Status::Held);
    let record = &entry.record;
    let is_history =
        !entry.counted && write.ledger.counts_from()?.is_some_and(|start| record.ended < start);
    let is_same_story = earlier.is_some_and(|earlier| {
        has_verdict(earlier)
            && earlier.record.ended == record.ended
            && earlier.record.signals == record.signals
    });
    if !has_verdict(entry) {
        write.ledger.unqueue_for_judge(key)
    } else if !is_history && !is_same_story && settings.samples(&key.session) {
        write.ledger.queue_for_judge(key)
    } else {
        Ok(())
    }
}

/// A stored session, with the steps that it inherited if it is a fork.
pub fn stored_session(ledger: &Ledger<'_>, key: &SessionKey) -> store::Result<Option<Session>> {
    let Some(mut session) = Stored::load(ledger, key.clone())?.session else { return Ok(None) };
    let family = session.lineage().map(|lineage| ledger.family(&key.harness, lineage));
    let family = family.transpose()?.filter(|family| family.contains(key)).unwrap_or_default();
    let mut steps = Vec::new();
    for elder in family.iter().take_while(|&member| member != key) {
        steps.extend(ledger.parts(elder)?.into_iter().flat_map(|part| part.steps));
    }
    session.inheritance = Some(Inheritance::new(steps));
    Ok(Some(session))
}

/// Runs for as long as the process does. A request that is cut short stays in the queue.
pub fn run(state: &State, store: &Path) {
    loop {
        let config = state.config();
        let worker = config.judge.as_ref().map(|settings| Worker {
            state,
            config: &config,
            settings,
            store,
        });
        let rest = worker.map_or(Ok(TICK), |worker| worker.step()).unwrap_or_else(|error| {
            tracing::error!("the store failed, and the judge waits for it: {error}");
            AFTER_STORE_FAILURE
        });
        std::thread::sleep(rest);
    }
}

struct Worker<'a> {
    state: &'a State,
    config: &'a Config,
    settings: &'a Settings,
    store: &'a Path,
}

impl Worker<'_> {
    /// Does one job if one is due, and says how long to rest.
    fn step(&self) -> store::Result<Duration> {
        let cap = self.settings.daily_cap;
        let Some(job) = self.state.read(|ledger| ledger.next_job(Timestamp::now(), cap))? else {
            return Ok(TICK);
        };
        let session = self.state.read(|ledger| stored_session(ledger, &job.key))?;
        let outcome = match self.prepare(session) {
            Ok((judge, question)) => {
                // Counted first, so that no crash lets a request slip past the cap.
                self.state.write(Durability::Synced, |write| {
                    write.ledger.count_judge_request(write.now)
                })?;
                judge.ask(&question)
            }
            Err(failure) => Err(failure),
        };
        self.state.write(Durability::Synced, |write| match outcome {
            Ok(score) => succeed(write, &job, score),
            Err(failure) => self.fail(write, &job, &failure),
        })?;
        Ok(Duration::ZERO)
    }

    fn prepare(&self, session: Option<Session>) -> Result<(Judge<'_>, Question), Failure> {
        let judge = Judge::new(self.settings, self.store)?;
        let session = session.ok_or_else(|| Failure::permanent("its log is gone"))?;
        let read = || Question::about(&session, self.config.setup(), Some(self.settings));
        let question = catch_unwind(AssertUnwindSafe(read))
            .unwrap_or_else(|_| Err(Failure::permanent("the reader failed")))?;
        Ok((judge, question))
    }

    fn fail(&self, write: &mut Write<'_, '_>, job: &Job, failure: &Failure) -> store::Result<()> {
        let gives_up = failure.retry == Retry::Never || job.failures + 1 >= MAX_TRIES;
        let SessionKey { harness, session } = &job.key;
        let next = if gives_up { "giving up" } else { "will try again" };
        tracing::warn!("the judge gave no score for {harness} {session}, {next}: {failure}");
        write.ledger.set_judge_error(Some(&failure.cause))?;

        let now = write.now;
        let after = |wait: Duration| now.checked_add(wait).unwrap_or(Timestamp::MAX);
        // The whole queue waits, or an outage would use up the day's cap in a moment.
        match failure.retry {
            Retry::Never => {}
            Retry::Later => write.ledger.pause_judge(after(self.settings.retry))?,
            Retry::After(wait) => write.ledger.pause_judge(after(wait))?,
        }
        match gives_up {
            true => write.ledger.close_job(job).map(drop),
            false => {
                let wait = self.settings.retry.saturating_mul(3_u32.pow(job.failures));
                write.ledger.postpone_job(job, after(wait))
            }
        }
    }
}

fn succeed(write: &mut Write<'_, '_>, job: &Job, score: Score) -> store::Result<()> {
    write.ledger.set_judge_error(None)?;
    if write.ledger.close_job(job)? {
        record_score(write, &job.key, score)?;
    }
    Ok(())
}
