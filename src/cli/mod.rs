//! The commands, and how their results are shown.

mod explain;
mod grade;
mod output;
mod table;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::config::{Overrides, Places};
use output::Output;

/// Grades coding-agent sessions from their logs, and learns what to run next.
#[derive(Parser)]
#[command(name = "banditd", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON instead of text
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    places: Overrides,
}

#[derive(Subcommand)]
enum Command {
    /// Grade logs, with no daemon and no store
    Grade(grade::Arguments),
}

/// Runs the `banditd` command with the process's arguments.
pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(code) => code,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::complain(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let places = Places::resolve(&cli.places)?;
    let mut out = Output::new(cli.json);
    let code = match cli.command {
        Command::Grade(arguments) => grade::run(&arguments, &places, &mut out)?,
    };
    out.flush()?;
    Ok(code)
}
