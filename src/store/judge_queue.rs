//! The sessions that wait for the judge, and how many requests it has had today.

use jiff::Timestamp;

use super::sql::time;
use super::transaction::{Result, Transaction};
use crate::ledger::judge_queue::{JudgeUsage, oldest_ticket_kept};
use crate::ledger::overview::JudgeStatus;
use crate::sessions::SessionKey;

pub struct QueuedSession {
    /// A session that is queued again gets a new ticket.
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
        self.execute("DELETE FROM judge_queue WHERE ticket < ?", [oldest_ticket_kept(ticket)])
    }

    pub(super) fn unqueue_for_judge(&self, key: &SessionKey) -> Result<()> {
        let sql = "DELETE FROM judge_queue WHERE session = ? AND harness = ?";
        self.execute(sql, (&key.session, &key.harness))
    }

    pub fn newest_due_for_judge(&self, now: Timestamp) -> Result<Option<QueuedSession>> {
        self.optional(
            "SELECT ticket, harness, session, failures FROM judge_queue
             WHERE due <= ? ORDER BY ticket DESC LIMIT 1",
            [now.as_microsecond()],
            |row| {
                let (ticket, harness, session, failures) = row.try_into()?;
                Ok(QueuedSession { ticket, key: SessionKey { harness, session }, failures })
            },
        )
    }

    /// Returns false if the session was revised meanwhile, which makes the judge's answer stale.
    pub fn leave_judge_queue(&self, queued: &QueuedSession) -> Result<bool> {
        let sql = "DELETE FROM judge_queue WHERE ticket = ? RETURNING ticket";
        Ok(self.optional(sql, [queued.ticket], |_| Ok(()))?.is_some())
    }

    /// Counts one more failure, and makes the session wait until `due`.
    pub fn postpone_judging(&self, queued: &QueuedSession, due: Timestamp) -> Result<()> {
        let sql = "UPDATE judge_queue SET due = ?, failures = failures + 1 WHERE ticket = ?";
        self.execute(sql, (due.as_microsecond(), queued.ticket))
    }

    pub fn judge_usage(&self) -> Result<JudgeUsage> {
        self.one("SELECT day, requests, paused_until FROM judge_state", [], |row| {
            Ok(JudgeUsage { day: row.get(0)?, requests: row.get(1)?, paused_until: time(row, 2)? })
        })
    }

    pub fn save_judge_usage(&self, usage: JudgeUsage) -> Result<()> {
        self.execute(
            "UPDATE judge_state SET day = ?, requests = ?, paused_until = ?",
            (usage.day, usage.requests, usage.paused_until.as_microsecond()),
        )
    }

    pub fn set_judge_error(&self, error: Option<&str>) -> Result<()> {
        self.execute("UPDATE judge_state SET last_error = ?", [error])
    }

    pub fn judge_status(&self, now: Timestamp) -> Result<JudgeStatus> {
        let sql = "SELECT (SELECT count(*) FROM judge_queue), last_error FROM judge_state";
        let (queued, last_error) = self.one(sql, [], |row| row.try_into())?;
        let requests_today = self.judge_usage()?.requests_today(now);
        Ok(JudgeStatus { queued, requests_today, last_error })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Durability, Store};

    #[test]
    fn a_postponed_session_waits_until_it_is_due() {
        let hour = |hours: i64| Timestamp::from_second(hours * 3600).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(&folder.path().join("db"), hour(0)).unwrap();
        let check = |store: &Transaction<'_>| {
            store.queue_for_judge(&SessionKey { harness: "h".into(), session: "s".into() })?;
            let queued = store.newest_due_for_judge(hour(1))?.unwrap();
            store.postpone_judging(&queued, hour(30))?;
            assert!(store.newest_due_for_judge(hour(29))?.is_none());
            assert_eq!(store.newest_due_for_judge(hour(30))?.unwrap().failures, 1);
            Result::Ok(())
        };
        store.write(Durability::Derived, check).unwrap();
    }
}
