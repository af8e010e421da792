//! Decides a session's outcome from what its repositories' branches hold.
//!
//! Finding the work proves that it was kept. Not finding it proves less, so a low share stands
//! only if we looked in the right repository, on the right branch and in a fresh copy.

use std::borrow::Cow;
use std::fmt;

use super::comparison::Kept;
use super::record::{Compared, Outcome, OutcomeState};
use crate::util::address::Address;

/// A share from here on shows that the work was taken, whatever else is in doubt.
pub const CONVINCING: f64 = 0.5;
/// What comes after the deadline must add this much, since a few lines arrive by coincidence.
const LEAST_LATE_GAIN: f64 = 0.1;
const MAX_LISTED_FILES: usize = 50;

/// What one branch holds of the session's work.
#[derive(Clone, Debug, Default)]
pub struct Finding {
    pub kept: Kept,
    pub compared: Compared,
}

/// One branch that may be the default.
pub struct Candidate {
    pub remote: Option<String>,
    /// `None` if our copy of it is older than the deadline.
    pub finding: Option<Finding>,
    /// It has had a commit since the session began.
    pub is_active: bool,
}

/// A reason not to believe a low share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    OtherRepository,
    /// No remote is the repository that the session opened a pull request on.
    MissingRemote(Address),
    /// This branch has the work, and may be the default.
    OtherBranch {
        name: String,
        remote: Option<String>,
    },
    UnreadableChange,
}

/// What was found in one repository.
pub struct Evidence {
    pub repository: String,
    pub candidates: Vec<Candidate>,
    /// Work may be merged on a remote of which nothing was fetched since the deadline.
    pub has_unfetched_remote: bool,
    pub doubt: Option<Doubt>,
}

impl Finding {
    pub fn share(&self) -> f64 {
        self.kept.share().unwrap_or(0.0)
    }

    pub fn may_rise(&self) -> bool {
        self.share() + LEAST_LATE_GAIN <= 1.0
    }

    /// This finding as of the deadline, or a later one if the work arrived since.
    pub fn or_later(self, later: Self) -> Self {
        let has_arrived = later.share() >= self.share() + LEAST_LATE_GAIN;
        // A change that came later and cannot be read may be the work.
        let is_in_doubt = self.share() < CONVINCING && later.kept.untold > later.kept.lines();
        if has_arrived || is_in_doubt { later } else { self }
    }
}

impl Evidence {
    /// Any default branch will do, so the one that holds most.
    pub fn best(&self) -> Option<&Finding> {
        let rank = |finding: &Finding| (finding.share(), finding.kept.share().is_none());
        let findings = self.candidates.iter().filter_map(|candidate| candidate.finding.as_ref());
        findings.reduce(|best, next| if rank(next) > rank(best) { next } else { best })
    }

    /// A stale branch is of no account where its remote's work evidently goes to another.
    fn needs_fetch(&self) -> bool {
        let is_superseded = |stale: &Candidate| {
            let mut others = self.candidates.iter().filter(|other| other.remote == stale.remote);
            others.any(|other| other.finding.is_some() && other.is_active)
        };
        let mut stale = self.candidates.iter().filter(|candidate| candidate.finding.is_none());
        self.has_unfetched_remote || stale.any(|candidate| !is_superseded(candidate))
    }

    fn verdict(&self) -> Result<&Finding, Box<Outcome>> {
        let doubted = |doubt: &Doubt| {
            Outcome::unknown(doubt).with_remedy(&self.repository, doubt.remedy().as_deref())
        };
        let refusal = match (self.best(), &self.doubt) {
            (Some(best), _) if best.share() >= CONVINCING => return Ok(best),
            (_, Some(doubt @ Doubt::OtherRepository)) => doubted(doubt),
            (None, _) => Outcome::stale(&self.repository),
            _ if self.needs_fetch() => Outcome::stale(&self.repository),
            (_, Some(doubt)) => doubted(doubt),
            (Some(best), None) if best.kept.may_be_more => doubted(&Doubt::UnreadableChange),
            (Some(best), None) => return Ok(best),
        };
        Err(Box::new(refusal))
    }
}

pub fn decide(repositories: &[Evidence]) -> Outcome {
    let mut all = Kept::default();
    let mut compared = Vec::new();
    for evidence in repositories {
        match evidence.verdict() {
            Ok(finding) => {
                all.files.extend(finding.kept.files.iter().cloned());
                all.untold += finding.kept.untold;
                compared.push(finding.compared.clone());
            }
            Err(refusal) => return *refusal,
        }
    }
    let Some(share) = all.share() else {
        return Outcome::unknown(match all.untold {
            0 => "its edits changed only parts of lines, or lines that the branch never had",
            _ => {
                "the branch changed its files, and their lines cannot be compared: they are \
                  binary, generated, filtered by git or missing from this copy"
            }
        });
    };
    let lines = all.lines();
    let mut files = all.files;
    files.sort_by_key(|file| std::cmp::Reverse(file.lines));
    files.truncate(MAX_LISTED_FILES);
    Outcome {
        state: OutcomeState::Known,
        kept: Some(share),
        lines,
        files,
        compared,
        ..Outcome::default()
    }
}

impl Doubt {
    /// The first pull request that went to a repository which is none of the `remotes`. Remotes
    /// on other hosts say nothing, since ssh lets a host go by any name.
    pub fn of_pull_requests<'a>(
        targets: impl IntoIterator<Item = &'a Address>,
        remotes: &[Address],
    ) -> Option<Self> {
        let is_missing = |target: &&Address| {
            !remotes.contains(target) && remotes.iter().any(|remote| remote.has_same_host(target))
        };
        targets.into_iter().find(is_missing).cloned().map(Self::MissingRemote)
    }

    fn remedy(&self) -> Option<String> {
        match self {
            Self::MissingRemote(address) => Some(format!(
                "git remote add --fetch upstream {}",
                quoted(&format!("https://{address}"))?
            )),
            Self::OtherBranch { remote, .. } => {
                Some(format!("git remote set-head {} --auto", quoted(remote.as_ref()?)?))
            }
            Self::OtherRepository | Self::UnreadableChange => None,
        }
    }
}

/// The operator may paste a remedy into a shell, and an address comes from a log.
fn quoted(word: &str) -> Option<Cow<'_, str>> {
    shlex::try_quote(word).ok()
}

impl fmt::Display for Doubt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherRepository => formatter.write_str(
                "its folder may now hold another repository, which has no trace of the session",
            ),
            Self::MissingRemote(address) => {
                write!(formatter, "its pull request went to {address}, which is no remote here")
            }
            Self::OtherBranch { name, .. } => write!(
                formatter,
                "its work is on {name}, which may be the default branch, since the usual one \
                 has had no commit"
            ),
            Self::UnreadableChange => formatter.write_str(
                "the default branch has a change that is too large to read, or missing from this copy",
            ),
        }
    }
}
