//! Follows a session's lines into the repositories that it worked in.
//!
//! [`locate`] notes those while they are still there. [`Tracker::claim`] works out the lines, and
//! [`Tracker::outcome`] looks for them on the default branch.

mod claim;
mod paths;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;

use crate::outcome::{self, Claim, Outcome, Settings, State};
use crate::repository::{self, History, Repository, Seconds};
use crate::sessions::{Changes, Place};

/// How many repositories are kept open.
const MAX_OPEN: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Repository(#[from] repository::Error),
    #[error("its folder is in no git repository, or is gone")]
    NoRepository,
    #[error("it changed more than {} lines", crate::sessions::work::edits::MAX_LINES)]
    OverLimit,
}

impl Error {
    /// Whether trying again later may help.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Repository(_))
    }
}

/// Fills in the checkouts that a session worked in. It reads no more than where they are.
pub fn locate(changes: &mut Changes) {
    if changes.is_empty() {
        return;
    }
    let folders = changes.edits.files.keys().filter_map(|file| Path::new(file).parent());
    let folders = folders.chain(changes.commits.iter().map(|commit| Path::new(&*commit.dir)));
    let folders = BTreeSet::from_iter(folders.chain(changes.dir.as_deref().map(Path::new)));
    let place = |top: &Path| {
        // One that cannot be opened now is named as it is, so that it can be tried again.
        let common = Repository::open(top).ok().and_then(|found| found.common_dir());
        let top = top.to_str()?.to_owned();
        Some(Place { repository: common.unwrap_or_else(|| top.clone()), top })
    };
    let tops = BTreeSet::from_iter(folders.into_iter().filter_map(Repository::top_above));
    changes.places = tops.into_iter().filter_map(place).collect();
}

/// When a session ran.
#[derive(Clone, Copy)]
pub struct Run {
    pub started: Timestamp,
    pub ended: Timestamp,
}

/// Sessions that are given to one tracker share the work of reading their repositories.
pub struct Tracker {
    settings: Settings,
    now: Timestamp,
    /// The repository of every session, for logs that came from another machine.
    named: Option<String>,
    open: BTreeMap<String, History>,
}

impl Tracker {
    pub fn new(settings: Settings, now: Timestamp, named: Option<String>) -> Self {
        Self { settings, now, named, open: BTreeMap::new() }
    }

    /// All the steps at once, for a session that is not stored.
    pub fn follow(&mut self, mut changes: Changes, run: Run) -> Outcome {
        if changes.is_empty() {
            return Outcome::nothing();
        }
        if self.named.is_none() {
            locate(&mut changes);
        }
        self.claim(&changes, run)
            .and_then(|claim| self.outcome(&claim, run))
            .unwrap_or_else(Outcome::unknown)
    }

    pub fn outcome(&mut self, claim: &Claim, run: Run) -> Result<Outcome, Error> {
        let outcome = match claim.without_lines() {
            Some(outcome) => outcome,
            None if self.now < self.settings.deadline(run.ended) => Outcome::before_deadline(),
            None => self.measure(claim, run)?,
        };
        let lines = if outcome.state == State::Known { outcome.lines } else { claim.lines() };
        Ok(Outcome { lines, explained: claim.explained, ..outcome })
    }

    fn measure(&mut self, claim: &Claim, run: Run) -> Result<Outcome, Error> {
        let (span, has_given_up) =
            (self.span(run), self.settings.has_given_up(run.ended, self.now));
        let mut branches = BTreeMap::new();
        for repository in claim.repositories.keys() {
            let history = self.history(repository)?;
            if history.branch.fetched.is_some_and(|fetched| fetched < *span.end()) {
                let stale = Outcome::stale(repository.strip_suffix("/.git").unwrap_or(repository));
                return Ok(if has_given_up {
                    Outcome::unknown(stale.why.unwrap_or_default())
                } else {
                    stale
                });
            }
            branches.insert(repository.as_str(), history.changes(&span)?);
        }
        Ok(outcome::measure(claim, &branches))
    }

    /// From the session's start to its deadline.
    fn span(&self, run: Run) -> Seconds {
        run.started.as_second()..=self.settings.deadline(run.ended).as_second()
    }

    fn history(&mut self, repository: &str) -> Result<&mut History, Error> {
        if self.open.len() >= MAX_OPEN && !self.open.contains_key(repository) {
            self.open.pop_first();
        }
        Ok(match self.open.entry(repository.to_owned()) {
            std::collections::btree_map::Entry::Occupied(open) => open.into_mut(),
            std::collections::btree_map::Entry::Vacant(slot) => {
                slot.insert(History::open(Path::new(repository))?)
            }
        })
    }
}
