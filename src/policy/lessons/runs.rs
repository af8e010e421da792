//! The latest runs that lessons are judged by.

use std::sync::OnceLock;

use foldhash::HashMap;
use jiff::Timestamp;

use super::effects::{self, Effect};
use super::run::Run;
use crate::policy::arm::Arm;
use crate::util::hash;

pub const LATEST_RUNS: usize = 5000;

#[derive(Clone, Default)]
pub struct Runs {
    /// Oldest first.
    latest: Vec<Run>,
    /// They are worked out when first needed, and dropped when a run changes.
    effects: OnceLock<HashMap<u64, Effect>>,
}

impl Runs {
    pub fn new(mut latest: Vec<Run>) -> Self {
        latest.sort_by_key(|run| (run.ended, run.session));
        latest.drain(..latest.len().saturating_sub(LATEST_RUNS));
        Self { latest, effects: OnceLock::new() }
    }

    /// `run` is `None` if the session does not count.
    pub fn replace(&mut self, session: u64, run: Option<Run>) {
        let others = std::mem::take(&mut self.latest).into_iter();
        *self = Self::new(others.filter(|it| it.session != session).chain(run).collect());
    }

    pub fn count_since(&self, time: Timestamp) -> usize {
        self.latest.len() - self.latest.partition_point(|run| run.ended < time)
    }

    pub fn effect(&self, lesson: &Arm) -> Effect {
        let all = self.effects.get_or_init(|| effects::estimate(&self.latest));
        all.get(&hash::of(lesson.as_str())).copied().unwrap_or_default()
    }
}
