//! What the reflogs said, and which sessions were compared with them.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::sessions::{ENTRY, entry};
use super::sql::{AsJson, json, key, optional_time, time};
use super::{Result, Transaction};
use crate::ledger::audit::commits::ReflogFinding;
use crate::ledger::reflog::{Session, WINDOW, Window};
use crate::repository::{Checkout, ReflogCommit};
use crate::sessions::{Record, SessionKey};

impl Transaction<'_> {
    pub(super) fn queue_for_reflog(&self, key: &SessionKey) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO reflog_queue VALUES (?)", [self.session_id(key)?])
    }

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
    pub fn leave_reflog_queue(&self, id: i64, ended: Timestamp) -> Result<()> {
        let sql = "DELETE FROM reflog_queue
                   WHERE session = (SELECT id FROM sessions WHERE id = ? AND ended = ?)";
        self.execute(sql, (id, ended.as_microsecond()))
    }

    /// `shown` are the hashes of those commits that the session's raw log shows being made.
    pub fn save_reflog(
        &self,
        id: i64,
        checkout: &Checkout,
        commits: &[ReflogCommit],
        shown: &BTreeSet<String>,
        now: Timestamp,
    ) -> Result<()> {
        for ReflogCommit { repository, worktree, hash, second, committer, subject } in commits {
            self.execute(
                "INSERT OR IGNORE INTO reflog_commits VALUES (?, ?, ?, ?, ?, ?)",
                (repository, worktree, hash, second, committer, subject),
            )?;
        }
        self.execute(
            "INSERT INTO reflog_sessions VALUES (?1, ?2, ?3, ?4, NULL)
             ON CONFLICT DO UPDATE SET checkout = ?3, shown = ?4",
            (id, now.as_microsecond(), AsJson(checkout), AsJson(shown)),
        )
    }

    /// The newest sessions, and any others back to `earliest`.
    pub fn reflog_window(&self, earliest: Timestamp) -> Result<Window> {
        let sql =
            "SELECT ended FROM sessions WHERE epoch > 0 ORDER BY ended DESC LIMIT 1 OFFSET ? - 1";
        let oldest_of_newest = self.optional(sql, [WINDOW], |row| time(row, 0))?;
        let from = oldest_of_newest.map_or(0, |end| end.min(earliest).as_second());
        let sessions = self.all(
            &format!(
                "SELECT {ENTRY}, compared, checkout, shown
                 FROM sessions LEFT JOIN reflog_sessions AS reflog ON reflog.session = id
                 WHERE ended >= ? AND epoch > 0 ORDER BY ended, id"
            ),
            [from.saturating_mul(1_000_000)],
            |row| {
                let checkout: Option<AsJson<_>> = row.get("checkout")?;
                let shown: Option<AsJson<_>> = row.get("shown")?;
                Ok(Session {
                    entry: entry(row)?,
                    compared: optional_time(row, row.as_ref().column_index("compared")?)?,
                    checkout: checkout.map(|checkout| checkout.0),
                    shown: shown.map(|shown| shown.0).unwrap_or_default(),
                })
            },
        )?;
        let commits = self.all(
            "SELECT repository, worktree, hash, second, committer, subject FROM reflog_commits
             WHERE second >= ? ORDER BY second, rowid",
            [from],
            |row| {
                let (repository, worktree, hash, second, committer, subject) = row.try_into()?;
                Ok(ReflogCommit { repository, worktree, hash, second, committer, subject })
            },
        )?;
        Ok(Window { from, sessions, commits })
    }

    pub(super) fn save_reflog_finding(
        &self,
        key: &SessionKey,
        finding: &ReflogFinding,
    ) -> Result<()> {
        let sql =
            "UPDATE reflog_sessions SET finding = ?2 WHERE session = ?1 AND finding IS NOT ?2";
        self.execute(sql, (self.session_id(key)?, AsJson(finding)))
    }

    /// For each session that was compared with a reflog.
    pub fn reflog_findings(&self) -> Result<HashMap<SessionKey, ReflogFinding>> {
        self.all(
            "SELECT harness, sessions.session, finding
             FROM reflog_sessions AS reflog JOIN sessions ON id = reflog.session
             WHERE finding IS NOT NULL",
            [],
            |row| Ok((key(row)?, json(row, 2)?)),
        )
    }
}
