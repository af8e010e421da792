//! The operator's settings for lessons.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::lesson::is_skill;
use crate::policy::names::LessonNames;
use crate::util::bounded::{Fraction, UserPath};

const USUAL_BUDGET: usize = 24_000;
/// Lessons may travel in one argument, which Linux limits to 128 KiB.
const LARGEST_BUDGET: usize = 100_000;

/// The `[lessons]` table of the configuration.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Table")]
pub struct Settings {
    pub folders: Vec<UserPath>,
    pub withhold: Fraction,
    /// The most bytes that the lessons of one run may have together.
    pub budget: usize,
    pub names: LessonNames,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            folders: Vec::new(),
            withhold: Fraction::default(),
            budget: USUAL_BUDGET,
            names: LessonNames::default(),
        }
    }
}

impl Settings {
    /// The end of a lesson's path, by which gptme knows it in any copy of its folder.
    pub fn ending_of(&self, path: &str) -> String {
        let path = Path::new(path);
        let above_skill = path.ancestors().nth(2).filter(|_| is_skill(path));
        let folders = above_skill.into_iter().chain(self.folders.iter().map(|it| &*it.0));
        let ending = folders.filter_map(|folder| path.strip_prefix(folder).ok()).next();
        ending.unwrap_or(path).display().to_string()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    folders: Vec<UserPath>,
    withhold: Fraction,
    budget: Option<usize>,
    prefixes: Vec<String>,
    renames: BTreeMap<String, String>,
}

impl TryFrom<Table> for Settings {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        let Table { folders, withhold, budget, prefixes, renames } = table;
        let budget = budget.unwrap_or(USUAL_BUDGET);
        if budget > LARGEST_BUDGET {
            return Err(format!("`budget` may be at most {LARGEST_BUDGET} bytes"));
        }
        let prefixes: Vec<String> =
            prefixes.into_iter().map(expand_home).collect::<Result<_, _>>()?;
        Ok(Self { folders, withhold, budget, names: LessonNames::new(&prefixes, &renames)? })
    }
}

fn expand_home(prefix: String) -> Result<String, String> {
    if !prefix.starts_with("~/") {
        return Ok(prefix);
    }
    Ok(UserPath::try_from(PathBuf::from(prefix))?.0.display().to_string())
}
