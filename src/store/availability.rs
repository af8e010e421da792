//! Provider errors, recoveries and disabled arms.

use jiff::{SignedDuration, Timestamp};

use super::sql::time;
use super::{Ledger, Result, SessionKey};
use crate::policy::availability::{Disabled, History, Outage};

const OUTAGES_KEPT: u32 = 2000;

impl Ledger<'_> {
    pub fn availability(&self) -> Result<History> {
        let outages = self.all(
            "SELECT arm, outages.at, reset FROM outages LEFT JOIN recoveries USING (arm)
             WHERE recoveries.at IS NULL OR recoveries.at <= outages.at ORDER BY outages.at, seq",
            [],
            |row| {
                let reset = row.get::<_, Option<i64>>(2)?.map(|_| time(row, 2)).transpose()?;
                Ok(Outage { arm: row.get(0)?, at: time(row, 1)?, reset })
            },
        )?;
        let recoveries =
            self.all("SELECT arm, at FROM recoveries", [], |row| Ok((row.get(0)?, time(row, 1)?)))?;
        Ok(History { outages, recoveries, disabled: self.disabled()? })
    }

    /// Returns whether this error of the session is news.
    pub fn save_outage(&mut self, key: &SessionKey, number: u64, outage: &Outage) -> Result<bool> {
        let Outage { arm, at, reset } = outage;
        let (at, reset) = (at.as_microsecond(), reset.map(Timestamp::as_microsecond));
        let added = self.execute(
            "INSERT OR IGNORE INTO outages (harness, session, number, arm, at, reset)
             VALUES (?, ?, ?, ?, ?, ?)",
            (&key.harness, &key.session, number, arm, at, reset),
        )?;
        let prune = "DELETE FROM outages WHERE seq <= (SELECT max(seq) FROM outages) - ?";
        self.execute(prune, [OUTAGES_KEPT])?;
        Ok(added > 0)
    }

    pub fn save_recovery(&mut self, arm: &str, at: Timestamp) -> Result<()> {
        let sql =
            "INSERT INTO recoveries VALUES (?1, ?2) ON CONFLICT DO UPDATE SET at = max(at, ?2)";
        self.execute(sql, (arm, at.as_microsecond())).map(drop)
    }

    /// The time of the latest error or recovery.
    pub fn availability_changed_at(&self) -> Result<Option<Timestamp>> {
        let sql = "SELECT at FROM outages UNION SELECT at FROM recoveries ORDER BY at DESC LIMIT 1";
        self.optional(sql, [], |row| time(row, 0))
    }

    /// Moves every error and recovery into the past.
    pub fn backdate_availability(&mut self, by: SignedDuration) -> Result<()> {
        let by = i64::try_from(by.as_micros()).unwrap_or_default();
        self.execute("UPDATE outages SET at = at - ?1, reset = reset - ?1", [by])?;
        self.execute("UPDATE recoveries SET at = at - ?", [by]).map(drop)
    }

    pub fn disabled(&self) -> Result<Vec<Disabled>> {
        self.all("SELECT bandit, arm FROM disabled", [], |row| {
            Ok(Disabled { bandit: row.get(0)?, arm: row.get(1)? })
        })
    }

    pub fn disable(&mut self, bandit: &str, arm: &str) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO disabled VALUES (?, ?)", (bandit, arm)).map(drop)
    }

    pub fn enable(&mut self, bandit: &str, arm: &str) -> Result<()> {
        self.execute("DELETE FROM disabled WHERE bandit = ? AND arm = ?", (bandit, arm)).map(drop)
    }
}
