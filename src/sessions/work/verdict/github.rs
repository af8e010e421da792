//! Matches `gh` commands with what gh answered.

use super::effects::{Delivery, UNSEEN_GH, Verdict};
use super::execution::{Evidence, Execution};
use crate::sessions::event::Outcome;
use crate::sessions::work::gh::{Act, Item, Request};
use crate::sessions::work::lines::is_gh_clean_up;
use crate::sessions::work::role::Role;
use crate::sessions::work::shell::{Stdout, Step, StepResult};

/// Gives each line of proof to one step, in order.
pub fn find(execution: &Execution<'_>, evidence: &mut [Evidence]) {
    let facts = &execution.facts;
    let mut answers: Vec<&String> = facts.urls.iter().chain(&facts.gh_done).collect();
    let other_output = execution.has_other_output();
    for ((step, result), evidence) in
        execution.script.steps.iter().zip(&execution.by_status).zip(evidence)
    {
        let Role::Gh(Request { act, item, .. }) = &step.role else { continue };
        let about = |line: &str| item.as_ref().is_none_or(|item| item.may_be_in(line));
        // gh can fail after its operation, such as in deleting the branch that it merged.
        let credible = result.may_succeed && facts.gh_errors.is_empty()
            || result.succeeded()
            || !other_output && (result.may_succeed || result.may_fail);
        let proof: Vec<Delivery> = answers
            .extract_if(.., |line| {
                credible && announces(line, *act) && (about(line) || is_gh_clean_up(line))
            })
            .take(if step.repeats || *act == Act::OpenPrs { usize::MAX } else { 1 })
            .map(|line| Delivery::Gh(*act, Item::at(line).or_else(|| item.clone())))
            .collect();
        let done_before = |word| facts.gh_already.iter().any(|l| l.contains(word) && about(l));
        if !proof.is_empty() {
            *evidence = Evidence::Proof(proof);
            continue;
        }
        let delivered_nothing = match act {
            Act::MergePr => done_before("merged") || facts.merge_deferred,
            Act::CloseIssue => done_before("closed"),
            Act::ReadLog => !execution.failure_words().in_ci_step,
            Act::ReadFailedLog => !facts.any_output && step.stdout == Stdout::Shown,
            Act::AutoMergePr | Act::OpenPrs => true,
            _ => false,
        };
        if delivered_nothing {
            *evidence = Evidence::NothingDelivered;
        }
    }
}

pub fn note_addresses(execution: &Execution<'_>, verdict: &mut Verdict) {
    let was_opened = |url: &&String| {
        let opens = |delivery: &Delivery| match delivery {
            Delivery::Gh(Act::OpenPr | Act::OpenPrs, item) => *item == Item::at(url),
            _ => false,
        };
        announces(url, Act::OpenPr) && verdict.deliveries.iter().any(opens)
    };
    verdict.pull_requests = execution.facts.urls.iter().filter(was_opened).cloned().collect();
}

fn announces(line: &str, act: Act) -> bool {
    let has = |marks: &[&str]| marks.iter().any(|mark| line.contains(mark));
    let is_address = |marks| line.starts_with("http") && has(marks) && !line.contains('#');
    match act {
        Act::OpenPr | Act::OpenPrs => is_address(&["/pull/", "/merge_requests/", "/github/pr/"]),
        Act::OpenIssue => is_address(&["/issues/", "/work_items/"]),
        Act::Comment => has(&["#issuecomment-", "#discussion_r", "#note_"]),
        Act::MergePr | Act::AutoMergePr => {
            line.starts_with('✓') && has(&["Merged", "and merged"]) || is_gh_clean_up(line)
        }
        Act::CloseIssue => line.contains("Closed issue"),
        Act::Review | Act::ReadFailedLog | Act::ReadLog => false,
    }
}

/// Settles a step that may have succeeded and for which gh's own announcement is missing.
pub fn infer(
    execution: &Execution<'_>,
    step: &Step,
    request: &Request,
    result: StepResult,
    verdict: &mut Verdict,
) {
    let facts = &execution.facts;
    let reads = matches!(request.act, Act::ReadFailedLog | Act::ReadLog);
    let announced = request.prints_address && matches!(step.stdout, Stdout::Shown | Stdout::Tailed);
    // gh explains its own failures, so another's message accounts for a script that failed.
    let is_explained = execution.failure_words().anywhere || !facts.errors.is_empty();
    let is_last = execution.script.steps.last().is_some_and(|last| std::ptr::eq(last, step));
    let unopposed = (execution.ran_through() || is_explained && !is_last && !facts.clipped)
        && facts.gh_errors.is_empty()
        && !facts.error_names("gh");
    if result.succeeded() || result.ran() && unopposed && (reads || !announced && !step.stderr_lost)
    {
        verdict.deliveries.push(Delivery::Gh(request.act, request.item.clone()));
    } else if !reads
        && facts.gh_errors.is_empty()
        && (facts.clipped
            || unopposed && !announced && (result.ran() || execution.outcome == Outcome::SUCCESS))
    {
        verdict.unseen = Some(UNSEEN_GH);
    }
}
