//! Keeps a task in step with the selections that were made for it.

use super::decision::{Decision, Event, Write};
use super::selected::Selected;
use crate::runs::{Task, TaskAttempt, Terms};

/// A selection was just made. `stored` is its task, if that has had an attempt before.
pub fn begin(stored: Option<Task>, selected: &Selected) -> Decision {
    let Some((assignment, attempt)) = selected.task.as_ref().zip(attempt_of(selected)) else {
        return Decision::default();
    };
    let mut task =
        stored.unwrap_or_else(|| Task::new(assignment, selected.context.clone(), selected.at));
    task.begin(assignment, attempt);
    Decision::of([Write::Task(Box::new(task))])
}

/// The attempt of a selection has changed.
pub fn follow(stored: &Task, selected: &Selected) -> Decision {
    let Some(latest) = attempt_of(selected) else { return Decision::default() };
    let earlier = stored.attempts.iter().find(|it| it.selection == selected.id);
    let is_news = latest.attempt.passed != earlier.and_then(|it| it.attempt.passed);
    let verdict = is_news
        .then(|| Event::Checked { task: stored.key.clone(), attempt: Box::new(latest.clone()) });
    let mut task = stored.clone();
    task.update(latest);
    save(stored, task, verdict)
}

/// On these terms, a further attempt is not worth its cost.
pub fn give_up(stored: &Task, terms: Terms) -> Decision {
    save(stored, Task { terms, is_not_worth_more: true, ..stored.clone() }, None)
}

fn save(stored: &Task, task: Task, verdict: Option<Event>) -> Decision {
    if task == *stored {
        return Decision::default();
    }
    let has_ended = task.solved().is_some() && task.solved() != stored.solved();
    let task = Box::new(task);
    let end = has_ended.then(|| Event::TaskEnded(task.clone()));
    Decision {
        events: verdict.into_iter().chain(end).collect(),
        ..Decision::of([Write::Task(task)])
    }
}

fn attempt_of(selected: &Selected) -> Option<TaskAttempt> {
    let attempt = selected.attempts.all.first()?.clone();
    Some(TaskAttempt { selection: selected.id, attempt })
}
