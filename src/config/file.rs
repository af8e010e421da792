//! The keys of the configuration file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::anyhow;
use serde::{Deserialize, Deserializer};

use super::log::Log;
use crate::policy::BackOff;
use crate::policy::Policy;
use crate::policy::names::Aliases;
use crate::sessions::grade::Weights;
use crate::sessions::harness::{self, ToolMap};
use crate::sessions::{Filter, HarnessName};
use crate::util::bounded::{Name, NonNegative, Span, UserPath};
use crate::util::program::Program;
use crate::{exchange, judge, lessons};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub settle: Option<Span>,
    pub idle: Option<Span>,
    pub scan: Option<Span>,
    pub backfill: Option<bool>,
    pub reflog: Option<bool>,
    pub arms: Vec<Name>,
    pub selection_expiry: Option<Span>,
    pub cooldown: BackOff,
    pub accounts: BTreeMap<String, crate::policy::accounts::Account>,
    pub fleet: crate::policy::fleet::Fleet,
    pub launch: crate::launch::Settings,
    pub tasks: crate::runs::Settings,
    pub prices: Option<UserPath>,
    pub filter: Filter,
    pub on_alarm: Option<Program>,
    pub log: Log,
    pub watch: BTreeMap<HarnessName, Vec<UserPath>>,
    pub export: exchange::Exports,
    pub policy: Policy,
    pub costs: BTreeMap<String, NonNegative>,
    #[serde(deserialize_with = "of_models")]
    pub aliases: Aliases,
    pub lessons: lessons::Settings,
    pub grade: Weights,
    pub outcome: crate::outcome::Settings,
    pub tools: BTreeMap<HarnessName, ToolMap>,
    pub judge: Option<judge::Settings>,
}

/// An error names the line and the key.
pub fn parse(text: &str, path: &Path) -> anyhow::Result<File> {
    let explain = |error: &toml::de::Error, key: Option<String>| {
        let at = error.span().map_or(0, |span| span.start.min(text.len()));
        let line = text.as_bytes()[..at].iter().filter(|&&byte| byte == b'\n').count();
        let key = key.unwrap_or_else(|| {
            text.lines()
                .nth(line)
                .and_then(|line| line.split('=').next())
                .unwrap_or_default()
                .trim()
                .to_owned()
        });
        anyhow!("{}, line {}, at `{key}`: {}", path.display(), line + 1, error.message())
    };
    let document = toml::Deserializer::parse(text).map_err(|error| explain(&error, None))?;
    serde_path_to_error::deserialize(document)
        .map_err(|error| explain(error.inner(), Some(error.path().to_string())))
}

fn of_models<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Aliases, D::Error> {
    let written = BTreeMap::<String, Name>::deserialize(deserializer)?;
    for name in written.iter().flat_map(|(from, to)| [from, &to.0]) {
        if let Some((_, model)) =
            name.split_once(':').filter(|(of, _)| harness::named(of).is_some())
        {
            let cause = format!("{name:?} is an arm; an alias is for a model, such as {model:?}");
            return Err(serde::de::Error::custom(cause));
        }
    }
    written.try_into().map_err(serde::de::Error::custom)
}
