//! Lesson files: the operator's settings for them, and which ones exist.

pub mod check;
pub mod text;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::policy::Names;
use crate::policy::names::LessonNames;
use crate::util::bounded::Fraction;
use crate::util::bounded::UserPath;
use crate::util::files::{Found, walk};

/// The `[lessons]` table of the configuration.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Settings {
    pub folders: Vec<UserPath>,
    pub withhold: Fraction,
    pub names: LessonNames,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    folders: Vec<UserPath>,
    withhold: Fraction,
    prefixes: Vec<String>,
    renames: BTreeMap<String, String>,
}

impl TryFrom<Written> for Settings {
    type Error = String;

    fn try_from(Written { folders, withhold, prefixes, renames }: Written) -> Result<Self, String> {
        let expand = |prefix: String| match prefix.starts_with("~/") {
            true => {
                UserPath::try_from(PathBuf::from(prefix)).map(|path| path.0.display().to_string())
            }
            false => Ok(prefix),
        };
        let prefixes: Vec<String> = prefixes.into_iter().map(expand).collect::<Result<_, _>>()?;
        Ok(Self { folders, withhold, names: LessonNames::new(&prefixes, &renames)? })
    }
}

/// The files in the configured lesson folders.
#[derive(Default)]
pub struct Catalog {
    /// By canonical name. More than one path means that different files share the name.
    pub files: BTreeMap<String, Vec<PathBuf>>,
}

impl Catalog {
    /// `None` if no folder is configured.
    pub fn scan(settings: &Settings, names: &Names) -> Option<Self> {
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
        (!settings.folders.is_empty()).then_some(Self { files })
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
