//! The commands whose failing status is an answer: questions, tests, builds and linters.

use super::args::{Args, among};
use super::{paths, python, shell};

/// The statuses by which a command says no.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum No {
    #[default]
    Never,
    Status(&'static [i32]),
    AnyStatus,
}

impl No {
    pub const ONE: Self = Self::Status(&[1]);

    /// `status` is `None` where the harness logs none.
    pub fn may_be(self, status: Option<i32>) -> bool {
        match (self, status) {
            // The shell could not find or start the program.
            (Self::Never, _) | (_, Some(126 | 127)) => false,
            (Self::Status(statuses), Some(status)) => statuses.contains(&status),
            _ => true,
        }
    }
}

const QUESTIONS: &str = "grep egrep fgrep zgrep rg ag ack find diff cmp test [ which command type \
    hash pgrep pidof lsof Select-String findstr where";
const CHECKERS: &str = "actionlint ansible-lint ava bandit basedpyright bats bazel biome black c++ cc \
    clang clang++ clang-format clang-tidy cmake cppcheck ctest cypress detekt dprint eslint flake8 g++ gcc \
    gofmt goimports golangci-lint gotestsum govulncheck gradle gradlew hadolint isort javac jest knip kotlinc \
    ktlint markdownlint meson mocha msbuild mvn mvnw mypy ninja nox oxlint pest phpstan phpunit playwright \
    pre-commit prek prettier psalm py_compile compileall pylint pyright pytest rspec rubocop ruff rustc rustfmt \
    semgrep shellcheck shfmt staticcheck stylelint swiftc swiftlint tflint tox tsc tsgo ty vitest webpack \
    xcodebuild yamllint";
/// Programs that run the task or script which their first operands name.
const RUNNERS: &str = "bash buf bun bundle bunx cabal cargo composer dart deno docker dotnet flutter gmake \
    go helm just lake lein mage make mise mix nix node npm npx nx php pixi pnpm pnpx poe rails rake rtk ruby sbt \
    sh stack swift task terraform tsx turbo uvx yarn zig";
const TASKS: &str = "analyze audit build check checks ci clippy compile coverage doctest e2e fmt format \
    lint nextest outdated spec test tests typecheck unittest validate verify vet";

pub fn is_checker(program: &str) -> bool {
    among(program, CHECKERS)
}

pub fn is_runner(program: &str) -> bool {
    among(program, RUNNERS)
}

pub fn of(program: &str, words: &[String]) -> No {
    match program {
        "git" => of_git(words),
        _ if shell::is_plain(program) => No::Never,
        _ if among(program, QUESTIONS) => No::ONE,
        _ => by_arguments(program, words),
    }
}

fn by_arguments(program: &str, words: &[String]) -> No {
    let args = Args::parse(
        words,
        "-C -f -j --prefix --filter -F --cwd --dir --workspace -w --manifest-path",
    );
    let operands = &args.operands[..];
    match (program, operands) {
        ("jq", _) if args.has("-e --exit-status") => No::Status(&[1, 4]),
        ("nc", _) if args.has("-z") => No::ONE,
        ("xargs", _)
            if operands.iter().any(|word| among(word, QUESTIONS) || among(word, CHECKERS)) =>
        {
            No::Status(&[1, 123])
        }
        ("systemctl", [verb, ..]) if verb.starts_with("is-") || *verb == "status" => No::AnyStatus,
        ("gh", ["pr", "checks", ..]) => No::Status(&[1, 8]),
        ("gh", ["auth", "status", ..]) => No::ONE,
        ("gh", ["run", ..]) if args.has("--exit-status") => No::ONE,
        ("make" | "gmake" | "just", []) => No::AnyStatus,
        ("node", _) if args.has("--test --check") => No::AnyStatus,
        // These install, whatever follows.
        ("npm", ["ci", ..]) | (_, ["install" | "add" | "get" | "remove", ..]) => No::Never,
        ("docker", [verb, ..]) if !among(verb, "build buildx compose run exec") => No::Never,
        _ if among(program, RUNNERS) || python::is_interpreter(program) => {
            let named = operands.iter().take(3).any(|word| names_a_check(word));
            if named { No::AnyStatus } else { No::Never }
        }
        _ if names_a_check(program) => No::AnyStatus,
        _ => No::Never,
    }
}

fn of_git(words: &[String]) -> No {
    let args = Args::parse(words, "-C -c --git-dir --work-tree");
    match args.operands.first().copied().unwrap_or_default() {
        "diff" | "diff-index" | "diff-files" | "diff-tree" | "ls-remote" => No::Status(&[1, 2]),
        "grep" | "check-ignore" | "merge-base" | "merge-tree" | "show-ref" | "ls-files"
        | "cat-file" => No::ONE,
        "config" if args.operands.len() <= 2 || args.operands[1] == "get" => No::ONE,
        "rev-parse" | "symbolic-ref" if args.has("-q --quiet") => No::ONE,
        "rev-parse" if args.has("--verify --is-inside-work-tree") => No::Status(&[128]),
        "apply" if args.has("--check") => No::ONE,
        _ => No::Never,
    }
}

/// As `pytest`, `test:unit` and `scripts/run-tests.sh` do.
fn names_a_check(word: &str) -> bool {
    let name = paths::program(word);
    !name.contains(char::is_whitespace)
        && (among(name.split('@').next().unwrap_or(name), CHECKERS)
            || name.split(|c: char| !c.is_ascii_alphanumeric()).any(|part| among(part, TASKS)))
}
