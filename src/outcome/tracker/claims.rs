//! Finds a session's repositories, and reads what its claim needs from them.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use super::repositories::Tracker;
use crate::outcome::changes::Changes;
use crate::outcome::changes::{LoggedWork, Worktree};
use crate::outcome::claim::Claim;
use crate::outcome::claim::{Identity, RepositoryClaim};
use crate::outcome::claiming::{Claimed, Project, claim_files};
use crate::outcome::commits::{Committed, hash_in_reflog};
use crate::outcome::error::Error;
use crate::outcome::period::Period;
use crate::repository::{self, History, Repository, Snapshot, repositories_near, worktree_root};
use crate::sessions::work::LoggedCommit;
use crate::sessions::work::edits::MAX_LINES;

/// Fills in the worktrees that a session worked in. It reads no more than where they are.
pub fn locate(changes: &mut Changes) {
    if changes.is_empty() {
        return;
    }
    let worktree = |root: &Path| {
        // One that cannot be opened now is named as it is, so that it can be tried again.
        let common = Repository::open(root).ok().and_then(|found| found.common_dir());
        let root = root.to_str()?.to_owned();
        Some(Worktree { repository: common.unwrap_or_else(|| root.clone()), root })
    };
    let folders = changes.folders().into_iter();
    let mut roots: Vec<&Path> = folders.filter_map(|it| worktree_root(Path::new(it))).collect();
    roots.sort();
    roots.dedup();
    changes.worktrees = roots.into_iter().filter_map(worktree).collect();
}

impl Tracker {
    /// Works out a session's lines, in its own repositories or else in another clone.
    pub fn claim(&mut self, changes: &Changes, period: Period) -> Result<Claim, Error> {
        if changes.edits.is_over_limit {
            return Err(Error::OverLimit);
        }
        if let Some(named) = self.named.clone() {
            return self.claim_in(changes, Some(&named), period);
        }
        let own = self.claim_in(changes, None, period);
        let is_confirmed = |it: &RepositoryClaim| it.identity != Identity::Unconfirmed;
        let is_settled = own.as_ref().map_or_else(
            |error| !matches!(error, Error::NoRepository),
            |claim| claim.repositories.values().all(is_confirmed),
        );
        match (!is_settled).then(|| self.find_clone(changes, period)).flatten() {
            Some(clone) => self.claim_in(changes, Some(&clone), period),
            None => own,
        }
    }

    /// `clone` is known to be the session's repository, and takes all its work. Otherwise each
    /// folder belongs to its own worktree, or to the session's if the folder is gone.
    fn claim_in(
        &mut self,
        changes: &Changes,
        clone: Option<&str>,
        period: Period,
    ) -> Result<Claim, Error> {
        let own = changes.dir.as_deref().and_then(|dir| changes.worktree_of(dir));
        let by_repository = changes.by_repository(|folder| {
            let worktree = || changes.worktree_of(folder).or(own.filter(|_| !exists(folder)));
            clone.or_else(|| Some(&worktree()?.repository)).map(str::to_owned)
        });
        if by_repository.is_empty() && own.is_none() && clone.is_none() {
            return Err(Error::NoRepository);
        }
        // A folder that is gone may have been a repository of its own, inside this one.
        let is_gone = |dir: &String| !exists(dir) && own.is_none_or(|own| own.root != *dir);
        let may_be_elsewhere = clone.is_none() && changes.dir.as_ref().is_some_and(is_gone);

        let span = period.started.as_second()..=self.settings.last_look(period.ended).as_second();
        let mut claim = Claim { has_unseen: changes.is_incomplete, ..Claim::default() };
        for (name, work) in by_repository {
            let history = self.history(&name)?;
            let committed = own_commits(&history.repository, &work, period);
            let (claimed, base) = read_claimed(history, &span, |project| {
                claim_files(changes, &name, &work, &committed, project)
            })
            .map_err(|cause| Error::in_repository(&name, cause))?;
            if may_be_elsewhere && !claimed.has_matching_file && committed.first.is_none() {
                return Err(Error::NoRepository);
            }
            claim.add_explained(claimed.explained);
            claim.has_unseen |= claimed.has_unseen;
            if claimed.files.is_empty() {
                continue;
            }
            let remotes = history.repository.addresses();
            let is_confirmed = clone.is_some()
                || committed.first.is_some()
                || claimed.has_matching_line
                || changes.shares_remote_with(&remotes)
                || !committed.lacks_known_hash
                    && !claimed.lacks_edited_files
                    && history.repository.existed_at(period.ended.as_second());
            let identity = if is_confirmed {
                let commits = base.iter().chain(&committed.first).cloned().collect();
                Identity::Confirmed { commits, remotes }
            } else {
                Identity::Unconfirmed
            };
            let part = RepositoryClaim {
                files: claimed.files,
                start: committed.start.or(base),
                first_commit: committed.first,
                identity,
                pull_requests: changes.pull_requests.clone(),
            };
            claim.repositories.insert(name, part);
        }
        if claim.lines() > MAX_LINES as u64 { Err(Error::OverLimit) } else { Ok(claim) }
    }

