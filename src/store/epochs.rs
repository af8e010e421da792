//! Each harness's epochs, and the line between history and what counts.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::sql::{AsJson, json, time};
use super::{Result, Transaction};
use crate::ledger::epochs::Epoch;
use crate::policy::Bandit;

impl Transaction<'_> {
    /// Every harness that the store has met, with its present epoch.
    pub fn epochs(&self) -> Result<BTreeMap<String, Epoch>> {
        self.all("SELECT harness, max(epoch), grader FROM epochs GROUP BY harness", [], |row| {
            Ok((row.get(0)?, Epoch { number: row.get(1)?, grader: json(row, 2)? }))
        })
    }

    pub fn epoch(&self, harness: &str) -> Result<Option<u32>> {
        self.one("SELECT max(epoch) FROM epochs WHERE harness = ?", [harness], |row| row.get(0))
    }

    pub(super) fn open_epoch(
        &self,
        harness: &str,
        epoch: u32,
        grader: &Value,
        note: Option<&str>,
        is_fix: bool,
        now: Timestamp,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO epochs VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                harness,
                epoch,
                now.as_microsecond(),
                AsJson(grader),
                note,
                self.last_step(&Bandit::Harness)?,
                is_fix,
            ),
        )
    }

    /// The harness bandit's step at each harness's latest fix.
    pub fn fixes(&self) -> Result<BTreeMap<String, u64>> {
        let sql = "SELECT harness, max(after_step) FROM epochs WHERE is_fix GROUP BY harness";
        self.all(sql, [], |row| row.try_into())
    }

    pub(super) fn count_from_no_later_than(&self, time: Timestamp) -> Result<()> {
        let sql = "UPDATE store SET clock_set_back = iif(?1 < created, min(?1, coalesce(clock_set_back, ?1)), NULL)";
        self.execute(sql, [time.as_microsecond()])
    }

    /// When the store was created, by the clock as it goes `now`.
    pub(super) fn history_line(&self, now: Timestamp) -> Result<Timestamp> {
        let sql =
            "SELECT iif(?1 < created, min(?1, coalesce(clock_set_back, ?1)), created) FROM store";
        self.one(sql, [now.as_microsecond()], |row| time(row, 0))
    }

    pub fn try_writing(&self) -> Result<()> {
        self.execute("UPDATE store SET trial_writes = trial_writes + 1", [])
    }

    pub(super) fn set_backfill(&self, backfill: bool) -> Result<()> {
        self.execute("UPDATE store SET backfill = ?", [backfill])
    }

    /// Sessions that ended before this are history. `None` if the store was told to backfill.
    pub fn counts_from(&self, now: Timestamp) -> Result<Option<Timestamp>> {
        let backfills: bool = self.one("SELECT backfill FROM store", [], |row| row.get(0))?;
        (!backfills).then(|| self.history_line(now)).transpose()
    }
}
