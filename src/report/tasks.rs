//! Tasks: the list, one task's story, and their lines in the event log.

use super::screen::Screen;
use super::table::Table;
use crate::ledger::Entry;
use crate::queries::tasks::{ListedAttempt, ListedTask};
use crate::runs::TaskState;
use crate::util::text::{clock, count, dollars, percent, relative};

pub fn table(tasks: &[ListedTask], screen: &mut Screen) {
    if tasks.is_empty() {
        return screen.line("no tasks");
    }
    let mut table =
        Table::new(&["TASK", "STATE", "?STARTED", ">TRIES", "~>COST", "?ARM", "+TITLE"]);
    for task in tasks {
        table.row([
            task.task.clone(),
            state(task).to_owned(),
            relative(task.started, screen.now),
            task.attempts.len().to_string(),
            task.cost.map(dollars).unwrap_or_default(),
            task.attempts.last().map(|attempt| attempt.arm.clone()).unwrap_or_default(),
            task.title.clone().unwrap_or_default(),
        ]);
    }
    table.show(screen);
}

/// `sessions` has each attempt's session, where there is one.
pub fn story(task: &ListedTask, sessions: &[Option<Entry>], screen: &mut Screen) {
    screen.line(format!("task {}  {}  {}", task.task, state(task), clock(task.started)));
    let facts = [
        ("title", task.title.clone()),
        ("in", task.repository.clone()),
        ("context", task.context.clone()),
        ("given up", task.reason.clone()),
        ("cost", task.cost.map(dollars)),
        ("branch", task.branch.clone()),
    ];
    list(facts, screen);
    for ((attempt, session), number) in task.attempts.iter().zip(sessions).zip(1..) {
        screen.line("");
        screen.line(format!("{number}. {}  {}", attempt.arm, result(attempt, session.as_ref())));
        let facts = [
            ("started", Some(clock(attempt.started))),
            ("cost", attempt.cost.map(dollars)),
            ("branch", attempt.branch.clone()),
            ("session", attempt.session.clone()),
            ("grade", session.as_ref().and_then(Entry::grade).map(|it| format!("{it:.2}"))),
            ("kept", session.as_ref().filter(|_| attempt.passed == Some(true)).and_then(kept)),
        ];
        list(facts, screen);
    }
}

pub fn attempt_line(task: &str, attempt: &ListedAttempt) -> String {
    let cost = attempt.cost.map(|cost| format!(" cost={}", dollars(cost))).unwrap_or_default();
    format!("{:<8} {task} {} {}{cost}", "attempt", attempt.arm, result(attempt, None))
}

pub fn task_line(task: &ListedTask) -> String {
    let attempts = count(task.attempts.len() as u64, "attempt");
    let mut line = format!("{:<8} {} {} after {attempts}", "task", task.task, state(task));
    line.extend(task.cost.map(|cost| format!(" cost={}", dollars(cost))));
    line.extend(task.branch.as_ref().map(|branch| format!(" branch={branch}")));
    line.extend(task.reason.as_ref().map(|reason| format!(" ({reason})")));
    line
}

fn state(task: &ListedTask) -> &'static str {
    TaskState::of(task.solved).name()
}

fn result(attempt: &ListedAttempt, session: Option<&Entry>) -> String {
    match attempt.passed {
        Some(true) => "passed".to_owned(),
        Some(false) => "failed".to_owned(),
        None if attempt.running => "running".to_owned(),
        None => match attempt.failure.clone().or_else(|| session?.reason()) {
            Some(cause) => format!("no verdict ({cause})"),
            None => "no verdict".to_owned(),
        },
    }
}

fn kept(session: &Entry) -> Option<String> {
    let outcome = session.outcome.as_ref()?;
    let unknown = || Some(format!("{}: {}", outcome.state.name(), outcome.why.as_ref()?));
    outcome.kept.map(percent).or_else(unknown)
}

fn list<const N: usize>(facts: [(&str, Option<String>); N], screen: &mut Screen) {
    for (label, value) in facts {
        if let Some(value) = value {
            screen.line(format!("  {label:<8} {value}"));
        }
    }
}
