//! The errors that a method can answer with.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::policy::accounts::Limit;
use crate::policy::availability::NoneFree;
use crate::runs::TaskEnd;

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: i32,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl Error {
    /// Every candidate is cooling down or disabled.
    pub const UNAVAILABLE: i32 = -32001;
    /// The task is solved or given up.
    pub const NO_FURTHER_ATTEMPT: i32 = -32002;
    pub const PARAMETER: i32 = -32602;
    pub const INTERNAL: i32 = -32603;

    pub(super) fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn parse(cause: &serde_json::Error) -> Self {
        Self::new(-32700, format!("not JSON: {cause}"))
    }

    pub fn request(message: impl Into<String>) -> Self {
        Self::new(-32600, message)
    }

    pub fn method(name: &str) -> Self {
        Self::new(-32601, format!("unknown method `{name}`"))
    }

    pub fn parameter(name: &str, cause: impl std::fmt::Display) -> Self {
        Self::new(Self::PARAMETER, format!("parameter `{name}`: {cause}"))
    }

    pub fn is_about(&self, parameter: &str) -> bool {
        self.code == Self::PARAMETER
            && self.message.starts_with(&format!("parameter `{parameter}`"))
    }

    pub fn unavailable(none: &NoneFree, now: Timestamp) -> Self {
        let (until, arm) = none.first.clone().unzip();
        let retry_after = until.map(|until| until.duration_since(now).as_secs_f64().ceil() as u64);
        let data = json!({ "arm": arm, "until": until, "retry_after": retry_after });
        Self { code: Self::UNAVAILABLE, message: none.to_string(), data: Some(Box::new(data)) }
    }

    /// When a run will end is not known.
    pub fn account_full(account: &str, limit: Limit) -> Self {
        let cause = match limit {
            Limit::MaxRunning => "has reached its `max_running`",
            Limit::Budget => "has runs under way that will spend the rest of its budget",
        };
        let data = json!({ "arm": null, "until": null, "retry_after": null, "account": account });
        Self {
            code: Self::UNAVAILABLE,
            message: format!("no candidate is free: the account {account} {cause}"),
            data: Some(Box::new(data)),
        }
    }

    pub fn no_further_attempt(task: &str, end: TaskEnd) -> Self {
        Self {
            code: Self::NO_FURTHER_ATTEMPT,
            message: format!("the task {task} {end}"),
            data: Some(Box::new(json!({ "task": task, "solved": end == TaskEnd::Solved }))),
        }
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new(Self::INTERNAL, cause.to_string())
    }
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self::internal(format!("the store failed, and nothing was changed: {cause}"))
    }
}
