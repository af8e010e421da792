//! The SQLite store. All of our SQL is here, and none of the rules: it loads what the ledger asks
//! for, and writes what the ledger decides.

mod alarms;
mod availability;
mod connection;
mod epochs;
mod file;
mod fleet;
mod history;
mod imports;
mod integrity;
mod judge_queue;
mod monitoring;
mod observations;
mod open;
mod outcomes;
mod placement;
mod recovery;
mod reflog;
mod scores;
mod selections;
mod sessions;
mod sources;
mod sql;
mod tasks;
mod transaction;
mod verify;
mod writes;

pub use connection::{Durability, Store};
pub use judge_queue::QueuedSession;
pub use monitoring::CheckedSession;
pub use outcomes::{ClaimedWork, StoredClaim};
pub use sessions::Filter;
pub use sources::PendingPlace;
pub use tasks::TaskFilter;
pub use transaction::{Result, Transaction};
