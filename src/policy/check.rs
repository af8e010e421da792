//! What the operator's check said of one attempt.

use serde::{Deserialize, Serialize};

/// The store keeps it as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    pub passed: bool,
    /// The arms that had failed the task earlier, as they were spelled, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_before: Vec<String>,
    /// In dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// The share that was kept of work that passed, once that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<f64>,
}
