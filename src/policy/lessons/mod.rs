//! Learns what each lesson adds to the runs that it fits, and picks among those that fit a task.

mod effects;
mod picking;
mod run;
mod runs;
#[cfg(test)]
mod tests;

pub use picking::{Fit, Request, pick};
pub use run::{Run, Score};
pub use runs::{LATEST_RUNS, Runs};
