//! Where Gemini CLI keeps its logs, and what lies beside them.

use std::path::{Path, PathBuf};

use crate::sessions::event::Output;
use crate::sessions::harness::definition::{SearchFolder, is_named_like_log};
use crate::sessions::harness::environment::Environment;
use crate::sessions::harness::interface::SideFiles;

const CHATS: &str = "chats";
const SPILLS: &str = "tool-outputs";

pub fn roots(environment: &Environment<'_>) -> Vec<PathBuf> {
    vec![home(environment).join("tmp")]
}

pub fn home(environment: &Environment<'_>) -> PathBuf {
    let user_home = environment.folder("GEMINI_CLI_HOME");
    user_home.as_deref().unwrap_or(environment.home).join(".gemini")
}

/// Older releases wrote one `.json` document for each session.
pub fn is_log(path: &Path) -> bool {
    let name = name_above(path, 0);
    is_named_like_log(path) || name.starts_with("session-") && name.ends_with(".json")
}

/// All that a project's folder holds besides its chats, and chats that the CLI set aside.
pub fn is_side_file(path: &Path) -> bool {
    let in_project = name_above(path, 2) == "tmp" && name_above(path, 3) == ".gemini";
    let name = name_above(path, 0);
    (in_project && name != CHATS) || (name.contains(".jsonl.unreadable-") && chats(path).is_some())
}

/// A sub-agent's folder is named after its parent's whole id, which the parent's path lacks.
pub fn neighbours(log: &Path) -> Vec<SearchFolder> {
    chats(log).map(|chats| SearchFolder::new(chats, 2)).into_iter().collect()
}

fn chats(log: &Path) -> Option<&Path> {
    log.ancestors().skip(1).take(2).find(|folder| folder.ends_with(CHATS))
}

pub fn is_in_sub_agent_folder(log: &Path) -> bool {
    name_above(log, 2) == CHATS
}

pub fn name_above(path: &Path, levels: usize) -> &str {
    let name = path.ancestors().nth(levels).and_then(Path::file_name);
    name.and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn project_root(files: &dyn SideFiles) -> Option<String> {
    let text = files.read(Path::new("../.project_root"))?;
    Some(text.trim().to_owned()).filter(|root| !root.is_empty())
}

/// Opens the file that holds a long output. Only the last two components of `path` are used,
/// because the log may have moved and may name any path.
pub fn spill(path: &str, files: &dyn SideFiles) -> Option<Box<dyn Output>> {
    let mut names = path.trim_end().rsplit(['/', '\\']);
    let file = names.next()?;
    let session = names.next()?;
    files.output(&PathBuf::from_iter(["..", SPILLS, session, file]))
}

/// Whether a file is one of the CLI's own plans or memories.
pub fn is_own_note(path: &str) -> bool {
    let names: Vec<&str> = path.split(['/', '\\']).skip_while(|&name| name != ".gemini").collect();
    matches!(names[..], [_, "tmp", _, "plans" | "memory", _, ..] | [_, "tmp", _, _, "plans", _, ..])
}
