//! Alarms, open and closed.

use jiff::Timestamp;
use rusqlite::Row;
use rusqlite::types::FromSqlError;

use super::sql::time;
use super::{Ledger, Result};
use crate::ledger::audit::{Alarm, AlarmKind};

impl Ledger<'_> {
    /// Oldest first.
    pub fn open_alarms(&self) -> Result<Vec<Alarm>> {
        self.all("SELECT * FROM alarms WHERE closed IS NULL ORDER BY id", [], alarm)
    }

    /// `None` if the harness already has an open alarm of this kind.
    pub fn open_alarm(
        &mut self,
        harness: &str,
        kind: AlarmKind,
        message: &str,
        now: Timestamp,
    ) -> Result<Option<Alarm>> {
        self.optional(
            "INSERT OR IGNORE INTO alarms (harness, kind, message, opened) VALUES (?, ?, ?, ?) RETURNING *",
            (harness, kind.name(), message, now.as_microsecond()),
            alarm,
        )
    }

    pub fn close_alarms(&mut self, harness: &str, now: Timestamp) -> Result<()> {
        let sql = "UPDATE alarms SET closed = ? WHERE harness = ? AND closed IS NULL";
        self.execute(sql, (now.as_microsecond(), harness)).map(drop)
    }

    /// `None` if no such alarm is open.
    pub fn dismiss_alarm(&mut self, id: u32, now: Timestamp) -> Result<Option<Alarm>> {
        let sql = "UPDATE alarms SET closed = ?, dismissed = 1 WHERE id = ? AND closed IS NULL RETURNING *";
        self.optional(sql, (now.as_microsecond(), id), alarm)
    }

    /// Evidence from before this time has been declared harmless.
    pub fn last_dismissal(&self, harness: &str, kind: AlarmKind) -> Result<Option<Timestamp>> {
        self.optional(
            "SELECT closed FROM alarms WHERE harness = ? AND kind = ? AND dismissed ORDER BY id DESC LIMIT 1",
            (harness, kind.name()),
            |row| time(row, 0),
        )
    }
}

fn alarm(row: &Row<'_>) -> Result<Alarm> {
    let name = row.get_ref(2)?.as_str()?;
    let kind = AlarmKind::ALL
        .into_iter()
        .find(|kind| kind.name() == name)
        .ok_or(FromSqlError::InvalidType)?;
    Ok(Alarm {
        id: row.get(0)?,
        harness: row.get(1)?,
        kind,
        message: row.get(3)?,
        opened: time(row, 4)?,
    })
}
