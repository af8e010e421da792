//! Sessions whose outcome is still to be found, and what the found ones say of each harness.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use rusqlite::named_params;

use super::sql::{AsJson, before, json, key, time};
use super::{Result, Transaction};
use crate::ledger::audit::outcomes::{Sign, Trial, Trials, WINDOW};
use crate::ledger::epochs::Epoch;
use crate::outcome::{Changes, Claim, Period, Round, Settings, Stage};
use crate::sessions::SessionKey;

pub struct StoredClaim {
    ticket: i64,
    pub key: SessionKey,
    pub period: Period,
    pub work: ClaimedWork,
    /// The fingerprint of its default branches at the last look, if that gave a known outcome.
    pub tips: Option<u64>,
}

pub enum ClaimedWork {
    /// As the log shows it.
    Changes(Changes),
    /// With the session's own commits, and under the repositories' own paths.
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

    /// Oldest first: the new ones, those that have just reached their deadline or their last look,
    /// and those that `round` has not looked at yet.
    pub fn due_claims(
        &self,
        settings: &Settings,
        now: Timestamp,
        round: Round,
        limit: usize,
    ) -> Result<Vec<StoredClaim>> {
        let sql = "
            SELECT harness, sessions.session, ticket, record -> 'started', claims.ended,
                is_worked_out, hashes, iif(stage = 'rising' AND looked <= :now, tips, NULL)
            FROM claims INDEXED BY claims_by_end CROSS JOIN sessions ON id = claims.session
            WHERE stage != 'closed' AND (
                looked IS NULL
                OR looked > :now
                OR looked < iif(stage = 'rising', :rising, :open)
                    AND (claims.ended <= :due OR NOT is_worked_out)
                OR claims.ended <= :due AND looked < claims.ended + :now - :due
                OR claims.ended <= :given_up AND looked < claims.ended + :now - :given_up)
            ORDER BY claims.ended LIMIT :limit";
        let parameters = named_params! {
            ":now": now.as_microsecond(),
            ":open": round.open.as_microsecond(),
            ":rising": round.rising.as_microsecond(),
            ":due": before(now, settings.after.0),
            ":given_up": before(now, settings.after.0 + settings.give_up.0),
            ":limit": limit,
        };
        self.all(sql, parameters, |row| {
            let work = match row.get(5)? {
                true => ClaimedWork::Claim(json(row, 6)?),
                false => ClaimedWork::Changes(json(row, 6)?),
            };
            Ok(StoredClaim {
                ticket: row.get(2)?,
                key: key(row)?,
                period: Period { started: json(row, 3)?, ended: time(row, 4)? },
                work,
                tips: row.get::<_, Option<i64>>(7)?.map(i64::cast_unsigned),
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
             FROM sessions INDEXED BY sessions_with_stale_repository CROSS JOIN claims ON claims.session = id
             WHERE outcome ->> 'stale' IS NOT NULL AND stage != 'closed' GROUP BY stale",
            [], |row| row.try_into())
    }

    pub fn outcome_trials(
        &self,
        sign: Sign,
        settings: &Settings,
        now: Timestamp,
    ) -> Result<Trials> {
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
