//! The SQLite store. All of our SQL is here, and none of the rules: it loads what the ledger asks
//! for, and writes what the ledger decides.

mod alarms;
mod availability;
mod epochs;
mod file;
mod history;
mod imports;
mod integrity;
mod judge_queue;
mod monitoring;
mod observations;
mod open;
mod outcomes;
mod placement;
mod reflog;
mod scores;
mod selections;
mod sessions;
mod sources;
mod sql;
mod verify;
mod writes;

use std::time::Instant;

use rusqlite::{Connection, ffi};

pub use judge_queue::QueuedSession;
pub use monitoring::CheckedSession;
pub use outcomes::{ClaimedWork, StoredClaim};
pub use sessions::Filter;
pub use sources::Place as PendingPlace;

pub type Result<T> = rusqlite::Result<T>;

pub struct Store {
    connection: Connection,
    durability: Durability,
    /// Held for as long as the store is open for writing.
    lock: Option<std::fs::File>,
    address: Option<std::path::PathBuf>,
    placement: Option<placement::Placement>,
    /// Why nothing more may be written.
    refusal: Option<String>,
    /// Why the latest write failed, and when.
    failure: Option<(String, Instant)>,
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
    fn over(connection: Connection, durability: Durability) -> Self {
        Self {
            connection,
            durability,
            lock: None,
            address: None,
            placement: None,
            refusal: None,
            failure: None,
        }
    }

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
        if let Some(refusal) = self.refusal.clone() {
            return Err(self.fail(refusal).into());
        }
        let changes = self.connection.total_changes();
        let value = self
            .transact(durability, work)
            .inspect_err(|error| _ = self.fail(error.to_string()))??;
        if self.connection.total_changes() != changes {
            self.failure = None;
        }
        // A checkpoint of our own is no overwriting.
        self.placement.iter_mut().for_each(|it| _ = it.is_overwritten(&self.connection));
        Ok(value)
    }

    /// The outer error is the store's own.
    fn transact<T, E>(
        &mut self,
        durability: Durability,
        work: impl FnOnce(&Transaction<'_>) -> std::result::Result<T, E>,
    ) -> Result<std::result::Result<T, E>> {
        if durability != self.durability {
            let level = if durability == Durability::Synced { "FULL" } else { "NORMAL" };
            self.connection.pragma_update(None, "synchronous", level)?;
            self.durability = durability;
        }
        let transaction =
            self.connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        let value = work(&Transaction { db: &transaction });
        if value.is_ok() {
            transaction.commit()?;
        }
        Ok(value)
    }

    /// Whether a write could begin at once.
    pub fn is_free(&self) -> bool {
        let _ = self.connection.busy_timeout(std::time::Duration::ZERO);
        let is_free = self.refusal.is_none()
            && self.connection.execute_batch("BEGIN IMMEDIATE; ROLLBACK").is_ok();
        let _ = self.connection.busy_timeout(open::BUSY_TIMEOUT);
        is_free
    }

    pub fn failure(&self) -> Option<(String, Instant)> {
        self.failure.clone().or_else(|| Some((self.refusal.clone()?, Instant::now())))
    }

    fn fail(&mut self, cause: String) -> rusqlite::Error {
        self.failure = Some((cause.clone(), Instant::now()));
        rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_READONLY_DBMOVED), Some(cause))
    }
}
