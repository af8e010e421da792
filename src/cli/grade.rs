//! `banditd grade`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::explain;
use super::output::{Output, complain};
use crate::config::{Config, Places};
use crate::sessions::Record;
use crate::sessions::source::read_sessions;

#[derive(clap::Args)]
pub struct Arguments {
    /// Logs, or folders to search in full
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Itemise how each grade came about
    #[arg(long)]
    explain: bool,
    /// Grade as work of this kind; review categories are graded more gently
    #[arg(long)]
    category: Option<String>,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<ExitCode> {
    let config = Config::load(places)?;
    crate::pool::start(|| ())?;
    let paths: Vec<PathBuf> =
        arguments.paths.iter().map(|path| crate::sessions::source::absolute(path)).collect();
    let (sessions, problems) = read_sessions(&paths, config.setup(), super::progress::over_files());
    let records: Vec<Record> = sessions
        .into_iter()
        .map(|session| Record::of(&session, config.rules(), arguments.category.as_deref()))
        .map(|record| config.filter.apply(record, true))
        .collect();

    if out.wants_json {
        records.iter().try_for_each(|record| out.json(record))?;
    } else if arguments.explain {
        for record in &records {
            explain::itemise(record, out)?;
            out.line("")?;
        }
    } else if !records.is_empty() {
        explain::table(records.iter().map(|record| (record, false)), out)?;
    }
    out.flush()?;
    for problem in &problems {
        complain(&format!("{}: {}", problem.path.display(), problem.cause));
    }
    if records.is_empty() && problems.is_empty() {
        complain("found no sessions");
    }
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
