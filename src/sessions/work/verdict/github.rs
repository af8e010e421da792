//! Matches `gh` commands with what gh answered.

use super::{Delivery, Evidence, Run, Verdict};
use crate::sessions::work::gh::{Act, Item, Request};
use crate::sessions::work::lines::is_gh_clean_up;
use crate::sessions::work::shell::{Role, Stdout, Step, StepResult};

/// Gives each line of proof to one step, in order.
pub fn find(run: &Run<'_>, evidence: &mut [Evidence]) {
    let facts = &run.facts;
    let mut answers: Vec<&String> = facts.urls.iter().chain(&facts.gh_done).collect();
    let other_output = run.has_other_output();
    for ((step, result), evidence) in run.script.steps.iter().zip(&run.by_status).zip(evidence) {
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
            .take(if step.repeats { usize::MAX } else { 1 })
            .map(|line| Delivery::Gh(*act, Item::at(line).or_else(|| item.clone())))
            .collect();
        let done_before = |word| facts.gh_already.iter().any(|l| l.contains(word) && about(l));
        if !proof.is_empty() {
            *evidence = Evidence::Proof(proof);
        } else if match act {
            Act::MergePr => done_before("merged"),
            Act::CloseIssue => done_before("closed"),
            Act::ReadLog => !facts.failed_ci_step,
            Act::ReadFailedLog => !facts.any_output && step.stdout == Stdout::Shown,
            Act::AutoMergePr => true,
            _ => false,
        } {
            *evidence = Evidence::Denial;
        }
    }
}

fn announces(line: &str, act: Act) -> bool {
    match act {
        Act::OpenPr => line.starts_with("http") && line.contains("/pull/") && !line.contains('#'),
        Act::OpenIssue => {
            line.starts_with("http") && line.contains("/issues/") && !line.contains('#')
        }
        Act::Comment => line.contains("#issuecomment-") || line.contains("#discussion_r"),
        Act::MergePr | Act::AutoMergePr => {
            line.to_lowercase().contains("merged pull request") || is_gh_clean_up(line)
        }
        Act::CloseIssue => line.contains("Closed issue"),
        Act::Review | Act::ReadFailedLog | Act::ReadLog => false,
    }
}

/// Settles a step that may have succeeded and for which gh's own announcement is missing.
pub fn infer(
    run: &Run<'_>,
    step: &Step,
    request: &Request,
    result: StepResult,
    verdict: &mut Verdict,
) {
    let facts = &run.facts;
    let reads = matches!(request.act, Act::ReadFailedLog | Act::ReadLog);
    let announced = request.prints_address && matches!(step.stdout, Stdout::Shown | Stdout::Tailed);
    let unopposed = run.ran_through() && facts.gh_errors.is_empty() && !facts.error_names("gh");
    if result.succeeded() || result.ran() && unopposed && (reads || !announced && !step.stderr_lost)
    {
        verdict.deliveries.push(Delivery::Gh(request.act, request.item.clone()));
    } else if !reads
        && facts.gh_errors.is_empty()
        && (facts.clipped || unopposed && !announced && result.ran())
    {
        verdict.unseen = Some("gh-without-verdict");
    }
}
