//! `bandit-state.json`, read so that it can be written again with nothing lost.

use anyhow::{Context, anyhow};
use jiff::Timestamp;
use serde_json::Value;

use super::arm::{Arm, count};
use super::object::Object;
use super::python::{parse_context, parse_time};
use crate::ledger::imports::Extras;

#[derive(Clone, Debug, Default)]
pub struct StateFile {
    /// The top-level fields. `arms` and `contextual` replace their entries here when the file is
    /// written.
    pub(super) fields: Object,
    pub(super) arms: Object<Arm>,
    /// The contextual arms, by arm name and then by context.
    pub(super) contextual: Object<Object<Arm>>,
}

impl StateFile {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        check_syntax(text)?;
        let fields = Object::parse(text)?;
        count(&fields, "total_sessions")?;
        let parse_arms = |text: &str| Object::parse_each(text, Arm::parse);
        let arms = fields.get("arms").context("it has no `arms`, so it is not a state file")?;
        let arms = parse_arms(&arms.to_string()).context("arms")?;
        let contextual = fields
            .get("contextual_arms")
            .map(|table| Object::parse_each(&table.to_string(), parse_arms));
        let contextual = contextual.transpose().context("contextual_arms")?.unwrap_or_default();
        Ok(Self { fields, arms, contextual })
    }

    pub fn render(&self) -> serde_json::Result<String> {
        let mut fields = self.fields.clone();
        fields.set("arms", self.arms.nest(Arm::to_field));
        if !self.contextual.0.is_empty() {
            fields.set("contextual_arms", self.contextual.nest(|arms| arms.nest(Arm::to_field)));
        }
        serde_json::to_string_pretty(&fields).map(|text| text + "\n")
    }

    /// The fields that banditd does not use.
    pub(super) fn extras(&self) -> Extras {
        const USED: [&str; 5] =
            ["arms", "contextual_arms", "total_sessions", "created", "last_updated"];
        let plain = self.arms.iter().map(|(name, arm)| (name, None, arm));
        let contextual = self.contextual.iter().flat_map(|(name, arms)| {
            arms.iter()
                .map(move |(key, arm)| (name, Some(parse_context(key).unwrap_or_default()), arm))
        });
        let arms = plain
            .chain(contextual)
            .map(|(name, context, arm)| (name.clone(), context, arm.extras()));
        Extras {
            fields: self.fields.other_than(&USED),
            arms: arms.filter(|(.., fields)| !fields.is_empty()).collect(),
        }
    }

    pub(super) fn time(&self, key: &str) -> Option<Timestamp> {
        parse_time(&self.fields.read::<String>(key)?)
    }
}

/// Checks that the text is JSON. The error gives the path of any damage, including the `NaN` and
/// `Infinity` that Python writes.
fn check_syntax(text: &str) -> anyhow::Result<()> {
    let mut parser = serde_json::Deserializer::from_str(text);
    serde_path_to_error::deserialize::<_, Value>(&mut parser)
        .map_err(|error| anyhow!("it is not valid JSON: {error}"))?;
    parser.end().context("it is not valid JSON")
}
