//! Runs the `git` program for the launcher's own needs.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, ensure};

/// A launch from a hook or an alias inherits these, and they would lead git to the operator's
/// checkout from any folder.
const REPOSITORY_VARIABLES: [&str; 12] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Nothing that the operator set up for their own commits may keep work from being saved.
const SETTINGS: [&str; 4] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "submodule.recurse=false",
];

pub(super) struct Git {
    dir: PathBuf,
    git_dir: Option<PathBuf>,
}

impl Git {
    /// For the repository that git finds from `dir`.
    pub fn around(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), git_dir: None }
    }

    /// Git does not search, so a worktree that has lost its `.git` cannot lead to another repository.
    pub fn in_worktree(root: &Path, git_dir: &Path) -> Self {
        Self { dir: root.to_owned(), git_dir: Some(git_dir.to_owned()) }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        forget_repository(&mut command);
        command.current_dir(&self.dir).env("GIT_TERMINAL_PROMPT", "0");
        if let Some(git_dir) = &self.git_dir {
            command.env("GIT_DIR", git_dir).env("GIT_WORK_TREE", &self.dir);
        }
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        command.args(arguments);
        command
    }

    /// Returns the standard output of a command that must succeed.
    pub fn run(&self, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
        run(&mut self.command(arguments), &[])
    }

    /// As [`Self::run`], for a command that prints one line of text.
    pub fn line(&self, arguments: &[&str]) -> anyhow::Result<String> {
        self.run(arguments).map(|printed| line_of(&printed))
    }

    /// The hash of the object that each revision names, if it names one.
    pub fn resolve<const N: usize>(
        &self,
        revisions: [&str; N],
    ) -> anyhow::Result<[Option<String>; N]> {
        let input = revisions.join("\n") + "\n";
        let mut command = self.command(&["cat-file", "--batch-check=%(objectname)"]);
        let printed = line_of(&run(&mut command, input.as_bytes())?);
        let is_hash = |line: &&str| line.bytes().all(|byte| byte.is_ascii_hexdigit());
        let mut lines = printed.lines();
        Ok(std::array::from_fn(|_| lines.next().filter(is_hash).map(str::to_owned)))
    }
}

/// Has git, in this command and all that it starts, find its repository from its folder.
pub(super) fn forget_repository(command: &mut Command) {
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
}

/// Returns the standard output of a command that must succeed.
pub(super) fn run(command: &mut Command, input: &[u8]) -> anyhow::Result<Vec<u8>> {
    stdout_of(output(command, input)?)
}

/// Git has a process group of its own, so that a Ctrl-C does not stop it halfway.
pub(super) fn output(command: &mut Command, input: &[u8]) -> anyhow::Result<Output> {
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start git")?;
    let pipe = child.stdin.take();
    std::thread::scope(|scope| {
        if let Some(mut pipe) = pipe.filter(|_| !input.is_empty()) {
            // If git stops reading, its exit status says why.
            scope.spawn(move || pipe.write_all(input));
        }
        child.wait_with_output().context("cannot wait for git")
    })
}

pub(super) fn stdout_of(output: Output) -> anyhow::Result<Vec<u8>> {
    let complaint = String::from_utf8_lossy(&output.stderr);
    let cause = complaint.lines().find_map(|line| line.strip_prefix("fatal: "));
    let cause = cause.or(complaint.lines().next_back());
    ensure!(output.status.success(), "git: {}", cause.unwrap_or(&output.status.to_string()));
    Ok(output.stdout)
}

pub(super) fn line_of(printed: &[u8]) -> String {
    String::from_utf8_lossy(printed).trim_end().to_owned()
}
