//! Matches the commands that can commit with the evidence that they did.

use super::{Case, Delivery, Evidence, Verdict};
use crate::sessions::event::Outcome;
use crate::sessions::work::git::{self, Committer, Kind};
use crate::sessions::work::shell::{Fate, Known, Role, Stdout, Step};
use crate::sessions::work::{Commit, paths};

const UNSEEN: &str = "commit-without-verdict";

impl Case<'_> {
    fn committers(&self) -> impl DoubleEndedIterator<Item = (usize, &Step, &Committer)> {
        self.script.steps.iter().enumerate().filter_map(|(at, step)| match &step.role {
            Role::Commit(git) => Some((at, step, git)),
            _ => None,
        })
    }

    /// How often git found nothing to commit. `git status` says the same after a good commit.
    fn refusals(&self) -> usize {
        let steps = self.script.steps.iter().zip(&self.by_status);
        let statuses = steps.filter(|(step, fate)| {
            matches!(step.role, Role::Status) && step.stdout != Stdout::Lost && fate.may_succeed
        });
        self.clues.nothing_to_commit.saturating_sub(statuses.count())
    }

    /// Whether the output has words of failure that are likely to be about a commit.
    fn commit_trouble(&self) -> bool {
        let clues = &self.clues;
        clues.git_trouble || clues.staged || clues.trouble && !self.has_decoys()
    }
}

/// Gives each line of proof to one step, in order.
pub fn find(case: &Case<'_>, evidence: &mut [Evidence]) {
    let clues = &case.clues;
    let (decoys, refusals) = (case.has_decoys(), case.refusals());
    let single = case.committers().count() == 1;
    let mut summaries: Vec<&Commit> = clues.summaries.iter().collect();
    let mut applied = clues.applied.iter().cloned();
    let mut merges = clues.merges;

    for (at, step, git) in case.committers() {
        let fate = case.by_status[at];
        let many = step.repeats || matches!(git.kind, Kind::Replay | Kind::Mailbox);
        let limit = if many { usize::MAX } else { 1 };
        if !(fate.may_succeed || many && fate.may_fail) {
            continue;
        }
        if single && !many && !clues.full_summaries.is_empty() {
            summaries = clues.full_summaries.iter().collect();
        }
        let fits = |commit: &mut &Commit| match (&git.subject, &commit.subject) {
            (Some(given), Some(printed)) => git::subject_fits(given, printed) || single && !decoys,
            _ => true,
        };
        let mut made: Vec<Commit> = match git.kind {
            Kind::Merge | Kind::ForcedMerge => {
                let count = merges.min(limit);
                merges -= count;
                vec![unhashed(git); count]
            }
            Kind::Mailbox => applied.by_ref().collect(),
            _ if git.quiet || single && !many && decoys && refusals > 0 && fate.may_fail => {
                Vec::new()
            }
            _ => summaries.extract_if(.., fits).take(limit).cloned().collect(),
        };
        if !made.is_empty() {
            made.retain(|_| git.kind != Kind::Amend);
            evidence[at] = Evidence::Proof(made.into_iter().map(Delivery::Commit).collect());
        } else if clues.no_merge && matches!(git.kind, Kind::Merge | Kind::ForcedMerge) {
            evidence[at] = Evidence::Denial;
        }
    }
    assign_refusals(case, refusals, evidence);
}

/// It is the later commits that find nothing left.
fn assign_refusals(case: &Case<'_>, mut refusals: usize, evidence: &mut [Evidence]) {
    for (at, _, git) in case.committers().rev() {
        let open = matches!(evidence[at], Evidence::None) && git.kind != Kind::Merge;
        if refusals > 0 && open && case.by_status[at].may_fail {
            evidence[at] = Evidence::Refusal;
            refusals -= 1;
        }
    }
}

/// In `git commit -q || git commit -qn` neither is sure to have succeeded, and yet one did.
pub fn infer_one_of_several(case: &Case<'_>, verdict: &mut Verdict) {
    let plain = || case.committers().filter(|(.., git)| git.kind == Kind::Single);
    if plain().count() < 2 || verdict.deliveries.iter().any(|d| matches!(d, Delivery::Commit(_))) {
        return;
    }
    let mut none = vec![Known::Nothing; case.script.steps.len()];
    plain().for_each(|(at, ..)| none[at] = Known::DidNotSucceed);
    if case.outcome == Outcome::SUCCESS && case.script.fates(case.outcome, &none).is_none() {
        verdict.deliveries.push(Delivery::Commit(Commit { hash: None, subject: None }));
        verdict.unseen.take_if(|label| *label == UNSEEN);
    }
}

/// Credits what git announced while another program ran it. Only a whole announcement will do.
pub fn find_by_proxy(case: &Case<'_>, verdict: &mut Verdict) {
    let steps = case.script.steps.iter().zip(&case.by_status);
    let mut proxies = steps.filter_map(|(step, fate)| match step.role {
        Role::Proxy { quiet } if fate.may_succeed || fate.may_fail => Some((quiet, fate)),
        _ => None,
    });
    let announced = &case.clues.full_summaries;
    if announced.is_empty() {
        if proxies.any(|(quiet, fate)| quiet && fate.succeeded()) {
            verdict.unseen = Some(UNSEEN);
        }
    } else if proxies.next().is_some() && case.committers().next().is_none() {
        verdict.deliveries.extend(announced.iter().cloned().map(Delivery::Commit));
    }
}

/// Settles a step that may have succeeded and for which git's own announcement is missing.
pub fn infer(case: &Case<'_>, step: &Step, git: &Committer, fate: Fate, verdict: &mut Verdict) {
    let clues = &case.clues;
    let silenced = git.quiet || step.stdout != Stdout::Shown;
    let logged = git.subject.as_deref().and_then(|subject| clues.logged_as(subject));
    let made = match git.kind {
        Kind::Amend => return,
        Kind::Merge if logged.is_none() => return,
        _ if fate.succeeded() => silenced || case.refusals() == 0,
        _ if !silenced && !clues.clipped => return,
        _ if logged.is_some() => true,
        // The log was shown, and this commit is not in it.
        _ if git.subject.is_some() && !clues.logged.is_empty() && step.precedes_log => return,
        _ if !git.quiet && matches!(step.stdout, Stdout::Tailed | Stdout::Filtered) => {
            let is_whole = step.stdout == Stdout::Tailed || case.commit_trouble();
            if !clues.commit_stats && !clues.clipped && is_whole {
                return;
            }
            clues.commit_stats
        }
        _ if clues.clipped && !silenced => false,
        _ if case.commit_trouble() => return,
        // In `git commit -q && make test`, a hook's complaint looks like a failed test.
        _ if !case.ran_through() => {
            if !(fate.ran() && case.has_decoys() && case.outcome != Outcome::CutOff) {
                return;
            }
            false
        }
        // It may have been stopped, or still be, inside a hook.
        _ if clues.clipped && case.outcome == Outcome::Unknown => false,
        // Git explains every refusal, so silence means success if it could have been heard.
        _ => fate.ran() && !step.stderr_lost && step.stdout != Stdout::Lost,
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
