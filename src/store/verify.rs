//! Rebuilds the posteriors from the ledger, and compares them with the ones in use.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::observations::{SUMS, slot_totals};
use super::sessions::{ENTRY, entry};
use super::{Result, Transaction};
use crate::policy::{Slot, Totals};

/// The checks move through every arm's part of each index at once, which SQLite's usual 2 MiB of
/// pages cannot hold.
const CACHE_KIB: i64 = 32 << 10;

#[derive(Debug, Serialize)]
pub struct Verification {
    pub ok: bool,
    pub observations: i64,
    pub problems: Vec<String>,
}

impl Transaction<'_> {
    pub fn verify(&self) -> Result<Verification> {
        self.db.pragma_update(None, "cache_size", -CACHE_KIB)?;
        let mut problems: Vec<String> = self.all("PRAGMA integrity_check", [], |row| row.get(0))?;
        problems.retain(|finding| finding != "ok");

        let stored: BTreeMap<Slot, Totals> = self.totals()?.into_iter().collect();
        let rebuilt: BTreeMap<Slot, Totals> = self.all(
            &format!(
                "SELECT bandit, arm, context, {SUMS} FROM observations_in_force GROUP BY 1, 2, 3"
            ),
            [],
            slot_totals,
        )?;
        for slot in stored.keys().chain(rebuilt.keys()).collect::<BTreeSet<_>>() {
            let [stored, rebuilt] =
                [&stored, &rebuilt].map(|all| all.get(slot).copied().unwrap_or_default());
            if !stored.agrees_with(rebuilt) {
                problems.push(format!(
                    "{} arm {}: the posterior holds {stored}, but the ledger gives {rebuilt}",
                    slot.bandit, slot.arm
                ));
            }
        }
        problems.append(&mut self.sessions_at_odds()?);
        problems.append(&mut self.imports_at_odds()?);
        let miscounted = "SELECT DISTINCT harness || ': its sessions are miscounted' FROM (
                SELECT harness, epoch, status, counted, grade IS NOT NULL AS has_grade, 1 AS sessions FROM sessions
                UNION ALL SELECT harness, epoch, status, counted, has_grade, -sessions FROM session_counts)
            GROUP BY harness, epoch, status, counted, has_grade HAVING sum(sessions) != 0";
        problems.append(&mut self.all(miscounted, [], |row| row.get(0))?);
        let imported = self.imported_totals()?.into_iter().map(|(_, totals)| totals);
        let observations = rebuilt.into_values().chain(imported).sum::<Totals>().observations;
        Ok(Verification { ok: problems.is_empty(), observations, problems })
    }

    fn sessions_at_odds(&self) -> Result<Vec<String>> {
        let mut problems = Vec::new();
        self.all::<(), ()>(&format!("SELECT {ENTRY}, id FROM sessions"), [], |row| {
            let entry = entry(row)?;
            let (record, expected) = (&entry.record, entry.observations());
            let found = self.observations_of(row.get("id")?)?;
            let agrees = found.len() == expected.len()
                && expected.iter().all(|wanted| found.iter().any(|(_, stored)| stored == wanted));
            if !agrees {
                problems.push(format!(
                    "{} session {}: its grade and its observations differ",
                    record.harness, record.session
                ));
            }
            Ok(())
        })?;
        Ok(problems)
    }
}
