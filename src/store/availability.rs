//! Provider errors, recoveries and disabled arms.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::sql::{AsJson, before, json, optional_time, time};
use super::transaction::{Result, Transaction};
use crate::policy::Settings;
use crate::policy::accounts::Expense;
use crate::policy::availability::{Disabled, History, MEASURED_AMONG, OUTAGES_KEPT, Outage};
use crate::policy::quota::QuotaReport;
use crate::policy::resolution::{VOTING_RUNS, VOTING_SPAN};
use crate::sessions::SessionKey;
use crate::sessions::event::QuotaWindow;

impl Transaction<'_> {
    pub fn availability(&self, settings: &Settings, now: Timestamp) -> Result<History> {
        let outages = self.all(
            "SELECT arm, outages.at, reset, why, is_shared, is_lasting, outages.at - delay
             FROM outages LEFT JOIN recoveries USING (arm)
             WHERE recoveries.at IS NULL OR recoveries.at <= outages.at ORDER BY outages.at, seq",
            [],
            |row| {
                Ok(Outage {
                    arm: row.get(0)?,
                    at: time(row, 1)?,
                    reset: optional_time(row, 2)?,
                    why: row.get(3)?,
                    is_shared: row.get(4)?,
                    is_lasting: row.get(5)?,
                    since: time(row, 6)?,
                })
            },
        )?;
        let recoveries =
            self.all("SELECT arm, at FROM recoveries", [], |row| Ok((row.get(0)?, time(row, 1)?)))?;
        Ok(History {
            outages,
            recoveries,
            disabled: self.disabled()?,
            expenses: self.expenses(settings, now)?,
            quotas: self.all("SELECT arm, at, windows FROM quotas ORDER BY at", [], |row| {
                Ok(QuotaReport { arm: row.get(0)?, at: time(row, 1)?, windows: json(row, 2)? })
            })?,
            pick_runs: self.all(
                "SELECT pick, ran FROM pick_runs WHERE at > ?",
                [before(now, VOTING_SPAN)],
                |row| row.try_into(),
            )?,
        })
    }

    /// As far back as budgets and measured costs need.
    fn expenses(&self, settings: &Settings, now: Timestamp) -> Result<Vec<Expense>> {
        if !settings.needs_expenses() {
            return Ok(Vec::new());
        }
        let longest = settings.accounts.values().map(|it| it.period).max().unwrap_or_default();
        self.all(
            "SELECT arm, pick, ended, dollars, earlier, is_estimate FROM expenses
             WHERE ended >= min(?, (
                 SELECT coalesce(min(ended), 0) FROM (SELECT ended FROM expenses ORDER BY ended DESC LIMIT ?)))
             ORDER BY ended DESC",
            (before(now, longest.span()), MEASURED_AMONG),
            |row| {
                Ok(Expense {
                    arm: row.get(0)?,
                    pick: row.get(1)?,
                    ended: time(row, 2)?,
                    dollars: row.get(3)?,
                    earlier: json(row, 4)?,
                    is_estimate: row.get(5)?,
                })
            },
        )
    }

    /// What the session with this id has cost so far.
    pub fn cost_of(&self, session: &str) -> Result<Option<f64>> {
        let sql = "SELECT sum(dollars) FROM expenses WHERE session = ? AND NOT is_estimate";
        self.one(sql, [session], |row| row.get(0))
    }

    pub(super) fn save_expense(&self, key: &SessionKey, expense: &Expense) -> Result<()> {
        let Expense { arm, pick, ended, dollars, is_estimate, earlier } = expense;
        self.execute(
            "REPLACE INTO expenses VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                &key.harness,
                &key.session,
                arm,
                pick,
                ended.as_microsecond(),
                dollars,
                AsJson(earlier),
                is_estimate,
            ),
        )
    }

    pub(super) fn forget_expense(&self, key: &SessionKey) -> Result<()> {
        let sql = "DELETE FROM expenses WHERE session = ? AND harness = ?";
        self.execute(sql, (&key.session, &key.harness))
    }

    pub(super) fn save_quota(&self, QuotaReport { arm, at, windows }: &QuotaReport) -> Result<()> {
        let sql = "INSERT INTO quotas VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET at = ?2, windows = ?3 WHERE at < ?2";
        self.execute(sql, (arm, at.as_microsecond(), AsJson(windows)))
    }

    /// The row stays, so that reading the same log again does not bring its report back.
    pub(super) fn forget_quota(&self, arm: &str) -> Result<()> {
        self.execute("UPDATE quotas SET windows = '[]' WHERE arm = ?", [arm])
    }

    pub(super) fn save_pick_run(&self, pick: &str, ran: &str, at: Timestamp) -> Result<()> {
        self.execute(
            "INSERT INTO pick_runs VALUES (NULL, ?, ?, ?)",
            (pick, ran, at.as_microsecond()),
        )?;
        self.execute(
            "DELETE FROM pick_runs WHERE seq IN (
                 SELECT seq FROM pick_runs WHERE pick = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
            (pick, VOTING_RUNS),
        )
    }

    /// What the latest sessions of each harness say of its quota.
    pub fn quotas(&self) -> Result<BTreeMap<String, Vec<QuotaWindow>>> {
        let sql = "SELECT quota FROM (
                       SELECT ended, record -> 'quota' AS quota FROM sessions WHERE harness = ? ORDER BY ended DESC LIMIT 20)
                   WHERE quota IS NOT NULL ORDER BY ended DESC";
        let mut quotas = BTreeMap::new();
        for harness in self.epochs()?.into_keys() {
            quotas.extend(
                self.optional(sql, [&harness], |row| json(row, 0))?.map(|quota| (harness, quota)),
            );
        }
        Ok(quotas)
    }

    pub(super) fn save_outage(&self, key: &SessionKey, number: u64, outage: &Outage) -> Result<()> {
        let Outage { arm, since, at, reset, why, is_shared, is_lasting } = outage;
        let at = at.as_microsecond();
        let reset = reset.map(Timestamp::as_microsecond);
        self.execute(
            "INSERT OR IGNORE INTO outages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                &key.harness,
                &key.session,
                number,
                arm,
                at,
                reset,
                why,
                is_shared,
                is_lasting,
                at - since.as_microsecond(),
            ),
        )?;
        let prune = "DELETE FROM outages WHERE seq <= (SELECT max(seq) FROM outages) - ?";
        self.execute(prune, [OUTAGES_KEPT])
    }

    pub(super) fn save_recovery(&self, arm: &str, at: Timestamp) -> Result<()> {
        let sql =
            "INSERT INTO recoveries VALUES (?1, ?2) ON CONFLICT DO UPDATE SET at = max(at, ?2)";
        self.execute(sql, (arm, at.as_microsecond()))
    }

    /// The time of the latest error or recovery.
    pub fn availability_changed_at(&self) -> Result<Option<Timestamp>> {
        let sql = "SELECT at FROM outages UNION SELECT at FROM recoveries ORDER BY at DESC LIMIT 1";
        self.optional(sql, [], |row| time(row, 0))
    }

    /// Moves every error and recovery into the past.
    pub(super) fn backdate_availability(&self, by: SignedDuration) -> Result<()> {
        let by = i64::try_from(by.as_micros()).unwrap_or_default();
        self.execute("UPDATE outages SET at = at - ?1, reset = reset - ?1", [by])?;
        self.execute("UPDATE quotas SET at = at - ?", [by])?;
        self.execute("UPDATE recoveries SET at = at - ?", [by])
    }

    pub fn disabled(&self) -> Result<Vec<Disabled>> {
        self.all("SELECT bandit, arm FROM disabled", [], |row| {
            Ok(Disabled { bandit: row.get(0)?, arm: row.get(1)? })
        })
    }

    pub(super) fn disable(&self, Disabled { bandit, arm }: &Disabled) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO disabled VALUES (?, ?)", (bandit, arm))
    }

    pub(super) fn enable(&self, Disabled { bandit, arm }: &Disabled) -> Result<()> {
        self.execute("DELETE FROM disabled WHERE bandit = ? AND arm = ?", (bandit, arm))
    }
}
