//! Lists the lesson files that exist.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::settings::Settings;
use super::text;
use crate::policy::Names;
use crate::util::files::{Found, walk};

/// The files in the configured lesson folders.
#[derive(Default)]
pub struct Catalog {
    /// The paths of each canonical name. More than one path means that different files share the
    /// name.
    pub files: BTreeMap<String, Vec<PathBuf>>,
}

impl Catalog {
    /// Scans the lesson folders. Returns `None` if none is configured.
    pub fn scan(settings: &Settings, names: &Names) -> Option<Self> {
        if settings.folders.is_empty() {
            return None;
        }
        let mut files: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
        let mut real_paths = HashSet::new();
        for folder in &settings.folders {
            let mut found = Vec::new();
            walk(&folder.0, is_wanted, |entry| {
                if let Found::File(path, _) = entry {
                    found.push(path);
                }
            });
            found.sort();
            for path in found {
                let name = names.lesson(&path.to_string_lossy());
                if real_paths.insert((name.clone(), path.canonicalize().ok())) {
                    files.entry(name).or_default().push(path);
                }
            }
        }
        Some(Self { files })
    }

    /// The files whose front matter does not retire them.
    pub fn in_use(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.values().flatten().filter(|path| !text::is_retired(path))
    }

    /// One line for each name that different files share.
    pub fn collisions(&self) -> impl Iterator<Item = String> {
        self.files.iter().filter(|(_, paths)| paths.len() > 1).map(|(name, paths)| {
            let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
            format!("different files share the lesson name {name}: {}", paths.join(", "))
        })
    }
}

fn is_wanted(path: &Path, is_folder: bool) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.starts_with('.') && (is_folder || (name.ends_with(".md") && name != "README.md"))
}
