//! Remembers what failed, to know a retry when it comes.

use std::collections::VecDeque;

use crate::sessions::event::Outcome;

/// How many unrepaired failures are remembered.
const REMEMBERED: usize = 1024;
const DENIALS_REMEMBERED: usize = 4;
/// The status of `timeout`, and of Codex, for a command that they stopped.
const TIMED_OUT: i32 = 124;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    Succeeded,
    Failed,
    /// It failed in words that a sandbox may have caused.
    Denied,
    Undecided,
    NeverRan,
}

impl From<Outcome> for Attempt {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::SUCCESS => Self::Succeeded,
            Outcome::Exited(TIMED_OUT) | Outcome::Unknown | Outcome::CutOff | Outcome::Lost => {
                Self::Undecided
            }
            Outcome::Exited(_) | Outcome::Failed | Outcome::Invalid => Self::Failed,
            Outcome::Refused | Outcome::Cancelled => Self::NeverRan,
        }
    }
}

/// Fingerprints of failed commands and files, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Failures {
    keys: VecDeque<u64>,
    /// The commands among them that failed as they would in a sandbox.
    denied: Vec<u64>,
}

impl Failures {
    /// Notes an attempt at `keys` that also wrote the files `repaired`.
    /// Returns whether it is a retry.
    pub fn note(&mut self, keys: &[u64], repaired: &[u64], attempt: Attempt) -> bool {
        if attempt == Attempt::NeverRan {
            return false;
        }
        let before = self.keys.len();
        self.keys.retain(|key| !keys.contains(key) && !repaired.contains(key));
        let retry = self.keys.len() < before;
        if matches!(attempt, Attempt::Failed | Attempt::Denied) {
            self.keys.extend(keys);
            self.keys.drain(..self.keys.len().saturating_sub(REMEMBERED));
        }
        if attempt == Attempt::Denied {
            self.denied.extend(keys);
            self.denied.drain(..self.denied.len().saturating_sub(DENIALS_REMEMBERED));
        }
        retry
    }

    /// Forgets the failure that a command is now sent outside the sandbox for: its own, or else the
    /// latest denial, since the model may word it anew. Returns whether there was one.
    pub fn forget_escalated(&mut self, command: u64) -> bool {
        let position = |wanted| self.keys.iter().rposition(|&key| key == wanted);
        let at = position(command).or_else(|| self.denied.iter().rev().copied().find_map(position));
        at.and_then(|at| self.keys.remove(at)).is_some()
    }
}
