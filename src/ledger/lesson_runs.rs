//! What a session teaches about the lessons that fitted its task.

use super::entry::Entry;
use crate::outcome::WORTH_OF_PASSED;
use crate::policy::lessons::{Run, Score};
use crate::policy::{self, LearnFrom};
use crate::sessions::grade::FLOOR;
use crate::util::hash;

impl Entry {
    /// The candidates, if lessons were picked for its task.
    pub fn fitting_lessons(&self) -> Option<&[String]> {
        self.finish.as_ref()?.fitting.as_deref()
    }

    /// The number by which [`Run`] knows the session.
    pub fn run_id(&self) -> u64 {
        hash::of(&self.record.key().to_string())
    }

    pub fn lesson_run(&self, settings: &policy::Settings) -> Option<Run> {
        let candidates = settings.names.lessons(self.fitting_lessons()?);
        let grade = self.grade().filter(|_| self.is_counted())?;
        let given = settings.names.lessons(&self.record.raw_lessons);
        let is_retry = self.labels.check.as_ref().map(|check| !check.failed_before.is_empty());
        let circumstances =
            (self.arm(&settings.names)?, &self.labels.context, self.epoch, is_retry);
        Some(Run {
            session: self.run_id(),
            ended: self.record.ended,
            circumstances: hash::of(&format!("{circumstances:?}")),
            score: self.score(grade, settings.policy.learn_from),
            candidates: candidates.iter().map(|it| (hash::of(it), given.contains(it))).collect(),
        })
    }

    fn score(&self, grade: f64, learn_from: LearnFrom) -> Score {
        let provisional = match self.passed() {
            Some(false) => return Score::Final(FLOOR),
            Some(true) => WORTH_OF_PASSED,
            None => grade,
        };
        match self.valued().filter(|_| learn_from == LearnFrom::Outcome) {
            None => Score::Provisional(provisional),
            Some(valued) if valued.kept.is_none() => Score::Final(valued.value),
            Some(valued) => Score::Kept { provisional, value: valued.value },
        }
    }
}
