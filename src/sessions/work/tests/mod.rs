#![allow(clippy::unwrap_used)]

mod answers;
mod commits;
mod github;
mod hostile;
mod journal;
mod real_git;
mod refusals;
mod scratch;
mod tally;
mod unseen;
mod windows;
mod writes;

use super::{Signals, Work};
use crate::sessions::event::{Action, Operation, Outcome, Output};

const START: &str = "/p";
const OK: Outcome = Outcome::SUCCESS;
const FAILED: Outcome = Outcome::Exited(1);

fn command(script: &str) -> Operation {
    Operation::Command { script: script.into(), dir: None }
}

fn typed(into: &str, earlier: &[&str], text: &str) -> Operation {
    let earlier = earlier.iter().map(|&chunk| chunk.into()).collect();
    Operation::Typed { into: into.into(), earlier, text: text.into(), dir: None }
}

/// The signals of one action, and its reason to hold the session.
fn tally_one(
    operation: &Operation,
    outcome: Outcome,
    output: &dyn Output,
) -> (Signals, Option<&'static str>) {
    let mut work = Work::default();
    let unseen = work.add(Action { operation, outcome, output }, Some(START));
    (work.signals(Some(START)), unseen)
}

/// The tally of some commands, none of which may hold the session.
fn session(commands: &[(&str, Outcome, &str)]) -> Work {
    let mut work = Work::default();
    for (script, outcome, output) in commands {
        let action = Action { operation: &command(script), outcome: *outcome, output };
        assert_eq!(work.add(action, Some(START)), None, "{script}");
    }
    work
}

fn signals(commands: &[(&str, Outcome, &str)]) -> Signals {
    session(commands).signals(Some(START))
}
