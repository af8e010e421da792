//! Provider errors, recoveries and disabled arms.

use jiff::{SignedDuration, Timestamp};

use super::sql::{optional_time, time};
use super::{Result, Transaction};
use crate::policy::availability::{Disabled, History, Outage};
use crate::sessions::SessionKey;

const OUTAGES_KEPT: u32 = 2000;

impl Transaction<'_> {
    pub fn availability(&self) -> Result<History> {
        let outages = self.all(
            "SELECT arm, outages.at, reset FROM outages LEFT JOIN recoveries USING (arm)
             WHERE recoveries.at IS NULL OR recoveries.at <= outages.at ORDER BY outages.at, seq",
            [],
            |row| Ok(Outage { arm: row.get(0)?, at: time(row, 1)?, reset: optional_time(row, 2)? }),
        )?;
        let recoveries =
            self.all("SELECT arm, at FROM recoveries", [], |row| Ok((row.get(0)?, time(row, 1)?)))?;
        Ok(History { outages, recoveries, disabled: self.disabled()? })
    }

    pub(super) fn save_outage(&self, key: &SessionKey, number: u64, outage: &Outage) -> Result<()> {
        let Outage { arm, at, reset } = outage;
        let (at, reset) = (at.as_microsecond(), reset.map(Timestamp::as_microsecond));
        self.execute(
            "INSERT OR IGNORE INTO outages (harness, session, number, arm, at, reset)
             VALUES (?, ?, ?, ?, ?, ?)",
            (&key.harness, &key.session, number, arm, at, reset),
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
