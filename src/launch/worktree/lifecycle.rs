//! One attempt's worktree, from its making to its removal.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;

use super::expiry::{self, FailedBranch};
use super::folder::Folder;
use super::project::Project;
use super::record::{self, Record, Stage, Start, State};
use super::saving::{self, Origin, Saved};
use super::{names, submodules, trees};
use crate::launch::checkout::Checkout;
use crate::launch::script::{ScriptEnd, Supervisor, shell};
use crate::runs::ScriptExit;
use crate::sessions::harness::WorktreeFolders;

/// One that is dropped without [`Self::close`] is left for the next launch's sweep.
pub struct Worktree<'a> {
    folder: Folder<'a>,
    record: Record,
    /// The guards of its processes share this lock, and so keep a sweep out until those are gone.
    checkout: Option<Checkout>,
    earlier_tips: Vec<u8>,
}

impl<'a> Worktree<'a> {
    /// Makes a branch at `base` that is named after `key`, and a worktree that has no files yet.
    pub fn create(project: &'a Project, base: &str, key: &str) -> anyhow::Result<Self> {
        let name = names::worktree(key, rand::random());
        let folder = Folder::named(project, &name);
        let branch = project.branch_for(&name)?;
        let state = State { branch, base: base.to_owned(), stage: Stage::Preparing };
        let record = {
            let _lock = project.lock()?;
            Record::create(folder.root.with_extension(record::EXTENSION), state)?
        };
        let mut worktree = Self::of(folder, record);
        match worktree.add(base) {
            Ok(()) => Ok(worktree),
            Err(error) => {
                // The first error is the one to tell. The next sweep tries again.
                let _ = worktree.close(false);
                Err(error)
            }
        }
    }

    pub(super) fn of(folder: Folder<'a>, record: Record) -> Self {
        Self { folder, record, checkout: None, earlier_tips: Vec::new() }
    }

    pub fn root(&self) -> &Path {
        &self.folder.root
    }

    /// The folder that stands for the operator's `--dir`.
    pub fn dir(&self) -> PathBuf {
        self.root().components().chain(self.folder.project.prefix.components()).collect()
    }

    pub fn folders(&self) -> anyhow::Result<WorktreeFolders> {
        let project = self.folder.project;
        Ok(WorktreeFolders {
            checkout: project.root.clone(),
            worktree: self.root().canonicalize().context("cannot find the worktree")?,
            subfolder: project.prefix.clone(),
            common_git: project.common_dir.clone(),
            worktree_git: self.folder.git_dir.clone(),
        })
    }

    pub fn branch(&self) -> &str {
        &self.record.state.branch
    }

    pub fn checkout(&self) -> Option<&Checkout> {
        self.checkout.as_ref()
    }

    /// Whether the agent removed it.
    pub fn is_gone(&self) -> bool {
        self.folder.is_gone()
    }

    /// Whether its branch has, or is yet to get, anything that the base lacks.
    pub fn may_hold_work(&self) -> bool {
        match &self.record.state.stage {
            Stage::Preparing => false,
            Stage::Working(_) => true,
            Stage::Saved { tip, is_complete } => *tip != self.record.state.base || !is_complete,
        }
    }

    /// Writes the branch's files. That can take long, or fetch, so it is supervised.
    pub fn check_out(&self, supervisor: Supervisor<'_>) -> anyhow::Result<()> {
        let git = &self.folder.git;
        let command = git.command(&["read-tree", "--reset", "-u", "HEAD"]);
        let end = supervisor.run(command, self.checkout()).context("cannot start git")?;
        ensure!(end.exit == ScriptExit::Success, "git {}: {}", end.exit, end.output.trim());
        submodules::fill(git, self.root(), &self.folder.project.root)
            .context("cannot copy a submodule")?;
        Ok(fs::create_dir_all(self.dir())?)
    }

