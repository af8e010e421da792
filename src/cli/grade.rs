//! `banditd grade`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::output::{Output, complain};
use crate::config::{Config, Places};
use crate::ledger::Entry;
use crate::report::sessions::{self, SessionRow};
use crate::rpc::SessionRecord;
use crate::sessions::{Search, Session, SessionReader};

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
    let paths = Vec::from_iter(arguments.paths.iter().map(|path| crate::files::absolute(path)));
    let Search { sessions, problems } =
        SessionReader::new(&config.sessions).search(&paths, super::progress::over_files());
    if sessions.is_empty() && problems.is_empty() {
        complain("found no sessions");
    }
    let (names, category) = (config.names(), &arguments.category);
    let entries =
        sessions.into_iter().map(|session| entry(&session, &config, category.clone(), true));
    if out.wants_json {
        entries.into_iter().try_for_each(|entry| out.json(&SessionRecord::of(entry, names)))?;
    } else if arguments.explain {
        for entry in entries {
            out.show(|screen| sessions::itemise(&entry, names, screen))?;
            out.line("")?;
        }
    } else if entries.len() > 0 {
        let entries = Vec::from_iter(entries);
        out.show(|screen| {
            sessions::table(entries.iter().map(|it| SessionRow::of(it, names)), screen)
        })?;
    }
    out.flush()?;
    problems.iter().for_each(|problem| complain(&problem.to_string()));
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn entry(
    session: &Session,
    config: &Config,
    category: Option<String>,
    is_finished: bool,
) -> Entry {
    let assessment = session.assess();
    let verdict = assessment.verdict(&config.sessions, category.as_deref(), is_finished);
    Entry::unstored(assessment.record, verdict, category)
}
