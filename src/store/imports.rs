//! Evidence and history that came from gptme-sessions, and what an export is made from.

use std::path::Path;

use jiff::Timestamp;
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::sql::time;
use super::{Entry, Ledger, Result, Score, SessionKey};
use crate::exchange::{
    Cargo, Holdings, IMPORTED_EPOCH, IMPORTED_JUDGE, Import, Outcome, PastSession,
};
use crate::policy::{Names, Slot, Totals};

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Imported {
    /// The numbers are the file's, under canonical names.
    Evidence {
        bandit: String,
        outcome: Outcome,
        arms: usize,
        observations: i64,
    },
    History {
        sessions: usize,
        added: usize,
        scores: usize,
    },
}

impl Ledger<'_> {
    pub fn import(&mut self, cargo: Cargo, names: &Names, now: Timestamp) -> Result<Imported> {
        match cargo {
            Cargo::Evidence(import) => Ok(Imported::Evidence {
                outcome: self.import_evidence(&import, names)?,
                arms: import.arms(names).len(),
                observations: sum_of(&import).observations,
                bandit: import.bandit,
            }),
            Cargo::History(all) => {
                let scores = all.iter().filter(|session| session.score.is_some()).count();
                let (sessions, mut added) = (all.len(), 0);
                for session in all {
                    added += usize::from(self.import_session(session, now)?);
                }
                Ok(Imported::History { sessions, added, scores })
            }
        }
    }

    fn import_evidence(&mut self, import: &Import, names: &Names) -> Result<Outcome> {
        let earlier = self.imports()?.into_iter().filter(|(_, old)| old.bandit == import.bandit);
        let mut versions = earlier.filter_map(|(id, old)| Some((id, import.after(&old, names)?)));
        let outcome = match versions.next() {
            Some((id, Outcome::Replaced)) => {
                self.execute("DELETE FROM imports WHERE id = ?", [id])?;
                Outcome::Replaced
            }
            Some((_, outcome)) => return Ok(outcome),
            None if self.is_own_export(import, names)? => return Ok(Outcome::OwnExport),
            None => Outcome::Added,
        };
        let all = sum_of(import);
        let [created, updated] =
            [import.created, import.updated].map(|time| time.map(|time| time.as_microsecond()));
        let id: i64 = self.one(
            "INSERT INTO imports VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            (
                &import.bandit,
                &import.file,
                created,
                updated,
                import.sessions,
                all.observations,
                all.sum,
                all.weight(),
            ),
            |row| row.get(0),
        )?;
        for (Slot { arm, context, .. }, totals) in &import.totals {
            let Totals { observations, rewarded, sum, .. } = totals;
            self.execute(
                "INSERT INTO imported_totals VALUES (?, ?, ?, ?, ?, ?, ?)",
                (id, arm, context, observations, rewarded, sum, totals.weight()),
            )?;
        }
        Ok(outcome)
    }

    /// One bandit's export may still seed another that is empty.
    fn is_own_export(&self, import: &Import, names: &Names) -> Result<bool> {
        Ok(import.created == Some(self.created()?)
            && !self.holdings(&import.bandit, names)?.totals.is_empty())
    }

    /// A session that we read ourselves only gains the score. Returns whether it was new.
    fn import_session(&mut self, past: PastSession, now: Timestamp) -> Result<bool> {
        let PastSession { record, score, reason } = past;
        let known = match self.entry_of_log(Path::new(&record.log))? {
            None => self.entry(&SessionKey::of(&record))?,
            read => read,
        };
        let is_new = known.is_none();
        let entry = match known.filter(|entry| entry.epoch != IMPORTED_EPOCH) {
            Some(own) => own,
            None => {
                let entry = Entry { record, counted: false, epoch: IMPORTED_EPOCH, report: None };
                self.save_entry(&entry)?;
                entry
            }
        };
        if let Some(score) = score {
            let score = Score { judge: IMPORTED_JUDGE.to_owned(), prompt: None, score, reason };
            self.save_score(&SessionKey::of(&entry.record), &score, now)?;
        }
        Ok(is_new)
    }

    fn entry_of_log(&self, log: &Path) -> Result<Option<Entry>> {
        match self.thread_at(log)?.or(self.thread_at(&log.with_added_extension("zst"))?) {
            Some(thread) => self.entry(&self.root_of(&thread)?),
            None => Ok(None),
        }
    }

    fn imports(&self) -> Result<Vec<(i64, Import)>> {
        let sql = "SELECT id, bandit, file, created, updated, sessions FROM imports ORDER BY id";
        self.all(sql, [], |row| {
            let (id, bandit): (i64, String) = (row.get(0)?, row.get(1)?);
            let totals = self.all(
                "SELECT arm, context, observations, rewarded, sum, weight
                 FROM imported_totals WHERE import = ?",
                [id],
                |row| {
                    let (arm, context, observations, rewarded, sum, weight) = row.try_into()?;
                    let slot = Slot { bandit: bandit.clone(), arm, context };
                    Ok((slot, Totals::imported(observations, rewarded, sum, weight)))
                },
            )?;
            let (created, updated) = (optional_time(row, 3)?, optional_time(row, 4)?);
            let (file, sessions) = (row.get(2)?, row.get(5)?);
            Ok((id, Import { bandit, file, created, updated, sessions, totals }))
        })
    }

    pub(super) fn imported_totals(&self) -> Result<Vec<(Slot, Totals)>> {
        Ok(self.imports()?.into_iter().flat_map(|(_, import)| import.totals).collect())
    }

    /// The imports whose rows no longer add up to what their files held.
    pub(super) fn imports_at_odds(&self) -> Result<Vec<String>> {
        let mut problems = Vec::new();
        for (id, import) in self.imports()? {
            let held = sum_of(&import);
            let sql = "SELECT observations, sum, weight FROM imports WHERE id = ?";
            let (observations, sum, weight) = self.one(sql, [id], |row| row.try_into())?;
            let given = Totals::imported(observations, held.rewarded, sum, weight);
            if !held.agrees_with(given) {
                let Import { bandit, file, .. } = import;
                problems.push(format!("{bandit}: the store holds {held} from {file}, not {given}"));
            }
        }
        Ok(problems)
    }

    pub fn holdings(&self, bandit: &str, names: &Names) -> Result<Holdings> {
        let sql =
            "SELECT count(DISTINCT coalesce(session, -step)) FROM observations WHERE bandit = ?";
        let mut sessions: i64 = self.one(sql, [bandit], |row| row.get(0))?;
        let mut totals = Vec::new();
        for (slot, own) in
            self.net_totals(names)?.into_iter().filter(|(slot, _)| slot.bandit == bandit)
        {
            let sql = "SELECT at FROM observations WHERE bandit = ? AND arm = ? ORDER BY step DESC";
            let updated = self.optional(sql, (bandit, &slot.arm), |row| time(row, 0))?;
            totals.push((slot, own, updated));
        }
        for (_, import) in self.imports()?.into_iter().filter(|(_, old)| old.bandit == bandit) {
            sessions += import.sessions;
            totals
                .extend(import.totals.into_iter().map(|(slot, sums)| (slot, sums, import.updated)));
        }
        Ok(Holdings { created: self.created()?, sessions, totals })
    }

    fn created(&self) -> Result<Timestamp> {
        self.one("SELECT created FROM store", [], |row| time(row, 0))
    }
}

fn sum_of(import: &Import) -> Totals {
    import.totals.values().copied().sum()
}

fn optional_time(row: &Row<'_>, column: usize) -> Result<Option<Timestamp>> {
    row.get::<_, Option<i64>>(column)?.map(|_| time(row, column)).transpose()
}
