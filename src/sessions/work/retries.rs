//! Remembers what failed, to know a retry when it comes.

use std::collections::VecDeque;

use crate::sessions::event::Outcome;

/// How many unrepaired failures are remembered.
const REMEMBERED: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    Succeeded,
    Failed,
    Undecided,
}

impl From<Outcome> for Attempt {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::SUCCESS => Self::Succeeded,
            Outcome::Exited(_) | Outcome::Failed | Outcome::Refused => Self::Failed,
            Outcome::Unknown | Outcome::CutOff => Self::Undecided,
        }
    }
}

/// Fingerprints of failed commands and files, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Failures(VecDeque<u64>);

impl Failures {
    /// Notes an attempt at `keys` that also wrote the files `repaired`. True if it is a retry.
    pub fn note(&mut self, keys: &[u64], repaired: &[u64], attempt: Attempt) -> bool {
        let before = self.0.len();
        self.0.retain(|key| !keys.contains(key) && !repaired.contains(key));
        let retry = self.0.len() < before;
        if attempt == Attempt::Failed {
            self.0.extend(keys);
            self.0.drain(..self.0.len().saturating_sub(REMEMBERED));
        }
        retry
    }
}
