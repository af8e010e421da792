//! A task and its attempts, from the pick to the ending. Pure: times are passed in.
//!
//! ```text
//!                 ┌─ finish ──▶ finished
//! select ─▶ running ─ failure ─▶ failed, interrupted, or its set-up failed
//!              ▲  ├─ its lease runs out ─▶ abandoned ─┐
//!              │  └─ nothing for a day ──▶ expired ───┤
//!              └──────────────── heartbeat ───────────┘
//! ```
//!
//! An attempt holds a place in its arm's accounts exactly while it is running. [`Attempts`] is the
//! state machine for those of one selection, and [`OpenAttempts`] is the daemon's view of those
//! that hold places. A [`Task`] gathers the attempts of the selections that name it.

mod attempts;
mod failure;
mod open;
mod settings;
mod task;
#[cfg(test)]
mod tests;
mod verdict;

pub use attempts::{Attempt, Attempts, Ending, Event, overdue_before};
pub use failure::{DECLINED, Failure, HarnessExit, SessionEnd, failure_of};
pub use open::{Now, OpenAttempts};
pub use settings::{AttemptLimit, Settings};
pub use task::{Assignment, Task, TaskAttempt, TaskEnd, TaskState, TaskTotals, Terms, title_of};
pub use verdict::{Conclusion, Next, Progress, Run, ScriptExit, Verdict};

/// Selections are forgotten by number and not by age, which a wrong clock could make up.
pub const SELECTIONS_KEPT: u32 = 100_000;
