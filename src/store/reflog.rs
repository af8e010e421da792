//! What the reflogs said, and which sessions were compared with them.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::sessions::{ENTRY, entry};
use super::sql::{AsJson, json, optional_time};
use super::transaction::{Result, Transaction};
use crate::ledger::detectors::commits::ReflogFinding;
use crate::ledger::reflog::{LONGEST_WINDOW, Session, WINDOW, Window};
use crate::repository::{Checkout, ReflogCommit};
use crate::sessions::{Record, SessionKey};

impl Transaction<'_> {
    pub(super) fn queue_for_reflog(&self, key: &SessionKey) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO reflog_queue VALUES (?)", [self.session_id(key)?])
    }

    pub fn reflog_queue_length(&self) -> Result<usize> {
        self.one("SELECT count(*) FROM reflog_queue", [], |row| row.get(0))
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

    /// The sessions around those that ran from `earliest` to `latest`, up to a limit.
    pub fn reflog_window(&self, earliest: Timestamp, latest: Timestamp) -> Result<Window> {
        let nth_end = |bound: &str, from: i64, place: usize| -> Result<Option<i64>> {
            let sql = format!(
                "SELECT ended FROM sessions INDEXED BY sessions_by_end
                 WHERE epoch > 0 AND {bound} LIMIT 1 OFFSET ? - 1"
            );
            self.optional(&sql, (from, place), |row| row.get(0))
        };
        let until = nth_end("ended > ? ORDER BY ended", latest.as_microsecond(), WINDOW)?;
        let back =
            |place| nth_end("ended <= ? ORDER BY ended DESC", until.unwrap_or(i64::MAX), place);
        let wanted = back(WINDOW)?.map_or(0, |end| end.min(earliest.as_microsecond()));
        let from = wanted.max(back(LONGEST_WINDOW)?.unwrap_or(0)).div_euclid(1_000_000);
        let mut sessions: Vec<_> = self.all(
            &format!(
                "SELECT {ENTRY}, compared, checkout, shown
                 FROM sessions LEFT JOIN reflog_sessions AS reflog ON reflog.session = id
                 WHERE ended BETWEEN ? AND ? AND epoch > 0 ORDER BY ended DESC, id DESC LIMIT ?"
            ),
            (from.saturating_mul(1_000_000), until.unwrap_or(i64::MAX), LONGEST_WINDOW),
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
        sessions.reverse();
        let commits = self.all(
            "SELECT repository, worktree, hash, second, committer, subject FROM reflog_commits
             WHERE second BETWEEN ? AND ? ORDER BY second, rowid",
            (from, until.unwrap_or(i64::MAX) / 1_000_000),
            |row| {
                let (repository, worktree, hash, second, committer, subject) = row.try_into()?;
                Ok(ReflogCommit { repository, worktree, hash, second, committer, subject })
            },
        )?;
        Ok(Window { from, has_newest: until.is_none(), sessions, commits })
    }

    pub fn reflog_finding(&self, key: &SessionKey) -> Result<Option<ReflogFinding>> {
        let sql = "SELECT finding FROM reflog_sessions WHERE session = ? AND finding IS NOT NULL";
        self.optional(sql, [self.session_id(key)?], |row| json(row, 0))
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
}
