//! The rules: what counts, in which epoch, and when a grader can no longer be believed. Pure.
//!
//! [`decide`] takes what is stored about a session and what has just happened to it, and returns a
//! [`Decision`]: rows to write, and events to announce. What concerns a whole harness or bandit has
//! a function of the same shape in the module of its name. The daemon loads, calls and commits.

pub mod alarms;
pub mod availability;
mod decision;
pub mod detectors;
pub mod due;
mod entry;
pub mod epochs;
pub mod fleet;
mod fleet_problem;
pub mod history;
pub mod holds;
pub mod imports;
pub mod judge_queue;
mod lesson_runs;
pub mod observations;
pub mod overrides;
pub mod overview;
pub mod reflog;
pub mod rewards;
mod score;
mod selected;
pub mod selections;
mod session;
mod settings;
pub mod tasks;

pub use alarms::{Alarm, AlarmKind};
pub use decision::{Decision, Event, FollowUp, Write};
pub use entry::{Entry, EntryState, Finish, Labels, Status};
pub use fleet_problem::{FleetPart, FleetProblem};
pub use score::Score;
pub use selected::{PickCounts, Selected};
pub use session::{Happening, Stored, decide};
pub use settings::{Rules, Settings};

#[cfg(test)]
mod tests;
