//! What a harness needs so that it may do in a worktree what it may do in the operator's checkout,
//! and no more.

#[cfg(test)]
pub mod tests;

use std::path::{Path, PathBuf};

use super::environment::Environment;

pub struct WorktreeNeeds {
    /// The files in which a project keeps its settings for the harness. A worktree has them only if
    /// they are committed.
    pub project_settings: &'static [&'static str],
    /// Carries over the permissions that the operator tied to the checkout's path.
    pub carry_permissions: fn(&WorktreeRun<'_>) -> Carried,
}

impl WorktreeNeeds {
    pub const NONE: Self = Self::settings(&[]);

    /// The needs of a harness that ties no permission to a path.
    pub const fn settings(project_settings: &'static [&'static str]) -> Self {
        Self { project_settings, carry_permissions: |_| Carried::default() }
    }
}

/// The folders of a run in a worktree. All are absolute, with their symbolic links resolved.
#[derive(Clone, Debug)]
pub struct WorktreeFolders {
    /// The root of the operator's checkout.
    pub checkout: PathBuf,
    pub worktree: PathBuf,
    /// Where the harness starts, relative to either root.
    pub subfolder: PathBuf,
    /// The git folder that all the repository's worktrees share.
    pub common_git: PathBuf,
    /// The git folder that holds this worktree's `HEAD` and index.
    pub worktree_git: PathBuf,
}

impl WorktreeFolders {
    /// Where the harness would have started without a worktree.
    pub fn start_in_checkout(&self) -> PathBuf {
        self.checkout.components().chain(self.subfolder.components()).collect()
    }
}

/// A run that is about to start in a worktree.
pub struct WorktreeRun<'a> {
    pub folders: &'a WorktreeFolders,
    /// The command's words, with those that hold the prompt left empty. This is `None` if the
    /// command runs a wrapper, whose options are unknown.
    pub words: Option<&'a [&'a str]>,
    pub environment: &'a Environment<'a>,
    /// Returns a file's text, if it can be read.
    pub read: &'a dyn Fn(&Path) -> Option<String>,
    /// Resolves a path's symbolic links and `..` components, if the path exists.
    pub resolve: &'a dyn Fn(&Path) -> PathBuf,
}

/// The changes to a command that carry the operator's permissions to a worktree.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Carried {
    /// Words that take the place of those at these positions.
    pub replacements: Vec<(usize, String)>,
    /// Options that follow the operator's own.
    pub options: Vec<String>,
    pub settings_file: Option<SettingsFile>,
    /// What the harness may not do, and how the operator can allow it.
    pub missing: Option<String>,
}

/// Settings for one run, which the harness finds through an environment variable.
#[derive(Debug, PartialEq, Eq)]
pub struct SettingsFile {
    pub variable: &'static str,
    pub text: String,
}
