//! Asks the repositories what the rest of `outcome` needs to know. It is the only I/O there.

mod claims;
mod outcomes;
mod repositories;
mod search;

pub use claims::locate;
pub use repositories::Tracker;
