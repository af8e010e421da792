//! Remembers what failed, to know a retry when it comes.

use std::collections::VecDeque;

use crate::sessions::event::Outcome;

/// How many unrepaired failures are remembered.
const REMEMBERED: usize = 1024;
const DENIALS_REMEMBERED: usize = 4;
/// The status of `timeout`, and of Codex, for a command that they stopped.
const TIMED_OUT: i32 = 124;
/// The statuses that a shell and Python give a command which SIGINT or SIGTERM ended.
const INTERRUPTED: &[i32] = &[130, 143, -2, -15];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    Succeeded,
    Failed,
    /// It failed in words that a sandbox may have caused.
    Denied,
    /// A sandbox kept it from committing or posting, which is a fault of the set-up.
    Refused,
    Undecided,
    NeverRan,
}

impl Attempt {
    pub fn has_failed(self) -> bool {
        matches!(self, Self::Failed | Self::Denied)
    }
}

impl From<Outcome> for Attempt {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::SUCCESS => Self::Succeeded,
            Outcome::Exited(TIMED_OUT) | Outcome::Unknown | Outcome::CutOff | Outcome::Lost => {
                Self::Undecided
            }
            Outcome::Exited(status) if INTERRUPTED.contains(&status) => Self::Undecided,
            Outcome::Exited(_) | Outcome::Failed | Outcome::Invalid => Self::Failed,
            Outcome::Refused | Outcome::Cancelled => Self::NeverRan,
        }
    }
}

/// A command or a file that an action failed on.
#[derive(Clone, Copy, Debug)]
struct Failure {
    key: u64,
    /// The files of one patch share this number.
    action: u64,
    attempt: Attempt,
}

/// The failures that have not been retried, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Failures {
    open: VecDeque<Failure>,
    latest_action: u64,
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
        let is_repeated = |it: &&Failure| keys.contains(&it.key) || repaired.contains(&it.key);
        let repeated = Vec::from_iter(self.open.iter().filter(is_repeated).copied());
        // One failure gives one retry, even if its files are sent again one by one.
        self.open.retain(|failure| repeated.iter().all(|it| it.action != failure.action));
        let retry = repeated.iter().any(|failure| failure.attempt.has_failed());
        if attempt.has_failed() || attempt == Attempt::Refused {
            self.latest_action += 1;
            let action = self.latest_action;
            self.open.extend(keys.iter().map(|&key| Failure { key, action, attempt }));
            self.open.drain(..self.open.len().saturating_sub(REMEMBERED));
        }
        if matches!(attempt, Attempt::Denied | Attempt::Refused) {
            self.denied.extend(keys);
            self.denied.drain(..self.denied.len().saturating_sub(DENIALS_REMEMBERED));
        }
        retry
    }

    /// Forgets the failure that a command is now sent outside the sandbox for: its own, or else the
    /// latest denial, since the model may word it anew. Returns how that attempt went.
    pub fn forget_escalated(&mut self, command: u64) -> Option<Attempt> {
        let position = |wanted| self.open.iter().rposition(|failure| failure.key == wanted);
        let at = position(command).or_else(|| self.denied.iter().rev().copied().find_map(position));
        let forgotten = *self.open.get(at?)?;
        self.open.retain(|failure| failure.action != forgotten.action);
        Some(forgotten.attempt)
    }
}
