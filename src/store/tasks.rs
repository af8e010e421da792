//! Tasks, and the totals that are kept in step with them.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::sql::{AsJson, json};
use super::transaction::{Result, Transaction};
use crate::ledger::Entry;
use crate::runs::{Task, TaskState, TaskTotals};

#[derive(Clone, Copy, Debug, Default)]
pub struct TaskFilter {
    pub since: Option<Timestamp>,
    pub solved: Option<bool>,
    pub limit: Option<u32>,
}

impl Transaction<'_> {
    pub fn task(&self, key: &str) -> Result<Option<Task>> {
        self.optional("SELECT task FROM tasks WHERE key = ?", [key], |row| json(row, 0))
    }

    /// Visits the tasks newest first, and one at a time.
    pub fn each_task(&self, filter: TaskFilter, mut visit: impl FnMut(Task)) -> Result<()> {
        self.try_each_task(filter, |task| {
            visit(task);
            Ok(())
        })
    }

    /// The same, each with the session of the attempt that passed.
    pub fn each_task_with_solution(
        &self,
        filter: TaskFilter,
        mut visit: impl FnMut(Task, Option<Entry>),
    ) -> Result<()> {
        self.try_each_task(filter, |task| {
            let session = task.solution().and_then(|attempt| attempt.session.as_ref());
            let entry = session.map(|key| self.entry(key)).transpose()?;
            visit(task, entry.flatten());
            Ok(())
        })
    }

    fn try_each_task(
        &self,
        filter: TaskFilter,
        mut visit: impl FnMut(Task) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT task FROM tasks WHERE started >= ? AND solved IS coalesce(?, solved)
                   ORDER BY started DESC, id DESC LIMIT coalesce(?, -1)";
        let since = filter.since.map_or(i64::MIN, Timestamp::as_microsecond);
        self.all(sql, (since, filter.solved, filter.limit), |row| visit(json(row, 0)?))
    }

    pub fn task_totals(&self) -> Result<BTreeMap<TaskState, TaskTotals>> {
        let sql = "SELECT tasks, attempts, dollars FROM task_totals WHERE state = ?";
        let totals_in = |state: TaskState| {
            let totals = self.optional(sql, [state.name()], |row| {
                let (tasks, attempts, dollars) = row.try_into()?;
                Ok(TaskTotals { tasks, attempts, dollars })
            })?;
            Ok((state, totals.unwrap_or_default()))
        };
        TaskState::ALL.into_iter().map(totals_in).collect()
    }

    pub(super) fn save_task(&self, task: &Task) -> Result<()> {
        if let Some(earlier) = self.task(&task.key)? {
            self.count_task(&earlier, -1)?;
        }
        self.execute(
            "INSERT INTO tasks VALUES (NULL, ?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET solved = ?3, task = ?4",
            (&task.key, task.started.as_microsecond(), task.solved(), AsJson(task)),
        )?;
        self.count_task(task, 1)
    }

    /// For `verify`.
    pub(super) fn miscounted_tasks(&self) -> Result<Vec<String>> {
        let mut counted = BTreeMap::<TaskState, i64>::new();
        self.each_task(TaskFilter::default(), |task| {
            *counted.entry(TaskState::of(task.solved())).or_default() += 1;
        })?;
        let mut problems = Vec::new();
        for (state, totals) in self.task_totals()? {
            if totals.tasks != counted.get(&state).copied().unwrap_or(0) {
                problems.push(format!("the {} tasks are miscounted", state.name()));
            }
        }
        Ok(problems)
    }

    fn count_task(&self, task: &Task, times: i64) -> Result<()> {
        let TaskTotals { tasks, attempts, dollars } = task.totals();
        let state = TaskState::of(task.solved()).name();
        self.execute(
            "INSERT INTO task_totals VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE
             SET tasks = tasks + ?2, attempts = attempts + ?3, dollars = dollars + ?4",
            (state, times * tasks, times * attempts, times as f64 * dollars),
        )
    }
}
