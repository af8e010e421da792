//! Matches the commands that can commit with the evidence that they did.

use super::effects::{Delivery, Verdict};
use super::execution::{Evidence, Execution};
use crate::sessions::event::Outcome;
use crate::sessions::work::commits::LoggedCommit;
use crate::sessions::work::git;
use crate::sessions::work::journal::Contents;
use crate::sessions::work::paths;
use crate::sessions::work::reach::Reach;
use crate::sessions::work::role::{CommitKind, Committer, Role};
use crate::sessions::work::shell::{Known, Stdout, Step, StepResult};

const UNSEEN: &str = "commit-without-verdict";

impl Execution<'_> {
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

    fn delivery(&self, step: &Step, git: &Committer, commit: LoggedCommit) -> Delivery {
        let facts = &self.facts;
        let has_changes = facts.full_summaries.iter().any(|full| full.hash == commit.hash);
        let was_announced =
            facts.summaries.iter().any(|it| it.hash == commit.hash && it.subject.is_some());
        let may_be_empty = git.allows_empty && !has_changes;
        let is_empty = may_be_empty && was_announced && step.stdout != Stdout::Filtered;
        let commit = LoggedCommit {
            dir: (*step.dir).into(),
            is_uncounted: git.kind == CommitKind::Amend || is_empty,
            contents: self.contents(step, git, &commit).map(Box::new),
            ..commit
        };
        match git.kind {
            CommitKind::Amend => Delivery::Amend(commit),
            _ if may_be_empty => Delivery::PossiblyEmptyCommit(commit),
            _ => Delivery::Commit(commit),
        }
    }

    /// Returns `None` for a commit that is not made of the session's own changes, such as a merge.
    fn contents(&self, step: &Step, git: &Committer, commit: &LoggedCommit) -> Option<Contents> {
        if !matches!(
            git.kind,
            CommitKind::Single | CommitKind::Amend | CommitKind::Describe | CommitKind::Finish
        ) {
            return None;
        }
        // Without a summary before it, a count may be that of `git diff --stat` or `git pull`.
        let is_cut_short = matches!(step.stdout, Stdout::Tailed | Stdout::Filtered)
            && !git.quiet
            && self.committers().count() == 1
            && !self.has_other_output();
        Some(match commit.hash.as_deref() {
            None if !is_cut_short => Contents::default(),
            hash => self.facts.contents_of(hash),
        })
    }

    /// Whether the output has words of failure that are likely to be about a commit.
    fn reports_commit_failure(&self) -> bool {
        let failure_words = self.failure_words();
        failure_words.about_git
            || self.facts.staged
            || failure_words.apart_from_transfers && !self.has_other_output()
    }
}

/// Gives each line of proof to one step, in order.
pub fn find(execution: &Execution<'_>, evidence: &mut [Evidence]) {
    let facts = &execution.facts;
    let other_output = execution.has_other_output();
    let refusals = execution.refusals();
    let single = execution.committers().count() == 1;
    let mut summaries: Vec<&LoggedCommit> = facts.summaries.iter().collect();
    let mut applied = facts.applied.iter().cloned();
    let mut merges = facts.merges;

    for (at, step, git) in execution.committers() {
        let result = execution.by_status[at];
        let many = step.repeats
            || matches!(
                git.kind,
                CommitKind::Replay | CommitKind::PartialReplay | CommitKind::Mailbox
            );
        let limit = if many { usize::MAX } else { 1 };
        if !(result.may_succeed || many && result.may_fail) {
            continue;
        }
        if single && !many && !facts.full_summaries.is_empty() {
            summaries = facts.full_summaries.iter().collect();
        }
        let fits = |commit: &mut &LoggedCommit| match (&git.subject, &commit.subject) {
            (Some(given), Some(printed)) => {
                git::subject_fits(given, printed) || single && !other_output
            }
            _ => true,
        };
        let proven: Vec<LoggedCommit> = match git.kind {
            CommitKind::Merge | CommitKind::Pull | CommitKind::ForcedMerge => {
                let count = merges.min(limit);
                merges -= count;
                vec![unhashed(git); count]
            }
            CommitKind::Mailbox => applied.by_ref().collect(),
            CommitKind::Describe | CommitKind::Finish => {
                let shown = if git.kind == CommitKind::Finish {
                    &facts.jj_parents
                } else {
                    &facts.jj_working_copies
                };
                shown.iter().filter(|commit| fits(&mut &**commit)).cloned().collect()
            }
            _ if git.quiet
                || single && !many && other_output && refusals > 0 && result.may_fail =>
            {
                Vec::new()
            }
            _ => summaries.extract_if(.., fits).take(limit).cloned().collect(),
        };
        if !proven.is_empty() {
            evidence[at] = Evidence::Proof(
                proven.into_iter().map(|it| execution.delivery(step, git, it)).collect(),
            );
        } else if facts.no_merge && git.kind.merges() {
            evidence[at] = Evidence::NothingDelivered;
        }
    }
    assign_refusals(execution, refusals, evidence);
}

