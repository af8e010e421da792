//! A task as programs get it. Programs depend on these fields: add to them, and change none.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::runs::{Ending, Task, TaskAttempt};
pub use crate::store::TaskFilter;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedTask {
    pub task: String,
    pub title: Option<String>,
    /// `None` until it is solved or given up.
    pub solved: Option<bool>,
    /// Why it was given up.
    pub reason: Option<String>,
    /// In dollars.
    pub cost: Option<f64>,
    /// That of the attempt that passed.
    pub branch: Option<String>,
    pub repository: Option<String>,
    pub context: Option<String>,
    pub started: Timestamp,
    /// Oldest first.
    pub attempts: Vec<ListedAttempt>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedAttempt {
    pub arm: String,
    pub selection: u64,
    pub started: Timestamp,
    pub running: bool,
    pub passed: Option<bool>,
    /// Why its run ended without a session to grade.
    pub failure: Option<String>,
    pub cost: Option<f64>,
    pub branch: Option<String>,
    /// The session's id.
    pub session: Option<String>,
}

impl From<Task> for ListedTask {
    fn from(task: Task) -> Self {
        let solved = task.solved();
        let end = task.end(task.terms).filter(|_| solved == Some(false));
        Self {
            solved,
            reason: end.map(|end| format!("it {end}")),
            cost: task.cost(),
            branch: task.solution().and_then(|attempt| attempt.branch.clone()),
            task: task.key,
            title: task.title,
            repository: task.repository,
            context: task.context,
            started: task.started,
            attempts: task.attempts.into_iter().map(ListedAttempt::from).collect(),
        }
    }
}

impl From<TaskAttempt> for ListedAttempt {
    fn from(TaskAttempt { selection, attempt }: TaskAttempt) -> Self {
        Self {
            arm: attempt.arm.unwrap_or_default(),
            selection,
            started: attempt.started,
            running: attempt.ending.is_none(),
            passed: attempt.passed,
            failure: attempt.ending.filter(|it| *it != Ending::Finished).map(|it| it.to_string()),
            cost: attempt.cost,
            branch: attempt.branch,
            session: attempt.session.map(|key| key.session),
        }
    }
}
