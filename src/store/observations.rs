//! The ledger proper: observations, and the totals that are kept in step with them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::Row;

use super::sql::AsJson;
use super::{Ledger, Result};
use crate::policy::names::LESSON_BANDIT;
use crate::policy::{Change, Latest, Names, Observation, Reward, Slot, Snapshot, Totals, WINDOW};

impl Ledger<'_> {
    /// Adds a caller's observation, or replaces the one with the same key.
    pub fn reward(&mut self, new: Observation, key: Option<&str>, now: Timestamp) -> Result<()> {
        let earlier = self.optional(
            "SELECT bandit, arm, context, reward, step FROM observations
             INDEXED BY observations_by_key WHERE bandit = ? AND key = ?",
            (&new.slot.bandit, key),
            numbered,
        )?;
        match earlier {
            Some((step, old)) => self.revise(step, old, new),
            None => {
                let step = self.next_step(&new.slot.bandit)?;
                self.append(step, new, now, None, key)
            }
        }
    }

    pub(super) fn replace_observations(
        &mut self,
        session: i64,
        wanted: Vec<Observation>,
        at: Timestamp,
    ) -> Result<()> {
        let mut stored = self.observations_of(session)?;
        let mut steps: BTreeMap<String, u64> =
            stored.iter().map(|(step, old)| (old.slot.bandit.clone(), *step)).collect();
        let slots =
            stored.iter().map(|(_, old)| old).chain(&wanted).map(|observation| &observation.slot);
        self.lesson_sets.push(
            slots
                .filter(|slot| slot.bandit == LESSON_BANDIT)
                .map(|slot| slot.arm.clone())
                .collect(),
        );
        let mut unmatched = Vec::new();
        let mut take = |matches: &dyn Fn(&Slot) -> bool| {
            stored.iter().position(|(_, old)| matches(&old.slot)).map(|at| stored.remove(at))
        };
        for new in wanted {
            match take(&|slot| slot.bandit == new.slot.bandit && slot.arm == new.slot.arm) {
                Some((step, old)) => self.revise(step, old, new)?,
                None => unmatched.push(new),
            }
        }
        for new in unmatched {
            match take(&|slot| slot.bandit == new.slot.bandit) {
                Some((step, old)) => self.revise(step, old, new)?,
                None => {
                    // A session is one step of a bandit, however many of its arms it teaches.
                    let step = match steps.get(&new.slot.bandit) {
                        Some(&step) => step,
                        None => self.next_step(&new.slot.bandit)?,
                    };
                    steps.insert(new.slot.bandit.clone(), step);
                    self.append(step, new, at, Some(session), None)?;
                }
            }
        }
        for (step, old) in stored {
            let sql = "DELETE FROM observations WHERE bandit = ? AND arm = ? AND step = ?";
            self.execute(sql, (&old.slot.bandit, &old.slot.arm, step))?;
            self.account(Change { step, old: Some(old), new: None })?;
        }
        Ok(())
    }

    pub(super) fn observations_of(&self, session: i64) -> Result<Vec<(u64, Observation)>> {
        let sql = "SELECT bandit, arm, context, reward, step FROM observations
                   INDEXED BY observations_by_session WHERE session = ?";
        self.all(sql, [session], numbered)
    }

    fn next_step(&self, bandit: &str) -> Result<u64> {
        let sql = "INSERT INTO bandits VALUES (?, 1)
                   ON CONFLICT DO UPDATE SET steps = steps + 1 RETURNING steps";
        self.one(sql, [bandit], |row| row.get(0))
    }

    fn append(
        &mut self,
        step: u64,
        new: Observation,
        at: Timestamp,
        session: Option<i64>,
        key: Option<&str>,
    ) -> Result<()> {
        let Slot { bandit, arm, context } = &new.slot;
        self.execute(
            "INSERT INTO observations VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (bandit, arm, step, context, new.reward, at.as_microsecond(), session, key),
        )?;
        self.account(Change { step, old: None, new: Some(new) })
    }

    fn revise(&mut self, step: u64, old: Observation, new: Observation) -> Result<()> {
        if old == new {
            return Ok(());
        }
        self.execute(
            "UPDATE observations SET arm = ?, context = ?, reward = ?
             WHERE bandit = ? AND arm = ? AND step = ?",
            (&new.slot.arm, &new.slot.context, new.reward, &old.slot.bandit, &old.slot.arm, step),
        )?;
        self.account(Change { step, old: Some(old), new: Some(new) })
    }

    fn account(&mut self, change: Change) -> Result<()> {
        for (Slot { bandit, arm, context }, delta) in change.deltas() {
            let left: i64 = self.one(
                "INSERT INTO totals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                 ON CONFLICT DO UPDATE SET observations = observations + ?4,
                     rewarded = rewarded + ?5, sum = sum + ?6, squares = squares + ?7
                 RETURNING observations",
                (
                    bandit,
                    arm,
                    context,
                    delta.observations,
                    delta.rewarded,
                    delta.sum,
                    delta.squares,
                ),
                |row| row.get(0),
            )?;
            if left == 0 {
                let sql = "DELETE FROM totals WHERE bandit = ? AND arm = ? AND context = ?";
                self.execute(sql, (bandit, arm, context))?;
            }
        }
        self.changes.push(change);
        Ok(())
    }

    pub fn snapshot(&self, names: &Names) -> Result<Snapshot> {
        let sql = "SELECT step, reward, context FROM observations WHERE bandit = ? AND arm = ?
                   ORDER BY step DESC LIMIT ?";
        let reward =
            |row: &Row<'_>| Ok(Reward::new(row.get(0)?, row.get(1)?, row.get_ref(2)?.as_str()?));
        let latest = self.all("SELECT DISTINCT bandit, arm FROM totals", [], |row| {
            let (bandit, arm): (String, String) = row.try_into()?;
            Ok(Latest { rewards: self.all(sql, (&bandit, &arm, WINDOW), reward)?, bandit, arm })
        })?;
        let totals = [self.net_totals(names)?, self.imported_totals()?].concat();
        Ok(Snapshot { totals, latest, fixes: self.fixes()? })
    }

    /// The ledger's totals, with each session counted once for each canonical arm.
    pub(super) fn net_totals(&self, names: &Names) -> Result<Vec<(Slot, Totals)>> {
        let mut totals = self.totals()?;
        totals.extend(self.counted_twice(&totals, names)?);
        Ok(totals)
    }

    /// What to take back where one session taught two lessons that now have one name.
    fn counted_twice(
        &self,
        totals: &[(Slot, Totals)],
        names: &Names,
    ) -> Result<Vec<(Slot, Totals)>> {
        let mut spellings: BTreeMap<String, Vec<&String>> = BTreeMap::new();
        for (slot, _) in totals.iter().filter(|(slot, _)| slot.bandit == LESSON_BANDIT) {
            spellings.entry(names.lesson(&slot.arm)).or_default().push(&slot.arm);
        }
        let mut surplus = Vec::new();
        for arms in spellings.values().filter(|arms| names.joins(arms)) {
            surplus.append(&mut self.all(
                "SELECT bandit, arm, context, 1 - count(*), (1 - count(*)) * (reward > 0.5),
                        (1 - count(*)) * reward, (1 - count(*)) * reward * reward
                 FROM observations WHERE bandit = ? AND arm IN (SELECT value FROM json_each(?))
                 GROUP BY step HAVING count(*) > 1",
                (LESSON_BANDIT, AsJson(arms)),
                slot_totals,
            )?);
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

fn numbered(row: &Row<'_>) -> Result<(u64, Observation)> {
    Ok((row.get(4)?, Observation { slot: slot(row)?, reward: row.get(3)? }))
}

pub(super) fn slot_totals(row: &Row<'_>) -> Result<(Slot, Totals)> {
    let totals = Totals::observed(row.get(3)?, row.get(4)?, row.get(5)?, row.get(6)?);
    Ok((slot(row)?, totals))
}
