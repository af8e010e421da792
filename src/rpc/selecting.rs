//! Parameters and replies that concern recorded selections and the availability of arms.

use std::str::FromStr;

use clap::Args;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::methods::harness_bandit;
use crate::bounded::Name;
use crate::policy::Posterior;
use crate::policy::availability::Standing;
use crate::policy::names::HARNESS_BANDIT;
use crate::store::{Entry, PickCounts};

#[derive(Clone, Copy, Debug, Serialize)]
pub struct SelectionId(pub u64);

impl FromStr for SelectionId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.trim().parse().map(Self).map_err(|_| "must be an id that `select` gave".to_owned())
    }
}

/// One id or a list of them, each a number or a string.
pub fn selection_ids<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<SelectionId>, D::Error> {
    let values = match Value::deserialize(from)? {
        Value::Array(values) => values,
        value => vec![value],
    };
    let id = |value: &Value| value.as_str().map_or_else(|| value.to_string().parse(), str::parse);
    values.iter().map(id).collect::<Result<_, _>>().map_err(serde::de::Error::custom)
}

#[derive(Serialize, Deserialize)]
pub struct Finished {
    #[serde(flatten)]
    pub entry: Entry,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<Mismatch>,
}

/// The run did not use the arm that was picked for it.
#[derive(Serialize, Deserialize)]
pub struct Mismatch {
    pub selected: String,
    pub ran: String,
}

impl std::fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { selected, ran } = self;
        write!(formatter, "mismatch: {selected} was selected, but {ran} ran and gets the credit")
    }
}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    /// The arm's bandit
    #[arg(long, default_value = HARNESS_BANDIT)]
    #[serde(default = "harness_bandit")]
    pub bandit: Name,
    pub arm: Name,
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct Disable(pub Switch);

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct Enable(pub Switch);

#[derive(Serialize, Deserialize)]
pub struct Switched {
    pub arm: String,
    #[serde(flatten)]
    pub standing: Standing,
}

/// One row of `arms`.
#[derive(Serialize, Deserialize)]
pub struct ArmReport {
    #[serde(flatten)]
    pub posterior: Posterior,
    /// The chance that this arm has the highest mean.
    pub best: f64,
    #[serde(flatten)]
    pub counts: PickCounts,
    #[serde(flatten)]
    pub standing: Standing,
}
