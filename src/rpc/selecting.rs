//! Parameters and replies that concern recorded selections and the availability of arms.

use std::str::FromStr;

use clap::Args;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::record::ListedSession;
use crate::ledger::selections::Mismatch;
use crate::policy::Bandit;
use crate::policy::availability::Standing;
use crate::util::bounded::Name;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct SelectionId(pub u64);

impl FromStr for SelectionId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.trim().parse().map(Self).map_err(|_| "must be an id that `select` gave".to_owned())
    }
}

/// It may be a number or a string.
impl TryFrom<Value> for SelectionId {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

/// One id or a list of them.
pub fn selection_ids<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<SelectionId>, D::Error> {
    let values = match Value::deserialize(from)? {
        Value::Array(values) => values,
        value => vec![value],
    };
    values
        .into_iter()
        .map(SelectionId::try_from)
        .collect::<Result<_, _>>()
        .map_err(serde::de::Error::custom)
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Finished {
    Graded {
        #[serde(flatten)]
        session: Box<ListedSession>,
        #[serde(skip_serializing_if = "Option::is_none")]
        mismatch: Option<Mismatch>,
    },
    Failed {
        failure: String,
        arms: Vec<Switched>,
    },
}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    /// The arm's bandit
    #[arg(long, default_value_t)]
    #[serde(default)]
    pub bandit: Bandit,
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
