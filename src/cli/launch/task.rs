//! Makes one attempt after another, until `runs` or the daemon says to stop.

use anyhow::ensure;

use super::attempt::Attempt;
use super::context::Launch;
use super::heartbeat::LEASE;
use super::launched::Launched;
use super::site::Site;
use super::waiting::{say, write_or_go_on};
use super::{in_place, in_worktree};
use crate::cli::views::aside;
use crate::launch::Feedback;
use crate::rpc;
use crate::rpc::methods::{PlannedAttempt, Select, Selection};
use crate::runs::{Conclusion, Failure, Next, Progress};
use crate::util::text::{dollars, percent};

/// `launched` gets every attempt that was made, even if this fails.
pub fn carry_out(launch: Launch<'_>, launched: &mut Launched) -> anyhow::Result<()> {
    // The checkout comes first, so that no place in an account is held while waiting for it.
    let site = Site::open(launch)?;
    let mut progress = Progress::default();
    let mut feedback = None;
    let mut step = None;
    loop {
        ensure!(!launch.is_interrupted(), Failure::Interrupted);
        let selection = match select(launch, step == Some(Next::HandOver)) {
            Ok(selection) => selection,
            Err(error) => return note_task_end(error, launched),
        };
        let mut attempt = Attempt::new(launch, &selection)?;
        announce(&attempt.attempted.arm, selection.attempt.as_ref(), launched);
        let limit = selection.attempt.as_ref().map_or(1, |planned| planned.limit);
        write_or_go_on(move || aside(&selection));

        let conclusion = make(&mut attempt, &site, feedback.as_ref());
        let next = progress.after(&attempt.attempted.arm, conclusion, limit);
        launched.attempts.push(attempt.attempted);
        match next {
            Next::Stop { solved } => {
                launched.solved = solved;
                return attempt.reporter.error.map_or(Ok(()), Err);
            }
            Next::Retry => feedback = attempt.feedback,
            Next::HandOver => {}
        }
        if let Some(error) = attempt.reporter.error {
            return Err(error);
        }
        step = Some(next);
        launch.waiter.begin_again();
    }
}

pub fn select(launch: Launch<'_>, is_hand_over: bool) -> anyhow::Result<Selection> {
    let arguments = launch.arguments;
    let request = Select {
        k: None,
        withhold: None,
        lease: Some(LEASE),
        prompt: arguments.select.task.is_some().then(|| arguments.prompt.clone()),
        ..arguments.select.clone()
    };
    if is_hand_over {
        launch.waiter.select_successor(&request)
    } else {
        launch.waiter.select_arm(&request)
    }
}

fn make(attempt: &mut Attempt<'_>, site: &Site, feedback: Option<&Feedback>) -> Conclusion {
    let line = match attempt.command(feedback) {
        Ok(line) => line,
        Err(error) => return attempt.abort(&error),
    };
    let _heartbeats = attempt.start_heartbeats();
    match site {
        Site::InPlace(checkout) => in_place::run(attempt, &line, checkout.as_ref()),
        Site::Worktrees(base) => in_worktree::run(attempt, line, base),
    }
}

/// That a task gets no further attempt is an answer. Any other error is passed on.
fn note_task_end(error: anyhow::Error, launched: &mut Launched) -> anyhow::Result<()> {
    match error.downcast_ref::<rpc::Error>() {
        Some(refusal) if refusal.code == rpc::Error::NO_FURTHER_ATTEMPT => {
            launched.solved = refusal.data.as_ref().and_then(|data| data["solved"].as_bool());
            say(refusal.message.clone());
            Ok(())
        }
        _ => Err(error),
    }
}

/// Says which attempt is about to run, and why. A plain launch's first run needs no word.
fn announce(arm: &str, planned: Option<&PlannedAttempt>, launched: &Launched) {
    let mut message = match planned.zip(launched.task.as_ref()) {
        Some((planned, task)) => {
            format!("task {task}, attempt {} of {}: running {arm}", planned.number, planned.limit)
        }
        None if launched.attempts.is_empty() => return,
        None => format!("running {arm}"),
    };
    if let Some(last) = launched.attempts.last() {
        let cause = if last.passed.is_some() { "did not pass" } else { "could not run" };
        message += &format!(", because {} {cause}", last.arm);
    }
    if let Some(planned) = planned {
        message += &format!(" ({})", expectations(planned));
    }
    say(message);
}

fn expectations(planned: &PlannedAttempt) -> String {
    let mut parts = vec![match planned.chance {
        Some(chance) => format!("{} to pass", percent(chance)),
        None => "no verdicts yet".to_owned(),
    }];
    if let Some(cost) = planned.cost {
        parts.push(format!("about {}", dollars(cost)));
    }
    if let [_, later @ ..] = &planned.chain[..]
        && !later.is_empty()
    {
        parts.push(format!("if it fails, {}", later.join(", then ")));
    }
    parts.join("; ")
}
