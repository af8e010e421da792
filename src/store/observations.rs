//! Observations, and the totals that are kept in step with them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::Row;

use super::sql::{AsJson, json, optional_json};
use super::transaction::{Result, Transaction};
use crate::ledger::observations::{InForce, Kind, Revision};
use crate::policy::{
    Bandit, Change, Latest, Names, Observation, OutcomeSums, Reward, Slot, Snapshot, Totals,
    Valued, WINDOW,
};

/// The latest revision of each observation. It is no view, because SQLite can take its check of a
/// file with a view for a partial one, and then overlooks lost pages.
pub(super) const IN_FORCE: &str = "(SELECT * FROM observations AS it
    WHERE reward IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM observations
        WHERE (bandit, arm, step) = (it.bandit, it.arm, it.step) AND revision > it.revision))";

/// The columns of `totals` from `observations` on, as sums over the ledger.
const SUMS: &str = "count(*), sum(reward > 0.5), total(reward), total(reward * reward),
    count(kept), total(kept), total(kept * kept), total(value) FILTER (WHERE kept IS NOT NULL),
    total(reward) FILTER (WHERE kept IS NOT NULL), count(value) - count(kept),
    total(value) FILTER (WHERE kept IS NULL)";

impl Transaction<'_> {
    /// Loads the observation in force under a caller's key. A reward without a key has none.
    pub fn in_force_for_key(&self, bandit: &Bandit, key: Option<&str>) -> Result<InForce> {
        let sql = format!(
            "SELECT bandit, arm, context, reward, step, kept, value, verdict
                   FROM {IN_FORCE} WHERE key = ? AND +bandit = ?"
        );
        Ok(InForce {
            observations: self.all(&sql, (key, bandit), numbered)?,
            last_steps: [(bandit.clone(), self.last_step(bandit)?)].into(),
        })
    }

    pub(super) fn in_force_for_session(&self, id: Option<i64>) -> Result<InForce> {
        let sql = "SELECT name, steps FROM bandits WHERE name IN (?, ?)";
        Ok(InForce {
            observations: self.observations_of(id)?,
            last_steps: self.all(sql, [Bandit::Harness, Bandit::Lessons], |row| row.try_into())?,
        })
    }

    pub(super) fn observations_of(&self, session: Option<i64>) -> Result<Vec<(u64, Observation)>> {
        let sql = format!(
            "SELECT bandit, arm, context, reward, step, kept, value, verdict
                   FROM {IN_FORCE} WHERE session = ?"
        );
        self.all(&sql, [session], numbered)
    }

    pub(super) fn last_step(&self, bandit: &Bandit) -> Result<u64> {
        let sql = "SELECT coalesce(max(steps), 0) FROM bandits WHERE name = ?";
        self.one(sql, [bandit], |row| row.get(0))
    }

    pub(super) fn append_observation(
        &self,
        Revision { kind, at, change }: &Revision,
    ) -> Result<()> {
        let Some(Observation { slot, .. }) = change.new.as_ref().or(change.old.as_ref()) else {
            return Ok(());
        };
        let (kind, session, key) = match kind {
            Kind::Grade(session) => ("grade", self.session_id(session)?, None),
            Kind::Override(session) => ("override", self.session_id(session)?, None),
            Kind::Reward { key } => ("reward", None, key.as_deref()),
        };
        let is_later_knowledge = change.is_outcome();
        let later_kind = if change.is_verdict() { "check" } else { "outcome" };
        let kind = if is_later_knowledge { later_kind } else { kind };
        let (reward, outcome) = change.new.as_ref().map(|new| (new.reward, new.outcome)).unzip();
        self.execute(
            "INSERT INTO observations VALUES (?1, ?2, ?3,
                 (SELECT count(*) FROM observations WHERE (bandit, arm, step) = (?1, ?2, ?3)),
                 ?4, ?5, ?6,
                 -- Later knowledge keeps the time of its reward.
                 coalesce((SELECT max(at) FROM observations
                           WHERE ?13 AND (bandit, arm, step) = (?1, ?2, ?3)), ?7),
                 ?8, ?9, ?10, ?11, ?12)",
            (
                &slot.bandit,
                &slot.arm,
                change.step,
                kind,
                &slot.context,
                reward,
                at.as_microsecond(),
                session,
                key,
                outcome.flatten().and_then(|it| it.kept),
                outcome.flatten().map(|it| it.value),
                change.new.as_ref().and_then(|new| new.check.as_ref()).map(AsJson),
                is_later_knowledge,
            ),
        )?;
        self.execute(
            "INSERT INTO bandits VALUES (?1, ?2) ON CONFLICT DO UPDATE SET steps = ?2
             WHERE steps < ?2",
            (&slot.bandit, change.step),
        )?;
        self.update_totals(change)
    }

    fn update_totals(&self, change: &Change) -> Result<()> {
        for (Slot { bandit, arm, context }, delta) in change.deltas() {
            let OutcomeSums { known, kept, kept_squares, value, reward, none, none_reward } =
                delta.outcomes;
            let left: i64 = self.one(
                "INSERT INTO totals
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)
                 ON CONFLICT DO UPDATE SET observations = observations + ?4,
                     rewarded = rewarded + ?5, sum = sum + ?6, squares = squares + ?7,
                     known = known + ?8, kept = kept + ?9, kept_squares = kept_squares + ?10,
                     known_value = known_value + ?11, known_reward = known_reward + ?12,
                     none = none + ?13, none_reward = none_reward + ?14
                 RETURNING observations",
                (
                    bandit,
                    arm,
                    context,
                    delta.observations,
                    delta.rewarded,
                    delta.sum,
                    delta.squares,
                    known,
                    kept,
                    kept_squares,
                    value,
                    reward,
                    none,
                    none_reward,
                ),
                |row| row.get(0),
            )?;
            if left == 0 {
                let sql = "DELETE FROM totals WHERE bandit = ? AND arm = ? AND context = ?";
                self.execute(sql, (bandit, arm, context))?;
            }
        }
        Ok(())
    }

    pub fn snapshot(&self, names: &Names) -> Result<Snapshot> {
        let sql = format!(
            "SELECT step, reward, context, value IS NOT NULL AND kept IS NULL
                   FROM {IN_FORCE} WHERE bandit = ? AND arm = ?
                   ORDER BY step DESC LIMIT ?"
        );
        let kept = "SELECT step, kept, context, FALSE
                    FROM observations AS it INDEXED BY observations_with_outcome
                    WHERE bandit = ? AND arm = ? AND kept IS NOT NULL AND NOT EXISTS (
                        SELECT 1 FROM observations
                        WHERE (bandit, arm, step) = (it.bandit, it.arm, it.step)
                        AND revision > it.revision)
                    ORDER BY step DESC LIMIT ?";
        let checks = "SELECT step, context, verdict
                      FROM observations AS it INDEXED BY observations_with_verdict
                      WHERE bandit = ? AND arm = ? AND verdict IS NOT NULL AND NOT EXISTS (
                          SELECT 1 FROM observations
                          WHERE (bandit, arm, step) = (it.bandit, it.arm, it.step)
                          AND revision > it.revision)
                      ORDER BY step DESC LIMIT ?";
        let check = |row: &Row<'_>| Ok((row.get(0)?, row.get(1)?, json(row, 2)?));
        let reward = |row: &Row<'_>| {
            let reward = Reward::new(row.get(0)?, row.get(1)?, row.get_ref(2)?.as_str()?);
            Ok(reward.with_nothing_to_keep(row.get(3)?))
        };
        let latest = self.all("SELECT DISTINCT bandit, arm FROM totals", [], |row| {
            let (bandit, arm): (Bandit, String) = row.try_into()?;
            let latest = |sql| self.all(sql, (&bandit, &arm, WINDOW), reward);
            let checks = self.all(checks, (&bandit, &arm, WINDOW), check)?;
            Ok(Latest { rewards: latest(&sql)?, kept: latest(kept)?, checks, bandit, arm })
        })?;
        let totals = [self.net_totals(names)?, self.imported_totals()?].concat();
        Ok(Snapshot { totals, latest, fixes: self.fixes()? })
    }

    /// One bandit's evidence from `since` on. What was imported has no dates, and is left out.
    pub fn snapshot_since(
        &self,
        bandit: &Bandit,
        since: Timestamp,
        names: &Names,
    ) -> Result<Snapshot> {
        let sql = format!(
            "SELECT bandit, arm, context, {SUMS} FROM {IN_FORCE}
             WHERE bandit = ? AND at >= ? GROUP BY arm, context"
        );
        let mut totals: Vec<_> = self.all(&sql, (bandit, since.as_microsecond()), slot_totals)?;
        totals.extend(self.counted_twice(&totals, since.as_microsecond(), names)?);
        Ok(Snapshot { totals, ..Snapshot::default() })
    }

    /// The ledger's totals, with each session counted once for each canonical arm.
    pub(super) fn net_totals(&self, names: &Names) -> Result<Vec<(Slot, Totals)>> {
        let mut totals = self.totals()?;
        totals.extend(self.counted_twice(&totals, i64::MIN, names)?);
        Ok(totals)
    }

    /// What to take back where one session taught two lessons that now have one name.
    fn counted_twice(
        &self,
        totals: &[(Slot, Totals)],
        since: i64,
        names: &Names,
    ) -> Result<Vec<(Slot, Totals)>> {
        let mut spellings: BTreeMap<String, Vec<&String>> = BTreeMap::new();
        for (slot, _) in totals.iter().filter(|(slot, _)| slot.bandit == Bandit::Lessons) {
            spellings.entry(names.lesson(&slot.arm)).or_default().push(&slot.arm);
        }
        let mut surplus = Vec::new();
        for arms in spellings.values().filter(|arms| names.joins(arms)) {
            let sql = format!(
                "SELECT bandit, arm, context, {SUMS} FROM (
                     SELECT *, row_number() OVER (PARTITION BY step) AS copy
                     FROM {IN_FORCE}
                     WHERE bandit = ? AND at >= ? AND arm IN (SELECT value FROM json_each(?)))
                 WHERE copy > 1 GROUP BY arm, context"
            );
            let copies: Vec<_> =
                self.all(&sql, (Bandit::Lessons, since, AsJson(arms)), slot_totals)?;
            surplus.extend(
                copies.into_iter().map(|(slot, totals)| (slot, Totals::default() - totals)),
            );
        }
        Ok(surplus)
    }

    pub(super) fn totals(&self) -> Result<Vec<(Slot, Totals)>> {
        self.all("SELECT * FROM totals", [], slot_totals)
    }
}

