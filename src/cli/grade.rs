//! `banditd grade`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use jiff::Timestamp;

use super::output::{Output, complain};
use crate::config::{Config, Places};
use crate::ledger::Entry;
use crate::outcome::{Changes, Period, Tracker};
use crate::report::kept;
use crate::report::sessions::{self, SessionRow};
use crate::repository::{Repository, worktree_root};
use crate::rpc::SessionRecord;
use crate::sessions::{Reported, Search, Session, SessionReader};

#[derive(clap::Args)]
pub struct Arguments {
    /// Logs, or folders to search in full
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Itemise how each grade came about
    #[arg(long)]
    explain: bool,
    /// How to grade the runs: a review category is graded more gently
    #[arg(long)]
    category: Option<String>,
    /// Also find how much of each session's work was kept, and end with a table by arm
    #[arg(long)]
    outcomes: bool,
    /// As --outcomes, in this repository, for logs that came from another machine
    #[arg(long, value_name = "DIR")]
    repository: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<ExitCode> {
    let mut config = Config::load(places)?;
    let mut tracker = arguments.tracker(&config)?;
    config.sessions.skips_lines = tracker.is_none();
    crate::util::pool::start()?;
    let paths =
        Vec::from_iter(arguments.paths.iter().map(|path| crate::util::files::absolute(path)));
    let Search { sessions, problems } =
        SessionReader::new(&config.sessions).search(&paths, super::progress::over_files());
    if sessions.is_empty() && problems.is_empty() {
        complain("found no sessions");
    }
    let names = config.names();
    let category = &arguments.category;
    let entries = sessions
        .into_iter()
        .map(|session| entry(&session, &config, category.clone(), tracker.as_mut()));
    if out.wants_json {
        for entry in entries {
            out.json(&SessionRecord::of(entry, names))?;
        }
    } else if entries.len() > 0 {
        let entries = super::progress::during("grading", || Vec::from_iter(entries));
        let rows = || entries.iter().map(|entry| SessionRow::of(entry, names));
        out.show(|screen| {
            if arguments.explain {
                for entry in &entries {
                    sessions::itemise(entry, names, screen);
                    screen.line("");
                }
            } else {
                sessions::table(rows(), screen);
            }
            if tracker.is_some() {
                screen.line("");
                kept::by_arm(rows(), screen);
            }
        })?;
    }
    out.flush()?;
    for problem in &problems {
        complain(&problem.to_string());
    }
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Arguments {
    fn tracker(&self, config: &Config) -> anyhow::Result<Option<Tracker>> {
        let check = |path: &PathBuf| {
            let path = crate::util::files::absolute(path);
            let top = Some(&*path)
                .filter(|path| Repository::open(path).is_ok())
                .or(worktree_root(&path).filter(|_| path.exists()))
                .unwrap_or(&path);
            Repository::open(top)
                .with_context(|| format!("cannot use --repository {}", path.display()))?;
            anyhow::Ok(top.to_string_lossy().into_owned())
        };
        let named = self.repository.as_ref().map(check).transpose()?;
        Ok((self.outcomes || named.is_some())
            .then(|| Tracker::new(config.ledger.outcome.clone(), Timestamp::now(), named)))
    }
}

fn entry(
    session: &Session,
    config: &Config,
    category: Option<String>,

    tracker: Option<&mut Tracker>,
) -> Entry {
    let mut assessment = session.assess(&config.sessions.prices);
    // Whoever asks for a grade takes the run to be over.
    let verdict = assessment.verdict(&config.sessions, category.as_deref(), Reported::Finished);
    let period = Period { started: assessment.record.started, ended: assessment.record.ended };
    let outcome =
        tracker.map(|tracker| tracker.follow(Changes::take_from(&mut assessment), period));
    Entry { outcome, ..Entry::unstored(assessment.record, verdict, category) }
}
