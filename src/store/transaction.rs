//! The handle through which all SQL runs. Each table's file adds its own methods.

use rusqlite::Connection;

pub type Result<T> = rusqlite::Result<T>;

/// The store within one transaction.
pub struct Transaction<'a> {
    pub(super) db: &'a Connection,
}
