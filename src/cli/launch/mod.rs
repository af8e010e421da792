//! `banditd launch`: one whole turn of an operator loop.

mod arguments;
mod attempt;
mod heartbeat;
mod waiting;

use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

pub use arguments::Arguments;
use attempt::{Attempt, Launched};
pub use waiting::CheckoutBusy;
use waiting::Waiter;

use super::output::Output;
use super::views::View;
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
    arguments.check(places)?;
    let config = Config::load(places)?;
    let signals = Signals::catch()?;
    let waiter = Waiter::new(places, &signals, arguments.longest_wait());
    let result = launch(&arguments, &config, &waiter, out);
    leave(&signals, false);
    result
}

fn launch(
    arguments: &Arguments,
    config: &Config,
    waiter: &Waiter<'_>,
    out: &mut Output,
) -> anyhow::Result<ExitCode> {
    if arguments.select.dry_run {
        let mut attempt = Attempt::select(arguments, config, waiter)?;
        let prompt = attempt.prompt()?;
        show_command(attempt.arm(), &attempt.command(&prompt)?, out)?;
        return Ok(ExitCode::SUCCESS);
    }
    // The checkout comes first, so that no place in an account is held while waiting for it.
    let checkout = waiter.lock_checkout(&arguments.dir)?;
    let mut attempt = Attempt::select(arguments, config, waiter)?;
    let result = attempt.run(checkout.as_ref());
    drop(checkout);
    let launched = attempt.into_launched();
    leave(waiter.signals, launched.failure == Some(Failure::Timeout));
    if result.is_ok() {
        explain(&launched);
    }
    out.present(&launched, |launched, screen| {
        if let Some(session) = &launched.session {
            session.show(screen);
        }
    })?;
    result.map(|()| if launched.failure.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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

fn explain(launched: &Launched) {
    if let Some(mismatch) = &launched.mismatch {
        waiting::say(mismatch.to_string());
    }
    if let Some(failure) = &launched.failure {
        waiting::say(format!("{}: {failure}", launched.arm));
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
