//! What the reflogs said, and which sessions were compared with them.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::sql::{AsJson, json, time};
use super::{Ledger, Result, SessionKey};
use crate::ledger::audit::commits::ReflogFinding;
use crate::repository::{Checkout, Made};
use crate::sessions::Record;

/// What a session's repository and raw log showed.
pub struct Sighting {
    /// When the session was first compared.
    pub compared: Timestamp,
    pub checkout: Checkout,
    pub shown: BTreeSet<String>,
}

/// A session of any status, with its sighting if it had one.
pub struct Sighted {
    pub id: i64,
    pub epoch: u32,
    pub record: Record,
    pub sighting: Option<Sighting>,
}

impl Ledger<'_> {
    /// The queued sessions that follow the row `after`, with their rows.
    pub fn reflog_queue(&self, after: i64, limit: usize) -> Result<Vec<(i64, Record)>> {
        self.all(
            "SELECT id, record FROM reflog_queue AS queue CROSS JOIN sessions ON id = queue.session
             WHERE queue.session > ? ORDER BY queue.session LIMIT ?",
            (after, limit),
            |row| Ok((row.get(0)?, json(row, 1)?)),
        )
    }

    /// Does nothing if the session has gone on since `ended`.
    pub fn leave_reflog_queue(&mut self, id: i64, ended: Timestamp) -> Result<()> {
        let sql = "DELETE FROM reflog_queue
                   WHERE session = (SELECT id FROM sessions WHERE id = ? AND ended = ?)";
        self.execute(sql, (id, ended.as_microsecond())).map(drop)
    }

    pub fn save_sighting(&mut self, id: i64, sighting: &Sighting, commits: &[Made]) -> Result<()> {
        for Made { repository, worktree, hash, second, committer, subject } in commits {
            self.execute(
                "INSERT OR IGNORE INTO reflog_commits VALUES (?, ?, ?, ?, ?, ?)",
                (repository, worktree, hash, second, committer, subject),
            )?;
        }
        let Sighting { compared, checkout, shown } = sighting;
        self.execute(
            "INSERT INTO reflog_sessions VALUES (?1, ?2, ?3, ?4, NULL)
             ON CONFLICT DO UPDATE SET checkout = ?3, shown = ?4",
            (id, compared.as_microsecond(), AsJson(checkout), AsJson(shown)),
        )
        .map(drop)
    }

    /// When the oldest of the newest `count` sessions ended, if there are that many.
    pub fn end_of_newest(&self, count: usize) -> Result<Option<Timestamp>> {
        let sql =
            "SELECT ended FROM sessions WHERE epoch > 0 ORDER BY ended DESC LIMIT 1 OFFSET ? - 1";
        self.optional(sql, [count], |row| time(row, 0))
    }

    /// The sessions that ended in or after a second, oldest first.
    pub fn sighted_since(&self, second: i64) -> Result<Vec<Sighted>> {
        self.all(
            "SELECT id, epoch, record, compared, checkout, shown
             FROM sessions LEFT JOIN reflog_sessions AS reflog ON reflog.session = id
             WHERE ended >= ? AND epoch > 0 ORDER BY ended, id",
            [second.saturating_mul(1_000_000)],
            |row| {
                let sighting = row.get::<_, Option<i64>>(3)?.map(|_| {
                    let (checkout, shown) = (json(row, 4)?, json(row, 5)?);
                    time(row, 3).map(|compared| Sighting { compared, checkout, shown })
                });
                let (id, epoch, record) = (row.get(0)?, row.get(1)?, json(row, 2)?);
                Ok(Sighted { id, epoch, record, sighting: sighting.transpose()? })
            },
        )
    }

    /// Oldest first.
    pub fn commits_since(&self, second: i64) -> Result<Vec<Made>> {
        self.all(
            "SELECT repository, worktree, hash, second, committer, subject FROM reflog_commits
             WHERE second >= ? ORDER BY second, rowid",
            [second],
            |row| {
                let (repository, worktree, hash, second, committer, subject) = row.try_into()?;
                Ok(Made { repository, worktree, hash, second, committer, subject })
            },
        )
    }

    pub fn save_reflog_finding(&mut self, id: i64, finding: &ReflogFinding) -> Result<()> {
        let sql =
            "UPDATE reflog_sessions SET finding = ?2 WHERE session = ?1 AND finding IS NOT ?2";
        self.execute(sql, (id, AsJson(finding))).map(drop)
    }

    /// For each session that was compared with a reflog.
    pub fn reflog_findings(&self) -> Result<HashMap<SessionKey, ReflogFinding>> {
        self.all(
            "SELECT harness, sessions.session, finding
             FROM reflog_sessions AS reflog JOIN sessions ON id = reflog.session
             WHERE finding IS NOT NULL",
            [],
            |row| Ok((super::sql::key(row)?, json(row, 2)?)),
        )
    }
}
