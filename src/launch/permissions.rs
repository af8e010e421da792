//! Gives a harness in a worktree the settings and permissions that it has in the checkout.

use std::fs;
use std::path::Path;

use anyhow::Context;

use super::command::CommandLine;
use super::project_settings;
use crate::sessions::harness::{WorktreeFolders, WorktreeRun};

/// The name of a run's own settings in the worktree's git folder. There they are never committed,
/// and are removed with the worktree.
const RUN_SETTINGS: &str = "banditd-harness-settings";

/// Returns what could not be carried over, in sentences for the operator.
pub fn carry_to_worktree(
    line: &mut CommandLine,
    folders: &WorktreeFolders,
) -> anyhow::Result<Vec<String>> {
    let needs = &line.harness().worktree;
    let mut missing = project_settings::copy(needs.project_settings, folders)?;

    let carried = line.with_environment(|environment| {
        (needs.carry_permissions)(&WorktreeRun {
            folders,
            words: line.words_for_harness().as_deref(),
            environment,
            read: &|file| fs::read_to_string(file).ok(),
            resolve: &|path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned()),
        })
    })?;

    line.change_options(&carried.replacements, &carried.options);
    if let Some(settings) = carried.settings_file {
        let file = folders.worktree_git.join(RUN_SETTINGS);
        fs::write(&file, settings.text)
            .with_context(|| format!("cannot write {}", file.display()))?;
        line.variables.push((settings.variable.to_owned(), file.display().to_string()));
    }
    missing.extend(carried.missing);
    Ok(missing)
}
