//! The store's row about itself: when it was created, and so where history ends.

use jiff::Timestamp;

use super::sql::{optional_time, time};
use super::transaction::{Result, Transaction};
use crate::ledger::history::Origin;

impl Transaction<'_> {
    pub fn origin(&self) -> Result<Origin> {
        self.one("SELECT created, backfill, clock_set_back FROM store", [], |row| {
            Ok(Origin {
                created: time(row, 0)?,
                backfills: row.get(1)?,
                clock_set_back: optional_time(row, 2)?,
            })
        })
    }

    pub fn counts_from(&self, now: Timestamp) -> Result<Option<Timestamp>> {
        Ok(self.origin()?.counts_from(now))
    }

    pub(super) fn count_from_no_later_than(&self, time: Timestamp) -> Result<()> {
        let set_back = self.origin()?.with_clock_at(time).clock_set_back;
        self.execute(
            "UPDATE store SET clock_set_back = ?",
            [set_back.map(Timestamp::as_microsecond)],
        )
    }

    pub(super) fn set_backfill(&self, backfill: bool) -> Result<()> {
        self.execute("UPDATE store SET backfill = ?", [backfill])
    }

    /// Changes a counter that nothing reads, to see whether the store takes writes again.
    pub fn try_writing(&self) -> Result<()> {
        self.execute("UPDATE store SET trial_writes = trial_writes + 1", [])
    }
}
