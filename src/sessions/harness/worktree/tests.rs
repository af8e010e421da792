//! A run on a made-up disk, for the tests of each harness's rules.

use std::path::Component;

use super::*;

/// A run of the checkout `/home/project` in the worktree `/home/state/w`, on a disk that holds
/// only `files`.
pub fn carried_by(
    carry: fn(&WorktreeRun<'_>) -> Carried,
    words: Option<&[&str]>,
    files: &[(&str, &str)],
) -> Carried {
    let folders = WorktreeFolders {
        checkout: "/home/project".into(),
        worktree: "/home/state/w".into(),
        subfolder: PathBuf::new(),
        common_git: "/home/project/.git".into(),
        worktree_git: "/home/project/.git/worktrees/w".into(),
    };
    let read = |path: &Path| {
        let (_, text) = files.iter().find(|(name, _)| path == Path::new(name))?;
        Some((*text).to_owned())
    };
    let environment = Environment { home: Path::new("/home"), variable: &|_| None };
    carry(&WorktreeRun {
        folders: &folders,
        words,
        environment: &environment,
        read: &read,
        resolve: &without_parent_steps,
    })
}

fn without_parent_steps(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}
