//! Finds out where a launch's attempts run, before any arm is picked.

use anyhow::Context;

use super::context::Launch;
use super::scripts::Base;
use super::waiting::say;
use crate::config::state_home;
use crate::launch::worktree::{Project, sweep};
use crate::launch::{Checkout, check_syntax};

pub enum Site {
    /// In the operator's folder, with the lock on its checkout if it is in a repository.
    InPlace(Option<Checkout>),
    Worktrees(Base),
}

impl Site {
    /// Also tidies up after earlier launches in the repository.
    pub fn open(launch: Launch<'_>) -> anyhow::Result<Self> {
        if launch.arguments.worktree {
            let base = base(launch)?;
            tidy(&base.project, launch);
            return Ok(Self::Worktrees(base));
        }
        let checkout = launch.waiter.lock_checkout(&launch.arguments.dir)?;
        if checkout.is_some()
            && let Ok(project) = project(launch)
        {
            tidy(&project, launch);
        }
        Ok(Self::InPlace(checkout))
    }
}

/// Fails on all that would keep every attempt from being made or checked.
pub fn base(launch: Launch<'_>) -> anyhow::Result<Base> {
    let Launch { arguments, config, .. } = launch;
    for (name, script) in [("check", &arguments.check), ("set-up", &config.tasks.setup)] {
        if let Some(script) = script {
            check_syntax(script).with_context(|| format!("the {name} cannot be started"))?;
        }
    }
    let project = project(launch)
        .with_context(|| format!("cannot make a worktree from {}", arguments.dir.display()))?;
    let commit = project.commit(arguments.base.as_deref().unwrap_or("HEAD"))?;
    Ok(Base { project, commit })
}

fn project(launch: Launch<'_>) -> anyhow::Result<Project> {
    Project::open(&launch.arguments.dir, &state_home()?.join("banditd/worktrees"))
}

fn tidy(project: &Project, launch: Launch<'_>) {
    for news in sweep(project, launch.waiter.signals) {
        say(news);
    }
}
