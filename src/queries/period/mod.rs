//! What a period solved, cost and kept, against the period before, and what to do about it.

mod actions;
mod runs;
mod share;
mod tasks;
mod what_if;

use jiff::Timestamp;
use serde::Serialize;

use super::answers::Queries;
use super::arms::EvidenceFilter;
use super::lessons::Advice;
use crate::ledger::Rules;
use crate::lessons::Index;
use crate::policy::{Bandit, PlannedArm};
use crate::runs::Terms;
use crate::store::{self, Filter, TaskFilter, Transaction};
pub use actions::Action;
pub use runs::{Figures, Row, Runs};
pub use share::Share;
pub use tasks::{TaskFigures, TaskRow, Tasks};

#[derive(Serialize)]
pub struct Report {
    pub since: Timestamp,
    pub until: Timestamp,
    pub tasks: Tasks,
    /// The arms that banditd now prefers for a task, in order. It is empty before any verdict.
    pub chain: Vec<PlannedArm>,
    /// The most pressing first.
    pub to_do: Vec<Action>,
    #[serde(flatten)]
    pub runs: Runs,
}

/// Reports on the period from `since` until now. `terms` are those of a new task.
pub fn gather(
    store: &Transaction<'_>,
    since: Timestamp,
    rules: Rules<'_>,
    terms: Terms,
    lessons: Option<&Index>,
) -> store::Result<Report> {
    let length = rules.now.duration_since(since).abs();
    let earliest = since.checked_sub(length).unwrap_or(Timestamp::MIN);
    let runs = gather_runs(store, [earliest, since], rules)?;
    let tally = tally_tasks(store, [earliest, since], rules)?;

    let queries = Queries::new(store, rules);
    let evidence = queries.evidence()?;
    let chain = queries.preferred_chain(&evidence, terms)?;
    let bandit = &Bandit::Harness;
    let everywhere = EvidenceFilter { bandit, context: None, since: None };
    let advice = match lessons {
        Some(index) => Advice::of(index, &store.lesson_runs(rules.policy)?, |_| false),
        None => Advice::default(),
    };
    let grounds = actions::Grounds {
        alarms: &store.open_alarms()?,
        stale_repositories: &store.stale_repositories()?,
        runs: &runs,
        tasks: &tally,
        chain: &chain,
        arms: &queries.arms(everywhere, evidence.get(bandit))?,
        lessons: &advice,
    };
    let to_do = grounds.actions();
    Ok(Report { since, until: rules.now, tasks: tally.conclude(), chain, to_do, runs })
}

fn gather_runs(
    store: &Transaction<'_>,
    [earliest, since]: [Timestamp; 2],
    rules: Rules<'_>,
) -> store::Result<Runs> {
    let mut tally = runs::Tally::new(since, rules);
    let both_periods = Filter { since: Some(earliest), ..Filter::default() };
    store.each_entry(both_periods, |entry| tally.add_session(&entry))?;
    store
        .each_selection(since, |selected, entry| tally.add_selection(&selected, entry.as_ref()))?;
    Ok(tally.conclude())
}

fn tally_tasks(
    store: &Transaction<'_>,
    [earliest, since]: [Timestamp; 2],
    rules: Rules<'_>,
) -> store::Result<tasks::Tally> {
    let mut tally = tasks::Tally::new(since);
    let both_periods = TaskFilter { since: Some(earliest), ..TaskFilter::default() };
    store.each_task_with_solution(both_periods, |task, solution| {
        let kept = solution.and_then(|entry| entry.valued()?.kept);
        tally.add(task, kept, &rules.policy.names);
    })?;
    Ok(tally)
}
