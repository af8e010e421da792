//! Which commits in a reflog the sessions account for, and who may have made the rest.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::{Bound, Range};

use serde::{Deserialize, Serialize};

use crate::repository::{Checkout, ReflogCommit, Seconds};
use crate::sessions::work::Commit;

/// A session, as far as commits go.
#[derive(Clone, Debug)]
pub struct Run {
    pub harness: String,
    pub span: Seconds,
    pub checkout: Option<Checkout>,
    /// The commits that its reader saw.
    pub claims: Vec<Commit>,
    /// The hashes of the commits that its raw log shows being made.
    pub shown: BTreeSet<String>,
}

impl Run {
    pub(super) fn is_in(&self, repository: &str) -> bool {
        self.checkout.as_ref().is_some_and(|checkout| checkout.repository == repository)
    }

    fn shares_worktree(&self, made: &ReflogCommit) -> bool {
        self.checkout.as_ref().map(|checkout| &checkout.worktree) == made.worktree.as_ref()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReflogFinding {
    /// ReflogCommit in the session's repository while it ran.
    pub commits: u64,
    /// Those that no session accounts for, and that this one may have made.
    pub unaccounted: Vec<Commit>,
}

/// What the reflog says about one run.
#[derive(Clone, Debug, Default)]
pub struct Account {
    pub finding: ReflogFinding,
    /// Its share, from 0 to 1, in unaccounted commits that its log shows being made.
    pub(super) shown: f64,
    /// Its share, from 0 to 1, in unaccounted commits that no log shows.
    pub(super) untraced: f64,
}

pub struct Accounts<'a> {
    pub(super) runs: &'a [Run],
    /// One for each run.
    pub each: Vec<Account>,
    /// Commits that could pass for an agent's, made while no session ran there.
    pub(super) between: Vec<&'a ReflogCommit>,
}

/// `commits` must be in order of time.
pub fn account<'a>(runs: &'a [Run], commits: &'a [ReflogCommit]) -> Accounts<'a> {
    let claimed = claimed(runs, commits);
    let mut each = vec![Account::default(); runs.len()];
    let mut present = vec![Vec::new(); commits.len()];
    for (at, run) in runs.iter().enumerate() {
        for commit in during(run, commits).filter(|&c| run.is_in(&commits[c].repository)) {
            present[commit].push(at);
            each[at].finding.commits += 1;
        }
    }
    let agents: HashSet<&str> = claimed.iter().map(|&at| &*commits[at].committer).collect();

    // Commits with the same suspects are one event, so that a burst weighs as much as one commit.
    let (mut shown, mut untraced, mut between) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for (at, (made, present)) in commits.iter().zip(present).enumerate() {
        if claimed.contains(&at) {
            continue;
        }
        let those = |fits: &dyn Fn(&Run) -> bool| {
            let fitting: Vec<usize> = present.iter().copied().filter(|&v| fits(&runs[v])).collect();
            (!fitting.is_empty()).then_some(fitting)
        };
        let makers = those(&|run| run.shown.contains(&made.hash));
        let nearest = || those(&|run| run.shares_worktree(made));
        let anyone = || those(&|_| made.worktree.is_none());
        let suspects = makers.clone().or_else(nearest).or_else(anyone).unwrap_or_default();
        for &suspect in &suspects {
            let commit = Commit {
                hash: Some(made.hash.as_str().into()),
                subject: made.subject.as_deref().map(Into::into),
            };
            each[suspect].finding.unaccounted.push(commit);
        }
        let is_stranger = !agents.is_empty() && !agents.contains(&*made.committer);
        match makers {
            Some(makers) => _ = shown.insert(makers),
            None if is_stranger => {}
            None if suspects.is_empty() => between.push(made),
            None => _ = untraced.insert(suspects),
        }
    }
    share(&shown, &mut each, |account| &mut account.shown);
    share(&untraced, &mut each, |account| &mut account.untraced);
    Accounts { runs, each, between }
}

fn share(
    events: &BTreeSet<Vec<usize>>,
    accounts: &mut [Account],
    field: fn(&mut Account) -> &mut f64,
) {
    for suspects in events {
        for &suspect in suspects {
            let share = field(&mut accounts[suspect]);
            *share = (*share + 1.0 / suspects.len() as f64).min(1.0);
        }
    }
}

fn during(run: &Run, commits: &[ReflogCommit]) -> Range<usize> {
    commits.partition_point(|made| made.second < *run.span.start())
        ..commits.partition_point(|made| made.second <= *run.span.end())
}

/// The commits that some reader saw: by hash, else by subject, else by number.
fn claimed(runs: &[Run], commits: &[ReflogCommit]) -> HashSet<usize> {
    let by_hash: BTreeSet<(&str, usize)> =
        commits.iter().enumerate().map(|(at, made)| (&*made.hash, at)).collect();
    let mut claimed = HashSet::new();
    // The session that ends first has least to choose from, so it chooses first.
    let mut unhashed: BTreeMap<i64, Vec<(&Run, &Commit)>> = BTreeMap::new();
    for (run, claim) in runs.iter().flat_map(|v| v.claims.iter().map(move |c| (v, c))) {
        match claim.hash.as_deref() {
            Some(short) => {
                let later = by_hash.range((Bound::Included((short, 0)), Bound::Unbounded));
                let matches = later.take_while(|(hash, _)| hash.starts_with(short));
                claimed.extend(matches.map(|&(_, at)| at));
            }
            None => unhashed.entry(*run.span.end()).or_default().push((run, claim)),
        }
    }
    let mut unhashed: Vec<_> = unhashed.into_values().flatten().collect();
    let rules: [fn(&Run, &Commit, &ReflogCommit) -> bool; 3] = [
        |_, claim, made| {
            claim.subject.is_some() && claim.subject.as_deref() == made.subject.as_deref()
        },
        |run, _, made| run.shown.contains(&made.hash),
        |run, _, made| run.checkout.is_none() || run.is_in(&made.repository),
    ];
    for fits in rules {
        unhashed.retain(|(run, claim)| {
            !during(run, commits).any(|at| fits(run, claim, &commits[at]) && claimed.insert(at))
        });
    }
    claimed
}
