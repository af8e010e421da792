//! The operator's settings for finding, reading and grading sessions.

mod filter;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use crate::util::bounded::{UserPath, home};

use super::grade::Weights;
use super::harness::{self, Environment, Harness, ToolMap};
use super::prices::Prices;

pub use filter::{Filter, Reported};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub watch: BTreeMap<HarnessName, Vec<UserPath>>,
    /// How often the watched folders are searched in full, if not as usual.
    pub scan: Option<Duration>,
    pub tools: BTreeMap<HarnessName, ToolMap>,
    pub weights: Weights,
    pub filter: Filter,
    pub prices: Prices,
    /// Leaves out the lines of edits, which only outcomes need.
    pub skips_lines: bool,
}

impl Settings {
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

    pub fn tools_of(&self, harness: &str) -> ToolMap {
        self.tools.get(harness).cloned().unwrap_or_default()
    }
}

/// The name of a harness that banditd reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct HarnessName(String);

impl TryFrom<String> for HarnessName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if harness::named(&name).is_some() {
            return Ok(Self(name));
        }
        let known: Vec<&str> = harness::ALL.iter().map(|harness| harness.name).collect();
        Err(format!("unknown harness {name:?}, expected one of {}", known.join(", ")))
    }
}

impl std::borrow::Borrow<str> for HarnessName {
    fn borrow(&self) -> &str {
        &self.0
    }
}
