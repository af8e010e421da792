//! A script as a list of simple commands, and the control flow between them.

use std::rc::Rc;

use super::flow::{self, Known, StepResult};
use crate::sessions::event::{Edit, Outcome};
use crate::sessions::work::answers::AnswerStatus;
use crate::sessions::work::journal::Preparation;
use crate::sessions::work::paths;
use crate::sessions::work::reach::Reach;
use crate::sessions::work::role::Role;
use crate::sessions::work::scratch::FolderFact;

#[derive(Debug, Default)]
pub struct Script {
    pub steps: Vec<Step>,
    pub(super) flow: Vec<flow::Op>,
    /// The lines that a terminal will echo.
    pub(super) typed: Vec<String>,
}

/// One simple command.
#[derive(Debug, Default)]
pub struct Step {
    pub program: String,
    pub role: Role,
    pub answer_status: AnswerStatus,
    pub reach: Reach,
    /// The paths that it chooses for the next commit.
    pub staging: Option<Preparation>,
    pub dir: Rc<str>,
    pub folders: Vec<FolderFact>,
    /// Files that the program writes.
    pub edits: Vec<Write>,
    /// What it does to the text of the files that it writes or removes.
    pub changes: Vec<Edit>,
    /// Files that the shell opens for it.
    pub redirects: Vec<Write>,
    pub stdout: Stdout,
    pub stderr_lost: bool,
    /// It reads from a pipe.
    pub filters: bool,
    /// It is in a loop of unknown length.
    pub repeats: bool,
    /// A `git log` comes later in the script.
    pub precedes_log: bool,
}

#[derive(Debug)]
pub struct Write {
    pub file: String,
    /// The path as an error message would give it.
    pub spelling: String,
    /// `file` is a pattern, or the program may have left it as it was.
    pub is_doubtful: bool,
    /// For a file that takes standard output: whether that is added to it.
    pub(super) appends: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stdout {
    #[default]
    Shown,
    /// Piped through programs that keep at least its end, like `tail`.
    Tailed,
    /// Piped through any other program.
    Filtered,
    Lost,
}

impl Script {
    /// What can have become of each step, given how the script ended and what is `known` of them.
    /// `None` if these contradict each other.
    pub fn results(&self, outcome: Outcome, known: &[Known]) -> Option<Vec<StepResult>> {
        flow::results(&self.flow, outcome, known)
    }

    /// The files that the script hands to `apply_patch`.
    pub fn patched(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().filter(|step| matches!(step.role, Role::Patch)).flat_map(Step::files)
    }

    /// Whether a line of output is only the terminal's echo of the script, after some prompt.
    pub fn was_typed(&self, line: &str) -> bool {
        self.typed
            .iter()
            .filter_map(|typed| line.strip_suffix(typed.as_str()))
            .any(|prompt| prompt.is_empty() || prompt.trim_end().ends_with(['$', '#', '%', '>']))
    }
}

impl Write {
    pub(super) fn new(dir: &str, spelling: String) -> Option<Self> {
        let named = paths::file(dir, &spelling);
        let is_doubtful = named.is_none();
        let file = named.or_else(|| paths::pattern(dir, &spelling))?;
        Some(Self { file, spelling, is_doubtful, appends: None })
    }
}

impl Step {
    pub fn writes(&self) -> impl Iterator<Item = &Write> {
        self.edits.iter().chain(&self.redirects)
    }

    /// The files that it surely writes if it succeeds.
    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.writes().filter(|write| !write.is_doubtful).map(|write| &write.file)
    }

    pub fn can_deliver(&self) -> bool {
        matches!(self.role, Role::Commit(_) | Role::Proxy { .. } | Role::Gh(_) | Role::UnseenPatch)
    }

    /// The line that this step puts in the output if it runs.
    pub fn echo(&self) -> Option<&str> {
        match &self.role {
            Role::Echo(text) if self.stdout == Stdout::Shown => {
                let verbatim =
                    !text.is_empty() && !text.starts_with('-') && !text.contains(['\\', '\n']);
                verbatim.then_some(text)
            }
            _ => None,
        }
    }

    /// Whether it can print lines that pass for git's or gh's.
    pub fn may_print_anything(&self) -> bool {
        let prints = match self.role {
            Role::Other | Role::Proxy { .. } | Role::Rebase | Role::Log => {
                !matches!(self.program.as_str(), "sleep" | "true" | "false" | "test" | "[")
            }
            _ => {
                matches!(self.program.as_str(), "cat" | "printf" | "sed" | "echo")
                    && self.echo().is_none()
            }
        };
        prints && !self.program.is_empty() && !self.filters && self.stdout != Stdout::Lost
    }
}
