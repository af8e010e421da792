//! Matches the commands that can commit with the evidence that they did.

use super::{Case, Delivery, Evidence, Verdict};
use crate::work::git::{self, Committer, Kind};
use crate::work::shell::{Fate, Role, Stdout, Step};
use crate::work::{Commit, paths};

/// Gives each line of proof to one step, in order.
pub fn find(case: &Case<'_>, fates: &[Fate], evidence: &mut [Evidence]) {
    let clues = &case.clues;
    let committers = || {
        case.script.steps.iter().enumerate().filter_map(|(at, step)| match &step.role {
            Role::Commit(git) => Some((at, step, git)),
            _ => None,
        })
    };
    let has = |role: fn(&Role) -> bool| case.script.steps.iter().any(|step| role(&step.role));
    // `git status` says "nothing to commit" too, and does so after a commit that went well.
    let refused = clues.nothing_to_commit && !has(|role| matches!(role, Role::Status));
    let decoys = case.script.steps.iter().any(Step::may_print_anything);
    let single = committers().count() == 1;
    let mut summaries: Vec<&Commit> = clues.summaries.iter().collect();
    let mut merges = clues.merges;

    for (at, step, git) in committers() {
        let (fate, many) = (fates[at], step.repeats || git.kind == Kind::Replay);
        if !(fate.may_succeed || many && fate.may_fail) {
            continue;
        }
        let mut made = Vec::new();
        if matches!(git.kind, Kind::Merge | Kind::ForcedMerge) {
            let count = if many { merges } else { merges.min(1) };
            merges -= count;
            made.resize(count, unhashed(git));
        } else if refused && single && !many && decoys {
            evidence[at] = Evidence::Denial;
            continue;
        } else if !git.quiet {
            let fits = |commit: &mut &Commit| match (&git.subject, &commit.subject) {
                (Some(given), Some(printed)) => {
                    git::subject_fits(given, printed) || single && !decoys
                }
                _ => true,
            };
            let limit = if many { usize::MAX } else { 1 };
            made.extend(summaries.extract_if(.., fits).take(limit).cloned());
        }
        if made.is_empty() {
            let idle = match git.kind {
                Kind::Merge | Kind::ForcedMerge => clues.no_merge,
                _ => refused && (single || !fate.succeeded()),
            };
            evidence[at] = if idle { Evidence::Denial } else { Evidence::None };
        } else {
            made.retain(|_| git.kind != Kind::Amend);
            evidence[at] = Evidence::Proof(made.into_iter().map(Delivery::Commit).collect());
        }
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
        _ if fate.succeeded() => true,
        _ if !silenced && !clues.clipped => return,
        _ if logged.is_some() => true,
        // The log was shown, and this commit is not in it.
        _ if git.subject.is_some() && !clues.logged.is_empty() && step.precedes_log => return,
        _ if step.stdout == Stdout::Piped && !git.quiet => {
            if !clues.commit_stats && !clues.clipped {
                return;
            }
            clues.commit_stats
        }
        _ if clues.clipped && !silenced => false,
        _ if clues.trouble || !case.ended_well() => return,
        // Git explains every refusal, so silence means success if it could have been heard.
        _ => fate.ran() && !step.stderr_lost && step.stdout != Stdout::Lost,
    };
    if made {
        verdict.deliveries.push(Delivery::Commit(logged.cloned().unwrap_or_else(|| unhashed(git))));
    } else {
        verdict.unseen = Some("commit-without-verdict");
    }
}

fn unhashed(git: &Committer) -> Commit {
    Commit { hash: None, subject: git.subject.clone().filter(|subject| paths::is_known(subject)) }
}
