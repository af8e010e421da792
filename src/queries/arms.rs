//! What is asked of a bandit's arms, and what is answered of each.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ledger::PickCounts;
use crate::policy::availability::Standing;
use crate::policy::{Bandit, Posterior};

/// The evidence that a summary is made from.
#[derive(Clone, Copy)]
pub struct EvidenceFilter<'a> {
    pub bandit: &'a Bandit,
    pub context: Option<&'a str>,
    pub since: Option<Timestamp>,
}

/// One row of `arms`.
#[derive(Serialize, Deserialize)]
pub struct ArmSummary {
    #[serde(flatten)]
    pub posterior: Posterior,
    /// The estimate that `select` maximises, before costs.
    pub value: f64,
    /// The chance that this arm has the highest value, or without outcomes the highest mean.
    pub best: f64,
    #[serde(flatten)]
    pub counts: PickCounts,
    #[serde(flatten)]
    pub standing: Standing,
}
