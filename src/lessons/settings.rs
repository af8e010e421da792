//! The operator's settings for lessons.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::policy::names::LessonNames;
use crate::util::bounded::{Fraction, UserPath};

/// The `[lessons]` table of the configuration.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Table")]
pub struct Settings {
    pub folders: Vec<UserPath>,
    pub withhold: Fraction,
    pub names: LessonNames,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    folders: Vec<UserPath>,
    withhold: Fraction,
    prefixes: Vec<String>,
    renames: BTreeMap<String, String>,
}

impl TryFrom<Table> for Settings {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        let Table { folders, withhold, prefixes, renames } = table;
        let prefixes: Vec<String> =
            prefixes.into_iter().map(expand_home).collect::<Result<_, _>>()?;
        Ok(Self { folders, withhold, names: LessonNames::new(&prefixes, &renames)? })
    }
}

fn expand_home(prefix: String) -> Result<String, String> {
    if !prefix.starts_with("~/") {
        return Ok(prefix);
    }
    Ok(UserPath::try_from(PathBuf::from(prefix))?.0.display().to_string())
}
