//! Tells a script that failed from one whose test or question only gave a negative answer.

use super::execution::Execution;
use crate::sessions::event::Outcome;
use crate::sessions::work::answers::AnswerStatus;
use crate::sessions::work::programs;
use crate::sessions::work::retries::Attempt;
use crate::sessions::work::role::Role;
use crate::sessions::work::shell::{Known, Step};

/// Only so many of a script's last steps are tried as the cause of its status.
const MAX_TRIED: usize = 16;

pub fn attempt(execution: &Execution<'_>) -> Attempt {
    match Attempt::from(execution.outcome) {
        Attempt::Succeeded if execution.facts.wrapped_git_failed => Attempt::Failed,
        Attempt::Failed if execution.answered_no() => Attempt::Succeeded,
        Attempt::Failed if execution.facts.denial => Attempt::Denied,
        other => other,
    }
}

impl Execution<'_> {
    /// Whether a question or a check can have given the status, and nothing points at another step.
    fn answered_no(&self) -> bool {
        let status = if let Outcome::Exited(status) = self.outcome { Some(status) } else { None };
        let is_cause = |fits: &dyn Fn(&Step) -> bool| {
            let steps = self.script.steps.iter().enumerate().rev().filter(|(_, step)| fits(step));
            steps.take(MAX_TRIED).any(|(at, _)| self.can_end_at(at))
        };
        // Without a status, only an error message tells a command's error from its answer.
        let answers = |step: &Step| {
            step.answer_status.includes(status)
                && (status.is_some()
                    || step.answer_status == AnswerStatus::Any
                    || !self.facts.error_names(&step.program) && !self.facts.error_names("fatal"))
        };
        !self.facts.nothing_to_run
            && is_cause(&answers)
            && !is_cause(&|step| !answers(step) && self.shows_fault(step))
    }

    /// Whether this step's failure leads to the status, with no more than messages after it.
    fn can_end_at(&self, at: usize) -> bool {
        let known = |(place, step): (usize, &Step)| match (place.cmp(&at), &step.role) {
            (std::cmp::Ordering::Less, _) => Known::Nothing,
            (std::cmp::Ordering::Equal, _) => Known::Ran,
            // PowerShell keeps a program's status through these, so they may seem to have failed.
            _ if programs::keeps_status(&step.program) => Known::Nothing,
            (_, Role::Utility | Role::Echo(_)) => Known::DidNotFail,
            _ => Known::Skipped,
        };
        let known = Vec::from_iter(self.script.steps.iter().enumerate().map(known));
        self.script.results(self.outcome, &known).is_some_and(|results| results[at].may_fail)
    }

    fn shows_fault(&self, step: &Step) -> bool {
        let facts = &self.facts;
        match (&step.role, &*step.program) {
            (_, "git") if facts.error_names("fatal") => true,
            (Role::Commit(_), _) => {
                facts.summaries.is_empty() && (facts.names_hook || facts.nothing_to_commit > 0)
            }
            (Role::Push, _) => facts.pushed,
            (Role::Gh(_), _) => !facts.gh_errors.is_empty(),
            // Compilers begin their lines with `error:` too.
            (_, "git") => false,
            _ => self.reports_error_in(step),
        }
    }
}
