//! Decides what a script delivered, from its structure, its exit status and its output.

mod commits;
mod failure;
mod github;
mod refusals;

use std::cell::OnceCell;
use std::sync::Arc;

use super::commits::{Made, Reset};
use super::facts::{self, OutputFacts, Trouble};
use super::journal::Preparation;
use super::reach::Reach;
use super::refusals::Refusal;
use super::retries::Attempt;
use super::scratch::FolderFact;
use super::shell::{Known, Role, Script, Step, StepResult, Write};
use super::{gh, python};
use crate::sessions::event::{Edit, Outcome, Output};

pub const UNSEEN_GH: &str = "gh-without-verdict";

pub struct Verdict {
    pub attempt: Attempt,
    pub folders: Vec<FolderFact>,
    pub edits: Vec<Edit>,
    /// The addresses of those that it opened.
    pub pull_requests: Vec<String>,
    pub files: Vec<String>,
    /// Files and patterns that it may have written.
    pub doubtful_files: Vec<String>,
    pub refusals: Vec<Refusal>,
    /// In the script's order.
    pub deliveries: Vec<Delivery>,
    /// Why something more may have been delivered.
    pub unseen: Option<&'static str>,
}

pub enum Delivery {
    Commit(Made),
    /// A commit that was allowed to be empty, and did not show whether it was.
    PossiblyEmptyCommit(Made),
    Amend(Made),
    Preparation(Preparation),
    Reset(Arc<str>, Reset),
    Gh(gh::Act, Option<gh::Item>),
}

/// Everything that there is to go by.
struct Run<'a> {
    script: &'a Script,
    outcome: Outcome,
    /// What the exit status alone tells of each step.
    by_status: Vec<StepResult>,
    facts: OutputFacts,
    output: &'a dyn Output,
    trouble: OnceCell<Trouble>,
}

/// What the output alone says about one step.
enum Evidence {
    None,
    /// It succeeded, and delivered this.
    Proof(Vec<Delivery>),
    /// If it ran at all, it delivered nothing.
    Denial,
    /// If it ran at all, it failed.
    Refusal,
}

impl Verdict {
    pub fn new(attempt: Attempt) -> Self {
        Self {
            attempt,
            folders: Vec::new(),
            edits: Vec::new(),
            pull_requests: Vec::new(),
            files: Vec::new(),
            doubtful_files: Vec::new(),
            refusals: Vec::new(),
            deliveries: Vec::new(),
            unseen: None,
        }
    }

    fn add_write(&mut self, write: &Write, is_sure: bool) {
        let file = write.file.clone();
        if is_sure && !write.is_doubtful {
            self.prepare(Preparation::Wrote(file.clone()));
            self.files.push(file);
        } else {
            self.prepare(Preparation::MayHaveWritten(file.clone()));
            self.doubtful_files.push(file);
        }
    }

    fn prepare(&mut self, preparation: Preparation) {
        self.deliveries.push(Delivery::Preparation(preparation));
    }

    /// Takes what a step does that its output need not prove.
    fn follow(&mut self, step: &Step, result: StepResult) {
        let was_written = |file| {
            self.files.iter().rev().take(step.files().count()).any(|written| written == file)
        };
        if !step.changes.is_empty()
            && result.ran()
            && result.may_succeed
            && step.files().all(was_written)
        {
            self.edits.extend(step.changes.iter().cloned());
        }
        if result.may_succeed {
            self.folders.extend(step.folders.iter().cloned());
        }
        if step.reach != Reach::Nothing && (result.may_succeed || result.may_fail) {
            self.prepare(Preparation::UnseenChange);
        }
        if let Some(staging) = step.staging.as_ref().filter(|_| result.may_succeed) {
            self.prepare(staging.clone());
        }
        if let (Role::Reset(reset), true) = (&step.role, result.ran() && result.may_succeed) {
            self.prepare(Preparation::Staged(vec![step.dir.to_string()]));
            self.deliveries.push(Delivery::Reset((*step.dir).into(), reset.clone()));
        }
    }
}

pub fn of(script: &Script, outcome: Outcome, output: &dyn Output) -> Verdict {
    let mut verdict = Verdict::new(outcome.into());
    if outcome == Outcome::Refused {
        verdict.refusals = refusals::of_refused(script);
    }
    if outcome.never_ran() || script.steps.is_empty() {
        return verdict;
    }
    // A status that no path through the script gives, as when it is killed, tells nothing.
    let Some(by_status) =
        script.results(outcome, &[]).or_else(|| script.results(Outcome::CutOff, &[]))
    else {
        return verdict;
    };
    let has_failed = verdict.attempt == Attempt::Failed;
    let is_plain = |(step, result): (&Step, &StepResult)| {
        !step.can_deliver() && (result.succeeded() || step.writes().next().is_none())
    };
    let may_have_committed = || {
        script.steps.iter().any(|step| step.reach == Reach::Commits) && facts::has_summary(output)
    };
    if !has_failed && script.steps.iter().zip(&by_status).all(is_plain) && !may_have_committed() {
        for (step, result) in script.steps.iter().zip(by_status) {
            for write in step.writes() {
                verdict.add_write(write, true);
            }
            verdict.follow(step, result);
        }
        return verdict;
    }
    let facts = OutputFacts::gather(script, has_failed, output);
    Run { script, outcome, by_status, facts, output, trouble: OnceCell::new() }.decide()
}

