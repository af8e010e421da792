//! The operator's settings for lessons.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::policy::names::LessonNames;
use crate::util::bounded::{Fraction, UserPath};

/// The `[lessons]` table of the configuration.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Settings {
    pub folders: Vec<UserPath>,
    pub withhold: Fraction,
    pub names: LessonNames,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    folders: Vec<UserPath>,
    withhold: Fraction,
    prefixes: Vec<String>,
    renames: BTreeMap<String, String>,
}

impl TryFrom<Written> for Settings {
    type Error = String;

    fn try_from(Written { folders, withhold, prefixes, renames }: Written) -> Result<Self, String> {
        let expand = |prefix: String| match prefix.starts_with("~/") {
            true => {
                UserPath::try_from(PathBuf::from(prefix)).map(|path| path.0.display().to_string())
            }
            false => Ok(prefix),
        };
        let prefixes: Vec<String> = prefixes.into_iter().map(expand).collect::<Result<_, _>>()?;
        Ok(Self { folders, withhold, names: LessonNames::new(&prefixes, &renames)? })
    }
}
