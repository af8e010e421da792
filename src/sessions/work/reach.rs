//! How much a command can do that its arguments do not show.

use super::args::{Args, among};
use super::{answers, paths, python, shell};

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

/// Programs that only show things, which may be the log of somebody's commit.
const VIEWERS: &str = "[ ack ag awk base64 basename bat cmp column comm command cut date df diff \
    dirname du egrep fd fgrep file find gh glab grep hostname id journalctl jq less lsof more nl \
    od paste pgrep printenv ps read readlink realpath rg seq sleep sort stat strings tac test tr \
    tree type uname uniq wait wc which whoami xxd yes yq zcat zgrep Get-ChildItem Get-Content \
    Select-Object Select-String Set-Location";
/// Programs that may change files, and that show what was done elsewhere or earlier.
const UTILITIES: &str = "chmod curl docker jj kubectl ln mv perl podman psql rm rmdir rsync screen \
    sqlite3 ssh tar tmux unzip wget xargs";
/// Tests commit only in repositories of their own.
const TEST_TASKS: &str = "bench coverage e2e nextest spec test tests unittest";

const GIT_VIEWS: &str = "add annotate blame branch cat-file check-attr check-ignore cherry commit \
    config count-objects describe diff diff-files diff-index diff-tree fetch for-each-ref fsck \
    grep help log ls-files ls-remote ls-tree merge-base merge-tree name-rev push range-diff \
    reflog remote rev-list rev-parse shortlog show show-branch show-ref status symbolic-ref tag \
    var verify-commit version whatchanged";
const GIT_CHANGES: &str = "am apply archive bisect bundle checkout checkout-index cherry-pick \
    clean clone commit-tree filter-branch format-patch gc hash-object init lfs merge mv notes \
    prune pull read-tree rebase repack replace rerere reset restore revert rm sparse-checkout \
    stash submodule switch update-index update-ref worktree write-tree";

pub fn of(program: &str, words: &[String]) -> Reach {
    match program {
        "git" => {
            let (_, rest) = Args::leading(words, super::git::GLOBAL);
            rest.first().map_or(Reach::Nothing, |verb| of_git(verb))
        }
        _ if among(program, UTILITIES) => Reach::Files,
        _ if shell::is_plain(program) || is_viewer(program) || answers::is_checker(program) => {
            Reach::Nothing
        }
        _ if runs_inline_code(program, words) => Reach::Files,
        _ if runs_tests(program, words) => Reach::Nothing,
        _ if runs_a_trial(program, words) => Reach::Files,
        _ => Reach::Commits,
    }
}

/// A verb that git does not have is an alias, or a program of the user's.
pub fn of_git(verb: &str) -> Reach {
    if among(verb, GIT_VIEWS) {
        Reach::Nothing
    } else if among(verb, GIT_CHANGES) {
        Reach::Files
    } else {
        Reach::Commits
    }
}

pub fn is_viewer(program: &str) -> bool {
    among(program, VIEWERS)
}

fn runs_inline_code(program: &str, words: &[String]) -> bool {
    let is_inline = |word: &String| among(word, "- -c -e -p --eval --print");
    (python::is_interpreter(program) || among(program, "node bun ruby"))
        && (words.is_empty() || words.iter().take(3).any(is_inline))
}

fn runs_tests(program: &str, words: &[String]) -> bool {
    let names_tests = |word: &String| {
        let task = word.split([':', '-']).next().unwrap_or_default();
        among(task, TEST_TASKS) || answers::is_checker(paths::program(word))
    };
    (answers::is_runner(program) || python::is_interpreter(program))
        && words.iter().take(4).any(names_tests)
}

/// Whether a script is named for trying things out, as `demo.sh` is and `test-and-ship.sh` is not.
fn runs_a_trial(program: &str, words: &[String]) -> bool {
    let is_runner = answers::is_runner(program) || python::is_interpreter(program);
    let script = words.first().filter(|_| is_runner).map_or(program, |word| paths::program(word));
    let has = |names| script.split(['-', '_', '.']).any(|word| among(word, names));
    (has(TEST_TASKS) || has("demo example repro smoke")) && !has("and")
}