/// A script that cannot be read hides work if it names a way to deliver and shows signs of success.
pub fn of_unparsed(text: &str, outcome: Outcome, output: &dyn Output) -> Option<&'static str> {
    let hides = match outcome {
        Outcome::SUCCESS | Outcome::Lost => names_a_delivery(text),
        _ if outcome.never_ran() => false,
        _ => {
            names_a_commit(text)
                && !OutputFacts::gather(&Script::default(), false, output).summaries.is_empty()
        }
    };
    hides.then_some("unparsed-script")
}

pub fn names_a_delivery(script: &str) -> bool {
    names_a_commit(script)
        || ["gh", "apply_patch", "tee"].into_iter().any(|name| has_word(script, name))
        || script.contains("cat >")
}

fn names_a_commit(script: &str) -> bool {
    has_word(script, "git") && has_word(script, "commit")
}

fn has_word(script: &str, name: &str) -> bool {
    script.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
}

impl Run<'_> {
    fn decide(&self) -> Verdict {
        let steps = &self.script.steps;
        let mut evidence: Vec<Evidence> = steps.iter().map(|_| Evidence::None).collect();
        commits::find(self, &mut evidence);
        github::find(self, &mut evidence);
        let known: Vec<Known> =
            steps.iter().zip(&evidence).map(|(step, found)| self.known(step, found)).collect();
        let refined = self.script.results(self.outcome, &known);

        let mut verdict = Verdict::new(failure::attempt(self));
        for ((step, &result), evidence) in
            steps.iter().zip(refined.as_ref().unwrap_or(&self.by_status)).zip(evidence)
        {
            for write in self.written(step, result) {
                verdict.add_write(write, result.ran());
            }
            verdict.follow(step, result);
            match (evidence, &step.role) {
                (Evidence::Proof(deliveries), _) => verdict.deliveries.extend(deliveries),
                (Evidence::None, _) if !result.may_succeed => {}
                (Evidence::None, Role::Commit(git)) => {
                    commits::infer(self, step, git, result, &mut verdict)
                }
                (Evidence::None, Role::Gh(request)) => {
                    github::infer(self, step, request, result, &mut verdict)
                }
                (_, Role::UnseenPatch) if result.succeeded() => {
                    verdict.unseen = Some("patch-without-path")
                }
                _ => {}
            }
        }
        commits::find_by_proxy(self, &mut verdict);
        commits::infer_one_of_several(self, &mut verdict);
        github::note_addresses(self, &mut verdict);
        verdict.refusals = refusals::of_denied(self);
        verdict
    }

    /// Whether nothing points at an early step: the script did not fail, or ran to its last step.
    fn ran_through(&self) -> bool {
        matches!(self.outcome, Outcome::SUCCESS | Outcome::Unknown)
            || self.by_status.last().is_some_and(|result| result.ran())
    }

    fn trouble(&self) -> &Trouble {
        self.trouble.get_or_init(|| Trouble::gather(self.script, self.output))
    }

    fn has_other_output(&self) -> bool {
        self.script.steps.iter().any(Step::may_print_anything)
    }

    fn count(&self, counts: impl Fn(&Step) -> bool) -> usize {
        self.script.steps.iter().filter(|step| counts(step)).count()
    }

    fn known(&self, step: &Step, evidence: &Evidence) -> Known {
        let facts = &self.facts;
        let alone = || self.count(|other| other.program == step.program) == 1;
        match (evidence, &step.role) {
            (Evidence::Proof(_), _) => Known::Succeeded,
            (Evidence::Refusal, _) => Known::DidNotSucceed,
            (_, Role::Patch) if facts.patched && alone() => Known::Succeeded,
            (_, Role::Push)
                if facts.pushed && self.count(|s| matches!(s.role, Role::Push)) == 1 =>
            {
                Known::Ran
            }
            (_, Role::Plain) if facts.error_names(&step.program) && alone() => Known::DidNotSucceed,
            (_, Role::Plain | Role::Reset(_) | Role::Echo(_) | Role::Status | Role::Log)
                if !step.stderr_lost && !self.complains_of(step) =>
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
        match self.facts.echoed.contains(text) {
            true if alike() == 1 => Known::Succeeded,
            false if whole => Known::Skipped,
            _ => Known::DidNotFail,
        }
    }

    fn complains_of(&self, step: &Step) -> bool {
        let facts = &self.facts;
        let by_name = match step.program.as_str() {
            "git" => facts.error_names("fatal") || facts.error_names("error"),
            program => {
                facts.error_names(program) || facts.traceback && python::is_interpreter(program)
            }
        };
        by_name || step.writes().any(|write| facts.error_names(&write.spelling))
    }

    /// A step that a loop or a condition may have skipped is included, if the script succeeded.
    fn written<'a>(
        &'a self,
        step: &'a Step,
        result: StepResult,
    ) -> impl Iterator<Item = &'a Write> {
        let ran = result.may_succeed && (result.ran() || self.outcome == Outcome::SUCCESS);
        let own = match step.role {
            Role::Patch => {
                result.succeeded() || ran && self.ran_through() && !self.trouble().anywhere
            }
            _ => result.succeeded() || ran && !step.stderr_lost && !self.complains_of(step),
        };
        let edits = step.edits.iter().filter(move |_| own);
        let redirects = step.redirects.iter().filter(move |write| {
            result.succeeded() || ran && !self.facts.error_names(&write.spelling)
        });
        edits.chain(redirects)
    }
}
