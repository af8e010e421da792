//! What a judge says of a session.

use serde::{Deserialize, Serialize};

/// A second opinion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub judge: String,
    /// A hash of the prompt, where banditd asked the judge itself.
    pub prompt: Option<String>,
    pub score: f64,
    pub reason: Option<String>,
}
