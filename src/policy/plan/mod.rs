//! Plans a task: the chain of arms that brings the most, in worth less dollars.
//!
//! `history` keeps each arm's checked attempts and `memory` weighs them into a `tally`. From those,
//! `fit` learns each arm's `curve`, and `model` holds the result. `chain` finds the best chain for
//! known curves, and `planner` makes Thompson sampling of that.

mod chain;
mod curve;
mod fit;
mod matrix;
mod memory;
mod model;
mod planner;
mod preference;
mod tally;

pub(super) use model::{Model, Question};
pub use planner::Plan;
pub(super) use planner::Planner;
pub use preference::{PlannedArm, preferred_chain};

#[cfg(test)]
mod tests;