    /// Runs the operator's shell text.
    pub fn run(&self, script: &str, supervisor: Supervisor<'_>) -> anyhow::Result<ScriptEnd> {
        // The agent may have removed the folder that it started in.
        fs::create_dir_all(self.dir())?;
        supervisor.run(shell(script, &self.dir()), self.checkout()).context("cannot run sh")
    }

    /// Notes what is there, so that it is not taken for the agent's work.
    pub fn begin_work(&mut self, was_set_up: bool) -> anyhow::Result<()> {
        let git = &self.folder.git;
        let mut after_setup = None;
        if was_set_up {
            after_setup = Some(trees::snapshot(git)?.tree);
            git.run(&["read-tree", "--reset", "HEAD"])?;
        }
        self.earlier_tips = saving::tips(git)?;
        let in_submodules = submodules::unsaved(git, self.root())?;
        Ok(self.record.enter(Stage::Working(Start { after_setup, in_submodules }))?)
    }

    /// Makes a worktree that is gone again, with what the agent had committed.
    pub fn restore(&mut self, supervisor: Supervisor<'_>) -> anyhow::Result<()> {
        let commit = self.folder.last_commit(self.branch())?;
        let commit = commit.unwrap_or_else(|| self.record.state.base.clone());
        // Files that are missing after a restoration that was cut off are not the agent's deletions.
        let stage = Stage::Saved { tip: commit.clone(), is_complete: true };
        let working = std::mem::replace(&mut self.record.state.stage, Stage::Preparing);
        self.record.enter(stage)?;
        self.folder.remove()?;
        self.add(&commit)?;
        self.check_out(supervisor)?;
        Ok(self.record.enter(working)?)
    }

    /// Commits what the agent left to the branch.
    pub fn save(&mut self) -> anyhow::Result<Saved> {
        let State { branch, base, stage: Stage::Working(start) } = &self.record.state else {
            bail!("no agent is at work in {}", self.root().display());
        };
        let origin = Origin { branch, base, start, earlier_tips: &self.earlier_tips };
        let saved = saving::save(&self.folder, &origin)?;
        let stage = Stage::Saved { tip: saved.tip.clone(), is_complete: saved.is_complete };
        self.record.enter(stage)?;
        Ok(saved)
    }

    pub(super) fn has_unsaved_work(&self) -> bool {
        matches!(self.record.state.stage, Stage::Working(_)) && !self.is_gone()
    }

    /// Removes the worktree, or fails and leaves it if it holds work that its branch lacks. The
    /// branch stays if it has work or `has_failed`, and in that case only for a time.
    pub fn close(self, has_failed: bool) -> anyhow::Result<()> {
        let root = self.folder.root.display();
        ensure!(!self.has_unsaved_work(), "{root} stays, because its work is not committed");
        let State { branch, base, stage } = &self.record.state;
        if let Stage::Saved { tip, .. } = stage
            && has_failed
        {
            FailedBranch { branch: branch.clone(), commit: tip.clone(), at: Timestamp::now() }
                .write(&self.root().with_extension(expiry::EXTENSION))?;
        }
        if matches!(stage, Stage::Saved { is_complete: false, .. }) {
            self.record.remove()?;
            bail!(
                "{root} stays until you remove it, because git cannot commit all of its work, \
                 such as that in a submodule or another repository"
            );
        }
        self.folder.remove()?;
        let project = self.folder.project;
        let has_commits = matches!(stage, Stage::Saved { tip, .. } if tip != base);
        if !has_failed && !has_commits && !project.is_checked_out(branch)? {
            project.delete_branch_at(branch, base)?;
        }
        Ok(self.record.remove()?)
    }

    fn add(&mut self, commit: &str) -> anyhow::Result<()> {
        self.folder.add(self.branch(), commit)?;
        // Some network file systems cannot lock a folder, which is no reason to run nothing.
        self.checkout =
            Some(Checkout::at(self.root())?).filter(|it| it.try_lock().unwrap_or(false));
        Ok(())
    }
}
