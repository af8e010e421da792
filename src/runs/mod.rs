//! A task and its attempts, from the pick to the ending. Pure: times are passed in.
//!
//! ```text
//!                 ┌─ finish ──▶ finished
//! select ─▶ running ─ failure ─▶ failed, or interrupted
//!              ▲  ├─ its lease runs out ─▶ abandoned ─┐
//!              │  └─ nothing for a day ──▶ expired ───┤
//!              └──────────────── heartbeat ───────────┘
//! ```
//!
//! An attempt holds a place in its arm's accounts exactly while it is running. [`Task`] is the
//! state machine, and [`OpenTasks`] is the daemon's view of the tasks that hold places.

mod failure;
mod open;
mod task;
#[cfg(test)]
mod tests;

pub use failure::{Failure, HarnessExit, SessionEnd, failure_of};
pub use open::{Now, OpenTasks};
pub use task::{Ending, Event, Task, overdue_before};

/// Selections are forgotten by number and not by age, which a wrong clock could make up.
pub const SELECTIONS_KEPT: u32 = 100_000;
