//! A task: one thing to get done, over the attempts of several selections. The store keeps it as
//! JSON, so a new field needs a default.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::attempts::Attempt;
use crate::util::secrets;

/// Beyond this many, attempts that left nothing are forgotten, such as a night of rate limits.
const ATTEMPTS_KEPT: usize = 100;
const TITLE_CHARACTERS: usize = 120;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub key: String,
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    pub context: Option<String>,
    pub started: Timestamp,
    pub terms: Terms,
    /// Oldest first.
    pub attempts: Vec<TaskAttempt>,
    /// It has attempts left, but a further one is not worth its cost.
    pub is_not_worth_more: bool,
}

/// How hard a task is to be tried.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// How many attempts may fail their check.
    pub limit: usize,
    /// In dollars.
    pub worth: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskAttempt {
    pub selection: u64,
    #[serde(flatten)]
    pub attempt: Attempt,
}

/// What a selection knows of the task that it was made for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub key: String,
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    pub terms: Terms,
    /// The arms that had failed the task by then, oldest first.
    pub failed_before: Vec<String>,
}

/// Why a task gets no further attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TaskEnd {
    #[error("is solved")]
    Solved,
    #[error("has no attempt left")]
    NoAttemptLeft,
    #[error("is not worth the cost of a further attempt")]
    NotWorthIt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskState {
    Open,
    Solved,
    Unsolved,
}

impl TaskState {
    pub const ALL: [Self; 3] = [Self::Open, Self::Solved, Self::Unsolved];

    pub fn of(solved: Option<bool>) -> Self {
        match solved {
            None => Self::Open,
            Some(true) => Self::Solved,
            Some(false) => Self::Unsolved,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Solved => "solved",
            Self::Unsolved => "unsolved",
        }
    }
}

/// Sums over the tasks in one state.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TaskTotals {
    pub tasks: i64,
    pub attempts: i64,
    pub dollars: f64,
}

impl Task {
    pub fn new(assignment: &Assignment, context: Option<String>, started: Timestamp) -> Self {
        Self {
            key: assignment.key.clone(),
            title: assignment.title.clone(),
            repository: assignment.repository.clone(),
            context,
            started,
            terms: assignment.terms,
            attempts: Vec::new(),
            is_not_worth_more: false,
        }
    }

    /// Takes a new attempt, which may bring new terms and so open the task again.
    pub fn begin(&mut self, assignment: &Assignment, attempt: TaskAttempt) {
        self.terms = assignment.terms;
        self.title = self.title.take().or_else(|| assignment.title.clone());
        self.is_not_worth_more = false;
        if self.attempts.len() >= ATTEMPTS_KEPT
            && let Some(at) = self.attempts.iter().position(|it| it.attempt.has_left_nothing())
        {
            self.attempts.remove(at);
        }
        self.attempts.push(attempt);
    }

    /// Takes the latest state of one of its attempts.
    pub fn update(&mut self, latest: TaskAttempt) {
        match self.attempts.binary_search_by_key(&latest.selection, |it| it.selection) {
            Ok(at) => self.attempts[at] = latest,
            Err(at) if !latest.attempt.has_left_nothing() => self.attempts.insert(at, latest),
            Err(_) => {}
        }
    }

    /// `None` while a further attempt may be made on these terms.
    pub fn end(&self, terms: Terms) -> Option<TaskEnd> {
        if self.solution().is_some() {
            Some(TaskEnd::Solved)
        } else if self.failed_arms().len() >= terms.limit {
            Some(TaskEnd::NoAttemptLeft)
        } else {
            let is_no_better = terms.worth <= self.terms.worth && terms.limit <= self.terms.limit;
            (self.is_not_worth_more && is_no_better).then_some(TaskEnd::NotWorthIt)
        }
    }

    /// `None` until it is solved or given up.
    pub fn solved(&self) -> Option<bool> {
        self.end(self.terms).map(|end| end == TaskEnd::Solved)
    }

    /// The first attempt that passed.
    pub fn solution(&self) -> Option<&Attempt> {
        self.each_attempt().find(|attempt| attempt.passed == Some(true))
    }

