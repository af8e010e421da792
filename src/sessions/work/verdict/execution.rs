//! One execution of a script: its steps, its exit status and its output.

use std::cell::OnceCell;

use super::effects::Delivery;
use crate::sessions::event::{Outcome, Output};
use crate::sessions::work::facts::{FailureWords, OutputFacts};
use crate::sessions::work::python;
use crate::sessions::work::role::Role;
use crate::sessions::work::shell::{Known, Script, Step, StepResult, Write};

/// All that the log shows of one execution of a script.
pub struct Execution<'a> {
    pub script: &'a Script,
    pub outcome: Outcome,
    /// What the exit status alone tells of each step.
    pub by_status: Vec<StepResult>,
    pub facts: OutputFacts,
    output: &'a dyn Output,
    failure_words: OnceCell<FailureWords>,
}

/// What the output alone says about one step.
pub enum Evidence {
    None,
    /// It succeeded, and delivered this.
    Proof(Vec<Delivery>),
    /// If it ran at all, it delivered nothing.
    NothingDelivered,
    /// If it ran at all, it failed.
    Failure,
}

impl<'a> Execution<'a> {
    pub fn new(
        script: &'a Script,
        outcome: Outcome,
        by_status: Vec<StepResult>,
        facts: OutputFacts,
        output: &'a dyn Output,
    ) -> Self {
        Self { script, outcome, by_status, facts, output, failure_words: OnceCell::new() }
    }

    /// Whether nothing points at an early step: the script did not fail, or ran to its last step.
    pub fn ran_through(&self) -> bool {
        matches!(self.outcome, Outcome::SUCCESS | Outcome::Unknown)
            || self.by_status.last().is_some_and(|result| result.ran())
    }

    pub fn failure_words(&self) -> &FailureWords {
        self.failure_words.get_or_init(|| FailureWords::gather(self.script, self.output))
    }

    pub fn has_other_output(&self) -> bool {
        self.script.steps.iter().any(Step::may_print_anything)
    }

    fn count(&self, counts: impl Fn(&Step) -> bool) -> usize {
        self.script.steps.iter().filter(|step| counts(step)).count()
    }

    pub fn known(&self, step: &Step, evidence: &Evidence) -> Known {
        let facts = &self.facts;
        let alone = || self.count(|other| other.program == step.program) == 1;
        match (evidence, &step.role) {
            (Evidence::Proof(_), _) => Known::Succeeded,
            (Evidence::Failure, _) => Known::DidNotSucceed,
            (_, Role::Patch) if facts.patched && alone() => Known::Succeeded,
            (_, Role::Push)
                if facts.pushed && self.count(|s| matches!(s.role, Role::Push)) == 1 =>
            {
                Known::Ran
            }
            (_, Role::Utility) if facts.error_names(&step.program) && alone() => {
                Known::DidNotSucceed
            }
            (_, Role::Utility | Role::Reset(_) | Role::Echo(_) | Role::Status | Role::Log)
                if !step.stderr_lost && !self.reports_error_in(step) =>
            {
                step.echo().map_or(Known::DidNotFail, |text| self.known_of_echo(text))
            }
            _ => Known::Nothing,
        }
    }

    /// An `echo` shows which branch the script took.
    fn known_of_echo(&self, text: &str) -> Known {
        let whole = !self.facts.clipped && matches!(self.outcome, Outcome::Exited(_));
        let alike = || self.count(|step| step.echo().is_some_and(|other| other.ends_with(text)));
        let was_echoed = self.facts.echoed.contains(text);
        if was_echoed && alike() == 1 {
            Known::Succeeded
        } else if !was_echoed && whole {
            Known::Skipped
        } else {
            Known::DidNotFail
        }
    }

    pub fn reports_error_in(&self, step: &Step) -> bool {
        let facts = &self.facts;
        let by_name = match step.program.as_str() {
            "git" => facts.error_names("fatal") || facts.error_names("error"),
            program => {
                facts.error_names(program) || facts.traceback && python::is_interpreter(program)
            }
        };
        by_name || step.writes().any(|write| facts.error_names(&write.spelling))
    }

    /// The files that a step wrote. If the script succeeded, this includes those of a step that a
    /// loop or a condition may have skipped.
    pub fn written(
        &'a self,
        step: &'a Step,
        result: StepResult,
    ) -> impl Iterator<Item = &'a Write> {
        let ran = result.may_succeed && (result.ran() || self.outcome == Outcome::SUCCESS);
        let own = match step.role {
            Role::Patch => {
                result.succeeded() || ran && self.ran_through() && !self.failure_words().anywhere
            }
            _ => result.succeeded() || ran && !step.stderr_lost && !self.reports_error_in(step),
        };
        let edits = step.edits.iter().filter(move |_| own);
        let redirects = step.redirects.iter().filter(move |write| {
            result.succeeded() || ran && !self.facts.error_names(&write.spelling)
        });
        edits.chain(redirects)
    }
}
