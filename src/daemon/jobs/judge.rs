//! Asks the judge about the sessions in its queue, one in each run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use crate::config::Config;
use crate::daemon::commit::Commit;
use crate::daemon::job_queue::{Job, Rest, Trigger};
use crate::daemon::state::State;
use crate::judge::{Failure, Judge, Question, Settings};
use crate::ledger::{Happening, Score};
use crate::sessions::{Part, SessionKey, SessionReader};
use crate::store::{self, Durability, QueuedSession};

const IDLE: Rest = Rest::For(Duration::from_millis(500));

pub struct AskJudge<'a> {
    pub state: &'a State,
}

impl Job for AskJudge<'_> {
    const REST_AFTER_STORE_FAILURE: Rest = Rest::For(Duration::from_mins(1));

    /// A session whose request is cut short stays in the queue.
    fn run(&mut self, _: Trigger) -> store::Result<Rest> {
        let config = &self.state.config();
        match &config.judge {
            Some(settings) => ConfiguredJudge { state: self.state, config, settings }.ask_next(),
            None => Ok(IDLE),
        }
    }
}

/// The judge, as it is configured for one run of the job.
struct ConfiguredJudge<'a> {
    state: &'a State,
    config: &'a Config,
    settings: &'a Settings,
}

impl ConfiguredJudge<'_> {
    fn ask_next(&self) -> store::Result<Rest> {
        let now = Timestamp::now();
        if !self
            .state
            .read(|store| store.judge_usage())?
            .allows_request(self.settings.daily_cap, now)
        {
            return Ok(IDLE);
        }
        // The newest session comes first, since an alarm needs to hear of the present.
        let Some(queued) = self.state.read(|store| store.newest_due_for_judge(now))? else {
            return Ok(IDLE);
        };
        let parts = self
            .state
            .read(|store| store.parts_with_families(std::slice::from_ref(&queued.key)))?;
        let answer = match self.prepare(parts, &queued.key) {
            Ok((judge, question)) => {
                // The request is counted first, so that no crash lets it slip past the cap.
                self.state.write(Durability::Synced, |commit| {
                    let usage = commit.store.judge_usage()?;
                    commit.store.save_judge_usage(usage.with_request(commit.rules.now))
                })?;
                judge.ask(&question)
            }
            Err(failure) => Err(failure),
        };
        if crate::util::program::is_stopping() {
            return Ok(IDLE);
        }
        self.state.write(Durability::Synced, |commit| match answer {
            Ok(score) => succeed(commit, &queued, score),
            Err(failure) => self.fail(commit, &queued, &failure),
        })?;
        Ok(Rest::For(Duration::ZERO))
    }

    fn prepare(
        &self,
        parts: Vec<Part>,
        key: &SessionKey,
    ) -> Result<(Judge<'_>, Question), Failure> {
        let judge = Judge::new(self.settings, Path::new(&self.state.store_path))?;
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
        queued: &QueuedSession,
        failure: &Failure,
    ) -> store::Result<()> {
        let waits = self.settings.after_failure(queued.failures + 1, failure.retry);
        let next = if waits.session.is_some() { "will try again" } else { "giving up" };
        tracing::warn!("the judge gave no score for {}, {next}: {failure}", queued.key);
        store.set_judge_error(Some(&failure.cause))?;
        let after = |wait: Duration| rules.now.checked_add(wait).unwrap_or(Timestamp::MAX);
        if let Some(wait) = waits.queue {
            store.save_judge_usage(store.judge_usage()?.paused_until(after(wait)))?;
        }
        match waits.session {
            Some(wait) => store.postpone_judging(queued, after(wait))?,
            None => {
                store.leave_judge_queue(queued)?;
            }
        }
        Ok(())
    }
}

fn succeed(commit: &mut Commit<'_>, queued: &QueuedSession, score: Score) -> store::Result<()> {
    commit.store.set_judge_error(None)?;
    if commit.store.leave_judge_queue(queued)? {
        commit.session(&queued.key, Happening::Scored(score))?;
    }
    Ok(())
}
