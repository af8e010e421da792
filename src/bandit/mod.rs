//! Arm names, posteriors and the policy. Pure: the clock and the random source are passed in.

mod belief;
mod change;
mod estimate;
mod evidence;
mod lottery;
pub mod names;
mod policy;
mod posterior;

pub use evidence::{
    Bandit, Bandits, Change, Latest, Observation, Reward, Slot, Snapshot, Totals, WINDOW,
};
pub use lottery::{Pick, Prospect};
pub use names::Names;
pub use policy::{Candidate, Policy, Question};
pub use posterior::{Posterior, chances_of_being_best};

#[cfg(test)]
mod tests;
