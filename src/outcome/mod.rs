//! The whole way from a session's lines to how much of them was kept, and what that is worth.
//!
//! ```text
//! changes ─▶ claiming ─▶ claim ─▶ comparison ─▶ verdict ─▶ value
//! the log    + commits   stored   one branch    an outcome
//! ```
//!
//! [`Tracker`] takes a session through these steps. It alone reads repositories; the rest is pure.

mod changes;
mod claim;
mod claiming;
mod commits;
mod comparison;
mod error;
mod period;
mod record;
mod reflow;
mod roots;
mod schedule;
mod settings;
#[cfg(test)]
mod tests;
mod tracker;
mod value;
mod verdict;

pub use changes::Changes;
pub use claim::Claim;
pub use error::Error;
pub use period::Period;
pub use record::{Explained, FETCH_COMMAND, Outcome, OutcomeState};
pub use schedule::{ClaimProgress, Round, Stage, closed_claims_kept};
pub use settings::Settings;
pub use tracker::{Tracker, locate};
pub use value::{WORTH_OF_PASSED, value};
