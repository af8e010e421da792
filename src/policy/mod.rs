//! Arm names, posteriors and the policy. Pure: the clock and the random source are passed in.

pub mod availability;
mod belief;
mod change;
mod estimate;
mod evidence;
mod lottery;
pub mod names;
mod posterior;
mod selection;

pub use evidence::{
    Bandit, Bandits, Change, Latest, Observation, Reward, Slot, Snapshot, Totals, WINDOW,
};
pub use lottery::{Pick, Prospect};
pub use names::Names;
pub use posterior::{Posterior, chances_of_being_best};
pub use selection::{Candidate, Policy, Question};

#[cfg(test)]
mod tests;
