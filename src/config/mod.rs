//! The configuration file, and the places where banditd keeps its files.

mod places;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use serde::{Deserialize, Deserializer};

pub use places::{Overrides, Places, config_home, xdg};

use crate::bounded::{Name, NonNegative, Span, UserPath, home};
use crate::policy::availability::BackOff;
use crate::policy::names::{Aliases, HARNESS_BANDIT};
use crate::policy::{Names, Policy};
use crate::program::Program;
use crate::sessions::grade::Weights;
use crate::sessions::harness::{self, Environment, Harness, ToolMap};
use crate::sessions::source::Setup;
use crate::sessions::{Filter, Rules};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub settle: Span,
    pub idle: Span,
    pub scan: Span,
    pub backfill: bool,
    pub reflog: bool,
    pub arms: Vec<Name>,
    pub selection_expiry: Span,
    pub cooldown: BackOff,
    pub filter: Filter,
    pub on_alarm: Option<Program>,
    pub log: Log,
    #[serde(deserialize_with = "by_harness")]
    pub watch: BTreeMap<&'static str, Vec<UserPath>>,
    /// The file that each bandit is kept exported to.
    #[serde(deserialize_with = "distinct_files")]
    pub export: BTreeMap<String, UserPath>,
    pub policy: Policy,
    /// What a run on each arm costs, in any unit.
    pub costs: BTreeMap<String, NonNegative>,
    #[serde(deserialize_with = "of_models")]
    aliases: Aliases,
    pub lessons: crate::lessons::Settings,
    /// Put together from other keys.
    #[serde(skip)]
    pub names: Names,
    pub grade: Weights,
    #[serde(deserialize_with = "by_harness")]
    pub tools: BTreeMap<&'static str, ToolMap>,
    pub judge: Option<crate::judge::Settings>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            settle: Span::seconds(2),
            idle: Span::seconds(600),
            scan: Span::seconds(60),
            backfill: false,
            reflog: true,
            arms: Vec::new(),
            selection_expiry: Span::seconds(24 * 3600),
            cooldown: BackOff::default(),
            filter: Filter::default(),
            on_alarm: None,
            log: Log::default(),
            watch: BTreeMap::new(),
            export: BTreeMap::new(),
            policy: Policy::default(),
            costs: BTreeMap::new(),
            aliases: Aliases::default(),
            lessons: crate::lessons::Settings::default(),
            names: Names::default(),
            grade: Weights::default(),
            tools: BTreeMap::new(),
            judge: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    pub format: LogFormat,
    pub file: Option<UserPath>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    #[default]
    Plain,
    Json,
}

impl Config {
    /// A missing file means the defaults, unless the user named it.
    pub fn load(places: &Places) -> anyhow::Result<Self> {
        let path = &places.config;
        match std::fs::read_to_string(path) {
            Err(error)
                if error.kind() == std::io::ErrorKind::NotFound
                    && places.named.config.is_none() =>
            {
                Ok(Self::default())
            }
            text => {
                let text = text.with_context(|| format!("cannot read {}", path.display()))?;
                Self::parse(&text, path)
            }
        }
    }

    fn parse(text: &str, path: &Path) -> anyhow::Result<Self> {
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
        let config: Self = serde_path_to_error::deserialize(document)
            .map_err(|error| explain(error.inner(), Some(error.path().to_string())))?;
        let names =
            Names { aliases: config.aliases.clone(), lessons: config.lessons.names.clone() };
        Ok(Self { names, ..config })
    }

    /// The folders to watch, each with the harness that writes there.
    pub fn roots(&self) -> anyhow::Result<Vec<(&'static Harness, PathBuf)>> {
        let environment = Environment { home: &home()?, variable: &|name| std::env::var_os(name) };
        let mut roots = Vec::new();
        for &harness in harness::ALL {
            let folders = match self.watch.get(harness.name) {
                Some(folders) => folders.iter().map(|folder| folder.0.clone()).collect(),
                None => (harness.roots)(&environment),
            };
            for folder in folders {
                roots.push((harness, std::path::absolute(folder)?));
            }
        }
        Ok(roots)
    }

    /// The candidates that the configuration gives a bandit.
    pub fn arms_of(&self, bandit: &str) -> &[Name] {
        if bandit == HARNESS_BANDIT { &self.arms } else { &[] }
    }

    /// Costs by canonical arm.
    pub fn costs_of(&self, bandit: &str) -> BTreeMap<String, f64> {
        self.costs.iter().map(|(arm, cost)| (self.names.arm(bandit, arm), cost.0)).collect()
    }

    pub fn rules(&self) -> Rules<'_> {
        Rules { weights: &self.grade, names: &self.names }
    }

    pub fn setup(&self) -> Setup<'_> {
        Setup { tools: &self.tools, inheritance: None }
    }
}

/// The name of a harness that banditd reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct HarnessName(&'static str);

impl std::str::FromStr for HarnessName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        harness::named(name).map(|harness| Self(harness.name)).ok_or_else(|| {
            let known: Vec<&str> = harness::ALL.iter().map(|harness| harness.name).collect();
            format!("unknown harness {name:?}, expected one of {}", known.join(", "))
        })
    }
}

impl<'de> Deserialize<'de> for HarnessName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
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

fn distinct_files<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, UserPath>, D::Error> {
    let table = BTreeMap::<String, UserPath>::deserialize(deserializer)?;
    let mut seen = std::collections::HashSet::new();
    match table.values().find(|file| !seen.insert(&file.0)) {
        Some(file) => Err(serde::de::Error::custom(format!("{:?} is named twice", file.0))),
        None => Ok(table),
    }
}

fn by_harness<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<BTreeMap<&'static str, T>, D::Error> {
    let table = BTreeMap::<HarnessName, T>::deserialize(deserializer)?;
    Ok(table.into_iter().map(|(name, value)| (name.0, value)).collect())
}
