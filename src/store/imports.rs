//! Evidence and history that came from gptme-sessions, and what an export is made from.

use super::observations::IN_FORCE;
use super::sql::{AsJson, json, optional_time, time};
use super::transaction::{Result, Transaction};
use crate::ledger::imports::{BanditTotals, Import};
use crate::policy::{Bandit, Names, Slot, Totals};
use crate::sessions::SessionKey;

impl Transaction<'_> {
    pub(super) fn save_import(&self, import: &Import, replaces: Option<i64>) -> Result<()> {
        self.execute("DELETE FROM imports WHERE id = ?", [replaces])?;
        let all = import.sum();
        let [created, updated] =
            [import.created, import.updated].map(|time| time.map(|time| time.as_microsecond()));
        let id: i64 = self.one(
            "INSERT INTO imports VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            (
                &import.bandit,
                &import.file,
                created,
                updated,
                import.sessions,
                all.observations,
                all.sum,
                all.weight(),
                AsJson(&import.extras),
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
        Ok(())
    }

    /// The imported sessions that name this log, whether or not it has been compressed since.
    pub(super) fn imported_sessions_at(&self, log: &str) -> Result<Vec<SessionKey>> {
        let sql = "SELECT harness, session FROM sessions WHERE epoch = 0 AND record ->> 'log' = ?";
        self.all(sql, [log.strip_suffix(".zst").unwrap_or(log)], super::sql::key)
    }

    pub(super) fn replace_imported(&self, imported: &SessionKey, by: &SessionKey) -> Result<()> {
        self.execute(
            "UPDATE OR IGNORE scores SET session = ?, harness = ? WHERE session = ?",
            (self.session_id(by)?, &by.harness, self.session_id(imported)?),
        )?;
        self.forget_session(imported)
    }

    /// Loads the imports into one bandit, each with its id.
    pub fn imports_into(&self, bandit: &Bandit) -> Result<Vec<(i64, Import)>> {
        Ok(self.imports()?.into_iter().filter(|(_, import)| import.bandit == *bandit).collect())
    }

    fn imports(&self) -> Result<Vec<(i64, Import)>> {
        let sql =
            "SELECT id, bandit, file, created, updated, sessions, extras FROM imports ORDER BY id";
        self.all(sql, [], |row| {
            let (id, bandit): (i64, Bandit) = (row.get(0)?, row.get(1)?);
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
            let created = optional_time(row, 3)?;
            let updated = optional_time(row, 4)?;
            let file = row.get(2)?;
            let sessions = row.get(5)?;
            Ok((
                id,
                Import { bandit, file, created, updated, sessions, totals, extras: json(row, 6)? },
            ))
        })
    }

    pub(super) fn imported_totals(&self) -> Result<Vec<(Slot, Totals)>> {
        Ok(self.imports()?.into_iter().flat_map(|(_, import)| import.totals).collect())
    }

    /// The imports whose rows no longer add up to what their files held.
    pub(super) fn imports_at_odds(&self) -> Result<Vec<String>> {
        let mut problems = Vec::new();
        for (id, import) in self.imports()? {
            let held = import.sum();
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

    pub fn bandit_totals(&self, bandit: &Bandit, names: &Names) -> Result<BanditTotals> {
        let sql = &format!(
            "SELECT count(DISTINCT coalesce(session, -step)) FROM {IN_FORCE}
                   WHERE bandit = ?"
        );
        let mut sessions: i64 = self.one(sql, [bandit], |row| row.get(0))?;
        let mut totals = Vec::new();
        for (slot, own) in
            self.net_totals(names)?.into_iter().filter(|(slot, _)| slot.bandit == *bandit)
        {
            let sql = &format!(
                "SELECT at FROM {IN_FORCE} WHERE bandit = ? AND arm = ?
                       ORDER BY step DESC"
            );
            let updated = self.optional(sql, (bandit, &slot.arm), |row| time(row, 0))?;
            totals.push((slot, own, updated));
        }
        let mut extras = Vec::new();
        for (_, import) in self.imports_into(bandit)? {
            extras.push(import.extras);
            sessions += import.sessions;
            totals
                .extend(import.totals.into_iter().map(|(slot, sums)| (slot, sums, import.updated)));
        }
        Ok(BanditTotals {
            bandit: bandit.clone(),
            extras,
            created: self.origin()?.created,
            sessions,
            totals,
        })
    }
}
