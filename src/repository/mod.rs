//! What git's own records say was committed. It only reads files, and runs no program.

mod checkout;
mod entry;

use std::ops::RangeInclusive;

pub use checkout::Checkout;

/// Whole seconds since 1970, which is all that a reflog keeps.
pub type Seconds = RangeInclusive<i64>;

/// A commit, as a reflog records its making.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReflogCommit {
    /// The repository's common git folder, which its worktrees share.
    pub repository: String,
    /// The git folder of the worktree. `None` if only a branch's log has the commit.
    pub worktree: Option<String>,
    pub hash: String,
    pub second: i64,
    /// `Name <address>`.
    pub committer: String,
    /// `None` for a merge that git completed by itself.
    pub subject: Option<String>,
}
