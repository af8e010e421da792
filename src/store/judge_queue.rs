//! The sessions that wait for the judge, and how many requests it has had today.

use jiff::Timestamp;

use super::{Result, Transaction};
use crate::ledger::overview::JudgeStatus;
use crate::sessions::SessionKey;

/// When more sessions arrive than the daily cap lets through, the oldest give way.
const LONGEST_QUEUE: u32 = 10_000;

pub struct Job {
    ticket: i64,
    pub key: SessionKey,
    pub failures: u32,
}

impl Transaction<'_> {
    pub(super) fn queue_for_judge(&self, key: &SessionKey) -> Result<()> {
        let ticket: i64 = self.one(
            "REPLACE INTO judge_queue (harness, session, due) VALUES (?, ?, 0) RETURNING ticket",
            (&key.harness, &key.session),
            |row| row.get(0),
        )?;
        self.execute("DELETE FROM judge_queue WHERE ticket <= ? - ?", (ticket, LONGEST_QUEUE))
    }

    pub(super) fn unqueue_for_judge(&self, key: &SessionKey) -> Result<()> {
        let sql = "DELETE FROM judge_queue WHERE session = ? AND harness = ?";
        self.execute(sql, (&key.session, &key.harness))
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

    pub fn count_judge_request(&self, now: Timestamp) -> Result<()> {
        let sql = "UPDATE judge_state SET requests = iif(day = ?1, requests, 0) + 1, day = ?1";
        self.execute(sql, [day(now)])
    }

    /// Returns false if the session was revised meanwhile, which makes the job's outcome stale.
    pub fn close_job(&self, job: &Job) -> Result<bool> {
        let sql = "DELETE FROM judge_queue WHERE ticket = ? RETURNING ticket";
        Ok(self.optional(sql, [job.ticket], |_| Ok(()))?.is_some())
    }

    pub fn postpone_job(&self, job: &Job, due: Timestamp) -> Result<()> {
        let sql = "UPDATE judge_queue SET due = ?, failures = failures + 1 WHERE ticket = ?";
        self.execute(sql, (due.as_microsecond(), job.ticket))
    }

    pub fn pause_judge(&self, until: Timestamp) -> Result<()> {
        self.execute("UPDATE judge_state SET paused_until = ?", [until.as_microsecond()])
    }

    pub fn set_judge_error(&self, error: Option<&str>) -> Result<()> {
        self.execute("UPDATE judge_state SET last_error = ?", [error])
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
        let check = |transaction: &Transaction<'_>| {
            let due = |transaction: &Transaction<'_>, hours: [i64; 2]| {
                hours.map(|hours| transaction.next_job(hour(hours), 1).unwrap().is_some())
            };
            transaction
                .queue_for_judge(&SessionKey { harness: "h".into(), session: "s".into() })?;
            transaction.pause_judge(hour(2))?;
            assert_eq!(due(transaction, [1, 2]), [false, true]);
            transaction.count_judge_request(hour(2))?;
            assert_eq!(due(transaction, [23, 24]), [false, true]);
            let job = transaction.next_job(hour(24), 1)?.unwrap();
            transaction.postpone_job(&job, hour(30))?;
            assert_eq!(due(transaction, [29, 30]), [false, true]);
            Result::Ok(())
        };
        store.write(Durability::Derived, check).unwrap();
    }
}
