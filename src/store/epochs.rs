//! Each harness's epochs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::sql::{AsJson, json};
use super::transaction::{Result, Transaction};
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
}
