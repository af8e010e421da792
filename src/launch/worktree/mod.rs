//! Gives an attempt a worktree and a branch of its own, and saves its work there.
//!
//! ```text
//! $XDG_STATE_HOME/banditd/worktrees/REPOSITORY-HASH/
//!     lock            held while a worktree is added or removed
//!     NAME/           a worktree, on the branch banditd/NAME
//!     NAME.record     how far its attempt has come; locked for as long as its launcher lives
//!     NAME.failed     when a branch failed its check, and at which commit
//! ```

mod expiry;
mod folder;
mod lifecycle;
mod names;
mod project;
mod record;
mod saving;
mod submodules;
mod sweep;
mod trees;

pub use lifecycle::Worktree;
pub use project::Project;
pub use saving::Saved;
pub use sweep::sweep;
