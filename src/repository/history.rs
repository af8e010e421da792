//! What came onto a branch in a stretch of time.
//!
//! The reflog and ancestry decide where they can, and commit dates decide the rest.

use std::path::Path;
use std::rc::Rc;

use git2::Oid;

use super::branches::{Branch, DefaultBranches};
use super::changes::ChangeCache;
use super::changes::FileChange;
use super::dates;
use super::dates::Seconds;
use super::error::{Error, Result};
use super::fetches::Freshness;
use super::open::Repository;
use super::reflog::Move;
use super::snapshot::Snapshot;
use crate::util::hash;

/// A mainline is extended back to where a session began by at most this many commits.
const MAX_EXTENSION: usize = 50;

/// A repository and its default branches. The sessions in it share what was read of them.
pub struct History {
    pub repository: Repository,
    pub defaults: DefaultBranches,
    now: i64,
    reflogs: hash::Map<String, Rc<Reflog>>,
    links: hash::Map<Oid, Link>,
    changes: ChangeCache,
}

/// A branch's commits in some stretch of time, each on top of the one before.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mainline {
    /// The commit before them, unless they begin with the first.
    base: Option<Oid>,
    /// Oldest first.
    pub commits: Vec<Landed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Landed {
    id: Oid,
    parent: Option<Oid>,
    pub second: i64,
}

#[derive(Clone, Copy)]
struct Link {
    committed: i64,
    authored: i64,
    /// The parent that was the branch's tip before.
    parent: Option<Oid>,
}

struct Reflog {
    /// Oldest first.
    moves: Vec<Move>,
    /// When the reference first stood on each commit.
    tips: hash::Map<Oid, i64>,
}

impl Mainline {
    pub fn base(&self) -> Option<String> {
        self.base.map(|id| id.to_string())
    }

    pub fn tip(&self) -> Option<String> {
        self.tip_id().map(|id| id.to_string())
    }

    /// The same with only its first `count` commits.
    pub fn truncated(&self, count: usize) -> Self {
        Self { base: self.base, commits: self.commits.iter().copied().take(count).collect() }
    }

    /// How many of its first commits the other has too.
    pub fn shared_with(&self, other: &Self) -> usize {
        self.commits.iter().zip(&other.commits).take_while(|(a, b)| a.id == b.id).count()
    }

    fn tip_id(&self) -> Option<Oid> {
        self.commits.last().map(|commit| commit.id).or(self.base)
    }
}

impl History {
    pub fn open(path: &Path, now: i64) -> Result<Self> {
        let repository = Repository::open(path)?;
        Ok(Self {
            defaults: repository.default_branches(now)?,
            repository,
            now,
            reflogs: hash::Map::default(),
            links: hash::Map::default(),
            changes: ChangeCache::default(),
        })
    }

    /// See [`Repository::alternative_branches`].
    pub fn alternative_branches(&self, own_commit: Option<&str>, start: i64) -> Vec<Branch> {
        let own_commit = own_commit.and_then(|hash| self.repository.commit_id(hash));
        self.repository.alternative_branches(&self.defaults, own_commit, start, self.now)
    }

    /// The commits that came onto the branch during `span`, and were still on it at its end.
    pub fn mainline(&mut self, branch: &Branch, span: &Seconds) -> Result<Mainline> {
        let reflog = self.reflog(&branch.reference);
        let until = *span.end();
        let passed = reflog.moves.iter().rposition(|entry| entry.second <= until);
        let before = passed.map(|at| reflog.moves[at].to).filter(|&id| self.exists(id));
        let after = reflog.moves.get(passed.map_or(0, |at| at + 1)).map(|entry| entry.to);

        // A branch's own reflog says where it stood. A copy's says only when we heard of that.
        let is_logged = after.is_some() || before == Some(branch.tip);
        let (tip, span) = match before {
            Some(tip) if branch.freshness == Freshness::Original && is_logged => {
                (tip, *span.start()..=i64::MAX)
            }
            _ => (after.filter(|&id| self.exists(id)).unwrap_or(branch.tip), span.clone()),
        };
        // A force-push gives old commits new dates, but leaves the dates of their authors.
        let was_rewritten = before.is_some_and(|old| !self.repository.contains(tip, old));

        let now = self.now;
        let mut walked = Vec::new();
        let mut failure = None;
        let mut next = Some(tip);
        let walk = std::iter::from_fn(|| {
            let id = next?;
            let link =
                self.link(id, branch, &reflog).map_err(|error| failure = Some(error)).ok()?;
            let second = if was_rewritten { link.authored } else { link.committed };
            walked.push(Landed { id, parent: link.parent, second });
            next = link.parent;
            Some(second)
        });
        let range = dates::commits_in(&span, walk, now);
        if let Some(error) = failure {
            return Err(error);
        }
        let base = walked.get(range.end).map(|commit| commit.id);
        if base.is_none() && self.repository.git.is_shallow() {
            return Err(Error::Shallow);
        }
        if branch.freshness == Freshness::Original {
            reflog.date_by_arrival(&mut walked);
        }
        Ok(Mainline { base, commits: walked[range].iter().rev().copied().collect() })
    }

