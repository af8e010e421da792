//! The `[export]` table of the configuration.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;

use crate::policy::Bandit;
use crate::util::bounded::UserPath;

/// The file that each bandit is kept exported to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "BTreeMap<Bandit, UserPath>")]
pub struct Exports(pub BTreeMap<Bandit, UserPath>);

impl TryFrom<BTreeMap<Bandit, UserPath>> for Exports {
    type Error = String;

    fn try_from(table: BTreeMap<Bandit, UserPath>) -> Result<Self, String> {
        let mut seen = HashSet::new();
        match table.values().find(|file| !seen.insert(&file.0)) {
            Some(file) => Err(format!("{:?} is named twice", file.0)),
            None => Ok(Self(table)),
        }
    }
}
