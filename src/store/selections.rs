//! The log of selections, and the counts of picks that outlive it.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Params, Row};

use super::sql::{AsJson, before, json, time};
use super::{Result, Transaction};
use crate::ledger::Entry;
use crate::ledger::selections::{PickCounts, Selected};
use crate::policy::Bandit;
use crate::sessions::SessionKey;

/// Selections are forgotten by number and not by age, which a wrong clock could make up.
const ROWS_KEPT: u32 = 100_000;

impl Transaction<'_> {
    pub fn last_selection_id(&self) -> Result<u64> {
        self.one("SELECT coalesce(max(id), 0) FROM selections", [], |row| row.get(0))
    }

    pub fn save_selection(&self, selected: &Selected) -> Result<()> {
        let Selected { id, at, bandit, context, candidates, picks, trial, .. } = selected;
        self.execute(
            "INSERT INTO selections (id, at, bandit, context, candidates, picks, trial)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                id,
                at.as_microsecond(),
                bandit,
                context,
                AsJson(candidates),
                AsJson(picks),
                AsJson(trial),
            ),
        )?;
        self.count_picks(selected, 1, 0)
    }

    pub fn selection(&self, id: u64) -> Result<Option<Selected>> {
        let Ok(id) = i64::try_from(id) else { return Ok(None) };
        self.optional("SELECT * FROM selections WHERE id = ?", [id], selected)
    }

    pub(super) fn link_selection(&self, id: u64, key: &SessionKey) -> Result<()> {
        self.revive(id)?;
        let link = "UPDATE selections SET harness = ?, session = ? WHERE id = ?";
        self.execute(link, (&key.harness, &key.session, id))
    }

    pub(super) fn fail_selection(&self, id: u64, failure: &str) -> Result<()> {
        self.revive(id)?;
        self.execute("UPDATE selections SET failure = ? WHERE id = ?", (failure, id))
    }

    /// A selection that is claimed late is no longer expired.
    fn revive(&self, id: u64) -> Result<()> {
        self.count_expired(
            "UPDATE selections SET expired = 0 WHERE id = ? AND expired RETURNING *",
            [id],
            -1,
        )
        .map(drop)
    }

    pub fn open_selections(&self) -> Result<Vec<Selected>> {
        let sql = "SELECT * FROM selections INDEXED BY selections_open
                   WHERE session IS NULL AND failure IS NULL AND NOT expired AND bandit = ?";
        self.all(sql, [Bandit::Harness], selected)
    }

    /// The harness bandit's latest that are linked or expired, newest first.
    pub fn decided_selections(&self) -> Result<Vec<Selected>> {
        let sql = "SELECT * FROM selections NOT INDEXED WHERE bandit = ? AND (session IS NOT NULL OR expired)
                       AND seq > (SELECT max(seq) - 5000 FROM selections)
                   ORDER BY seq DESC LIMIT 1000";
        self.all(sql, [Bandit::Harness], selected)
    }

    /// Visits the harness bandit's selections from `since` on, with their sessions' entries.
    pub fn each_selection(
        &self,
        since: Timestamp,
        mut visit: impl FnMut(Selected, Option<Entry>),
    ) -> Result<()> {
        let sql = "SELECT * FROM selections WHERE at >= ? AND bandit = ?";
        self.all(sql, (since.as_microsecond(), Bandit::Harness), |row| {
            let selected = selected(row)?;
            let entry = selected.session.as_ref().map(|key| self.entry(key)).transpose()?;
            visit(selected, entry.flatten());
            Ok(())
        })
    }

    pub fn has_overdue_selection(&self, expiry: Duration, now: Timestamp) -> Result<bool> {
        self.one(
            "SELECT EXISTS (SELECT 1 FROM selections WHERE session IS NULL AND failure IS NULL AND NOT expired AND at <= ?)",
            [before(now, expiry)],
            |row| row.get(0),
        )
    }

    /// Expires what is overdue, and returns that. It also keeps the log bounded.
    pub fn tidy_selections(&self, expiry: Duration, now: Timestamp) -> Result<Vec<Selected>> {
        let surplus: i64 =
            self.one("SELECT coalesce(max(seq), 0) - ? FROM selections", [ROWS_KEPT], |row| {
                row.get(0)
            })?;
        let expired = self.count_expired(
            "UPDATE selections SET expired = 1
             WHERE session IS NULL AND failure IS NULL AND NOT expired AND at <= ? RETURNING *",
            [before(now, expiry)],
            1,
        )?;
        self.count_expired(
            "SELECT * FROM selections NOT INDEXED WHERE seq <= ? AND session IS NULL AND failure IS NULL AND NOT expired",
            [surplus],
            1,
        )?;
        self.execute("DELETE FROM selections WHERE seq <= ?", [surplus])?;
        Ok(expired)
    }

    /// Undoes what a clock that ran ahead did: early expiry, and selections dated in the future.
    pub fn rewind_selections(&self, expiry: Duration, now: Timestamp) -> Result<()> {
        let sql = "UPDATE selections SET expired = 0 WHERE expired AND at > ? RETURNING *";
        self.count_expired(sql, [before(now, expiry)], -1)?;
        self.execute("UPDATE selections SET at = ?1 WHERE at > ?1", [now.as_microsecond()])
    }

    /// By raw name.
    pub fn pick_counts(
        &self,
        bandit: &Bandit,
        context: Option<&str>,
        since: Option<Timestamp>,
    ) -> Result<Vec<(String, PickCounts)>> {
        let counts = |row: &Row<'_>| {
            Ok((row.get(0)?, PickCounts { picks: row.get(1)?, expired: row.get(2)? }))
        };
        if let Some(since) = since {
            let sql = "SELECT pick.value ->> 0, count(*), sum(expired) FROM selections, json_each(picks) AS pick
                       WHERE at >= ? AND bandit = ? AND context IS coalesce(?, context) GROUP BY 1";
            return self.all(sql, (since.as_microsecond(), bandit, context), counts);
        }
        self.all(
            "SELECT arm, sum(picks), sum(expired) FROM pick_counts
             WHERE bandit = ? AND context = coalesce(?, context) GROUP BY arm",
            (bandit, context),
            counts,
        )
    }

    fn count_expired(&self, sql: &str, params: impl Params, step: i64) -> Result<Vec<Selected>> {
        let selections: Vec<Selected> = self.all(sql, params, selected)?;
        selections.iter().try_for_each(|selected| self.count_picks(selected, 0, step))?;
        Ok(selections)
    }

    fn count_picks(&self, selected: &Selected, picks: i64, expired: i64) -> Result<()> {
        let context = selected.context.as_deref().unwrap_or_default();
        for (arm, _) in &selected.picks {
            self.execute(
                "INSERT INTO pick_counts VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE SET picks = picks + ?4, expired = expired + ?5",
                (&selected.bandit, arm, context, picks, expired),
            )?;
        }
        Ok(())
    }
}