    /// A repository on this machine that has one of the session's commits, or else its remote.
    fn find_clone(&self, changes: &Changes, period: Period) -> Option<String> {
        let hashes: Vec<&str> =
            changes.commits.iter().filter_map(|it| it.hash.as_deref()).collect();
        if hashes.is_empty() && changes.remotes.is_empty() && changes.pull_requests.is_empty() {
            return None;
        }
        let configured = self.settings.repositories.iter().map(|path| path.0.clone());
        let gone = changes.dir.as_deref().map(Path::new).filter(|dir| !dir.exists());
        let paths = configured
            .chain(self.remembered.iter().map(PathBuf::from))
            .chain(gone.into_iter().flat_map(repositories_near));
        let mut with_remote = None;
        for repository in paths.filter_map(|path| Repository::open(&path).ok()) {
            // A short hash may fit some other commit, though hardly one of the same day.
            let mut dates = hashes.iter().filter_map(|hash| repository.commit_date(hash));
            if dates.any(|second| period.is_near(second)) {
                return repository.common_dir();
            }
            if with_remote.is_none() && changes.shares_remote_with(&repository.addresses()) {
                with_remote = repository.common_dir();
            }
        }
        with_remote
    }
}

fn own_commits(repository: &Repository, work: &LoggedWork<'_>, period: Period) -> Committed {
    let made = LazyCell::new(|| repository.commits_made(&period.seconds()));
    let find = |logged: &LoggedCommit| {
        repository.own_commit(logged.hash.as_deref().or_else(|| hash_in_reflog(logged, &made))?)
    };
    Committed::of(work.commits.iter().map(|&logged| (logged, find(logged))))
}

/// Shows `claim` the default branch before and after `span`. Also returns the commit before it.
fn read_claimed(
    history: &mut History,
    span: &repository::Seconds,
    claim: impl FnOnce(&DefaultBranch<'_>) -> Claimed,
) -> repository::Result<(Claimed, Option<String>)> {
    let mainline = match history.defaults.candidates.first().cloned() {
        Some(branch) => history.mainline(&branch, span)?,
        None => repository::Mainline::default(),
    };
    let [before, after] = history.snapshots(&mainline)?;
    let repository = &history.repository;
    repository.adopt_ignores(&after)?;
    Ok((claim(&DefaultBranch { repository, before, after }), mainline.base()))
}

struct DefaultBranch<'a> {
    repository: &'a Repository,
    before: Snapshot<'a>,
    after: Snapshot<'a>,
}

impl Project for DefaultBranch<'_> {
    fn has(&self, path: &str) -> bool {
        self.after.version(path).or_else(|| self.before.version(path)).is_some()
    }

    fn old_text(&self, path: &str) -> Vec<u8> {
        self.before.text(path).unwrap_or_default()
    }

    fn ignores(&self, path: &str) -> bool {
        self.repository.ignores(path)
    }

    fn exists(&self, path: &str) -> bool {
        exists(path)
    }
}

fn exists(path: &str) -> bool {
    Path::new(path).exists()
}