/// Gives each "nothing to commit" to a step, from the last, since later commits find nothing left.
fn assign_refusals(execution: &Execution<'_>, mut refusals: usize, evidence: &mut [Evidence]) {
    let mut by_wrapper = execution.facts.wrapper_refusals;
    for (at, _, git) in execution.committers().rev() {
        let open = matches!(evidence[at], Evidence::None)
            && !matches!(git.kind, CommitKind::Merge | CommitKind::Pull);
        if by_wrapper > 0 && open {
            evidence[at] = Evidence::NothingDelivered;
            by_wrapper -= 1;
        } else if refusals > 0 && open && execution.by_status[at].may_fail {
            evidence[at] = Evidence::Failure;
            refusals -= 1;
        }
    }
}

/// In `git commit -q || git commit -qn` neither is sure to have succeeded, and yet one did.
pub fn infer_one_of_several(execution: &Execution<'_>, verdict: &mut Verdict) {
    let plain = || execution.committers().filter(|(.., git)| git.kind == CommitKind::Single);
    if plain().count() < 2
        || execution.facts.wrapper_refusals > 0
        || verdict
            .deliveries
            .iter()
            .any(|d| matches!(d, Delivery::Commit(_) | Delivery::PossiblyEmptyCommit(_)))
    {
        return;
    }
    let mut all_failed = vec![Known::Nothing; execution.script.steps.len()];
    for (at, ..) in plain() {
        all_failed[at] = Known::DidNotSucceed;
    }
    if execution.outcome == Outcome::SUCCESS
        && execution.script.results(execution.outcome, &all_failed).is_none()
    {
        if let Some((_, step, git)) = plain().next() {
            verdict.deliveries.push(execution.delivery(step, git, LoggedCommit::default()));
        }
        verdict.unseen.take_if(|label| *label == UNSEEN);
    }
}

/// Credits what git announced while another program ran it. Only a whole announcement will do.
pub fn find_by_proxy(execution: &Execution<'_>, verdict: &mut Verdict) {
    let facts = &execution.facts;
    let steps = execution.script.steps.iter().zip(&execution.by_status);
    let steps = steps.filter(|(_, result)| result.may_succeed || result.may_fail);
    if facts.full_summaries.is_empty() {
        let is_silent = |(step, result): (&Step, &StepResult)| {
            let Role::Proxy { quiet } = step.role else { return false };
            let is_hidden_alias = step.program == "git" && step.stdout != Stdout::Shown;
            quiet && result.succeeded()
                || is_hidden_alias && result.may_succeed && execution.refusals() == 0
        };
        if steps.clone().any(is_silent) {
            verdict.unseen = Some(UNSEEN);
        }
        return;
    }
    let is_commit = |delivery: &Delivery| {
        matches!(
            delivery,
            Delivery::Commit(_) | Delivery::PossiblyEmptyCommit(_) | Delivery::Amend(_)
        )
    };
    if verdict.deliveries.iter().any(is_commit) {
        return;
    }
    let mut steps = steps.map(|(step, _)| step);
    let proxy = steps.clone().find(|step| matches!(step.role, Role::Proxy { .. }));
    // A script that makes a first commit has set up a repository of its own, as tests do.
    let is_explained = facts.root_commit || steps.clone().any(|it| matches!(it.role, Role::Rebase));
    let script = steps.clone().find(|step| step.reach == Reach::Commits && !is_explained);
    let Some(committer) = proxy.or(script) else { return };
    if proxy.is_none() && steps.any(may_show_a_log) {
        verdict.unseen = Some(UNSEEN);
        return;
    }
    for commit in &facts.full_summaries {
        let contents = Some(Box::new(facts.contents_of(commit.hash.as_deref())));
        let dir = (*committer.dir).into();
        verdict.deliveries.push(Delivery::Commit(LoggedCommit { dir, contents, ..commit.clone() }));
    }
}

