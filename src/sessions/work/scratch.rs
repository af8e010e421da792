//! Tells scratch files and throwaway repositories from real work.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::paths::{below_temp, is_inside};

/// The most folders of each kind that are remembered.
const MAX_FOLDERS: usize = 256;

/// What a command shows of a folder.
#[derive(Clone, Debug)]
pub enum FolderFact {
    /// Git worked there.
    Checkout(String),
    /// `git init`.
    Created(String),
    Cloned {
        from: String,
        to: String,
    },
    /// It was given a remote on another machine.
    Published(String),
    Removed(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Folders {
    /// Repositories in temporary folders.
    checkouts: BTreeSet<String>,
    /// Repositories that the session made from nothing, and those of them that it removed.
    created: BTreeSet<String>,
    removed: BTreeSet<String>,
}

impl Folders {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn note(&mut self, fact: &FolderFact) {
        match fact {
            FolderFact::Cloned { from, to } if self.was_created(from) => {
                remember(&mut self.created, to)
            }
            FolderFact::Checkout(dir) | FolderFact::Cloned { to: dir, .. } => {
                if below_temp(dir).is_some_and(|below| !below.is_empty()) {
                    remember(&mut self.checkouts, dir);
                }
            }
            FolderFact::Created(dir) => {
                self.removed.remove(dir);
                remember(&mut self.created, dir);
            }
            FolderFact::Published(dir) => self.created.retain(|created| !is_inside(dir, created)),
            FolderFact::Removed(dir) => {
                self.removed.extend(self.created.iter().filter(|it| is_inside(it, dir)).cloned());
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.checkouts.extend(other.checkouts.iter().cloned());
        self.created.extend(other.created.iter().cloned());
        self.removed.extend(other.removed.iter().cloned());
    }

    fn was_created(&self, path: &str) -> bool {
        self.created.iter().any(|dir| is_inside(path, dir))
    }

    /// Whether `path` is in a repository that the session made only to try something out.
    pub fn is_throwaway(&self, path: &str, start: &str) -> bool {
        let mut around =
            self.created.iter().filter(|dir| is_inside(path, dir) && !is_inside(start, dir));
        around.any(|dir| self.removed.contains(dir) || is_temporary(dir, start))
    }

    pub fn is_scratch(&self, file: &str, start: &str) -> bool {
        self.is_throwaway(file, start)
            || is_temporary(file, start) && !self.checkouts.iter().any(|dir| is_inside(file, dir))
    }
}

/// A project may itself lie in a temporary folder, and the session may start anywhere in it.
fn is_temporary(path: &str, start: &str) -> bool {
    let top = |path| below_temp(path).and_then(|below| below.split('/').next());
    let Some(own) = top(path) else { return false };
    !start.is_empty() && top(start).is_none_or(|project| !project.is_empty() && project != own)
}

fn remember(folders: &mut BTreeSet<String>, dir: &str) {
    if folders.len() < MAX_FOLDERS && !folders.contains(dir) {
        folders.insert(dir.to_owned());
    }
}
