//! The log of selections with their attempts, and the counts of picks that outlive it.

use jiff::Timestamp;
use rusqlite::Row;

use super::sql::{AsJson, json, optional_json, time};
use super::transaction::{Result, Transaction};
use crate::ledger::Entry;
use crate::ledger::{PickCounts, Selected};
use crate::policy::Bandit;

/// The columns that [`selected`] reads.
const SELECTED: &str =
    "SELECT id, at, bandit, context, candidates, picks, trial, attempts, task, is_by_fit
    FROM selections";

impl Transaction<'_> {
    pub fn last_selection_id(&self) -> Result<u64> {
        self.one("SELECT coalesce(max(id), 0) FROM selections", [], |row| row.get(0))
    }

    pub fn save_selection(&self, selected: &Selected) -> Result<()> {
        let Selected {
            id,
            at,
            bandit,
            context,
            candidates,
            is_by_fit,
            picks,
            trial,
            attempts,
            task,
        } = selected;
        self.execute(
            "INSERT INTO selections
                 (id, at, bandit, context, candidates, picks, trial, attempts, task, is_open,
                  is_by_fit)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                id,
                at.as_microsecond(),
                bandit,
                context,
                AsJson(candidates),
                AsJson(picks),
                AsJson(trial),
                AsJson(attempts),
                task.as_ref().map(AsJson),
                attempts.is_open(),
                is_by_fit,
            ),
        )?;
        picks.iter().try_for_each(|(arm, _)| self.count_pick(selected, arm, 1, 0))
    }

    /// Replaces the attempts of a stored selection.
    pub(super) fn save_attempts(&self, selected: &Selected) -> Result<()> {
        let Some(earlier) = self.selection(selected.id)? else { return Ok(()) };
        for arm in earlier.expired_picks() {
            self.count_pick(selected, arm, 0, -1)?;
        }
        let expired = selected.expired_picks();
        for arm in &expired {
            self.count_pick(selected, arm, 0, 1)?;
        }
        let started = selected.attempts.all.iter().map(|attempt| attempt.started).min();
        self.execute(
            "UPDATE selections SET attempts = ?, is_open = ?, expired_picks = ?, at = ? WHERE id = ?",
            (
                AsJson(&selected.attempts),
                selected.attempts.is_open(),
                (!expired.is_empty()).then_some(AsJson(&expired)),
                started.unwrap_or(selected.at).as_microsecond(),
                selected.id,
            ),
        )
    }

    pub fn selection(&self, id: u64) -> Result<Option<Selected>> {
        let Ok(id) = i64::try_from(id) else { return Ok(None) };
        self.optional(&format!("{SELECTED} WHERE id = ?"), [id], selected)
    }

    /// Visits the selections that have a running attempt and were made by `until`, newest first.
    pub fn each_open_selection(
        &self,
        until: Timestamp,
        mut visit: impl FnMut(Selected),
    ) -> Result<()> {
        let sql = format!(
            "{SELECTED} INDEXED BY selections_open WHERE is_open AND at <= ? ORDER BY at DESC"
        );
        self.all(&sql, [until.as_microsecond()], |row| selected(row).map(&mut visit))
    }

    pub fn has_open_selection(&self, until: Timestamp) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM selections WHERE is_open AND at <= ?)";
        self.one(sql, [until.as_microsecond()], |row| row.get(0))
    }

    /// Those that were made after `since` and have expired, and those that are dated after `now`.
    pub fn selections_ahead(&self, since: Timestamp, now: Timestamp) -> Result<Vec<Selected>> {
        let sql = format!("{SELECTED} WHERE at > ? AND (expired_picks IS NOT NULL OR at > ?)");
        self.all(&sql, (since.as_microsecond(), now.as_microsecond()), selected)
    }

    /// The open ones among those that are older than the latest `kept`.
    pub fn surplus_selections(&self, kept: u32) -> Result<Vec<Selected>> {
        let sql = format!(
            "{SELECTED} NOT INDEXED WHERE seq <= (SELECT max(seq) FROM selections) - ? AND is_open"
        );
        self.all(&sql, [kept], selected)
    }

    pub fn keep_latest_selections(&self, kept: u32) -> Result<()> {
        self.execute(
            "DELETE FROM selections WHERE seq <= (SELECT max(seq) FROM selections) - ?",
            [kept],
        )
    }

    /// The harness bandit's that are no longer open, among the `latest` of all. Newest first.
    pub fn closed_selections(&self, latest: u32) -> Result<Vec<Selected>> {
        let sql = format!(
            "{SELECTED} NOT INDEXED
             WHERE bandit = ? AND NOT is_open AND seq > (SELECT max(seq) FROM selections) - ?
             ORDER BY seq DESC"
        );
        self.all(&sql, (Bandit::Harness, latest), selected)
    }

    /// Visits the harness bandit's selections from `since` on, with their sessions' entries.
    pub fn each_selection(
        &self,
        since: Timestamp,
        mut visit: impl FnMut(Selected, Option<Entry>),
    ) -> Result<()> {
        let sql = format!("{SELECTED} WHERE at >= ? AND bandit = ?");
        self.all(&sql, (since.as_microsecond(), Bandit::Harness), |row| {
            let selected = selected(row)?;
            let entry = selected.attempts.session().map(|key| self.entry(key)).transpose()?;
            visit(selected, entry.flatten());
            Ok(())
        })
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
            return self.all(
                "SELECT pick.value ->> 0, count(*),
                     sum(pick.value ->> 0 IN (SELECT value FROM json_each(expired_picks)))
                 FROM selections, json_each(picks) AS pick
                 WHERE at >= ? AND bandit = ? AND context IS coalesce(?, context) GROUP BY 1",
                (since.as_microsecond(), bandit, context),
                counts,
            );
        }
        self.all(
            "SELECT arm, sum(picks), sum(expired) FROM pick_counts
             WHERE bandit = ? AND context = coalesce(?, context) GROUP BY arm",
            (bandit, context),
            counts,
        )
    }

    fn count_pick(&self, selected: &Selected, arm: &str, picks: i64, expired: i64) -> Result<()> {
        let context = selected.context.as_deref().unwrap_or_default();
        self.execute(
            "INSERT INTO pick_counts VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET picks = picks + ?4, expired = expired + ?5",
            (&selected.bandit, arm, context, picks, expired),
        )
    }
}

