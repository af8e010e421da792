//! What a launch came to, as it is printed.

use serde::{Serialize, Serializer};
use serde_json::json;

use crate::cli::views::View;
use crate::report::Screen;
use crate::rpc::ListedSession;
use crate::runs::Failure;

#[derive(Default)]
pub struct Launched {
    pub task: Option<String>,
    pub solved: Option<bool>,
    /// Oldest first.
    pub attempts: Vec<Attempted>,
    /// What ended the launch, if no attempt did.
    pub error: Option<String>,
}

#[derive(Default)]
pub struct Attempted {
    pub selection: u64,
    pub arm: String,
    pub exit_code: Option<i32>,
    pub failure: Option<Failure>,
    pub passed: Option<bool>,
    pub branch: Option<String>,
    pub session: Option<Box<ListedSession>>,
}

impl Launched {
    pub fn last_failure(&self) -> Option<&Failure> {
        self.attempts.last()?.failure.as_ref()
    }

    /// Whether the last run ended well. That is all that can be asked without a check.
    pub fn has_completed(&self) -> bool {
        self.attempts.last().is_some_and(|last| last.failure.is_none() && last.passed.is_none())
    }

    /// The branch to go on with. That of an attempt that failed is not one.
    fn branch(&self) -> Option<&str> {
        let last = self.attempts.last()?;
        last.branch.as_deref().filter(|_| last.passed == Some(true) || self.has_completed())
    }
}

impl Attempted {
    fn summary(&self) -> serde_json::Value {
        let record = self.session.as_ref().map(|session| &session.record);
        json!({
            "arm": self.arm,
            "selection": self.selection,
            "passed": self.passed,
            "failure": self.failure.as_ref().map(Failure::to_string),
            "cost": record.and_then(|record| record.cost),
            "branch": self.branch,
            "session": record.map(|record| &record.session),
        })
    }
}

impl Serialize for Launched {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let last = self.attempts.last();
        let printed = json!({
            "task": self.task,
            "solved": self.solved,
            "branch": self.branch(),
            "attempts": Vec::from_iter(self.attempts.iter().map(Attempted::summary)),
            "error": self.error,
            "selection": last.map(|last| last.selection),
            "arm": last.map(|last| &last.arm),
            "exit_code": last.and_then(|last| last.exit_code),
            "failure": self.last_failure().map(Failure::to_string),
            "session": last.and_then(|last| last.session.as_ref()),
        });
        printed.serialize(serializer)
    }
}

impl View for Launched {
    fn show(&self, screen: &mut Screen) {
        let sessions = self.attempts.iter().filter_map(|attempt| attempt.session.as_deref());
        let sessions = Vec::from_iter(sessions.cloned());
        if !sessions.is_empty() {
            sessions.show(screen);
        }
        if let Some((task, solved)) = self.task.as_ref().zip(self.solved) {
            screen.line(format!("task {task}: {}", if solved { "solved" } else { "not solved" }));
        }
        if let Some(branch) = self.branch() {
            screen.line(format!("branch: {branch}"));
        }
    }
}
