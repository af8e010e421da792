//! An attempt that passes has changed something. If its log shows no work, the reader missed it.

use crate::sessions::work::Signals;

/// How many of a harness's latest attempts that passed are looked at.
pub const WINDOW: u32 = 6;
/// A generator or a formatter may do all the work unseen. If that goes for 3% of the attempts, this
/// many in the window happens about once in 100,000.
const UNSEEN_TO_ALARM: usize = 4;

pub fn shows_no_work(signals: &Signals) -> bool {
    signals.commits.is_empty() && signals.file_writes.is_empty()
}

pub fn is_alarming(unseen: usize) -> bool {
    unseen >= UNSEEN_TO_ALARM
}
