//! An attempt in a worktree of its own: set-up, harness, commit and check.

use std::path::Path;

use anyhow::{Context, ensure};

use super::attempt::Attempt;
use super::scripts::{self, Base};
use super::waiting::{say, say_quoted};
use crate::launch::worktree::{Saved, Worktree};
use crate::launch::{CommandLine, Feedback, Workplace, carry_to_worktree};
use crate::runs::{Conclusion, HarnessExit, Verdict};

/// The daemon hears of the attempt while the worktree is still there, since that leads it to the
/// repository.
pub fn run(attempt: &mut Attempt<'_>, line: CommandLine, base: &Base) -> Conclusion {
    let key = attempt.launch.arguments.select.task.as_deref().unwrap_or("run");
    let mut worktree = match Worktree::create(&base.project, &base.commit, key) {
        Ok(worktree) => worktree,
        Err(error) => return attempt.abort(&error.context("cannot make a worktree")),
    };
    let conclusion = work(attempt, line, &mut worktree, base).unwrap_or_else(|error| {
        note_branch(attempt, &worktree);
        attempt.abort(&error)
    });
    scripts::close(worktree, conclusion == Conclusion::Failed);
    conclusion
}

fn work(
    attempt: &mut Attempt<'_>,
    mut line: CommandLine,
    worktree: &mut Worktree<'_>,
    base: &Base,
) -> anyhow::Result<Conclusion> {
    let launch = attempt.launch;
    worktree.check_out(launch.supervisor()).context("cannot make a worktree")?;
    scripts::set_up(launch, worktree)?;
    let dir = worktree.dir();
    find_program(&mut line, &dir, &launch.arguments.dir);
    for missing in carry_to_worktree(&mut line, &worktree.folders()?)? {
        say(missing);
    }
    worktree.begin_work(launch.config.tasks.setup.is_some())?;

    let place = Workplace { dir: &dir, checkout: worktree.checkout(), is_worktree: true };
    let exit = attempt.run_harness(&line, place);
    let saved = save(attempt, worktree)?;
    let exit = exit?;

    let Some(check) = &launch.arguments.check else {
        attempt.finish();
        let has_changed = worktree.may_hold_work() || attempt.may_have_delivered();
        return Ok(attempt.conclude(&exit, has_changed));
    };
    if saved.paths.is_empty() {
        ensure!(saved.is_complete, "git can commit none of the attempt's work");
        // Only the session shows whether the arm could run at all, and so deserves a verdict.
        attempt.finish();
        if attempt.reporter.error.is_some() || attempt.could_not_run(&exit) {
            return Ok(attempt.conclude(&exit, false));
        }
    }
    judge(attempt, check, worktree, base, &saved, &exit)
}

/// Commits what the agent left, however it ended.
fn save(attempt: &mut Attempt<'_>, worktree: &mut Worktree<'_>) -> anyhow::Result<Saved> {
    let launch = attempt.launch;
    let was_removed = worktree.is_gone();
    if was_removed {
        worktree.restore(launch.supervisor()).context("the agent removed its worktree")?;
    }
    let saved = worktree.save().context("cannot commit the attempt's work")?;
    attempt.reporter.commit = saved.commit.clone();
    note_branch(attempt, worktree);
    if was_removed && launch.arguments.check.is_some() {
        // If this fails now, that is the attempt's doing, and for the check to find.
        let _ = scripts::set_up(launch, worktree);
    }
    Ok(saved)
}

fn judge(
    attempt: &mut Attempt<'_>,
    check: &str,
    worktree: &Worktree<'_>,
    base: &Base,
    saved: &Saved,
    exit: &HarnessExit,
) -> anyhow::Result<Conclusion> {
    let end = scripts::check(attempt.launch, check, worktree, base)?;
    let verdict = Verdict::of(end.exit, &saved.paths, &base.project.prefix.to_string_lossy());
    if matches!(verdict, Verdict::Failed(_)) {
        say_quoted(&end.output);
    }
    say(format!("{} on {}: {verdict}", attempt.attempted.arm, worktree.branch()));
    attempt.attempted.passed = Some(verdict == Verdict::Passed);
    attempt.attempted.branch = Some(worktree.branch().to_owned());
    attempt.feedback = Some(Feedback { verdict, output: end.output });
    attempt.finish();
    Ok(attempt.conclude(exit, !saved.paths.is_empty()))
}

/// A branch without work is deleted with its worktree, unless it failed a check.
fn note_branch(attempt: &mut Attempt<'_>, worktree: &Worktree<'_>) {
    attempt.attempted.branch = worktree.may_hold_work().then(|| worktree.branch().to_owned());
}

/// A program such as `./agent` that is not committed is only in the operator's folder.
fn find_program(line: &mut CommandLine, dir: &Path, operators_dir: &Path) {
    if let Some(program) = line.words.first_mut()
        && program.contains('/')
        && !dir.join(&program).exists()
    {
        *program = operators_dir.join(&program).to_string_lossy().into_owned();
    }
}
