//! The thread that works through the judge's queue. It holds no lock while it reads or asks.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::commit::Commit;
use super::state::State;
use crate::config::Config;
use crate::judge::{Failure, Judge, Question, Settings};
use crate::ledger::{Happening, Score};
use crate::sessions::{Part, SessionKey, SessionReader};
use crate::store::{self, Durability, Job};

const TICK: Duration = Duration::from_millis(500);
const AFTER_STORE_FAILURE: Duration = Duration::from_mins(1);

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
        let Some(job) = self.state.read(|store| store.next_job(Timestamp::now(), cap))? else {
            return Ok(TICK);
        };
        let parts =
            self.state.read(|store| store.parts_with_families(std::slice::from_ref(&job.key)))?;
        let answer = match self.prepare(parts, &job.key) {
            Ok((judge, question)) => {
                // Counted first, so that no crash lets a request slip past the cap.
                self.state.write(Durability::Synced, |commit| {
                    commit.store.count_judge_request(commit.rules.now)
                })?;
                judge.ask(&question)
            }
            Err(failure) => Err(failure),
        };
        if crate::util::program::is_stopping() {
            return Ok(TICK);
        }
        self.state.write(Durability::Synced, |commit| match answer {
            Ok(score) => succeed(commit, &job, score),
            Err(failure) => self.fail(commit, &job, &failure),
        })?;
        Ok(Duration::ZERO)
    }

    fn prepare(
        &self,
        parts: Vec<Part>,
        key: &SessionKey,
    ) -> Result<(Judge<'_>, Question), Failure> {
        let judge = Judge::new(self.settings, self.store)?;
        let read = || {
            let reader = SessionReader::new(&self.config.sessions);
            let session = reader.assemble(parts).take(key);
            let session = session.ok_or_else(|| Failure::permanent("its log is gone"))?;
            Question::about(&session, &reader, Some(self.settings))
        };
        let question = catch_unwind(AssertUnwindSafe(read))
            .unwrap_or_else(|_| Err(Failure::permanent("the reader failed")))?;
        Ok((judge, question))
    }

    fn fail(
        &self,
        Commit { store, rules, .. }: &Commit<'_>,
        job: &Job,
        failure: &Failure,
    ) -> store::Result<()> {
        let waits = self.settings.after_failure(job.failures + 1, failure.retry);
        let next = if waits.session.is_some() { "will try again" } else { "giving up" };
        tracing::warn!("the judge gave no score for {}, {next}: {failure}", job.key);
        store.set_judge_error(Some(&failure.cause))?;
        let after = |wait: Duration| rules.now.checked_add(wait).unwrap_or(Timestamp::MAX);
        waits.queue.map_or(Ok(()), |wait| store.pause_judge(after(wait)))?;
        match waits.session {
            Some(wait) => store.postpone_job(job, after(wait)),
            None => store.close_job(job).map(drop),
        }
    }
}

fn succeed(commit: &mut Commit<'_>, job: &Job, score: Score) -> store::Result<()> {
    commit.store.set_judge_error(None)?;
    if commit.store.close_job(job)? {
        commit.session(&job.key, Happening::Scored(score))?;
    }
    Ok(())
}
