//! One counted run whose lessons were picked for its task.

use jiff::Timestamp;

#[derive(Clone, Debug)]
pub struct Run {
    /// A hash of its session's key.
    pub session: u64,
    pub ended: Timestamp,
    /// A hash of all that was settled before the lessons were: arm, context, epoch and attempt.
    pub circumstances: u64,
    pub score: Score,
    /// A hash of each candidate's canonical name, and whether the model got that lesson.
    pub candidates: Vec<(u64, bool)>,
}

/// The best that is known of how a run went, on the scale of values.
#[derive(Clone, Copy, Debug)]
pub enum Score {
    /// No outcome can change it.
    Final(f64),
    /// Its check or its grade says this, and what was kept is not known.
    Provisional(f64),
    Kept {
        provisional: f64,
        value: f64,
    },
}
