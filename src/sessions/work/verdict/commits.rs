//! Matches the commands that can commit with the evidence that they did.

use super::{Delivery, Evidence, Run, Verdict};
use crate::sessions::event::Outcome;
use crate::sessions::work::git::{self, Committer, Kind};
use crate::sessions::work::shell::{Known, Role, Stdout, Step, StepResult};
use crate::sessions::work::{Commit, paths};

const UNSEEN: &str = "commit-without-verdict";

impl Run<'_> {
    fn committers(&self) -> impl DoubleEndedIterator<Item = (usize, &Step, &Committer)> {
        self.script.steps.iter().enumerate().filter_map(|(at, step)| match &step.role {
            Role::Commit(git) => Some((at, step, git)),
            _ => None,
        })
    }

    /// How often git found nothing to commit. `git status` says the same after a good commit.
    fn refusals(&self) -> usize {
        let steps = self.script.steps.iter().zip(&self.by_status);
        let statuses = steps.filter(|(step, result)| {
            matches!(step.role, Role::Status) && step.stdout != Stdout::Lost && result.may_succeed
        });
        self.facts.nothing_to_commit.saturating_sub(statuses.count())
    }

    /// Whether the output has words of failure that are likely to be about a commit.
    fn commit_trouble(&self) -> bool {
        let facts = &self.facts;
        facts.git_trouble || facts.staged || facts.trouble && !self.has_other_output()
    }
}

/// Gives each line of proof to one step, in order.
pub fn find(run: &Run<'_>, evidence: &mut [Evidence]) {
    let facts = &run.facts;
    let (other_output, refusals) = (run.has_other_output(), run.refusals());
    let single = run.committers().count() == 1;
    let mut summaries: Vec<&Commit> = facts.summaries.iter().collect();
    let mut applied = facts.applied.iter().cloned();
    let mut merges = facts.merges;

    for (at, step, git) in run.committers() {
        let result = run.by_status[at];
        let many = step.repeats || matches!(git.kind, Kind::Replay | Kind::Mailbox);
        let limit = if many { usize::MAX } else { 1 };
        if !(result.may_succeed || many && result.may_fail) {
            continue;
        }
        if single && !many && !facts.full_summaries.is_empty() {
            summaries = facts.full_summaries.iter().collect();
        }
        let fits = |commit: &mut &Commit| match (&git.subject, &commit.subject) {
            (Some(given), Some(printed)) => {
                git::subject_fits(given, printed) || single && !other_output
            }
            _ => true,
        };
        let mut made: Vec<Commit> = match git.kind {
            Kind::Merge | Kind::ForcedMerge => {
                let count = merges.min(limit);
                merges -= count;
                vec![unhashed(git); count]
            }
            Kind::Mailbox => applied.by_ref().collect(),
            _ if git.quiet
                || single && !many && other_output && refusals > 0 && result.may_fail =>
            {
                Vec::new()
            }
            _ => summaries.extract_if(.., fits).take(limit).cloned().collect(),
        };
        if !made.is_empty() {
            made.retain(|_| git.kind != Kind::Amend);
            evidence[at] = Evidence::Proof(made.into_iter().map(Delivery::Commit).collect());
        } else if facts.no_merge && matches!(git.kind, Kind::Merge | Kind::ForcedMerge) {
            evidence[at] = Evidence::Denial;
        }
    }
    assign_refusals(run, refusals, evidence);
}

/// It is the later commits that find nothing left.
fn assign_refusals(run: &Run<'_>, mut refusals: usize, evidence: &mut [Evidence]) {
    for (at, _, git) in run.committers().rev() {
        let open = matches!(evidence[at], Evidence::None) && git.kind != Kind::Merge;
        if refusals > 0 && open && run.by_status[at].may_fail {
            evidence[at] = Evidence::Refusal;
            refusals -= 1;
        }
    }
}

/// In `git commit -q || git commit -qn` neither is sure to have succeeded, and yet one did.
pub fn infer_one_of_several(run: &Run<'_>, verdict: &mut Verdict) {
    let plain = || run.committers().filter(|(.., git)| git.kind == Kind::Single);
    if plain().count() < 2 || verdict.deliveries.iter().any(|d| matches!(d, Delivery::Commit(_))) {
        return;
    }
    let mut none = vec![Known::Nothing; run.script.steps.len()];
    plain().for_each(|(at, ..)| none[at] = Known::DidNotSucceed);
    if run.outcome == Outcome::SUCCESS && run.script.results(run.outcome, &none).is_none() {
        verdict.deliveries.push(Delivery::Commit(Commit { hash: None, subject: None }));
        verdict.unseen.take_if(|label| *label == UNSEEN);
    }
}

/// Credits what git announced while another program ran it. Only a whole announcement will do.
pub fn find_by_proxy(run: &Run<'_>, verdict: &mut Verdict) {
    let steps = run.script.steps.iter().zip(&run.by_status);
    let mut proxies = steps.filter_map(|(step, result)| match step.role {
        Role::Proxy { quiet } if result.may_succeed || result.may_fail => Some((quiet, result)),
        _ => None,
    });
    let announced = &run.facts.full_summaries;
    if announced.is_empty() {
        if proxies.any(|(quiet, result)| quiet && result.succeeded()) {
            verdict.unseen = Some(UNSEEN);
        }
    } else if proxies.next().is_some() && run.committers().next().is_none() {
        verdict.deliveries.extend(announced.iter().cloned().map(Delivery::Commit));
    }
}

/// Settles a step that may have succeeded and for which git's own announcement is missing.
pub fn infer(
    run: &Run<'_>,
    step: &Step,
    git: &Committer,
    result: StepResult,
    verdict: &mut Verdict,
) {
    let facts = &run.facts;
    let silenced = git.quiet || step.stdout != Stdout::Shown;
    let logged = git.subject.as_deref().and_then(|subject| facts.logged_as(subject));
    let made = match git.kind {
        Kind::Amend => return,
        Kind::Merge if logged.is_none() => return,
        _ if result.succeeded() => silenced || run.refusals() == 0,
        _ if !silenced && !facts.clipped => return,
        _ if logged.is_some() => true,
        // The log was shown, and this commit is not in it.
        _ if git.subject.is_some() && !facts.logged.is_empty() && step.precedes_log => return,
        _ if !git.quiet && matches!(step.stdout, Stdout::Tailed | Stdout::Filtered) => {
            let is_whole = step.stdout == Stdout::Tailed || run.commit_trouble();
            if !facts.commit_stats && !facts.clipped && is_whole {
                return;
            }
            facts.commit_stats
        }
        _ if facts.clipped && !silenced => false,
        _ if run.commit_trouble() => return,
        // In `git commit -q && make test`, a hook's complaint looks like a failed test.
        _ if !run.ran_through() => {
            if !(result.ran() && run.has_other_output() && run.outcome != Outcome::CutOff) {
                return;
            }
            false
        }
        // It may have been stopped, or still be, inside a hook.
        _ if facts.clipped && run.outcome == Outcome::Unknown => false,
        // Git explains every refusal, so silence means success if it could have been heard.
        _ => result.ran() && !step.stderr_lost && step.stdout != Stdout::Lost,
    };
    if made {
        verdict.deliveries.push(Delivery::Commit(logged.cloned().unwrap_or_else(|| unhashed(git))));
    } else {
        verdict.unseen = Some(UNSEEN);
    }
}

fn unhashed(git: &Committer) -> Commit {
    Commit {
        hash: None,
        subject: git.subject.as_deref().filter(|subject| paths::is_known(subject)).map(Into::into),
    }
}
