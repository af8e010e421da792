//! `banditd demo`: a grader goes blind and is mended, a busy arm is found out, and a failed task
//! is handed over. It runs on generated logs and a daemon of its own.

mod agents;
mod chapters;
mod handover;
mod interrupt;
mod logs;
mod narrator;
mod project;
mod reverted;
mod sandbox;

use anyhow::{Context, ensure};

use super::output::Output;
use interrupt::Interrupt;
use narrator::Narrator;
use sandbox::Sandbox;

#[derive(clap::Args)]
pub struct Arguments {
    /// Keep the scratch folder, with its logs, configuration and store
    #[arg(long)]
    keep: bool,
}

pub fn run(arguments: &Arguments, out: &mut Output) -> anyhow::Result<()> {
    ensure!(!out.wants_json, "the demo has no JSON form");
    let interrupt = Interrupt::catch()?;
    let folder = tempfile::Builder::new()
        .prefix("banditd-demo-")
        .disable_cleanup(arguments.keep)
        .tempdir()
        .context("cannot make a scratch folder")?;
    let home = std::path::absolute(folder.path())?;
    if arguments.keep {
        out.line(format!("Keeping {}", home.display()))?;
        out.line("")?;
    }
    let played = Sandbox::start(&home, &interrupt)
        .and_then(|sandbox| chapters::play(sandbox, Narrator::new(out, &interrupt)));
    // Ctrl-C reaches the daemon too, and its going away is then not the cause.
    interrupt.check().and(played)
}
