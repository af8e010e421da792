//! A worktree on the disk: its files, and its own folder inside the repository's git folder.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::project::{Project, reference};
use crate::launch::git::{self, Git};

pub struct Folder<'a> {
    pub project: &'a Project,
    pub root: PathBuf,
    pub git_dir: PathBuf,
    pub git: Git,
}

impl<'a> Folder<'a> {
    /// It need not exist.
    pub fn named(project: &'a Project, name: &str) -> Self {
        let root = project.folder.join(name);
        let git_dir = project.common_dir.join("worktrees").join(name);
        Self { project, git: Git::in_worktree(&root, &git_dir), root, git_dir }
    }

    /// Makes the worktree, without its files, and puts `branch` at `commit`.
    pub fn add(&self, branch: &str, commit: &str) -> anyhow::Result<()> {
        let _lock = self.project.lock()?;
        let mut add = self.project.git.command(&["worktree", "add", "--no-checkout", "-B", branch]);
        git::run(add.arg(&self.root).arg(commit), &[])?;
        Ok(())
    }

    pub fn is_gone(&self) -> bool {
        match self.root.read_dir() {
            Ok(mut entries) => entries.next().is_none(),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }

    /// The commit that a worktree that is gone was last at, if git still knows.
    pub fn last_commit(&self, branch: &str) -> anyhow::Result<Option<String>> {
        let name = self.git_dir.file_name().unwrap_or_default().display();
        let head = format!("worktrees/{name}/HEAD");
        let [head, tip] = self.project.git.resolve([&head, &reference(branch)])?;
        Ok(head.or(tip))
    }

    /// Mends what would keep git from working here. No process of the agent's may be left.
    pub fn repair(&self, branch: &str) -> io::Result<()> {
        let branch_lock = self.project.common_dir.join(reference(branch) + ".lock");
        for lock in [self.git_dir.join("index.lock"), self.git_dir.join("HEAD.lock"), branch_lock] {
            // Most often there is none. If one stays, git will say so.
            let _ = fs::remove_file(lock);
        }
        let link = self.root.join(".git");
        if !link.exists() {
            fs::write(link, [b"gitdir: ", self.git_dir.as_os_str().as_bytes(), b"\n"].concat())?;
        }
        Ok(())
    }

    /// `git worktree remove` refuses a worktree that is damaged or has submodules, and `prune`
    /// would take the operator's own worktrees on disks that are not mounted.
    pub fn remove(&self) -> anyhow::Result<()> {
        remove_all(&self.root)?;
        let _lock = self.project.lock()?;
        remove_all(&self.git_dir)
    }
}

fn remove_all(folder: &Path) -> anyhow::Result<()> {
    let removed = match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        // Some package managers make their folders read-only.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            make_writable(folder).and_then(|()| fs::remove_dir_all(folder))
        }
        removed => removed,
    };
    removed.with_context(|| format!("cannot remove {}", folder.display()))
}

/// Links are not followed.
fn make_writable(folder: &Path) -> io::Result<()> {
    if folder.symlink_metadata()?.is_dir() {
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;
        for entry in folder.read_dir()? {
            make_writable(&entry?.path())?;
        }
    }
    Ok(())
}
