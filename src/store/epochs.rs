//! Each harness's epochs, and the line between history and what counts.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::sql::{AsJson, json, time};
use super::{Ledger, Result};

impl Ledger<'_> {
    /// What decides the harness's grades in its present epoch, if the store has met it.
    pub fn grader(&self, harness: &str) -> Result<Option<Value>> {
        self.optional(
            "SELECT grader FROM epochs WHERE harness = ? ORDER BY epoch DESC LIMIT 1",
            [harness],
            |row| json(row, 0),
        )
    }

    /// Every harness that the store has met, with its present epoch.
    pub fn epochs(&self) -> Result<BTreeMap<String, u32>> {
        self.all("SELECT harness, max(epoch) FROM epochs GROUP BY harness", [], |row| {
            row.try_into()
        })
    }

    pub fn epoch_number(&self, harness: &str) -> Result<u32> {
        let sql = "SELECT coalesce(max(epoch), 1) FROM epochs WHERE harness = ?";
        self.one(sql, [harness], |row| row.get(0))
    }

    pub fn open_epoch(
        &mut self,
        harness: &str,
        grader: &Value,
        note: Option<&str>,
        now: Timestamp,
    ) -> Result<u32> {
        self.one(
            "INSERT INTO epochs VALUES (
                 ?1, (SELECT coalesce(max(epoch), 0) + 1 FROM epochs WHERE harness = ?1), ?2, ?3, ?4,
                 coalesce((SELECT steps FROM bandits WHERE name = 'harness'), 0))
             RETURNING epoch",
            (harness, now.as_microsecond(), AsJson(grader), note),
            |row| row.get(0),
        )
    }

    /// The harness bandit's step at each harness's latest fix.
    pub fn fixes(&self) -> Result<BTreeMap<String, u64>> {
        let sql = "SELECT harness, max(after_step) FROM epochs WHERE epoch > 1 GROUP BY harness";
        self.all(sql, [], |row| row.try_into())
    }

    /// If the clock now stands before the store's creation, what happens from here on is no history.
    pub fn count_from_no_later_than(&mut self, time: Timestamp) -> Result<()> {
        self.execute("UPDATE store SET created = ?1 WHERE created > ?1", [time.as_microsecond()])
            .map(drop)
    }

    pub fn set_backfill(&mut self, backfill: bool) -> Result<()> {
        self.execute("UPDATE store SET backfill = ?", [backfill]).map(drop)
    }

    /// Sessions that ended before this are history. `None` if the store was told to backfill.
    pub fn counts_from(&self) -> Result<Option<Timestamp>> {
        self.optional("SELECT created FROM store WHERE NOT backfill", [], |row| time(row, 0))
    }
}
