//! The operator's repository, and the folder that holds its attempts' worktrees.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::names;
use crate::launch::git::Git;
use crate::util::hash;

pub(super) const BRANCH_PREFIX: &str = "banditd";

pub struct Project {
    pub(super) git: Git,
    /// The git folder that all worktrees share.
    pub common_dir: PathBuf,
    /// The top of the operator's checkout.
    pub(super) root: PathBuf,
    /// The way from there to the folder that the launch is to work in.
    pub prefix: PathBuf,
    /// It holds the worktrees, and our notes on them. It may not exist yet.
    pub(super) folder: PathBuf,
}

impl Project {
    /// Opens the repository around `dir`. Each repository has a folder of its own in `worktrees`.
    pub fn open(dir: &Path, worktrees: &Path) -> anyhow::Result<Self> {
        let dir = dir.canonicalize()?;
        let git = Git::around(&dir);
        let path = |option| {
            let printed = git.run(&["rev-parse", option])?;
            let path = printed.strip_suffix(b"\n").unwrap_or(&printed);
            anyhow::Ok(PathBuf::from(OsStr::from_bytes(path)))
        };
        let common_dir = dir.join(path("--git-common-dir")?).canonicalize()?;
        let prefix: PathBuf = path("--show-prefix")?.components().collect();
        let root = dir.ancestors().nth(prefix.components().count()).unwrap_or(&dir).to_owned();

        let name = common_dir.iter().rfind(|&part| part != ".git").unwrap_or_default();
        let name = names::slug(&name.to_string_lossy());
        let hash = hash::of_bytes(common_dir.as_os_str().as_bytes());
        let folder = worktrees.join(format!("{name}-{hash:016x}"));
        Ok(Self { git, common_dir, root, prefix, folder })
    }

    /// The hash of the commit that a revision names.
    pub fn commit(&self, revision: &str) -> anyhow::Result<String> {
        ensure!(!revision.contains('\n'), "a revision has no line break");
        let [commit] = self.git.resolve([&format!("{revision}^{{commit}}")])?;
        commit.with_context(|| format!("{revision} names no commit in {}", self.root.display()))
    }

    /// Git fails if it meets a worktree that is half added, so launches take turns.
    pub(super) fn lock(&self) -> anyhow::Result<File> {
        let lock = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            let file = File::create(self.folder.join("lock"))?;
            file.lock()?;
            io::Result::Ok(file)
        };
        lock().with_context(|| format!("cannot lock {}", self.folder.display()))
    }

    /// Our notes of one kind.
    pub(super) fn files_ending_in(&self, extension: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let paths = entries.map(|entry| entry.path());
        paths.filter(|path| path.extension() == Some(extension.as_ref())).collect()
    }

    /// Git cannot have a branch below the name of another.
    pub(super) fn branch_for(&self, worktree: &str) -> anyhow::Result<String> {
        let [obstacle] = self.git.resolve([&reference(BRANCH_PREFIX)])?;
        let separator = if obstacle.is_some() { '-' } else { '/' };
        Ok(format!("{BRANCH_PREFIX}{separator}{worktree}"))
    }

    pub(super) fn is_checked_out(&self, branch: &str) -> anyhow::Result<bool> {
        let _lock = self.lock()?;
        let path = self.git.line(&["for-each-ref", "--format=%(worktreepath)", &reference(branch)]);
        Ok(!path?.is_empty())
    }

    /// A branch that is at any other commit stays.
    pub(super) fn delete_branch_at(&self, branch: &str, commit: &str) -> anyhow::Result<()> {
        let _lock = self.lock()?;
        let reference = reference(branch);
        let [tip] = self.git.resolve([&reference])?;
        if tip.as_deref() == Some(commit) {
            self.git.run(&["update-ref", "--no-deref", "-d", &reference, commit])?;
        }
        Ok(())
    }
}

pub(super) fn reference(branch: &str) -> String {
    format!("refs/heads/{branch}")
}
