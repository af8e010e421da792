//! `banditd launch`: one whole turn of an operator loop.

mod arguments;
mod attempt;
mod context;
mod heartbeat;
mod in_place;
mod in_worktree;
mod launched;
mod lessons;
mod reporter;
mod scripts;
mod site;
mod task;
mod waiting;

use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

pub use arguments::Arguments;
use attempt::Attempt;
use context::Launch;
use launched::Launched;
pub use waiting::CheckoutBusy;
use waiting::Waiter;

use super::output::{Output, complain};
use super::views::{View, aside};
use crate::config::{Config, Places};
use crate::launch::{CommandLine, Signals};
use crate::runs::Failure;

/// How long the last words of a launch that was cut off may wait for a reader.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub fn run(
    mut arguments: Arguments,
    places: &Places,
    out: &mut Output,
) -> anyhow::Result<ExitCode> {
    arguments.complete(places)?;
    let config = Config::load(places)?;
    let signals = Signals::catch()?;
    let waiter = Waiter::new(places, &signals, arguments.longest_wait());
    let launch = Launch { arguments: &arguments, config: &config, waiter: &waiter };
    let result =
        if arguments.select.dry_run { dry_run(launch, out) } else { full_run(launch, out) };
    leave(&signals, false);
    result
}

fn dry_run(launch: Launch<'_>, out: &mut Output) -> anyhow::Result<ExitCode> {
    if launch.arguments.worktree {
        site::base(launch)?;
    }
    let selection = task::select(launch, false)?;
    let mut attempt = Attempt::new(launch, &selection)?;
    waiting::write_or_go_on(move || aside(&selection));
    let line = attempt.command(None)?;
    show_command(&attempt.attempted.arm, &line, out)?;
    Ok(ExitCode::SUCCESS)
}

fn full_run(launch: Launch<'_>, out: &mut Output) -> anyhow::Result<ExitCode> {
    let task = launch.arguments.select.task.as_deref().map(str::to_owned);
    let mut launched = Launched { task, ..Launched::default() };
    let result = task::carry_out(launch, &mut launched);
    launched.error = result.as_ref().err().map(|error| format!("{error:#}"));
    leave(launch.waiter.signals, launched.last_failure() == Some(&Failure::Timeout));
    out.present(&launched, View::show)?;
    if launched.solved == Some(true) {
        if let Some(error) = &launched.error {
            complain(error);
        }
        return Ok(ExitCode::SUCCESS);
    }
    result.map(|()| if launched.has_completed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Only printing is left, which blocks if nobody reads. That must not defeat a timeout or a signal.
fn leave(signals: &Signals, has_timed_out: bool) {
    signals.exit_on_next();
    if has_timed_out || signals.has_come() {
        std::thread::spawn(|| {
            std::thread::sleep(LAST_WORDS);
            std::process::exit(1);
        });
    }
}

fn show_command(arm: &str, line: &CommandLine, out: &mut Output) -> anyhow::Result<()> {
    let environment = serde_json::Map::from_iter(
        line.variables.iter().map(|(name, value)| (name.clone(), json!(value))),
    );
    let shown = json!({ "arm": arm, "command": line.words, "environment": environment, "input": line.input });
    let variables = line.variables.iter().map(|(name, value)| format!("{name}={value} "));
    let text =
        String::from_iter(variables) + &shlex::try_join(line.words.iter().map(String::as_str))?;
    out.present(&shown, |_, screen| screen.line(text))
}
