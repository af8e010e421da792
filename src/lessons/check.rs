//! Where the lesson bandit's arms and the lesson files disagree.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use strsim::normalized_damerau_levenshtein as similarity;

use super::index::{Index, Skipped};
use crate::util::text::quoted;

/// Two titles that are at least this similar are taken for spellings of one lesson.
const MIN_SIMILARITY: f64 = 0.75;

#[derive(Debug, Serialize)]
pub struct Check {
    /// The files that cannot be used.
    pub skipped: Vec<Skipped>,
    pub arms_without_file: Vec<Orphan>,
    pub files_without_arm: Vec<String>,
    /// The paths of different files that share a name.
    pub collisions: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Serialize)]
pub struct Orphan {
    pub arm: String,
    /// The lesson with a file that the arm most likely means.
    pub twin: Option<String>,
    /// The line for `[lessons.renames]` that joins them.
    pub rename: Option<String>,
}

impl Check {
    pub fn of(arms: &BTreeSet<String>, index: &Index) -> Self {
        let files = &index.catalog.files;
        let orphan = |arm: &String| {
            let twin = twin(arm, files.keys());
            let rename = twin.map(|twin| format!("{} = {}", quoted(arm), quoted(twin)));
            Orphan { arm: arm.clone(), twin: twin.cloned(), rename }
        };
        let orphans = arms.iter().filter(|arm| !files.contains_key(*arm)).map(orphan);
        let collisions = files.iter().filter(|(_, paths)| paths.len() > 1).map(|(name, paths)| {
            (name.clone(), paths.iter().map(|path| path.display().to_string()).collect())
        });
        Self {
            skipped: index.skipped.clone(),
            arms_without_file: orphans.collect(),
            files_without_arm: files.keys().filter(|name| !arms.contains(*name)).cloned().collect(),
            collisions: collisions.collect(),
        }
    }
}

/// Finds the lesson that an arm most likely means: the one with the closest title, and then the
/// closest path.
fn twin<'a>(arm: &str, names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let wanted = title(arm);
    names
        .map(|name| (similarity(&wanted, &title(name)), name))
        .filter(|&(of_titles, _)| of_titles >= MIN_SIMILARITY)
        .map(|(of_titles, name)| (of_titles, similarity(arm, name), name))
        .max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)))
        .map(|(.., name)| name)
}

/// A lesson's title is its file's name. Every skill is a `SKILL.md`, so a skill's title is its
/// folder's name.
fn title(name: &str) -> String {
    let path = name.strip_suffix("/SKILL.md").or(name.strip_suffix(".md")).unwrap_or(name);
    path.rsplit('/').next().unwrap_or_default().to_lowercase().replace('_', "-")
}
