//! Lists the lesson files that exist.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::lesson::is_skill;
use super::settings::Settings;
use crate::policy::Names;
use crate::util::files::{Found, Stamp, walk};

/// The files in the configured lesson folders.
#[derive(Default, PartialEq)]
pub struct Catalog {
    /// The paths of each canonical name. More than one path means that different files share the
    /// name.
    pub files: BTreeMap<String, Vec<PathBuf>>,
    /// The first file of each name, once however many links lead to it, unless it is archived.
    pub(super) in_force: Vec<(PathBuf, Stamp)>,
}

impl Catalog {
    /// Scans the lesson folders. Returns `None` if none is configured.
    pub fn scan(settings: &Settings, names: &Names) -> Option<Self> {
        if settings.folders.is_empty() {
            return None;
        }
        let mut catalog = Self::default();
        let (mut listed, mut in_force) = (HashSet::new(), HashSet::new());
        for folder in &settings.folders {
            for (path, stamp) in files_in(&folder.0) {
                let name = names.lesson(&path.to_string_lossy());
                let real_path = path.canonicalize().unwrap_or_else(|_| path.clone());
                if !listed.insert((name.clone(), real_path.clone())) {
                    continue;
                }
                let paths = catalog.files.entry(name).or_default();
                let below = path.strip_prefix(&folder.0).unwrap_or(&path);
                let is_archived = below.iter().any(|part| part == "archive");
                if paths.is_empty() && !is_archived && in_force.insert(real_path) {
                    catalog.in_force.push((path.clone(), stamp));
                }
                paths.push(path);
            }
        }
        Some(catalog)
    }

    /// One line for each name that different files share.
    pub fn collisions(&self) -> impl Iterator<Item = String> {
        self.files.iter().filter(|(_, paths)| paths.len() > 1).map(|(name, paths)| {
            let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
            format!("different files share the lesson name {name}: {}", paths.join(", "))
        })
    }
}

/// In order, and without the files that belong to a skill.
fn files_in(folder: &Path) -> Vec<(PathBuf, Stamp)> {
    let mut found = Vec::new();
    walk(folder, is_wanted, |entry| {
        if let Found::File(path, stamp) = entry {
            found.push((path, stamp));
        }
    });
    let skills = found.iter().filter(|(path, _)| is_skill(path));
    let skills: HashSet<PathBuf> = skills.filter_map(|(it, _)| Some(it.parent()?.into())).collect();
    found.retain(|(path, _)| is_skill(path) || !path.ancestors().any(|it| skills.contains(it)));
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found
}

/// These are the rules of gptme and of its hook.
fn is_wanted(path: &Path, is_folder: bool) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_lesson = || {
        (name.ends_with(".md") || name.ends_with(".mdc"))
            && !matches!(&*name, "readme.md" | "todo.md")
            && !name.contains("template")
    };
    let holds_copies = || name == "node_modules" || name.ends_with("worktree");
    !name.starts_with('.') && if is_folder { !holds_copies() } else { is_lesson() }
}
