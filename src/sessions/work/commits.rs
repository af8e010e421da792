//! The distinct commits of a session, in the order they were made.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Commit;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Commits {
    list: Vec<Commit>,
    /// An index of `list`, rebuilt on first use after loading.
    #[serde(skip)]
    hashes: BTreeSet<Arc<str>>,
    #[serde(skip)]
    indexed: usize,
}

impl Commits {
    pub fn all(&self) -> &[Commit] {
        &self.list
    }

    /// True if the commit is new. Git abbreviates hashes freely, so they are compared by prefix.
    pub fn add(&mut self, commit: Commit) -> bool {
        self.hashes.extend(self.list[self.indexed..].iter().filter_map(|c| c.hash.clone()));
        self.indexed = self.list.len();
        let new = !commit.hash.as_ref().is_some_and(|hash| self.knows(hash));
        if new {
            self.list.push(commit);
        }
        new
    }

    fn knows(&self, hash: &Arc<str>) -> bool {
        let longer = self.hashes.range::<Arc<str>, _>(hash..).next();
        let shorter = self.hashes.range::<Arc<str>, _>(..hash).next_back();
        longer.is_some_and(|known| known.starts_with(&**hash))
            || shorter.is_some_and(|known| hash.starts_with(&**known))
    }
}
