//! Reads a shell script, without running it, into the steps that it may take.

mod commands;
mod flow;
mod here_tags;
mod lower;
mod panics;
mod parse;
mod plain;
mod powershell;
mod roles;
mod screening;
mod script;
mod typed;
mod words;
mod wrappers;

use super::paths;
use super::retries::Attempt;
use crate::sessions::event::Outcome;
pub use flow::{Known, StepResult};
use lower::Lowering;
pub use powershell::in_powershell;
pub use script::{Script, Stdout, Step, Write};
pub use typed::read_typed;
pub use wrappers::{script_of, unwrapped};

/// Reads a script, or returns `None` if it cannot be parsed. One that cannot matter gets no steps.
pub fn read(text: &str, dir: &str, start_dir: &str, outcome: Outcome) -> Option<Script> {
    let may_be_in_temp =
        || dir != start_dir && paths::below_temp(dir).is_some() || paths::may_name_temp(text);
    let may_show_checkout = text.contains("git ") && may_be_in_temp();
    let is_read_only = Attempt::from(outcome) != Attempt::Failed
        && !may_show_checkout
        && screening::is_read_only(text);
    if is_read_only && screening::runs_only_viewers(text) {
        return Some(Script::default());
    }
    lower(text, dir, start_dir).or_else(|| is_read_only.then(Script::default))
}

fn lower(text: &str, dir: &str, start_dir: &str) -> Option<Script> {
    let mut lowering = Lowering::new(dir);
    lowering.shell.set(words::START_DIR, start_dir);
    if text.contains("mktemp") {
        lowering.shell.set(words::TEMP_DIR, &format!("/tmp/tmp.{:x}", crate::util::hash::of(text)));
    }
    lowering.source(text);
    lowering.finish()
}
