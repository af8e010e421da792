//! Sessions whose outcome is still to be found, and what the found ones say of each harness.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::sql::{AsJson, before, json, key, time};
use super::{Result, Transaction};
use crate::ledger::audit::outcomes::{Sign, Trial, Trials, WINDOW};
use crate::ledger::epochs::Epoch;
use crate::outcome::{Claim, Settings};
use crate::policy::LearnFrom;
use crate::sessions::{Changes, SessionKey};

pub struct Following {
    ticket: i64,
    pub key: SessionKey,
    pub started: Timestamp,
    pub ended: Timestamp,
    pub hashes: Hashes,
}

pub enum Hashes {
    /// As the log shows them.
    Logged(Changes),
    /// With its own commits, and under the repositories' own paths.
    WorkedOut(Claim),
}

impl Transaction<'_> {
    pub fn usual_learn_from(&self) -> Result<LearnFrom> {
        let is_new = self.one("SELECT learns_from_outcomes FROM store", [], |row| row.get(0))?;
        Ok(if is_new { LearnFrom::Outcome } else { LearnFrom::Grade })
    }

    pub(super) fn replace_claim(&self, key: &SessionKey, changes: Option<&Changes>) -> Result<()> {
        let id = self.session_id(key)?;
        match changes {
            Some(changes) => self.execute("REPLACE INTO claims SELECT NULL, id, ended, NULL, FALSE, ? FROM sessions WHERE id = ?", (AsJson(changes), id)),
            None => self.execute("DELETE FROM claims WHERE session = ?", [id]),
        }
    }

    /// Oldest first: the new ones, those that have just reached their deadline, and those that gave
    /// no answer when they were last tried, if that was before `tried_before`.
    pub fn due_claims(
        &self,
        settings: Settings,
        now: Timestamp,
        tried_before: Timestamp,
        limit: usize,
    ) -> Result<Vec<Following>> {
        self.all(
            "SELECT harness, sessions.session, ticket, record -> 'started', claims.ended, is_worked_out, hashes
             FROM claims INDEXED BY claims_by_end CROSS JOIN sessions ON id = claims.session
             WHERE looked IS NULL
                 OR (looked < ?3 OR looked > ?1) AND (claims.ended <= ?2 OR NOT is_worked_out)
                 OR claims.ended <= ?2 AND looked < claims.ended + ?1 - ?2
             ORDER BY claims.ended LIMIT ?4",
            (now.as_microsecond(), before(now, settings.after.0), tried_before.as_microsecond(), limit),
            |row| {
                let hashes = if row.get(5)? { Hashes::WorkedOut(json(row, 6)?) } else { Hashes::Logged(json(row, 6)?) };
                Ok(Following { ticket: row.get(2)?, key: key(row)?, started: json(row, 3)?, ended: time(row, 4)?, hashes })
            },
        )
    }

    /// Returns false if the session has grown meanwhile, which makes what was found stale.
    pub fn note_look(&self, following: &Following, is_done: bool, now: Timestamp) -> Result<bool> {
        let ticket = following.ticket;
        let sql = "UPDATE claims SET looked = ? WHERE ticket = ? RETURNING ticket";
        let is_current = self.optional(sql, (now.as_microsecond(), ticket), |_| Ok(()))?.is_some();
        match &following.hashes {
            _ if is_done => self.execute("DELETE FROM claims WHERE ticket = ?", [ticket])?,
            Hashes::WorkedOut(claim) => self.execute("UPDATE claims SET is_worked_out = TRUE, hashes = ? WHERE ticket = ? AND NOT is_worked_out", (AsJson(claim), ticket))?,
            Hashes::Logged(_) => {}
        }
        Ok(is_current)
    }

    /// The repositories that must be fetched, each with the number of sessions that wait for it.
    pub fn stale_repositories(&self) -> Result<BTreeMap<String, u64>> {
        self.all(
            "SELECT outcome ->> 'stale' AS stale, count(*) 
             FROM sessions INDEXED BY sessions_with_stale_repository CROSS JOIN claims ON claims.session = id
             WHERE outcome ->> 'stale' IS NOT NULL GROUP BY stale",
            [], |row| row.try_into())
    }

    pub fn outcome_trials(&self, sign: Sign, settings: Settings, now: Timestamp) -> Result<Trials> {
        let (passed, until) = match sign {
            Sign::Known => (
                "CASE outcome ->> 'state' WHEN 'known' THEN TRUE WHEN 'unknown' THEN FALSE END",
                before(now, settings.after.0),
            ),
            Sign::Explained => (
                "2 * (outcome ->> '$.explained.logged') >= outcome ->> '$.explained.committed'",
                i64::MAX,
            ),
        };
        let sql = format!(
            "SELECT * FROM (
                 SELECT ended, iif(labels ->> 'is_backfilled', 0, epoch), iif(status = 'graded', {passed}, NULL) AS passed
                 FROM sessions INDEXED BY sessions_by_harness
                 WHERE harness = ? AND ended <= ? ORDER BY ended DESC LIMIT ?)
             WHERE passed IS NOT NULL ORDER BY ended DESC"
        );
        let of_harness = |(harness, epoch): (String, Epoch)| {
            let trials = self.all(&sql, (&harness, until, WINDOW), |row| {
                Ok(Trial { ended: time(row, 0)?, epoch: row.get(1)?, passed: row.get(2)? })
            })?;
            Ok((harness, (epoch.number, trials)))
        };
        self.epochs()?.into_iter().map(of_harness).collect()
    }
}
