//! An open store, and the transactions on it.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ffi};

use super::placement::Placement;
use super::transaction::{Result, Transaction};

/// How long to wait for another program's lock.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Store {
    pub(super) connection: Connection,
    pub(super) durability: Durability,
    /// Held for as long as the store is open for writing.
    pub(super) lock: Option<File>,
    pub(super) address: Option<PathBuf>,
    pub(super) placement: Option<Placement>,
    /// Why nothing more may be written.
    pub(super) refusal: Option<String>,
    /// Why the latest write failed, and when.
    pub(super) failure: Option<(String, Instant)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// Survives a crash of the process. Enough for what can be read from the logs again.
    Derived,
    /// On disk before the commit returns.
    Synced,
}

impl Store {
    pub(super) fn over(connection: Connection, durability: Durability) -> Self {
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
        let value = match self.transact(durability, work) {
            Ok(result_of_work) => result_of_work?,
            Err(error) => {
                self.failure = Some((error.to_string(), Instant::now()));
                return Err(error.into());
            }
        };
        if self.connection.total_changes() != changes {
            self.failure = None;
        }
        // This takes note of our own checkpoints, which must not pass for an overwrite later.
        if let Some(placement) = &mut self.placement {
            placement.is_overwritten(&self.connection);
        }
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
        let _ = self.connection.busy_timeout(Duration::ZERO);
        let is_free = self.refusal.is_none()
            && self.connection.execute_batch("BEGIN IMMEDIATE; ROLLBACK").is_ok();
        let _ = self.connection.busy_timeout(BUSY_TIMEOUT);
        is_free
    }

    pub fn failure(&self) -> Option<(String, Instant)> {
        self.failure.clone().or_else(|| Some((self.refusal.clone()?, Instant::now())))
    }

    pub(super) fn fail(&mut self, cause: String) -> rusqlite::Error {
        self.failure = Some((cause.clone(), Instant::now()));
        rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_READONLY_DBMOVED), Some(cause))
    }
}
