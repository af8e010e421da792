//! The SQLite store. All of our SQL is here, and none of the rules: it loads what the ledger asks
//! for, and writes what the ledger decides.

mod alarms;
mod availability;
mod epochs;
mod file;
mod imports;
mod judge_queue;
mod monitoring;
mod observations;
mod open;
mod outcomes;
mod reflog;
mod scores;
mod selections;
mod sessions;
mod sources;
mod sql;
mod verify;
mod writes;

use rusqlite::{Connection, TransactionBehavior};

pub use judge_queue::Job;
pub use outcomes::{Following, Hashes};
pub use sessions::Filter;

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
pub struct Transaction<'a> {
    db: &'a Connection,
}

impl Store {
    /// Runs `work` on one consistent snapshot.
    pub fn read<T, E: From<rusqlite::Error>>(
        &self,
        work: impl FnOnce(&Transaction<'_>) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let transaction = self.connection.unchecked_transaction()?;
        work(&Transaction { db: &transaction })
    }

    /// Commits all of `work` or none of it.
    pub fn write<T, E: From<rusqlite::Error>>(
        &mut self,
        durability: Durability,
        work: impl FnOnce(&Transaction<'_>) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        if durability != self.durability {
            let level = if durability == Durability::Synced { "FULL" } else { "NORMAL" };
            self.connection.pragma_update(None, "synchronous", level)?;
            self.durability = durability;
        }
        let transaction =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = work(&Transaction { db: &transaction })?;
        transaction.commit()?;
        Ok(value)
    }
}
