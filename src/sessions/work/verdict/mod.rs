//! Decides what a script delivered, from its structure, its exit status and its output.

mod commits;
mod effects;
mod execution;
mod failure;
mod github;
mod refusals;

use super::facts::{self, OutputFacts};
use super::reach::Reach;
use super::refusals::Refusal;
use super::retries::Attempt;
use super::role::Role;
use super::shell::{Known, Script, Step, StepResult};
use crate::sessions::event::{Outcome, Output};
pub use effects::{Delivery, UNSEEN_GH, Verdict};
use execution::{Evidence, Execution};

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
    let is_settled_by_status = |(step, result): (&Step, &StepResult)| {
        !step.can_deliver() && (result.succeeded() || step.writes().next().is_none())
    };
    let may_have_committed = || {
        script.steps.iter().any(|step| step.reach == Reach::Commits) && facts::has_summary(output)
    };
    if !has_failed
        && script.steps.iter().zip(&by_status).all(is_settled_by_status)
        && !may_have_committed()
    {
        for (step, result) in script.steps.iter().zip(by_status) {
            for write in step.writes() {
                verdict.add_write(write, true);
            }
            verdict.add_side_effects(step, result);
        }
        return verdict;
    }
    let facts = OutputFacts::gather(script, has_failed, output);
    decide(&Execution::new(script, outcome, by_status, facts, output))
}

/// Weighs the output against the exit status, step by step.
fn decide(execution: &Execution<'_>) -> Verdict {
    let steps = &execution.script.steps;
    let mut evidence: Vec<Evidence> = steps.iter().map(|_| Evidence::None).collect();
    commits::find(execution, &mut evidence);
    github::find(execution, &mut evidence);
    let known: Vec<Known> =
        steps.iter().zip(&evidence).map(|(step, found)| execution.known(step, found)).collect();
    let refined = execution.script.results(execution.outcome, &known);

    let mut verdict = Verdict::new(failure::attempt(execution));
    for ((step, &result), evidence) in
        steps.iter().zip(refined.as_ref().unwrap_or(&execution.by_status)).zip(evidence)
    {
        for write in execution.written(step, result) {
            verdict.add_write(write, result.ran());
        }
        verdict.add_side_effects(step, result);
        match (evidence, &step.role) {
            (Evidence::Proof(deliveries), _) => verdict.deliveries.extend(deliveries),
            (Evidence::None, _) if !result.may_succeed => {}
            (Evidence::None, Role::Commit(git)) => {
                commits::infer(execution, step, git, result, &mut verdict)
            }
            (Evidence::None, Role::Gh(request)) => {
                github::infer(execution, step, request, result, &mut verdict)
            }
            (_, Role::UnseenPatch) if result.succeeded() => {
                verdict.unseen = Some("patch-without-path")
            }
            _ => {}
        }
    }
    commits::find_by_proxy(execution, &mut verdict);
    commits::infer_one_of_several(execution, &mut verdict);
    github::note_addresses(execution, &mut verdict);
    verdict.refusals = refusals::of_denied(execution);
    let is_delivery = |refusal: &Refusal| matches!(refusal, Refusal::Commit | Refusal::Other);
    if verdict.attempt == Attempt::Denied && verdict.refusals.iter().any(is_delivery) {
        verdict.attempt = Attempt::Refused;
    }
    verdict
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
