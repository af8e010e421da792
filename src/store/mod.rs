//! The SQLite ledger. All SQL is in this module.

mod alarms;
mod availability;
mod care;
mod epochs;
mod imports;
mod judge_queue;
mod logs;
mod monitoring;
mod observations;
mod open;
mod reflog;
mod scores;
mod selections;
mod sessions;
mod sql;
mod verify;

use rusqlite::{Connection, TransactionBehavior};

pub use imports::Imported;
pub use judge_queue::{Job, JudgeStatus};
pub use logs::FileState;
pub use monitoring::{Milestone, Turning};
pub use reflog::{Sighted, Sighting};
pub use scores::{Judged, Score};
pub use selections::{PickCounts, Selected};
pub use sessions::{Counts, Entry, Filter, Report, SessionKey};

use crate::policy::Change;

pub type Result<T> = rusqlite::Result<T>;

pub struct Store {
    connection: Connection,
    durability: Durability,
    /// Held for as long as the store is open for writing.
    lock: Option<std::fs::File>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// Survives a crash of the process. Enough for what can be read from the logs again.
    Derived,
    /// On disk before the commit returns.
    Synced,
}

/// The store within one transaction.
pub struct Ledger<'a> {
    db: &'a Connection,
    /// How the evidence has changed so far.
    pub changes: Vec<Change>,
    /// The lessons of each session that was saved.
    pub lesson_sets: Vec<Vec<String>>,
}

impl<'a> Ledger<'a> {
    fn new(db: &'a Connection) -> Self {
        Self { db, changes: Vec::new(), lesson_sets: Vec::new() }
    }
}

impl Store {
    /// Runs `work` on one consistent snapshot.
    pub fn read<T, E: From<rusqlite::Error>>(
        &self,
        work: impl FnOnce(&Ledger<'_>) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let transaction = self.connection.unchecked_transaction()?;
        work(&Ledger::new(&transaction))
    }

    /// Commits all of `work` or none of it.
    pub fn write<T, E: From<rusqlite::Error>>(
        &mut self,
        durability: Durability,
        work: impl FnOnce(&mut Ledger<'_>) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        if durability != self.durability {
            let level = if durability == Durability::Synced { "FULL" } else { "NORMAL" };
            self.connection.pragma_update(None, "synchronous", level)?;
            self.durability = durability;
        }
        let transaction =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = work(&mut Ledger::new(&transaction))?;
        transaction.commit()?;
        Ok(value)
    }
}
