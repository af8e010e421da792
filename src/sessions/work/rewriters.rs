//! The files that formatters, fixers and inline JavaScript may have changed.

use super::args::Args;
use super::paths::{self, UNKNOWN};
use super::{programs, python};

/// Programs that rewrite files unless they are told only to check them.
const FORMATTERS: &[&str] =
    &["black", "isort", "oxfmt", "pint", "pyupgrade", "rustfmt", "stylua", "swiftformat"];
/// Programs that rewrite files when they are given one of these options.
const SWITCHED: &[(&[&str], &[&str])] = &[
    (
        &["codespell", "gofmt", "gofumpt", "goimports", "prettier", "shfmt", "typos"],
        &["-w", "--write-changes"],
    ),
    (&["autoflake", "autopep8", "clang-format", "yapf"], &["-i", "--in-place"]),
    (&["rubocop"], &["-a", "-A", "--autocorrect", "--autocorrect-all"]),
    (&["ast-grep", "sg"], &["-U", "--update-all"]),
];
/// The options that mean the same to every program.
const WRITING: &[&str] = &["--fix", "--fix-only", "--write"];
#[rustfmt::skip]
const CHECKING: &[&str] = &[
    "-h", "--help", "--version", "--check", "--check-only", "-check", "--diff", "--dry-run",
    "--verify-no-changes", "--stdin-filepath",
];
#[rustfmt::skip]
const VALUED: &[&str] = &[
    "-C", "-F", "-p", "--config", "--cwd", "--dir", "--edition", "--exclude", "--ext", "--filter",
    "--ignore-path", "--line-length", "--manifest-path", "--package", "--prefix", "--select",
];

/// The paths as the command spells them. A folder stands for any file in it.
pub fn rewritten(program: &str, words: &[String], stdin: &str) -> Vec<String> {
    if matches!(program, "git" | "docker")
        || programs::is_file_utility(program)
        || programs::is_viewer(program)
    {
        return Vec::new();
    }
    if matches!(program, "node" | "bun") && writes_from_javascript(words, stdin) {
        return vec![UNKNOWN.into()];
    }
    let args = Args::parse(words, VALUED);
    let (tool, operands) = without_runner(program, &args.operands);
    let is_switched_on =
        |(tools, options): &(&[&str], &[&str])| tools.contains(&tool) && args.has(options);
    let has_verb = programs::is_checker(tool)
        && operands.first().is_some_and(|verb| matches!(*verb, "fmt" | "format" | "fix"));
    let rewrites = FORMATTERS.contains(&tool)
        || SWITCHED.iter().any(is_switched_on)
        || args.has(WRITING)
        || has_verb
        || is_named_for_rewriting(tool);
    if !rewrites || args.has(CHECKING) || words.iter().any(|word| word == "--check") {
        return Vec::new();
    }
    let mut files: Vec<String> = operands.iter().filter_map(|word| files_at(word)).collect();
    if files.is_empty() {
        files.push(UNKNOWN.into());
    }
    files
}

/// The tool, task or script that `npx`, `make` or the like is to run, and its own operands.
fn without_runner<'a>(program: &'a str, operands: &'a [&'a str]) -> (&'a str, &'a [&'a str]) {
    if !programs::is_runner(program) && !python::is_interpreter(program) {
        return (program, operands);
    }
    match operands {
        ["run" | "exec" | "dlx" | "x", tool, rest @ ..] | [tool, rest @ ..] => {
            (paths::program(tool), rest)
        }
        [] => (program, operands),
    }
}

/// Whether the name is like `fmt`, `lint:fix` or `fix_imports.py`, and unlike `format:check`.
fn is_named_for_rewriting(name: &str) -> bool {
    let has = |words: &[&str]| name.split(['-', '_', '.', ':']).any(|word| words.contains(&word));
    has(&["fmt", "format", "fix", "autofix", "codemod"])
        && !has(&["check", "verify", "test", "tests", "spec", "clang"])
        && !name.contains(char::is_whitespace)
}

/// The file or the pattern that an operand stands for, if it looks like a path.
fn files_at(operand: &str) -> Option<String> {
    let path = operand.trim_end_matches("...");
    let has_extension = paths::name(path).trim_start_matches('.').contains('.');
    if path.starts_with('-') || path.contains(char::is_whitespace) {
        None
    } else if has_extension || !paths::is_known(path) {
        Some(path.to_owned())
    } else {
        path.contains('/').then(|| format!("{path}/{UNKNOWN}"))
    }
}

/// Code that names a temporary folder is taken to write there.
fn writes_from_javascript(words: &[String], stdin: &str) -> bool {
    let args = Args::parse(words, &["-e", "--eval"]);
    let code = args.value(&["-e", "--eval"]).unwrap_or(stdin);
    ["writeFile", "appendFile", "Bun.write("].iter().any(|call| code.contains(call))
        && !paths::may_name_temp(code)
}
