//! What keeps outcomes from being known.

use crate::outcome::{FETCH_COMMAND, Settings};
use crate::report::doctor::Finding;
use crate::repository::Repository;
use crate::store::{self, Store};
use crate::util::text::count;

const TOPIC: &str = "outcomes";

pub fn obstacles(store: &Store) -> store::Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (repository, waiting) in store.read(|store| store.stale_repositories())? {
        let waiting = count(waiting, "pending outcome");
        // Health fails once this has gone on for too long.
        let remedy = format!("run `{FETCH_COMMAND}` there daily, since banditd never does");
        let message = format!("a fetch is needed in {repository}, for {waiting}; {remedy}");
        findings.push(Finding::warning(TOPIC, message));
    }
    for obstacle in store.read(|store| store.outcome_obstacles())? {
        let sessions = count(obstacle.sessions, "session");
        let message = format!("the outcome of {sessions} is unknown: {}", obstacle.why);
        findings.push(Finding::problem(TOPIC, message, obstacle.remedy));
    }
    Ok(findings)
}

pub fn repositories(settings: &Settings) -> Vec<Finding> {
    let check = |path: &std::path::Path| {
        let error = Repository::open(path).err()?;
        Some(Finding::problem(
            TOPIC,
            format!("{}: {error}", path.display()),
            "name the root of a clone in `repositories` under `[outcome]`",
        ))
    };
    settings.repositories.iter().filter_map(|path| check(&path.0)).collect()
}
