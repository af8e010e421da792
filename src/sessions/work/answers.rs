//! The commands whose failing status is an answer: questions, tests, builds and linters.

use super::args::Args;
use super::{paths, programs, python};

/// The failing exit statuses that are a command's answer and not an error, as 1 is for `grep`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AnswerStatus {
    /// Every failing status is an error.
    #[default]
    Never,
    OneOf(&'static [i32]),
    Any,
}

impl AnswerStatus {
    pub const ONE: Self = Self::OneOf(&[1]);

    /// Whether `status` may be an answer. It is `None` where the harness logs none.
    pub fn includes(self, status: Option<i32>) -> bool {
        match (self, status) {
            // The shell could not find or start the program.
            (Self::Never, _) | (_, Some(126 | 127)) => false,
            (Self::OneOf(statuses), Some(status)) => statuses.contains(&status),
            _ => true,
        }
    }
}

#[rustfmt::skip]
const QUESTIONS: &[&str] = &[
    "grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "find", "diff", "cmp", "test", "[",
    "which", "command", "type", "hash", "pgrep", "pidof", "lsof", "Select-String", "findstr",
    "where",
];
#[rustfmt::skip]
/// Words in the names of tasks and scripts that check something.
const TASKS: &[&str] = &[
    "analyze", "audit", "build", "check", "checks", "ci", "clippy", "compile", "coverage",
    "doctest", "e2e", "fmt", "format", "lint", "nextest", "outdated", "spec", "test", "tests",
    "typecheck", "unittest", "validate", "verify", "vet",
];

pub fn of(program: &str, words: &[String]) -> AnswerStatus {
    match program {
        "git" => of_git(words),
        _ if programs::is_file_utility(program) => AnswerStatus::Never,
        _ if QUESTIONS.contains(&program) => AnswerStatus::ONE,
        _ => by_arguments(program, words),
    }
}

fn by_arguments(program: &str, words: &[String]) -> AnswerStatus {
    let args = Args::parse(
        words,
        &[
            "-C",
            "-f",
            "-j",
            "--prefix",
            "--filter",
            "-F",
            "--cwd",
            "--dir",
            "--workspace",
            "-w",
            "--manifest-path",
        ],
    );
    let operands = &args.operands[..];
    match (program, operands) {
        ("jq", _) if args.has(&["-e", "--exit-status"]) => AnswerStatus::OneOf(&[1, 4]),
        ("nc", _) if args.has(&["-z"]) => AnswerStatus::ONE,
        ("xargs", _)
            if operands
                .iter()
                .any(|word| QUESTIONS.contains(word) || programs::is_checker(word)) =>
        {
            AnswerStatus::OneOf(&[1, 123])
        }
        ("systemctl", [verb, ..]) if verb.starts_with("is-") || *verb == "status" => {
            AnswerStatus::Any
        }
        ("gh", ["pr", "checks", ..]) => AnswerStatus::OneOf(&[1, 8]),
        ("gh", ["auth", "status", ..]) => AnswerStatus::ONE,
        ("gh", ["run", ..]) if args.has(&["--exit-status"]) => AnswerStatus::ONE,
        ("make" | "gmake" | "just", []) => AnswerStatus::Any,
        ("node", _) if args.has(&["--test", "--check"]) => AnswerStatus::Any,
        // These install, whatever follows.
        ("npm", ["ci", ..]) | (_, ["install" | "add" | "get" | "remove", ..]) => {
            AnswerStatus::Never
        }
        ("docker", [verb, ..])
            if !matches!(*verb, "build" | "buildx" | "compose" | "run" | "exec") =>
        {
            AnswerStatus::Never
        }
        _ if programs::is_runner(program) || python::is_interpreter(program) => {
            let named = operands.iter().take(3).any(|word| names_a_check(word));
            if named { AnswerStatus::Any } else { AnswerStatus::Never }
        }
        _ if names_a_check(program) => AnswerStatus::Any,
        _ => AnswerStatus::Never,
    }
}

fn of_git(words: &[String]) -> AnswerStatus {
    let args = Args::parse(words, &["-C", "-c", "--git-dir", "--work-tree"]);
    match args.operands.first().copied().unwrap_or_default() {
        "diff" | "diff-index" | "diff-files" | "diff-tree" | "ls-remote" => {
            AnswerStatus::OneOf(&[1, 2])
        }
        "grep" | "check-ignore" | "merge-base" | "merge-tree" | "show-ref" | "ls-files"
        | "cat-file" => AnswerStatus::ONE,
        "config" if args.operands.len() <= 2 || args.operands[1] == "get" => AnswerStatus::ONE,
        "rev-parse" | "symbolic-ref" if args.has(&["-q", "--quiet"]) => AnswerStatus::ONE,
        "rev-parse" if args.has(&["--verify", "--is-inside-work-tree"]) => {
            AnswerStatus::OneOf(&[128])
        }
        "apply" if args.has(&["--check"]) => AnswerStatus::ONE,
        _ => AnswerStatus::Never,
    }
}

/// Whether the word names a check, as `pytest`, `test:unit` and `scripts/run-tests.sh` do.
fn names_a_check(word: &str) -> bool {
    let name = paths::program(word);
    !name.contains(char::is_whitespace)
        && (programs::is_checker(name.split('@').next().unwrap_or(name))
            || name.split(|c: char| !c.is_ascii_alphanumeric()).any(|part| TASKS.contains(&part)))
}