/// Whether the step may have printed the summary of a commit that was made earlier or elsewhere.
fn may_show_a_log(step: &Step) -> bool {
    const SILENT: &[&str] = &["git", "date", "which", "command", "wc", "yes"];
    let shows_text = step.may_print_anything()
        || !step.filters && matches!(step.program.as_str(), "head" | "tail");
    shows_text && step.reach != Reach::Commits && !SILENT.contains(&step.program.as_str())
}

/// Settles a step that may have succeeded and for which git's own announcement is missing.
pub fn infer(
    execution: &Execution<'_>,
    step: &Step,
    git: &Committer,
    result: StepResult,
    verdict: &mut Verdict,
) {
    let facts = &execution.facts;
    let silenced = git.quiet || step.stdout != Stdout::Shown;
    let is_merge =
        |entry: &&LoggedCommit| entry.subject.as_ref().is_some_and(|it| it.starts_with("Merge "));
    let logged = match &git.subject {
        Some(subject) => facts.logged_as(subject),
        None => facts.logged.first().filter(|entry| {
            git.kind == CommitKind::Merge && silenced && step.precedes_log && is_merge(entry)
        }),
    };
    let is_certain = match git.kind {
        CommitKind::Amend => {
            verdict.deliveries.push(execution.delivery(step, git, unhashed(git)));
            return;
        }
        CommitKind::PartialReplay => return,
        CommitKind::Replay | CommitKind::Describe | CommitKind::Finish
            if !silenced && !facts.clipped =>
        {
            return;
        }
        // A bare `jj new` mostly follows the command that made the commit.
        CommitKind::Finish if git.subject.is_none() => return,
        // It may have made a commit, or only have moved the branch.
        CommitKind::Merge
            if logged.is_none() && git.quiet && result.succeeded() && facts.logged.is_empty() =>
        {
            false
        }
        CommitKind::Merge | CommitKind::Pull if logged.is_none() => return,
        _ if result.succeeded() => silenced || execution.refusals() == 0,
        _ if !silenced && !facts.clipped => return,
        _ if logged.is_some() => true,
        // The log was shown, and this commit is not in it.
        _ if git.subject.is_some() && !facts.logged.is_empty() && step.precedes_log => return,
        _ if !git.quiet && matches!(step.stdout, Stdout::Tailed | Stdout::Filtered) => {
            let is_whole = step.stdout == Stdout::Tailed || execution.reports_commit_failure();
            if !facts.commit_stats && !facts.clipped && is_whole {
                return;
            }
            facts.commit_stats
        }
        _ if facts.clipped && !silenced => false,
        _ if execution.reports_commit_failure() => return,
        // In `git commit -q && make test`, a hook's complaint looks like a failed test.
        _ if !execution.ran_through() => {
            let may_be_later_failure = result.ran() && execution.has_other_output()
                || execution.failure_words().about_transfer;
            if !may_be_later_failure || execution.outcome == Outcome::CutOff {
                return;
            }
            false
        }
        // It may have been stopped, or still be, inside a hook.
        _ if facts.clipped && execution.outcome == Outcome::Unknown => false,
        // Git explains every refusal, so silence means success if it could have been heard.
        _ => result.ran() && !step.stderr_lost && step.stdout != Stdout::Lost,
    };
    if is_certain {
        verdict.deliveries.push(execution.delivery(
            step,
            git,
            logged.cloned().unwrap_or_else(|| unhashed(git)),
        ));
    } else {
        verdict.unseen = Some(UNSEEN);
    }
}

fn unhashed(git: &Committer) -> LoggedCommit {
    LoggedCommit::new(None, git.subject.as_deref().filter(|subject| paths::is_known(subject)))
}
