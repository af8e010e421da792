//! Rebuilds the posteriors from the ledger, and compares them with the ones in use.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;

use super::observations::numbered;
use super::sessions::{ENTRY, entry};
use super::transaction::{Result, Transaction};
use crate::ledger::Entry;
use crate::policy::{Observation, Slot, Totals};

/// The check of the file looks rows up in indexes that the usual 2 MiB of pages cannot hold.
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
        let mut problems = self.damage()?;

        let stored: BTreeMap<Slot, Totals> = self.totals()?.into_iter().collect();
        let (rebuilt, checksum) = self.replay()?;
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
        if checksum != self.checksum_of_sessions()? {
            problems.append(&mut self.sessions_at_odds()?);
        }
        problems.append(&mut self.imports_at_odds()?);
        let unvalued = "SELECT DISTINCT bandit || ' arm ' || arm || ': an outcome has no value'
                        FROM observations
            NOT INDEXED WHERE kept IS NOT NULL AND value IS NULL";
        problems.append(&mut self.all(unvalued, [], |row| row.get(0))?);
        let miscounted = "SELECT DISTINCT harness || ': its sessions are miscounted' FROM (
                SELECT harness, epoch, status, counted, grade IS NOT NULL AS has_grade,
                1 AS sessions FROM sessions
                UNION ALL SELECT harness, epoch, status, counted, has_grade, -sessions
                FROM session_counts)
            GROUP BY harness, epoch, status, counted, has_grade HAVING sum(sessions) != 0";
        problems.append(&mut self.all(miscounted, [], |row| row.get(0))?);
        problems.append(&mut self.miscounted_tasks()?);
        let imported = self.imported_totals()?.into_iter().map(|(_, totals)| totals);
        let observations = rebuilt.into_values().chain(imported).sum::<Totals>().observations;
        Ok(Verification { ok: problems.is_empty(), observations, problems })
    }

    /// Sums the ledger in the order in which it is stored, which needs no lookup and no sorting.
    fn replay(&self) -> Result<(BTreeMap<Slot, Totals>, Checksum)> {
        // The other columns come from the row that has the maximum.
        let sql = "SELECT bandit, arm, context, reward, step, kept, value, verdict, session,
                       max(revision)
                   FROM observations GROUP BY bandit, arm, step HAVING reward IS NOT NULL";
        let mut totals = BTreeMap::<Slot, Totals>::new();
        let mut checksum = Checksum::default();
        self.all::<(), ()>(sql, [], |row| {
            let (_, observation) = numbered(row)?;
            if let Some(session) = row.get(8)? {
                checksum.add(session, &observation);
            }
            let one = Totals::of(&observation, 1);
            *totals.entry(observation.slot).or_default() += one;
            Ok(())
        })?;
        Ok((totals, checksum))
    }

    fn checksum_of_sessions(&self) -> Result<Checksum> {
        let mut checksum = Checksum::default();
        self.each_entry_with_id(|id, entry| {
            for observation in entry.observations().iter() {
                checksum.add(id, observation);
            }
            Ok(())
        })?;
        Ok(checksum)
    }

    fn sessions_at_odds(&self) -> Result<Vec<String>> {
        let mut problems = Vec::new();
        self.each_entry_with_id(|id, entry| {
            let record = &entry.record;
            let expected = entry.observations();
            let found = self.observations_of(Some(id))?;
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

    fn each_entry_with_id(&self, mut visit: impl FnMut(i64, Entry) -> Result<()>) -> Result<()> {
        let sql = format!("SELECT {ENTRY}, id FROM sessions");
        self.all(&sql, [], |row| visit(row.get(6)?, entry(row)?))
    }
}

/// A sum over which session taught what, in any order. As long as the ledger and the sessions give
/// the same sum, no session's observations have to be looked up.
#[derive(Default, PartialEq, Eq)]
struct Checksum(u64);

impl Checksum {
    fn add(&mut self, session: i64, observation: &Observation) {
        let Observation { slot, reward, outcome, check } = observation;
        let check = check.as_ref().map(|it| {
            (it.passed, &it.failed_before, it.cost.map(f64::to_bits), it.kept.map(f64::to_bits))
        });
        let outcome = outcome.map(|it| (it.kept.map(f64::to_bits), it.value.to_bits()));
        let mut hasher = DefaultHasher::new();
        (session, slot.bandit.name(), &slot.arm, &slot.context, reward.to_bits(), outcome, check)
            .hash(&mut hasher);
        self.0 = self.0.wrapping_add(hasher.finish());
    }
}
