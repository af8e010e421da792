//! When a copy of a remote's branch was last known to be up to date.
//!
//! Only traces of a real exchange with that remote count. A stale copy that passed for a fresh one
//! would make merged work look thrown away.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use git2::Oid;

use super::dates::is_in_future;
use super::open::Repository;
use super::reflog::Move;
use super::remotes::Remote;
use crate::util::address::Address;

const LONGEST_FETCH_HEAD: u64 = 16 << 20;
/// What `git init` creates before anything else, and git never makes anew.
const INITIAL_ENTRIES: [&str; 6] = ["branches", "description", "hooks", "info", "objects", "refs"];
/// A fetch takes longer than this. Copying a small file does not.
const SHORTEST_FETCH: Duration = Duration::from_millis(8);

/// How recent our knowledge of a branch is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// This is the branch itself, and no copy.
    Original,
    /// It is a copy of a remote's branch, and was up to date at this second.
    FetchedAt(i64),
    NeverFetched,
}

impl Freshness {
    /// Whether everything that was on the branch at `second` is here.
    pub fn covers(self, second: i64) -> bool {
        match self {
            Self::Original => true,
            Self::FetchedAt(fetched) => fetched >= second,
            Self::NeverFetched => false,
        }
    }
}

impl Repository {
    /// `reference` is our copy of the branch that `remote` calls `branch`.
    pub(super) fn freshness(
        &self,
        remote: &Remote,
        reference: &str,
        branch: &str,
        tip: Oid,
        now: i64,
    ) -> Freshness {
        let updates = self.moves_of(reference).into_iter().filter(is_exchange);
        let mut seconds: Vec<i64> = updates.map(|update| update.second).collect();
        seconds.extend(self.cloned_at(remote));
        let tip_text = tip.to_string();
        let description = format!("\tbranch '{branch}' of ");
        seconds.extend(self.fetches(remote, |line| {
            line.split_once(&description).filter(|_| line.starts_with(&tip_text)).map(|it| it.1)
        }));
        if !remote.has_tracking_refs {
            // A bare clone keeps no reflog, so its newest commit may be the only trace of a fetch.
            seconds.extend(self.git.find_commit(tip).map(|commit| commit.time().seconds()));
        }
        latest(seconds, now)
    }

    /// When any branch of `remote` was last fetched.
    pub(super) fn last_fetch(&self, remote: &Remote, now: i64) -> Freshness {
        latest(self.fetches(remote, |line| line.split_once("' of ").map(|it| it.1)), now)
    }

    /// When each `FETCH_HEAD` was written in which `url_in` finds the remote's URL on some line.
    fn fetches(&self, remote: &Remote, url_in: impl Fn(&str) -> Option<&str>) -> Vec<i64> {
        let written = |file: &Path| {
            let metadata = file.metadata().ok()?;
            if !metadata.is_file() || metadata.len() > LONGEST_FETCH_HEAD {
                return None;
            }
            let text = std::fs::read(file).ok()?;
            let text = String::from_utf8_lossy(&text);
            let names_remote = text.lines().filter_map(&url_in).any(|url| remote.is_at(url));
            (names_remote && !self.was_written_by_copy(&metadata, remote)).then(|| metadata.mtime())
        };
        self.git_dirs().filter_map(|folder| written(&folder.join("FETCH_HEAD"))).collect()
    }

    /// Whether the time of a `FETCH_HEAD` is only that at which the whole folder was copied.
    fn was_written_by_copy(&self, file: &Metadata, remote: &Remote) -> bool {
        let (Ok(written), Some(folder)) = (file.modified(), created(self.git.commondir())) else {
            return false;
        };
        // Git creates the file before it connects, and fills it afterwards. Only a remote on this
        // machine can answer as quickly as a copy is made.
        let own_creation = file.created().ok().filter(|_| Address::parse(&remote.url).is_some());
        let last_creation = self.initialised().max(own_creation).unwrap_or(folder);
        // A copy that preserves times leaves the file older than its folder, and so truthful.
        folder <= written && written < last_creation + SHORTEST_FETCH
    }

    fn cloned_at(&self, remote: &Remote) -> Option<i64> {
        if !remote.has_tracking_refs {
            return self.bare_clone_made_at();
        }
        let mut moves = self.moves_of(&format!("refs/remotes/{}/HEAD", remote.name));
        moves.extend(self.moves_of("HEAD").into_iter().take(1));
        let is_clone = |entry: &Move| {
            entry.message.strip_prefix("clone: from ").is_some_and(|url| remote.is_at(url))
        };
        moves.into_iter().find(is_clone).map(|entry| entry.second)
    }

    /// A clone writes its references last, whereas a copy takes the files in any order.
    fn bare_clone_made_at(&self) -> Option<i64> {
        let folder = self.git.commondir();
        let initialised = self.initialised()?;
        let is_later = |name: &&str| {
            let written = folder.join(name).metadata().and_then(|file| file.modified());
            written.is_ok_and(|written| written >= initialised)
        };
        let made = folder.join("description").metadata().ok()?.mtime();
        ["HEAD", "config", "packed-refs"].iter().all(is_later).then_some(made)
    }

    /// When the last of the initial entries was created, if the file system says.
    fn initialised(&self) -> Option<SystemTime> {
        let folder = self.git.commondir();
        INITIAL_ENTRIES.iter().filter_map(|name| created(&folder.join(name))).max()
    }
}

/// Renaming a remote, setting its `HEAD` and `update-ref` write to the reflog too.
fn is_exchange(entry: &Move) -> bool {
    let endings = [": fast-forward", ": storing head", ": forced-update", "update by push"];
    endings.iter().any(|ending| entry.message.ends_with(ending))
}

fn latest(seconds: Vec<i64>, now: i64) -> Freshness {
    let believable = seconds.into_iter().filter(|&second| !is_in_future(second, now));
    believable.max().map_or(Freshness::NeverFetched, Freshness::FetchedAt)
}

fn created(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.created().ok()
}
