//! The rules of the ledger.

pub mod audit;
