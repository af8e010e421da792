//! What a session changed, as far as its log says: the start of its outcome.

use serde::{Deserialize, Serialize};

use super::work::{Edits, Made};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// The folder that it started in.
    pub dir: Option<String>,
    /// Without scratch files and journals.
    pub edits: Edits,
    /// In order, amends included.
    pub commits: Vec<Made>,
    /// The checkouts that it worked in. Whoever can look at the disk fills these in.
    pub places: Vec<Place>,
    /// Its log has work that was not read, so there may be more.
    pub is_incomplete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The top of the worktree.
    pub top: String,
    /// The common git folder, which outlives the worktree.
    pub repository: String,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        !self.is_incomplete
            && self.edits.files.is_empty()
            && !self.edits.is_over_limit
            && self.commits.iter().all(|commit| commit.is_uncounted)
    }
}
