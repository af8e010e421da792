//! Matches `gh` commands with what gh answered.

use super::{Case, Delivery, Evidence, Verdict};
use crate::sessions::work::gh::{Act, Item, Request};
use crate::sessions::work::lines::is_gh_clean_up;
use crate::sessions::work::shell::{Fate, Role, Stdout, Step};

/// Gives each line of proof to one step, in order.
pub fn find(case: &Case<'_>, evidence: &mut [Evidence]) {
    let clues = &case.clues;
    let mut answers: Vec<&String> = clues.urls.iter().chain(&clues.gh_done).collect();
    let decoys = case.has_decoys();
    for ((step, fate), evidence) in case.script.steps.iter().zip(&case.by_status).zip(evidence) {
        let Role::Gh(Request { act, item, .. }) = &step.role else { continue };
        let about = |line: &str| item.as_ref().is_none_or(|item| item.may_be_in(line));
        // gh can fail after its operation, such as in deleting the branch that it merged.
        let credible = fate.may_succeed && clues.gh_errors.is_empty()
            || fate.succeeded()
            || !decoys && (fate.may_succeed || fate.may_fail);
        let proof: Vec<Delivery> = answers
            .extract_if(.., |line| {
                credible && announces(line, *act) && (about(line) || is_gh_clean_up(line))
            })
            .take(if step.repeats { usize::MAX } else { 1 })
            .map(|line| Delivery::Gh(*act, Item::at(line).or_else(|| item.clone())))
            .collect();
        let done_before = |word| clues.gh_already.iter().any(|l| l.contains(word) && about(l));
        if !proof.is_empty() {
            *evidence = Evidence::Proof(proof);
        } else if match act {
            Act::MergePr => done_before("merged"),
            Act::CloseIssue => done_before("closed"),
            Act::ReadLog => !clues.failed_ci_step,
            Act::ReadFailedLog => !clues.any_output && step.stdout == Stdout::Shown,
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
pub fn infer(case: &Case<'_>, step: &Step, request: &Request, fate: Fate, verdict: &mut Verdict) {
    let clues = &case.clues;
    let reads = matches!(request.act, Act::ReadFailedLog | Act::ReadLog);
    let announced = request.prints_address && matches!(step.stdout, Stdout::Shown | Stdout::Tailed);
    let unopposed = case.ran_through() && clues.gh_errors.is_empty() && !clues.blames("gh");
    if fate.succeeded() || fate.ran() && unopposed && (reads || !announced && !step.stderr_lost) {
        verdict.deliveries.push(Delivery::Gh(request.act, request.item.clone()));
    } else if !reads
        && clues.gh_errors.is_empty()
        && (clues.clipped || unopposed && !announced && fate.ran())
    {
        verdict.unseen = Some("gh-without-verdict");
    }
}