    /// The same mainline, begun at the last commit that a session which ran `during` can have
    /// known. It started from the commit `start`, so a later one may hold its work whatever its
    /// date says. `None` if that changes nothing.
    pub fn extended_to(
        &mut self,
        mainline: &Mainline,
        branch: &Branch,
        start: &str,
        during: &Seconds,
    ) -> Option<Mainline> {
        let start = self.repository.commit_id(start)?;
        let fork_point = self.repository.git.merge_base(start, mainline.base?).ok()?;
        let reflog = self.reflog(&branch.reference);
        let head = self.reflog("HEAD");
        let was_known = |id: Oid| {
            let is_copy = branch.freshness != Freshness::Original;
            head.had(id, *during.start()) || is_copy && reflog.had(id, *during.end())
        };
        let mut extended = mainline.clone();
        for added in 0..=MAX_EXTENSION {
            let id = extended.base?;
            if id == fork_point || was_known(id) {
                return (added > 0).then_some(extended);
            }
            let link = self.link(id, branch, &reflog).ok()?;
            extended.commits.insert(0, Landed { id, parent: link.parent, second: link.committed });
            extended.base = link.parent;
        }
        None
    }

    /// What a commit changed on its branch. `None` if that is more files than are read.
    pub fn changes(&mut self, commit: &Landed) -> Result<Option<Rc<[FileChange]>>> {
        self.changes.between(&self.repository, commit.parent, commit.id)
    }

    /// The files before a mainline, and at its end.
    pub fn snapshots(&self, mainline: &Mainline) -> Result<[Snapshot<'_>; 2]> {
        let repository = &self.repository;
        Ok([repository.snapshot(mainline.base)?, repository.snapshot(mainline.tip_id())?])
    }

    fn exists(&self, id: Oid) -> bool {
        self.repository.git.find_commit(id).is_ok()
    }

    fn reflog(&mut self, reference: &str) -> Rc<Reflog> {
        let read = || {
            let moves = self.repository.moves_of(reference);
            let tips = moves.iter().rev().map(|entry| (entry.to, entry.second)).collect();
            Rc::new(Reflog { moves, tips })
        };
        self.reflogs.entry(reference.to_owned()).or_insert_with(read).clone()
    }

    fn link(&mut self, id: Oid, branch: &Branch, reflog: &Reflog) -> Result<Link> {
        if let Some(&link) = self.links.get(&id) {
            return Ok(link);
        }
        let commit = self.repository.git.find_commit(id)?;
        // After `git pull` and a push, the branch's earlier tip is the merge's second parent.
        let parent = match commit.parent_ids().collect::<Vec<_>>()[..] {
            [first, second] if !reflog.tips.contains_key(&first) => {
                let subject = String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default());
                let is_swapped = reflog.tips.contains_key(&second) || merges_in(branch, &subject);
                Some(if is_swapped { second } else { first })
            }
            ref parents => parents.first().copied(),
        };
        let link = Link {
            committed: commit.time().seconds(),
            authored: commit.author().when().seconds(),
            parent,
        };
        self.links.insert(id, link);
        Ok(link)
    }
}

impl Reflog {
    /// A fast-forward brings commits long after their dates. `commits` are newest first.
    fn date_by_arrival(&self, commits: &mut [Landed]) {
        let mut arrived = None;
        for commit in commits {
            arrived = self.tips.get(&commit.id).copied().or(arrived);
            commit.second = arrived.unwrap_or(commit.second);
        }
    }

    /// Whether the reference stood on `id` before anything that it did from `second` on.
    fn had(&self, id: Oid, second: i64) -> bool {
        self.moves.iter().take_while(|entry| entry.second < second).any(|entry| entry.to == id)
    }
}

/// Whether `subject` is what git writes when `branch` is merged into another line of work.
fn merges_in(branch: &Branch, subject: &str) -> bool {
    let last_part = |name: &str| name.rsplit('/').next().map(str::to_owned);
    let merged = ["Merge branch '", "Merge remote-tracking branch '"]
        .iter()
        .find_map(|opening| subject.strip_prefix(opening)?.split_once('\''));
    merged.is_some_and(|(name, _)| last_part(name) == last_part(&branch.reference))
}
