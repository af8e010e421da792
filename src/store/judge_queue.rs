//! The sessions that wait for the judge, and how many requests it has had today.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Ledger, Result, SessionKey};

/// When more sessions arrive than the daily cap lets through, the oldest give way.
const LONGEST_QUEUE: u32 = 10_000;

pub struct Job {
    ticket: i64,
    pub key: SessionKey,
    pub failures: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JudgeStatus {
    pub queued: u64,
    pub requests_today: u32,
    /// Cleared by the next score.
    pub last_error: Option<String>,
}

impl Ledger<'_> {
    pub fn queue_for_judge(&mut self, key: &SessionKey) -> Result<()> {
        let ticket: i64 = self.one(
            "REPLACE INTO judge_queue (harness, session, due) VALUES (?, ?, 0) RETURNING ticket",
            (&key.harness, &key.session),
            |row| row.get(0),
        )?;
        self.execute("DELETE FROM judge_queue WHERE ticket <= ? - ?", (ticket, LONGEST_QUEUE))
            .map(drop)
    }

    pub fn unqueue_for_judge(&mut self, key: &SessionKey) -> Result<()> {
        let sql = "DELETE FROM judge_queue WHERE session = ? AND harness = ?";
        self.execute(sql, (&key.session, &key.harness)).map(drop)
    }

    /// The newest that is due, since an alarm needs to hear of the present.
    pub fn next_job(&self, now: Timestamp, daily_cap: u32) -> Result<Option<Job>> {
        self.optional(
            "SELECT ticket, harness, session, failures FROM judge_queue
             WHERE due <= ?1 ORDER BY ticket DESC
             LIMIT (SELECT paused_until <= ?1 AND iif(day = ?2, requests, 0) < ?3 FROM judge_state)",
            (now.as_microsecond(), day(now), daily_cap),
            |row| {
                let (ticket, harness, session, failures) = row.try_into()?;
                Ok(Job { ticket, key: SessionKey { harness, session }, failures })
            },
        )
    }

    pub fn count_judge_request(&mut self, now: Timestamp) -> Result<()> {
        let sql = "UPDATE judge_state SET requests = iif(day = ?1, requests, 0) + 1, day = ?1";
        self.execute(sql, [day(now)]).map(drop)
    }

    /// Returns false if the session was revised meanwhile, which makes the job's outcome stale.
    pub fn close_job(&mut self, job: &Job) -> Result<bool> {
        Ok(self.execute("DELETE FROM judge_queue WHERE ticket = ?", [job.ticket])? > 0)
    }

    pub fn postpone_job(&mut self, job: &Job, due: Timestamp) -> Result<()> {
        let sql = "UPDATE judge_queue SET due = ?, failures = failures + 1 WHERE ticket = ?";
        self.execute(sql, (due.as_microsecond(), job.ticket)).map(drop)
    }

    pub fn pause_judge(&mut self, until: Timestamp) -> Result<()> {
        self.execute("UPDATE judge_state SET paused_until = ?", [until.as_microsecond()]).map(drop)
    }

    pub fn set_judge_error(&mut self, error: Option<&str>) -> Result<()> {
        self.execute("UPDATE judge_state SET last_error = ?", [error]).map(drop)
    }

    pub fn judge_status(&self, now: Timestamp) -> Result<JudgeStatus> {
        self.one(
            "SELECT (SELECT count(*) FROM judge_queue), iif(day = ?, requests, 0), last_error
             FROM judge_state",
            [day(now)],
            |row| {
                let (queued, requests_today, last_error) = row.try_into()?;
                Ok(JudgeStatus { queued, requests_today, last_error })
            },
        )
    }
}

fn day(time: Timestamp) -> i64 {
    time.as_second().div_euclid(86_400)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Durability, Store};

    #[test]
    fn a_job_waits_for_the_pause_the_next_day_and_its_own_turn() {
        let hour = |hours: i64| Timestamp::from_second(hours * 3600).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(&folder.path().join("db"), hour(0)).unwrap();
        let check = |ledger: &mut Ledger<'_>| {
            let due = |ledger: &Ledger<'_>, hours: [i64; 2]| {
                hours.map(|hours| ledger.next_job(hour(hours), 1).unwrap().is_some())
            };
            ledger.queue_for_judge(&SessionKey { harness: "h".into(), session: "s".into() })?;
            ledger.pause_judge(hour(2))?;
            assert_eq!(due(ledger, [1, 2]), [false, true]);
            ledger.count_judge_request(hour(2))?;
            assert_eq!(due(ledger, [23, 24]), [false, true]);
            let job = ledger.next_job(hour(24), 1)?.unwrap();
            ledger.postpone_job(&job, hour(30))?;
            assert_eq!(due(ledger, [29, 30]), [false, true]);
            Result::Ok(())
        };
        store.write(Durability::Derived, check).unwrap();
    }
}
