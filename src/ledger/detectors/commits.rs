//! Which commits in a reflog the sessions account for, and who may have made the rest.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::{Bound, Range};

use serde::{Deserialize, Serialize};

use crate::repository::{Checkout, ReflogCommit, Seconds};
use crate::sessions::work::Commit;

/// A session, as far as commits go.
#[derive(Clone, Debug)]
pub struct SessionCommits {
    pub harness: String,
    pub span: Seconds,
    pub checkout: Option<Checkout>,
    /// The commits that its reader saw.
    pub seen_commits: Vec<Commit>,
    /// The hashes of the commits that its raw log shows being made.
    pub shown: BTreeSet<String>,
}

impl SessionCommits {
    pub(super) fn is_in(&self, repository: &str) -> bool {
        self.checkout.as_ref().is_some_and(|checkout| checkout.repository == repository)
    }

    fn shares_worktree(&self, made: &ReflogCommit) -> bool {
        self.checkout.as_ref().map(|checkout| &checkout.worktree) == made.worktree.as_ref()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReflogFinding {
    /// How many commits were made in the session's repository while it ran.
    pub commits: u64,
    /// Those that no session accounts for, and that this one may have made.
    pub unaccounted: Vec<Commit>,
}

/// What the reflog says about one session.
#[derive(Clone, Debug, Default)]
pub struct Account {
    pub finding: ReflogFinding,
    /// Its share, from 0 to 1, in unaccounted commits that its log shows being made.
    pub(super) shown: f64,
    /// Its share, from 0 to 1, in unaccounted commits that no log shows.
    pub(super) untraced: f64,
}

pub struct Accounts<'a> {
    pub(super) sessions: &'a [SessionCommits],
    /// One for each session.
    pub each: Vec<Account>,
    /// Commits that could pass for an agent's, made while no session ran there.
    pub(super) between: Vec<&'a ReflogCommit>,
}

/// `commits` must be in order of time.
pub fn account<'a>(sessions: &'a [SessionCommits], commits: &'a [ReflogCommit]) -> Accounts<'a> {
    let accounted_for = accounted_for(sessions, commits);
    let mut each = vec![Account::default(); sessions.len()];
    let mut present = vec![Vec::new(); commits.len()];
    for (at, session) in sessions.iter().enumerate() {
        for commit in
            during(session, commits).filter(|&index| session.is_in(&commits[index].repository))
        {
            present[commit].push(at);
            each[at].finding.commits += 1;
        }
    }
    let agents: HashSet<&str> = accounted_for.iter().map(|&at| &*commits[at].committer).collect();

    // Commits with the same suspects are one event, so that a burst weighs as much as one commit.
    let mut shown = BTreeSet::new();
    let mut untraced = BTreeSet::new();
    let mut between = Vec::new();
    for (at, (made, present)) in commits.iter().zip(present).enumerate() {
        if accounted_for.contains(&at) {
            continue;
        }
        let those = |fits: &dyn Fn(&SessionCommits) -> bool| {
            let fitting: Vec<usize> =
                present.iter().copied().filter(|&session| fits(&sessions[session])).collect();
            (!fitting.is_empty()).then_some(fitting)
        };
        let makers = those(&|session| session.shown.contains(&made.hash));
        let nearest = || those(&|session| session.shares_worktree(made));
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
            Some(makers) => {
                shown.insert(makers);
            }
            None if is_stranger => {}
            None if suspects.is_empty() => between.push(made),
            None => {
                untraced.insert(suspects);
            }
        }
    }
    share(&shown, &mut each, |account| &mut account.shown);
    share(&untraced, &mut each, |account| &mut account.untraced);
    Accounts { sessions, each, between }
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

fn during(session: &SessionCommits, commits: &[ReflogCommit]) -> Range<usize> {
    commits.partition_point(|made| made.second < *session.span.start())
        ..commits.partition_point(|made| made.second <= *session.span.end())
}

/// The commits that some reader saw: by hash, else by subject, else by number.
fn accounted_for(sessions: &[SessionCommits], commits: &[ReflogCommit]) -> HashSet<usize> {
    let by_hash: BTreeSet<(&str, usize)> =
        commits.iter().enumerate().map(|(at, made)| (&*made.hash, at)).collect();
    let mut accounted_for = HashSet::new();
    // The session that ends first has least to choose from, so it chooses first.
    let mut unhashed: BTreeMap<i64, Vec<(&SessionCommits, &Commit)>> = BTreeMap::new();
    for (session, seen) in sessions
        .iter()
        .flat_map(|session| session.seen_commits.iter().map(move |seen| (session, seen)))
    {
        match seen.hash.as_deref() {
            Some(short) => {
                let later = by_hash.range((Bound::Included((short, 0)), Bound::Unbounded));
                let matches = later.take_while(|(hash, _)| hash.starts_with(short));
                accounted_for.extend(matches.map(|&(_, at)| at));
            }
            None => unhashed.entry(*session.span.end()).or_default().push((session, seen)),
        }
    }
    let mut unhashed: Vec<_> = unhashed.into_values().flatten().collect();
    let rules: [fn(&SessionCommits, &Commit, &ReflogCommit) -> bool; 3] = [
        |_, seen, made| {
            seen.subject.is_some() && seen.subject.as_deref() == made.subject.as_deref()
        },
        |session, _, made| session.shown.contains(&made.hash),
        |session, _, made| session.checkout.is_none() || session.is_in(&made.repository),
    ];
    for fits in rules {
        unhashed.retain(|(session, seen)| {
            !during(session, commits)
                .any(|at| fits(session, seen, &commits[at]) && accounted_for.insert(at))
        });
    }
    accounted_for
}