    /// One for each failed check, oldest first.
    pub fn failed_arms(&self) -> Vec<String> {
        let failed = self.each_attempt().filter(|attempt| attempt.passed == Some(false));
        failed.filter_map(|attempt| attempt.arm.clone()).collect()
    }

    /// In dollars, if any attempt's cost is known.
    pub fn cost(&self) -> Option<f64> {
        self.each_attempt().filter_map(|attempt| attempt.cost).reduce(|sum, cost| sum + cost)
    }

    /// The same, unless an attempt with a verdict has no known cost.
    pub fn whole_cost(&self) -> Option<f64> {
        let is_whole = self.each_attempt().all(|it| it.cost.is_some() || it.passed.is_none());
        self.cost().filter(|_| is_whole)
    }

    pub fn first_verdict(&self) -> Option<&Attempt> {
        self.each_attempt().find(|attempt| attempt.passed.is_some())
    }

    /// The attempts after the first that had a verdict.
    pub fn further_attempts(&self) -> impl Iterator<Item = &Attempt> + Clone {
        self.each_attempt().skip_while(|attempt| attempt.passed.is_none()).skip(1)
    }

    pub fn totals(&self) -> TaskTotals {
        let attempts = self.attempts.len() as i64;
        TaskTotals { tasks: 1, attempts, dollars: self.cost().unwrap_or(0.0) }
    }

    fn each_attempt(&self) -> impl Iterator<Item = &Attempt> + Clone {
        self.attempts.iter().map(|it| &it.attempt)
    }
}

/// The first line of a prompt that has any text, without secrets.
pub fn title_of(prompt: &str) -> Option<String> {
    let line = secrets::mask(prompt.lines().map(str::trim).find(|line| !line.is_empty())?);
    Some(match line.char_indices().nth(TITLE_CHARACTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TERMS: Terms = Terms { limit: 2, worth: 50.0 };

    fn after(verdicts: &[Option<bool>]) -> Task {
        let assignment = Assignment {
            key: "k".into(),
            title: None,
            repository: None,
            terms: TERMS,
            failed_before: Vec::new(),
        };
        let mut task = Task::new(&assignment, None, Timestamp::UNIX_EPOCH);
        for (&passed, selection) in verdicts.iter().zip(1..) {
            let attempt = Attempt { arm: Some("a".into()), passed, ..Attempt::default() };
            task.begin(&assignment, TaskAttempt { selection, attempt });
        }
        task
    }

    #[test]
    fn only_failed_checks_use_up_attempts() {
        for (verdicts, solved) in [
            (&[None, None, None][..], None),
            (&[Some(false), None, None], None),
            (&[Some(false), None, Some(false)], Some(false)),
            (&[Some(false), Some(true)], Some(true)),
            (&[Some(true), Some(false), Some(false)], Some(true)),
        ] {
            assert_eq!(after(verdicts).solved(), solved, "{verdicts:?}");
        }
    }

    #[test]
    fn only_better_terms_open_a_task_again() {
        let spent = after(&[Some(false), Some(false)]);
        assert_eq!(spent.end(Terms { worth: 99.0, ..TERMS }), Some(TaskEnd::NoAttemptLeft));
        assert_eq!(spent.end(Terms { limit: 3, ..TERMS }), None);

        let dear = Task { is_not_worth_more: true, ..after(&[Some(false)]) };
        assert_eq!(dear.end(TERMS), Some(TaskEnd::NotWorthIt));
        assert_eq!(dear.end(Terms { worth: 99.0, ..TERMS }), None);
    }

    #[test]
    fn a_task_stays_bounded_and_keeps_its_verdicts() {
        let task = after(&[vec![Some(false)], vec![None; 500]].concat());
        assert_eq!((task.attempts.len(), task.failed_arms().len()), (ATTEMPTS_KEPT, 1));
    }

    #[test]
    fn a_title_is_the_first_line_without_secrets() {
        let title = title_of("\n  Deploy with API_KEY=hunter2 \r\nand more");
        assert_eq!(title.as_deref(), Some("Deploy with API_KEY=[redacted]"));
        assert_eq!(title_of(&"é ".repeat(999)).unwrap().chars().count(), TITLE_CHARACTERS + 1);
        assert_eq!(title_of(" \n"), None);
    }
}
