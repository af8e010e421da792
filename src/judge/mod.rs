//! Asks a model or a command for a second opinion on a session. It never sees signals or grades.

mod api;
mod backend;
mod connection;
mod digest;
mod prompt;
mod redact;
mod reply;
mod settings;

use std::time::Duration;

pub use backend::Judge;
pub use connection::network_variables;
pub use prompt::Question;
pub use settings::Settings;

/// Why there is no score.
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

    pub fn passing(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), retry: Retry::Later }
    }
}
