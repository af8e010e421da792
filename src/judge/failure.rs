//! Why a judge gave no score, and whether to ask again.

use std::time::Duration;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub cause: String,
    pub retry: Retry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Never,
    Later,
    /// The server said how long to stay away.
    After(Duration),
}

impl Failure {
    pub fn permanent(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), retry: Retry::Never }
    }

    pub fn retryable(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), retry: Retry::Later }
    }
}
