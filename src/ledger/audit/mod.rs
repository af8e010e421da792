//! The statistics that check grades against independent signals.

pub mod commits;
pub mod coverage;
pub mod gaps;
pub mod lessons;
pub mod outcomes;
pub mod period;
pub mod what_if;
