//! Where opencode keeps its database, and what lies beside it.

use std::path::{Path, PathBuf};

use crate::sessions::event::Output;
use crate::sessions::harness::definition::{SearchFolder, name};
use crate::sessions::harness::environment::Environment;
use crate::sessions::harness::interface::SideFiles;

const FOLDER: &str = "opencode";
const SPILLS: &str = "tool-output";
/// The files and folders beside the database. The last three hold secrets.
const SIDE_FILES: &[&str] = &[
    "bin",
    "log",
    "plans",
    "repos",
    "snapshot",
    "storage",
    SPILLS,
    "worktree",
    "account.json",
    "auth.json",
    "mcp-auth.json",
];

pub fn roots(environment: &Environment<'_>) -> Vec<PathBuf> {
    let folder = environment.data_home().join(FOLDER);
    let named = environment.folder("OPENCODE_DB").filter(|file| file != Path::new(":memory:"));
    let elsewhere = named
        .map(|file| folder.join(file))
        .filter(|file| !is_database(file) || !file.starts_with(&folder));
    [folder].into_iter().chain(elsewhere).collect()
}

pub fn is_log(path: &Path) -> bool {
    is_database(path) || is_export(path)
}

/// Each sub-agent is exported by itself.
pub fn neighbours(log: &Path) -> Vec<SearchFolder> {
    Vec::from_iter(
        log.parent().filter(|_| is_export(log)).map(|folder| SearchFolder::new(folder, 1)),
    )
}

fn is_export(path: &Path) -> bool {
    name(path).starts_with("ses_") && name(path).ends_with(".json")
}

fn is_database(path: &Path) -> bool {
    name(path).ends_with(".db")
}

pub fn is_side_file(path: &Path) -> bool {
    SIDE_FILES.contains(&name(path)) && path.parent().is_some_and(|folder| folder.ends_with(FOLDER))
}

/// Opens the file that holds a long output. Only the last component of `path` is used, because the
/// database may have moved and may name any path.
pub fn spill(path: &str, files: &dyn SideFiles) -> Option<Box<dyn Output>> {
    files.output(&Path::new(SPILLS).join(path.rsplit(['/', '\\']).next()?))
}

pub fn is_own_plan(path: &str) -> bool {
    path.contains(".opencode/plans/") || path.contains("share/opencode/plans/")
}