fn slot(row: &Row<'_>) -> Result<Slot> {
    Ok(Slot { bandit: row.get(0)?, arm: row.get(1)?, context: row.get(2)? })
}

pub(super) fn numbered(row: &Row<'_>) -> Result<(u64, Observation)> {
    let (kept, value): (_, Option<f64>) = (row.get(5)?, row.get(6)?);
    let outcome = value.map(|value| Valued { kept, value });
    Ok((
        row.get(4)?,
        Observation {
            slot: slot(row)?,
            reward: row.get(3)?,
            outcome,
            check: optional_json(row, 7)?,
        },
    ))
}

fn slot_totals(row: &Row<'_>) -> Result<(Slot, Totals)> {
    let mut totals = Totals::observed(row.get(3)?, row.get(4)?, row.get(5)?, row.get(6)?);
    totals.outcomes = OutcomeSums {
        known: row.get(7)?,
        kept: row.get(8)?,
        kept_squares: row.get(9)?,
        value: row.get(10)?,
        reward: row.get(11)?,
        none: row.get(12)?,
        none_reward: row.get(13)?,
    };
    Ok((slot(row)?, totals))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Durability, Store};

    /// `verify` sums as the writer does, so only this shows a fault in what they share.
    #[test]
    fn the_totals_are_what_sql_sums_over_the_observations_in_force() {
        let folder = tempfile::tempdir().unwrap();
        let at = Timestamp::now();
        let mut store = Store::open(&folder.path().join("store"), at).unwrap();
        let slot = Slot { bandit: Bandit::Harness, arm: "a:b".into(), context: String::new() };
        let seen = |reward, outcome: Option<(Option<f64>, f64)>| {
            let outcome = outcome.map(|(kept, value)| Valued { kept, value });
            Some(Observation { slot: slot.clone(), reward, outcome, check: None })
        };
        let changes = [
            (1, None, seen(0.6, None)),
            (2, None, seen(0.5, None)),
            (3, None, seen(0.25, Some((None, 0.25)))),
            (4, None, seen(0.9, Some((Some(1.0), 0.9)))),
            (1, seen(0.6, None), seen(0.6, Some((Some(0.3), 0.2)))),
            (4, seen(0.9, Some((Some(1.0), 0.9))), None),
        ];
        let work = |transaction: &Transaction<'_>| {
            for (step, old, new) in changes {
                let kind = Kind::Reward { key: None };
                let change = Change { step, old, new };
                transaction.append_observation(&Revision { kind, at, change })?;
            }
            let sql = format!("SELECT bandit, arm, context, {SUMS} FROM {IN_FORCE}");
            Result::Ok((transaction.totals()?, transaction.one(&sql, [], slot_totals)?.1))
        };
        let (stored, summed) = store.write(Durability::Derived, work).unwrap();
        assert_eq!((summed.observations, summed.outcomes.known, summed.outcomes.none), (3, 1, 1));
        assert!(stored[0].1.agrees_with(summed), "{stored:?} {summed:?}");
        assert!(store.read(|transaction| transaction.verify()).unwrap().ok);
    }
}
