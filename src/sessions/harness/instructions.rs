//! How a harness takes extra instructions for one run, apart from its prompt. There its own
//! matchers of lessons do not read them, and the operator's instructions stay as they are.

use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::options::Options;

/// Returns `None` if the lessons must go into the prompt after all.
pub type Channel = fn(&Instructions<'_>) -> Option<Delivery>;

pub struct GivenLesson {
    pub path: String,
    pub body: String,
}

/// The lessons for a run that is about to start.
pub struct Instructions<'a> {
    pub lessons: &'a [GivenLesson],
    pub options: Options<'a>,
    /// The folder that the operator named for the run.
    pub dir: &'a Path,
    /// An empty folder that lasts as long as the run.
    pub scratch: &'a Path,
    pub environment: &'a Environment<'a>,
    /// Returns a file's text, if it can be read.
    pub read: &'a dyn Fn(&Path) -> Option<String>,
}

/// The changes to a command that deliver the lessons.
#[derive(Default)]
pub struct Delivery {
    /// Words that take the place of those at these positions.
    pub replacements: Vec<(usize, String)>,
    /// Options that follow the operator's own.
    pub options: Vec<String>,
    pub variable: Option<(&'static str, String)>,
    /// A file to write, with its text.
    pub file: Option<(PathBuf, String)>,
    /// The log will name each lesson that reaches the model.
    pub is_logged: bool,
}

impl Instructions<'_> {
    pub fn text(&self) -> String {
        GivenLesson::join(self.lessons)
    }

    /// The list in a variable, with the scratch folder at its end.
    pub fn list_with_scratch(&self, name: &'static str, separator: &str) -> (&'static str, String) {
        let folders = self.environment.folder(name).into_iter().chain([self.scratch.to_owned()]);
        (name, Vec::from_iter(folders.map(|it| it.display().to_string())).join(separator))
    }
}

impl GivenLesson {
    pub fn join(lessons: &[Self]) -> String {
        Vec::from_iter(lessons.iter().map(Self::text)).join("\n\n")
    }

    fn text(&self) -> String {
        match self.path.strip_suffix("SKILL.md") {
            Some(folder) => {
                format!("<lesson>\nIts files are in {folder}\n\n{}\n</lesson>", self.body)
            }
            None => format!("<lesson>\n{}\n</lesson>", self.body),
        }
    }
}
