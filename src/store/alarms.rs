//! Alarms, open and closed.

use jiff::Timestamp;
use rusqlite::Row;
use rusqlite::types::FromSqlError;

use super::sql::{optional_time, time};
use super::transaction::{Result, Transaction};
use crate::ledger::alarms::Alarms;
use crate::ledger::holds::{RaisedAlarm, Resolution};
use crate::ledger::{Alarm, AlarmKind};

impl Transaction<'_> {
    /// Oldest first.
    pub fn open_alarms(&self) -> Result<Vec<Alarm>> {
        let sql = "SELECT harness, kind, opened, id, message FROM alarms WHERE closed IS NULL
                   ORDER BY id";
        self.all(sql, [], |row| {
            let harness = row.get(0)?;
            let kind = kind(row)?;
            let opened = time(row, 2)?;
            Ok(Alarm { id: row.get(3)?, harness, kind, message: row.get(4)?, opened })
        })
    }

    pub fn alarms(&self) -> Result<Alarms> {
        Ok(Alarms {
            open: self.open_alarms()?,
            last_id: self.one("SELECT coalesce(max(id), 0) FROM alarms", [], |row| row.get(0))?,
            dismissed: self.all(
                "SELECT harness, kind, closed, max(id) FROM alarms WHERE dismissed
                 GROUP BY harness, kind",
                [],
                |row| Ok(((row.get(0)?, kind(row)?), time(row, 2)?)),
            )?,
        })
    }

    pub(super) fn alarms_of(&self, harness: &str) -> Result<Vec<RaisedAlarm>> {
        let sql = "SELECT id, kind, closed, dismissed FROM alarms WHERE harness = ?";
        self.all(sql, [harness], |row| {
            let resolution = match optional_time(row, 2)? {
                None => Resolution::Open,
                Some(_) if row.get(3)? => Resolution::Dismissed,
                Some(closed) => Resolution::Fixed(closed),
            };
            Ok(RaisedAlarm { id: row.get(0)?, kind: kind(row)?, resolution })
        })
    }

    pub(super) fn open_alarm(
        &self,
        Alarm { id, harness, kind, message, opened }: &Alarm,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO alarms (id, harness, kind, message, opened) VALUES (?, ?, ?, ?, ?)",
            (id, harness, kind.name(), message, opened.as_microsecond()),
        )
    }

    pub(super) fn close_alarm(&self, id: u32, is_dismissed: bool, now: Timestamp) -> Result<()> {
        let sql = "UPDATE alarms SET closed = ?, dismissed = ? WHERE id = ?";
        self.execute(sql, (now.as_microsecond(), is_dismissed, id))
    }
}

fn kind(row: &Row<'_>) -> Result<AlarmKind> {
    let name = row.get_ref(1)?.as_str()?;
    Ok(AlarmKind::ALL
        .into_iter()
        .find(|kind| kind.name() == name)
        .ok_or(FromSqlError::InvalidType)?)
}
