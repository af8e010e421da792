//! A repository's remotes.

use super::open::Repository;
use crate::util::address::{Address, without_git_suffix};

pub(super) struct Remote {
    pub name: String,
    pub url: String,
    /// False in a clone of a single branch.
    pub fetches_all_branches: bool,
    /// Whether its branches are fetched into `refs/remotes`. A bare clone takes them as its own.
    pub has_tracking_refs: bool,
    /// `git fetch --all` leaves it out.
    pub is_skipped: bool,
}

impl Remote {
    /// Whether `url`, as git shortens it in `FETCH_HEAD`, is this remote's.
    pub fn is_at(&self, url: &str) -> bool {
        match Address::parse(&self.url) {
            Some(own) => Address::parse(url) == Some(own),
            None => without_git_suffix(&self.url) == without_git_suffix(url),
        }
    }
}

impl Repository {
    pub fn addresses(&self) -> Vec<Address> {
        self.remotes().iter().filter_map(|remote| Address::parse(&remote.url)).collect()
    }

    pub(super) fn remotes(&self) -> Vec<Remote> {
        let Ok(names) = self.git.remotes() else { return Vec::new() };
        names.iter_bytes().filter_map(|name| self.remote(str::from_utf8(name).ok()?)).collect()
    }

    fn remote(&self, name: &str) -> Option<Remote> {
        let remote = self.git.find_remote(name).ok()?;
        let config = self.git.config().ok()?;
        let is_set = |key| config.get_bool(&format!("remote.{name}.{key}")).unwrap_or(false);
        let fetched = || remote.refspecs().filter(|it| it.direction() == git2::Direction::Fetch);
        Some(Remote {
            name: name.to_owned(),
            url: String::from_utf8_lossy(remote.url_bytes()).into_owned(),
            fetches_all_branches: fetched().any(|refspec| refspec.src_bytes().ends_with(b"*")),
            has_tracking_refs: fetched().any(|it| it.dst_bytes().starts_with(b"refs/remotes/")),
            is_skipped: is_set("skipFetchAll") || is_set("skipDefaultUpdate"),
        })
    }
}
