//! Folds the events of one stream into a [`Part`], which is small enough to store.

mod judge_marks;
mod losses;
mod part;
mod tally;

pub use judge_marks::{JUDGE_FOLDER, JUDGE_MARKER};
pub use losses::{Fragment, Losses};
pub use part::{COPIED_HISTORY, Inheritance, Part, UnreadKind};
pub use tally::{MAX_STEPS, Tally};