fn selected(row: &Row<'_>) -> Result<Selected> {
    Ok(Selected {
        id: row.get(0)?,
        at: time(row, 1)?,
        bandit: row.get(2)?,
        context: row.get(3)?,
        candidates: json(row, 4)?,
        picks: json(row, 5)?,
        trial: json(row, 6)?,
        attempts: json(row, 7)?,
        task: optional_json(row, 8)?,
        is_by_fit: row.get(9)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runs::{Attempts, Event};
    use crate::store::{Durability, Store};

    fn with_three_selections<T>(work: impl FnOnce(&Transaction<'_>) -> Result<T>) -> T {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(&folder.path().join("store"), Timestamp::UNIX_EPOCH).unwrap();
        let fill = |transaction: &Transaction<'_>| {
            for id in 1..=3 {
                transaction.save_selection(&Selected {
                    id,
                    at: Timestamp::UNIX_EPOCH,
                    bandit: Bandit::Harness,
                    context: None,
                    candidates: Vec::new(),
                    is_by_fit: false,
                    picks: vec![("a".into(), 1.0), ("b".into(), 1.0)],
                    trial: Default::default(),
                    task: None,
                    attempts: Attempts::for_arms(
                        vec!["a".into(), "b".into()],
                        Timestamp::UNIX_EPOCH,
                        None,
                    ),
                })?;
            }
            work(transaction)
        };
        store.write(Durability::Derived, fill).unwrap()
    }

    #[test]
    fn only_surplus_rows_go() {
        let (surplus, kept) = with_three_selections(|store| {
            let surplus = store.surplus_selections(2)?.len();
            store.keep_latest_selections(2)?;
            Ok((surplus, [1, 2, 3].map(|id| store.selection(id).unwrap().is_some())))
        });
        assert_eq!((surplus, kept), (1, [false, true, true]));
    }

    #[test]
    fn the_counts_of_expired_picks_follow_each_attempt() {
        let counts = with_three_selections(|store| {
            let session = crate::sessions::SessionKey { harness: "h".into(), session: "s".into() };
            for event in [
                Event::TimeIs { now: Timestamp::MAX, overdue: Timestamp::MAX },
                Event::Finished { session: &session, arm: Some("b"), cost: None },
            ] {
                let write =
                    crate::ledger::Write::after(&store.selection(1)?.unwrap(), event).unwrap();
                store.apply(&write, Timestamp::UNIX_EPOCH)?;
            }
            let expired = |since| {
                let counts = store.pick_counts(&Bandit::Harness, None, since).unwrap();
                Vec::from_iter(counts.iter().map(|(_, counts)| counts.expired))
            };
            Ok([None, Some(Timestamp::UNIX_EPOCH)].map(expired))
        });
        assert_eq!(counts, [[1, 0], [1, 0]]);
    }
}
