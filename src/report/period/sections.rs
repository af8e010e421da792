//! The report's tables.

use std::path::Path;

use super::findings::{brief, share};
use crate::queries::period::{Figures, Report, Row, Runs, TaskFigures, TaskRow, Tasks};
use crate::util::text::{dollars, percent};

pub const NOTE: &str = "[ ] holds a 95% interval, and ( ) the period before.";

pub struct Section {
    pub title: &'static str,
    /// With the layout marks of a terminal's table.
    pub headings: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
    /// A terminal shows it only on request.
    pub is_detail: bool,
}

/// Returns the sections that have rows.
pub fn all(report: &Report) -> Vec<Section> {
    let mut sections = of_tasks(&report.tasks);
    sections.extend(of_runs(report));
    sections
}

pub fn of_tasks(tasks: &Tasks) -> Vec<Section> {
    with_rows([by_repository_and_context(tasks), unsolved(tasks)])
}

pub fn of_runs(report: &Report) -> Vec<Section> {
    let runs = &report.runs;
    let by_context = figures("By arm and context", "ARM AND CONTEXT", &runs.contexts);
    with_rows([
        figures("By arm", "ARM", &runs.arms),
        Section { is_detail: report.tasks.total.now.ended > 0, ..by_context },
        held(runs),
        failures(runs),
        what_if(runs),
    ])
}

/// Puts a table's heading in sentence case, without its layout marks.
pub fn heading(marked: &str) -> String {
    let mut letters = marked.trim_start_matches(['?', '+', '~', '>']).chars();
    letters.next().into_iter().chain(letters.flat_map(char::to_lowercase)).collect()
}

impl Section {
    fn new(
        title: &'static str,
        headings: &[&'static str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let rows = rows.into_iter().collect();
        Self { title, headings: headings.to_vec(), rows, is_detail: false }
    }
}

fn with_rows<const N: usize>(sections: [Section; N]) -> Vec<Section> {
    sections.into_iter().filter(|section| !section.rows.is_empty()).collect()
}

fn by_repository_and_context(tasks: &Tasks) -> Section {
    let name = |row: &TaskRow| row.name.clone().unwrap_or_default();
    let folder = |row: &TaskRow| Some(Path::new(row.name.as_ref()?).file_name()?.to_owned());
    let short_name = |row: &TaskRow| {
        let namesakes = tasks.repositories.iter().filter(|other| folder(other) == folder(row));
        let unique = folder(row).filter(|_| namesakes.count() == 1);
        unique.map_or_else(|| name(row), |folder| folder.display().to_string())
    };
    let repositories =
        tasks.repositories.iter().map(|row| (format!("in {}", short_name(row)), row));
    let contexts = tasks.contexts.iter().map(|row| (name(row), row));
    let rows = repositories.chain(contexts).filter(|(_, row)| row.now.ended > 0);
    Section::new(
        "Tasks by repository and context",
        &["WHERE", ">TASKS", ">FIRST ATTEMPT", ">SOLVED", ">PER SOLVED"],
        rows.map(|(name, row)| task_cells(name, row)),
    )
}

fn task_cells(name: String, row: &TaskRow) -> Vec<String> {
    let texts = |it: TaskFigures, format: fn(_) -> String| {
        [
            (it.ended > 0).then(|| it.ended.to_string()),
            it.solved_at_first.map(format),
            it.solved.map(format),
            it.cost_per_solved.map(dollars),
        ]
    };
    against_before(name, texts(row.now, share), texts(row.before, brief))
}

fn unsolved(tasks: &Tasks) -> Section {
    let rows = tasks.unsolved.iter().map(|task| {
        let branch = task.attempts.iter().rev().find_map(|attempt| attempt.branch.clone());
        vec![
            task.task.clone(),
            branch.unwrap_or("-".into()),
            task.title.clone().unwrap_or_default(),
        ]
    });
    Section::new("Unsolved tasks", &["TASK", "LAST BRANCH", "+TITLE"], rows)
}

fn figures(title: &'static str, name: &'static str, rows: &[Row]) -> Section {
    let headings = [name, ">RUNS", ">COST", "?>GRADE", ">KEPT", ">PER KEPT"];
    Section::new(title, &headings, rows.iter().filter(|row| row.now.runs > 0).map(run_cells))
}

fn run_cells(row: &Row) -> Vec<String> {
    let texts = |it: Figures| {
        [
            (it.runs > 0).then(|| it.runs.to_string()),
            it.cost.map(dollars),
            it.grade.map(|grade| format!("{grade:.2}")),
            it.kept.map(percent),
            it.cost_per_kept_session.map(dollars),
        ]
    };
    let name = Vec::from_iter(row.arm.iter().chain(&row.context).map(String::as_str)).join(", ");
    against_before(name, texts(row.now), texts(row.before))
}

fn against_before<const N: usize>(
    name: String,
    now: [Option<String>; N],
    before: [Option<String>; N],
) -> Vec<String> {
    let cell = |(now, before): (Option<String>, Option<String>)| {
        now.unwrap_or("-".into()) + &before.map(|it| format!(" ({it})")).unwrap_or_default()
    };
    [name].into_iter().chain(now.into_iter().zip(before).map(cell)).collect()
}

fn held(runs: &Runs) -> Section {
    let rows = runs
        .held
        .iter()
        .map(|it| vec![it.harness.clone(), it.sessions.to_string(), it.why.clone()]);
    Section::new("Held", &["HARNESS", ">SESSIONS", "+WHY"], rows)
}

fn failures(runs: &Runs) -> Section {
    let rows = runs.failures.iter().map(|(arm, runs)| vec![arm.clone(), runs.to_string()]);
    Section::new("Runs that left no session", &["ARM", ">RUNS"], rows)
}

/// A measure is left out unless it has two estimates to compare.
fn what_if(runs: &Runs) -> Section {
    let known = || runs.what_if.iter().filter(|it| it.estimate.is_some());
    let rows = known().filter_map(|it| {
        let (mean, [low, high]) = it.estimate.zip(it.interval)?;
        let figure = format!("{mean:.2} [{low:.2}–{high:.2}]");
        let has_rival = known().filter(|other| other.measure == it.measure).count() > 1;
        has_rival.then(|| vec![it.policy.clone(), it.measure.to_owned(), figure])
    });
    Section { is_detail: true, ..Section::new("What if", &["PICKING", "MEASURE", ">MEAN"], rows) }
}
