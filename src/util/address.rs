//! Tells whether two URLs name one git repository.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A hosted repository as `host/owner/name`, whatever the protocol. It holds no credentials.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Address(String);

impl Address {
    /// Takes the URL of a remote or of a pull request. A local path has no address.
    pub fn parse(url: &str) -> Option<Self> {
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?,
        };
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let path = ["/pull/", "/-/merge_requests/"]
            .iter()
            .find_map(|marker| path.rsplit_once(marker))
            .filter(|(_, number)| number.starts_with(|c: char| c.is_ascii_digit()))
            .map_or(path, |(repository, _)| repository);
        let path = without_git_suffix(path).trim_start_matches('/');
        // A host of one letter is a drive on Windows.
        (host.len() > 1 && !path.is_empty()).then(|| Self(format!("{host}/{path}").to_lowercase()))
    }

    pub fn has_same_host(&self, other: &Self) -> bool {
        self.0.split('/').next() == other.0.split('/').next()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

pub fn without_git_suffix(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_repository_has_one_address() {
        for url in [
            "https://github.com/Owner/name",
            "https://user:token@github.com/owner/name.git/",
            "git@github.com:owner/name.git",
            "github.com:owner/name",
            "ssh://git@github.com:22/owner/name.git",
            "https://github.com/owner/name/pull/12",
            "https://github.com/owner/name/-/merge_requests/12",
        ] {
            assert_eq!(Address::parse(url).unwrap().to_string(), "github.com/owner/name", "{url}");
        }
    }

    #[test]
    fn a_local_path_has_no_address() {
        for url in ["/srv/name.git", "../a:b", "file:///srv/name.git", r"C:\work\name", ""] {
            assert_eq!(Address::parse(url), None, "{url}");
        }
    }
}
