//! What to do about the lessons, going by the latest runs whose lessons were picked for their task.

use jiff::Timestamp;
use serde::Serialize;

use crate::lessons::Index;
use crate::policy::lessons::Runs;

/// Nothing is said of how often a lesson fits before it has met this many tasks.
const ENOUGH_TASKS: usize = 20;
const NEARLY_ALL: f64 = 0.8;
/// The usual rate for English text.
const BYTES_IN_A_TOKEN: usize = 4;

#[derive(Debug, Default, Serialize)]
pub struct Advice {
    /// How many runs it rests on.
    pub tasks: usize,
    pub retire: Vec<Harmful>,
    pub never_fit: Vec<String>,
    pub fit_nearly_all: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Harmful {
    pub lesson: String,
    /// About what it adds to each request.
    pub tokens: usize,
    /// Of the runs that it fitted, how many had it and how many did not.
    pub with: usize,
    pub without: usize,
}

impl Advice {
    /// `was_shown_harmful` is what a comparison over the whole history found.
    pub fn of(index: &Index, runs: &Runs, was_shown_harmful: impl Fn(&str) -> bool) -> Self {
        let mut advice = Self { tasks: runs.count_since(Timestamp::MIN), ..Self::default() };
        for lesson in &index.lessons {
            let (name, effect) = (lesson.arm.to_string(), runs.effect(&lesson.arm));
            let (with, without) = (effect.with, effect.without);
            let share = (with + without) as f64 / advice.tasks as f64;
            if effect.is_harmful() || was_shown_harmful(&name) {
                let tokens = lesson.bytes.div_ceil(BYTES_IN_A_TOKEN);
                advice.retire.push(Harmful { lesson: name, tokens, with, without });
            } else if lesson.fits_every_task()
                || advice.tasks >= ENOUGH_TASKS && share >= NEARLY_ALL
            {
                advice.fit_nearly_all.push(name);
            } else if with + without == 0 && runs.count_since(lesson.modified) >= ENOUGH_TASKS {
                advice.never_fit.push(name);
            }
        }
        advice
    }
}
