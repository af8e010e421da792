//! Runs the operator's set-up and check in a worktree, and says what their ends mean.

use anyhow::{anyhow, bail};

use super::context::Launch;
use super::waiting::{say, say_quoted};
use crate::launch::ScriptEnd;
use crate::launch::worktree::{Project, Worktree};
use crate::runs::{Failure, ScriptExit};
use crate::util::secrets;

/// The commit that each attempt starts from.
pub struct Base {
    pub project: Project,
    pub commit: String,
}

pub fn set_up(launch: Launch<'_>, worktree: &Worktree<'_>) -> anyhow::Result<()> {
    let Some(setup) = &launch.config.tasks.setup else { return Ok(()) };
    let end = worktree.run(setup, launch.supervisor())?;
    if end.exit == ScriptExit::Success { Ok(()) } else { Err(fault("the set-up", &end)) }
}

/// Fails unless the check's end is the attempt's doing.
pub fn check(
    launch: Launch<'_>,
    check: &str,
    worktree: &Worktree<'_>,
    base: &Base,
) -> anyhow::Result<ScriptEnd> {
    let end = worktree.run(check, launch.supervisor())?;
    match end.exit {
        ScriptExit::Interrupted => bail!(Failure::Interrupted),
        ScriptExit::NotStarted(_) if !starts_at(base, launch, check)? => {
            Err(fault("the check", &end))
        }
        _ => Ok(end),
    }
}

/// A check that starts in a new worktree, and not in the attempt's, was broken by the attempt.
fn starts_at(base: &Base, launch: Launch<'_>, check: &str) -> anyhow::Result<bool> {
    let worktree = Worktree::create(&base.project, &base.commit, "base")?;
    let end = worktree
        .check_out(launch.supervisor())
        .and_then(|()| set_up(launch, &worktree))
        .and_then(|()| worktree.run(check, launch.supervisor()));
    close(worktree, false);
    match end?.exit {
        ScriptExit::Interrupted => bail!(Failure::Interrupted),
        ScriptExit::NotStarted(_) => Ok(false),
        ScriptExit::Success | ScriptExit::Error(_) | ScriptExit::TimedOut => Ok(true),
    }
}

/// A worktree that stays changes nothing about how its attempt ended.
pub fn close(worktree: Worktree<'_>, has_failed: bool) {
    if let Err(error) = worktree.close(has_failed) {
        say(format!("{error:#}"));
    }
}

fn fault(script: &str, end: &ScriptEnd) -> anyhow::Error {
    const LONGEST_CAUSE: usize = 200;
    say_quoted(&end.output);
    let output = secrets::mask(end.output.trim_end());
    match output.lines().next_back() {
        Some(line) => {
            let cause = &line[..line.floor_char_boundary(LONGEST_CAUSE)];
            anyhow!("{script} {}: {cause}", end.exit)
        }
        None => anyhow!("{script} {}", end.exit),
    }
}
