//! Reads a shell script, without running it, into the steps that it may take.

mod commands;
mod flow;
mod here_tags;
mod lower;
mod panics;
mod parse;
mod plain;
mod powershell;
mod programs;
mod recent;
mod screening;
mod tokens;
mod typed;
mod words;

use std::borrow::Cow;
use std::rc::Rc;

use super::answers::No;
use super::commits::Reset;
use super::journal::Preparation;
use super::reach::Reach;
use super::retries::Attempt;
use super::scratch::FolderFact;
use super::{gh, git, paths};
use crate::json::Json;
use crate::sessions::event::{Edit, Outcome};
pub use flow::{Known, StepResult};
use lower::Lowering;
pub use powershell::in_powershell;
pub use programs::{is_plain, is_shell};
use recent::Recent;
pub use typed::read_typed;

#[derive(Debug, Default)]
pub struct Script {
    pub steps: Vec<Step>,
    flow: Vec<flow::Op>,
    /// The lines that a terminal will echo.
    typed: Vec<String>,
}

/// One simple command.
#[derive(Debug, Default)]
pub struct Step {
    pub program: String,
    pub role: Role,
    pub no: No,
    pub reach: Reach,
    /// The paths that it chooses for the next commit.
    pub staging: Option<Preparation>,
    pub dir: Rc<str>,
    pub folders: Vec<FolderFact>,
    /// Files that the program writes.
    pub edits: Vec<Write>,
    /// What it does to the text of those, and of files that it removes.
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

#[derive(Debug, Default)]
pub enum Role {
    #[default]
    Other,
    /// A utility that does not fail without saying so.
    Plain,
    /// Prints this text.
    Echo(String),
    Patch,
    /// `apply_patch` with a text that the script does not show, or a patch for an unknown program.
    UnseenPatch,
    Commit(git::Committer),
    /// Another program, which may have git commit for it.
    Proxy {
        quiet: bool,
    },
    /// It announces commits that it has only moved.
    Rebase,
    Push,
    Reset(Reset),
    /// `git status` in its long form.
    Status,
    Log,
    Gh(gh::Request),
}

#[derive(Debug)]
pub struct Write {
    pub file: String,
    /// The path as an error message would give it.
    pub spelling: String,
    /// `file` is a pattern, or the program may have left it as it was.
    pub is_doubtful: bool,
    /// For a file that takes standard output: whether that is added to it.
    appends: Option<bool>,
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

/// `None` if the script cannot be parsed. One that cannot matter is given no steps.
pub fn read(text: &str, dir: &str, start_dir: &str, outcome: Outcome) -> Option<Rc<Script>> {
    thread_local!(static RECENT: Recent<Option<Rc<Script>>> = Recent::new());
    thread_local!(static NO_STEPS: Rc<Script> = Rc::default());
    let may_be_in_temp =
        || dir != start_dir && paths::below_temp(dir).is_some() || paths::may_name_temp(text);
    let may_show_checkout = text.contains("git ") && may_be_in_temp();
    let only_looks = Attempt::from(outcome) != Attempt::Failed
        && !may_show_checkout
        && screening::only_looks(text);
    if only_looks && screening::runs_only_viewers(text) {
        return Some(NO_STEPS.with(Rc::clone));
    }
    let script = RECENT.with(|recent| {
        recent.get(text, [dir, start_dir], || lower(text, dir, start_dir).map(Rc::new))
    });
    script.or_else(|| only_looks.then(|| NO_STEPS.with(Rc::clone)))
}

fn lower(text: &str, dir: &str, start_dir: &str) -> Option<Script> {
    let mut lowering = Lowering::new(dir);
    lowering.shell.set(words::START_DIR, start_dir);
    if text.contains("mktemp") {
        lowering.shell.set(words::TEMP_DIR, &format!("/tmp/tmp.{:x}", crate::util::hash::of(text)));
    }
    lowering.source(text);
    lowering.finish()
}

/// A script given as text or as an argument vector.
pub fn script_of(command: Json<'_>) -> Option<String> {
    if !command.is_array() {
        return command.string();
    }
    let quote = |word: Json<'_>| Some(format!("'{}'", word.str()?.replace('\'', r"'\''")));
    Some(command.items().map(quote).collect::<Option<Vec<_>>>()?.join(" "))
}

/// The script without a `bash -lc` around it, which some harnesses add and others do not.
pub fn unwrapped(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    let first = text.split(' ').next().unwrap_or_default();
    let is_wrapper = is_shell(paths::name(first))
        || text
            .get(..text.floor_char_boundary(80))
            .is_some_and(|head| head.contains("pwsh") || head.contains("powershell"));
    match is_wrapper.then(|| parse::sole_command(text)).flatten().as_deref() {
        Some([shell, flags @ .., script])
            if is_shell(paths::program(shell))
                && !flags.is_empty()
                && flags.iter().all(|f| super::args::among(f, "-c -l -lc --login")) =>
        {
            script.trim().to_owned().into()
        }
        Some([shell, words @ ..]) => {
            powershell::script(paths::program(shell), words).map_or(text.into(), Into::into)
        }
        _ => text.into(),
    }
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
    #[inline]
    pub fn was_typed(&self, line: &str) -> bool {
        self.typed
            .iter()
            .filter_map(|typed| line.strip_suffix(typed.as_str()))
            .any(|prompt| prompt.is_empty() || prompt.trim_end().ends_with(['$', '#', '%', '>']))
    }
}

impl Write {
    fn new(dir: &str, spelling: String) -> Option<Self> {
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
                !super::args::among(&self.program, "sleep true false test [ ")
            }
            _ => super::args::among(&self.program, "cat printf sed echo") && self.echo().is_none(),
        };
        prints && !self.program.is_empty() && !self.filters && self.stdout != Stdout::Lost
    }
}
