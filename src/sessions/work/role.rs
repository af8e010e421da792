//! The part that one command can play in delivering work.

use super::commits::Reset;
use super::gh;

#[derive(Debug, Default)]
pub enum Role {
    #[default]
    Other,
    /// A utility that does not fail without saying so.
    Utility,
    /// It prints this text.
    Echo(String),
    Patch,
    /// `apply_patch` with a text that the script does not show, or a patch for an unknown program.
    UnseenPatch,
    Commit(Committer),
    /// Another program, which may have git commit for it.
    Proxy {
        quiet: bool,
    },
    /// It announces commits that it has only moved.
    Rebase,
    Push,
    Reset(Reset),
    /// `git status` in its long form.
    Status,
    Log,
    Gh(gh::Request),
}

/// A command that can make a commit.
#[derive(Debug)]
pub struct Committer {
    pub kind: CommitKind,
    pub quiet: bool,
    pub allows_empty: bool,
    /// The first line of the message. Parts of it may be unknown.
    pub subject: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitKind {
    /// It makes exactly one commit if it succeeds.
    Single,
    /// An amend prints like a commit and adds none.
    Amend,
    /// A cherry-pick or revert: one commit for each that it is given.
    Replay,
    /// `git am`: one commit for each patch.
    Mailbox,
    /// A cherry-pick or revert with `--skip` or `--ff`, which may make no commit.
    PartialReplay,
    /// A merge commits only if the histories have diverged.
    Merge,
    /// A pull may merge, though it mostly fast-forwards.
    Pull,
    /// `merge --no-ff`: commits unless there is nothing to merge.
    ForcedMerge,
    /// jj describes the working copy's commit.
    Describe,
    /// jj moves on, and leaves a commit behind as the parent.
    Finish,
}

impl CommitKind {
    pub fn merges(self) -> bool {
        matches!(self, Self::Merge | Self::Pull | Self::ForcedMerge)
    }
}
