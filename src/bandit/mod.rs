//! Arm names, posteriors and the policy. Pure: the clock and the random source are passed in.

mod evidence;
pub mod names;
mod policy;
mod posterior;

pub use evidence::{Bandits, Change, Observation, Slot, Totals};
pub use policy::{Pick, pick};
pub use posterior::Posterior;
