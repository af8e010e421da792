//! A real repository in the scratch folder, with commits dated as the story needs.

use std::collections::BTreeMap;
use std::path::Path;

use git2::{FileMode, Repository, RepositoryInitOptions, Signature, Time};
use jiff::Timestamp;

pub struct Project {
    git: Repository,
    pub files: BTreeMap<String, String>,
}

impl Project {
    pub fn create(folder: &Path) -> anyhow::Result<Self> {
        let mut options = RepositoryInitOptions::new();
        let git =
            Repository::init_opts(folder, options.initial_head("main")?.external_template(false))?;
        Ok(Self { git, files: BTreeMap::new() })
    }

    /// Commits `files` as they are now, and returns the hash.
    pub fn commit(&self, subject: &str, at: Timestamp) -> anyhow::Result<String> {
        let mut tree = self.git.treebuilder(None)?;
        for (name, text) in &self.files {
            tree.insert(name, self.git.blob(text.as_bytes())?, FileMode::Blob.into())?;
        }
        let tree = self.git.find_tree(tree.write()?)?;
        let parent = self.git.head().and_then(|head| head.peel_to_commit()).ok();
        let who = Signature::new("demo", "demo@example.com", &Time::new(at.as_second(), 0))?;
        Ok(self
            .git
            .commit(Some("HEAD"), &who, &who, subject, &tree, &Vec::from_iter(&parent))?
            .to_string())
    }
}
