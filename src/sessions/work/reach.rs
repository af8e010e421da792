//! How much a command can do that its arguments do not show.

use super::args::Args;
use super::{paths, programs, python};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    /// It writes no file but those that are told from its arguments, and it does not commit.
    #[default]
    Nothing,
    /// It may change any file, and it does not commit.
    Files,
    /// A script, a task or an alias may commit too.
    Commits,
}

/// Programs that may change files, and that show what was done elsewhere or earlier.
const UTILITIES: &[&str] = &[
    "chmod", "curl", "docker", "jj", "kubectl", "ln", "mv", "perl", "podman", "psql", "rm",
    "rmdir", "rsync", "screen", "sqlite3", "ssh", "tar", "tmux", "unzip", "wget", "xargs",
];
/// Tests commit only in repositories of their own.
const TEST_TASKS: &[&str] =
    &["bench", "coverage", "e2e", "nextest", "spec", "test", "tests", "unittest"];

#[rustfmt::skip]
const GIT_VIEWS: &[&str] = &[
    "add", "annotate", "blame", "branch", "cat-file", "check-attr", "check-ignore", "cherry",
    "commit", "config", "count-objects", "describe", "diff", "diff-files", "diff-index",
    "diff-tree", "fetch", "for-each-ref", "fsck", "grep", "help", "log", "ls-files", "ls-remote",
    "ls-tree", "merge-base", "merge-tree", "name-rev", "push", "range-diff", "reflog", "remote",
    "rev-list", "rev-parse", "shortlog", "show", "show-branch", "show-ref", "status",
    "symbolic-ref", "tag", "var", "verify-commit", "version", "whatchanged",
];
#[rustfmt::skip]
const GIT_CHANGES: &[&str] = &[
    "am", "apply", "archive", "bisect", "bundle", "checkout", "checkout-index", "cherry-pick",
    "clean", "clone", "commit-tree", "filter-branch", "format-patch", "gc", "hash-object", "init",
    "lfs", "merge", "mv", "notes", "prune", "pull", "read-tree", "rebase", "repack", "replace",
    "rerere", "reset", "restore", "revert", "rm", "sparse-checkout", "stash", "submodule", "switch",
    "update-index", "update-ref", "worktree", "write-tree",
];

pub fn of(program: &str, words: &[String]) -> Reach {
    match program {
        "git" => {
            let (_, rest) = Args::leading(words, programs::GIT_GLOBAL_OPTIONS);
            rest.first().map_or(Reach::Nothing, |verb| of_git(verb))
        }
        _ if UTILITIES.contains(&program) => Reach::Files,
        _ if programs::is_file_utility(program)
            || programs::is_viewer(program)
            || programs::is_checker(program) =>
        {
            Reach::Nothing
        }
        _ if runs_inline_code(program, words) => Reach::Files,
        _ if runs_tests(program, words) => Reach::Nothing,
        _ if runs_a_demo(program, words) => Reach::Files,
        _ => Reach::Commits,
    }
}

/// A verb that git does not have is an alias, or a program of the user's.
pub fn of_git(verb: &str) -> Reach {
    if GIT_VIEWS.contains(&verb) {
        Reach::Nothing
    } else if GIT_CHANGES.contains(&verb) {
        Reach::Files
    } else {
        Reach::Commits
    }
}

fn runs_inline_code(program: &str, words: &[String]) -> bool {
    let is_inline =
        |word: &String| ["-", "-c", "-e", "-p", "--eval", "--print"].contains(&word.as_str());
    (python::is_interpreter(program) || matches!(program, "node" | "bun" | "ruby"))
        && (words.is_empty() || words.iter().take(3).any(is_inline))
}

fn runs_tests(program: &str, words: &[String]) -> bool {
    let names_tests = |word: &String| {
        let task = word.split([':', '-']).next().unwrap_or_default();
        TEST_TASKS.contains(&task) || programs::is_checker(paths::program(word))
    };
    (programs::is_runner(program) || python::is_interpreter(program))
        && words.iter().take(4).any(names_tests)
}

/// Whether a script is named for trying things out, as `demo.sh` is and `test-and-ship.sh` is not.
fn runs_a_demo(program: &str, words: &[String]) -> bool {
    let is_runner = programs::is_runner(program) || python::is_interpreter(program);
    let script = words.first().filter(|_| is_runner).map_or(program, |word| paths::program(word));
    let has = |names: &[&str]| script.split(['-', '_', '.']).any(|word| names.contains(&word));
    (has(TEST_TASKS) || has(&["demo", "example", "repro", "smoke"])) && !has(&["and"])
}
