//! Sessions whose outcome is still to be found, and what the found ones say of each harness.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use rusqlite::Row;
use rusqlite::types::FromSqlError;

use super::sql::{AsJson, json, key, optional_json, optional_time, time};
use super::transaction::{Result, Transaction};
use crate::ledger::detectors::outcomes::{HarnessOutcomes, SessionOutcome, WINDOW};
use crate::outcome::{Changes, Claim, ClaimProgress, Period, Stage};
use crate::sessions::SessionKey;

pub struct StoredClaim {
    ticket: i64,
    pub key: SessionKey,
    pub period: Period,
    pub progress: ClaimProgress,
    pub work: ClaimedWork,
    /// The fingerprint of its default branches at the last look.
    pub tips: Option<u64>,
}

pub enum ClaimedWork {
    /// The work as the log shows it.
    Changes(Changes),
    /// The work with the session's own commits, under the repositories' own paths.
    Claim(Claim),
}

pub struct Obstacle {
    pub why: String,
    pub remedy: String,
    pub sessions: u64,
}

impl Transaction<'_> {
    pub(super) fn replace_claim(&self, key: &SessionKey, changes: Option<&Changes>) -> Result<()> {
        let id = self.session_id(key)?;
        let Some(changes) = changes else {
            return self.execute("DELETE FROM claims WHERE session = ?", [id]);
        };
        self.execute(
            "REPLACE INTO claims (session, ended, is_worked_out, hashes)
             SELECT id, ended, FALSE, ? FROM sessions WHERE id = ?",
            (AsJson(changes), id),
        )
    }

    /// Loads the oldest claims that are not closed and that `is_wanted` accepts. It is asked from
    /// an index, so the lines of the other claims are never read.
    pub fn oldest_claims(
        &self,
        limit: usize,
        is_wanted: impl Fn(ClaimProgress) -> bool,
    ) -> Result<Vec<StoredClaim>> {
        let mut statement = self.db.prepare_cached(
            "SELECT ended, looked, stage, is_worked_out, ticket
             FROM claims INDEXED BY claims_by_end WHERE stage != 'closed' ORDER BY ended",
        )?;
        let mut rows = statement.query([])?;
        let mut claims = Vec::new();
        while claims.len() < limit
            && let Some(row) = rows.next()?
        {
            let progress = progress(row)?;
            if is_wanted(progress) {
                claims.extend(self.claim(row.get(4)?, progress)?);
            }
        }
        Ok(claims)
    }

    fn claim(&self, ticket: i64, progress: ClaimProgress) -> Result<Option<StoredClaim>> {
        let sql = "SELECT harness, sessions.session, record -> 'started', hashes, tips
                   FROM claims CROSS JOIN sessions ON id = claims.session WHERE ticket = ?";
        self.optional(sql, [ticket], |row| {
            let work = if progress.is_resolved {
                ClaimedWork::Claim(json(row, 3)?)
            } else {
                ClaimedWork::Changes(json(row, 3)?)
            };
            Ok(StoredClaim {
                ticket,
                key: key(row)?,
                period: Period { started: json(row, 2)?, ended: progress.ended },
                progress,
                work,
                tips: row.get::<_, Option<i64>>(4)?.map(i64::cast_unsigned),
            })
        })
    }

    /// Returns false if the session has grown meanwhile, which makes what was found stale.
    pub fn note_look(&self, stored: &StoredClaim, stage: Stage, now: Timestamp) -> Result<bool> {
        if let ClaimedWork::Claim(claim) = &stored.work {
            self.execute(
                "UPDATE claims SET is_worked_out = TRUE, hashes = ?
                 WHERE ticket = ? AND NOT is_worked_out",
                (AsJson(claim), stored.ticket),
            )?;
        }
        let stage = match stage {
            Stage::Open => "open",
            Stage::Rising => "rising",
            Stage::Closed => "closed",
        };
        let updated = self.optional(
            "UPDATE claims SET looked = ?, stage = ?, tips = ? WHERE ticket = ? RETURNING ticket",
            (now.as_microsecond(), stage, stored.tips.map(u64::cast_signed), stored.ticket),
            |_| Ok(()),
        )?;
        Ok(updated.is_some())
    }

    /// Whether some claim was closed outside `kept`, so that [`Self::tidy_closed_claims`] has work.
    pub fn has_closed_claims_outside(&self, kept: &RangeInclusive<Timestamp>) -> Result<bool> {
        self.one(
            "SELECT EXISTS (SELECT 1 FROM claims WHERE stage = 'closed' AND looked < ?)
                 OR EXISTS (SELECT 1 FROM claims WHERE stage = 'closed' AND looked > ?)",
            (kept.start().as_microsecond(), kept.end().as_microsecond()),
            |row| row.get(0),
        )
    }

    /// Deletes the claims that were closed before `kept`, and reopens those closed after it.
    pub fn tidy_closed_claims(&self, kept: &RangeInclusive<Timestamp>) -> Result<()> {
        self.execute(
            "DELETE FROM claims WHERE stage = 'closed' AND looked < ?",
            [kept.start().as_microsecond()],
        )?;
        self.execute(
            "UPDATE claims SET stage = 'open' WHERE stage = 'closed' AND looked > ?",
            [kept.end().as_microsecond()],
        )
    }

    /// Why outcomes that are still looked for are unknown, where the operator can mend that.
    pub fn outcome_obstacles(&self) -> Result<Vec<Obstacle>> {
        self.all(
            "SELECT outcome ->> 'why' AS why, outcome ->> 'remedy' AS remedy, count(*)
             FROM claims INDEXED BY claims_by_end CROSS JOIN sessions ON id = claims.session
             WHERE stage != 'closed' AND outcome ->> 'state' = 'unknown' AND remedy IS NOT NULL
             GROUP BY why, remedy",
            [],
            |row| Ok(Obstacle { why: row.get(0)?, remedy: row.get(1)?, sessions: row.get(2)? }),
        )
    }

    /// The repositories that must be fetched, each with the number of sessions that wait for it.
    pub fn stale_repositories(&self) -> Result<BTreeMap<String, u64>> {
        self.all(
            "SELECT outcome ->> 'stale' AS stale, count(*)
             FROM sessions INDEXED BY sessions_with_stale_repository
             CROSS JOIN claims ON claims.session = id
             WHERE outcome ->> 'stale' IS NOT NULL AND stage != 'closed' GROUP BY stale",
            [],
            |row| row.try_into(),
        )
    }

    /// Each harness's latest sessions among those that ended by `ended_by`.
    pub fn latest_outcomes(
        &self,
        ended_by: Timestamp,
    ) -> Result<BTreeMap<String, HarnessOutcomes>> {
        let sql = "SELECT ended, epoch, labels ->> 'is_backfilled' IS TRUE, status = 'graded',
                       outcome -> 'state', outcome -> 'explained'
                   FROM sessions INDEXED BY sessions_by_harness
                   WHERE harness = ? AND ended <= ? ORDER BY ended DESC LIMIT ?";
        let mut by_harness = BTreeMap::new();
        for (harness, epoch) in self.epochs()? {
            let sessions = self.all(sql, (&harness, ended_by.as_microsecond(), WINDOW), |row| {
                Ok(SessionOutcome {
                    ended: time(row, 0)?,
                    epoch: row.get(1)?,
                    is_backfilled: row.get(2)?,
                    is_graded: row.get(3)?,
                    state: optional_json(row, 4)?,
                    explained: optional_json(row, 5)?,
                })
            })?;
            by_harness.insert(harness, HarnessOutcomes { epoch: epoch.number, sessions });
        }
        Ok(by_harness)
    }
}

fn progress(row: &Row<'_>) -> Result<ClaimProgress> {
    let stage = match row.get_ref(2)?.as_str()? {
        "open" => Stage::Open,
        "rising" => Stage::Rising,
        "closed" => Stage::Closed,
        _ => return Err(FromSqlError::InvalidType.into()),
    };
    Ok(ClaimProgress {
        ended: time(row, 0)?,
        looked: optional_time(row, 1)?,
        stage,
        is_resolved: row.get(3)?,
    })
}