fn selected(row: &Row<'_>) -> Result<Selected> {
    Ok(Selected {
        id: row.get(1)?,
        at: time(row, 2)?,
        bandit: row.get(3)?,
        context: row.get(4)?,
        candidates: json(row, 5)?,
        picks: json(row, 6)?,
        trial: json(row, 7)?,
        failure: row.get("failure")?,
        is_expired: row.get("expired")?,
        session: Option::zip(row.get("harness")?, row.get("session")?)
            .map(|(harness, session)| SessionKey { harness, session }),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Durability, Store};

    #[test]
    fn only_surplus_rows_go_and_a_clock_that_comes_back_undoes_its_expiries() {
        let (folder, now) = (tempfile::tempdir().unwrap(), Timestamp::now());
        let mut store = Store::open(&folder.path().join("store"), now).unwrap();
        let day = Duration::from_hours(24);
        let work = |transaction: &Transaction<'_>| {
            for (id, at) in [(1, now), (2, now - 40 * day), (3, now)] {
                let (bandit, picks) = (Bandit::named("b"), vec![("a".to_owned(), 1.0)]);
                let candidates = vec!["a".to_owned()];
                transaction.save_selection(&Selected {
                    trial: Default::default(),
                    session: None,
                    failure: None,
                    is_expired: false,
                    id,
                    at,
                    bandit,
                    context: None,
                    candidates,
                    picks,
                })?;
            }
            transaction.execute("UPDATE selections SET seq = ? + 1 WHERE id = 3", [ROWS_KEPT])?;
            transaction.tidy_selections(day, now + 400 * day)?;
            transaction.rewind_selections(day, now)?;
            let kept = [1, 2, 3].map(|id| transaction.selection(id).unwrap().is_some());
            Result::Ok((kept, transaction.pick_counts(&Bandit::named("b"), None, None)?[0].1))
        };
        let (kept, counts) = store.write(Durability::Derived, work).unwrap();
        assert_eq!((kept, counts.picks, counts.expired), ([false, true, true], 3, 2));
    }
}
