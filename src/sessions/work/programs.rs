//! What is known of a program from its name alone.

/// The options that take a value and come before git's subcommand.
pub const GIT_GLOBAL_OPTIONS: &[&str] =
    &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

pub fn is_shell(program: &str) -> bool {
    matches!(program, "bash" | "sh" | "zsh" | "dash" | "ksh" | "ash")
}

/// Whether the program prints `name: reason` whenever it fails.
#[rustfmt::skip]
pub fn is_file_utility(program: &str) -> bool {
    matches!(
        program,
        "cat" | "cd" | "pushd" | "popd" | "chmod" | "cp" | "dd" | "echo" | "printf" | "install"
        | "ln" | "ls" | "mkdir" | "mv" | "pwd" | "rm" | "sed" | "tee" | "touch" | "head" | "tail"
    )
}

/// Whether the program only shows things, which may be the log of somebody's commit.
#[rustfmt::skip]
pub fn is_viewer(program: &str) -> bool {
    matches!(
        program,
        "[" | "ack" | "ag" | "awk" | "base64" | "basename" | "bat" | "cmp" | "column" | "comm"
        | "command" | "cut" | "date" | "df" | "diff" | "dirname" | "du" | "egrep" | "fd" | "fgrep"
        | "file" | "find" | "gh" | "glab" | "grep" | "hostname" | "id" | "journalctl" | "jq"
        | "less" | "lsof" | "more" | "nl" | "od" | "paste" | "pgrep" | "printenv" | "ps" | "read"
        | "readlink" | "realpath" | "rg" | "seq" | "sleep" | "sort" | "stat" | "strings" | "tac"
        | "test" | "tr" | "tree" | "type" | "uname" | "uniq" | "wait" | "wc" | "which" | "whoami"
        | "xxd" | "yes" | "yq" | "zcat" | "zgrep" | "Get-ChildItem" | "Get-Content"
        | "Select-Object" | "Select-String" | "Set-Location"
    )
}

/// Whether it is one of PowerShell's cmdlets that handle output, and set no exit status.
pub fn keeps_status(program: &str) -> bool {
    const VERBS: &[&str] = &[
        "convertfrom",
        "convertto",
        "foreach",
        "format",
        "group",
        "measure",
        "out",
        "pop",
        "select",
        "sort",
        "tee",
        "where",
        "write",
    ];
    const NOUNS: &[&str] = &[
        "file", "host", "json", "list", "location", "null", "object", "output", "string", "table",
    ];
    let name = program.to_ascii_lowercase();
    name.split_once('-').is_some_and(|(verb, noun)| VERBS.contains(&verb) && NOUNS.contains(&noun))
}

/// Whether the program is a test runner, a compiler, a linter or a formatter.
#[rustfmt::skip]
pub fn is_checker(program: &str) -> bool {
    matches!(
        program,
        "actionlint" | "ansible-lint" | "ava" | "bandit" | "basedpyright" | "bats" | "bazel"
        | "biome" | "black" | "c++" | "cc" | "clang" | "clang++" | "clang-format" | "clang-tidy"
        | "cmake" | "cppcheck" | "ctest" | "cypress" | "detekt" | "dprint" | "eslint" | "flake8"
        | "g++" | "gcc" | "gofmt" | "goimports" | "golangci-lint" | "gotestsum" | "govulncheck"
        | "gradle" | "gradlew" | "hadolint" | "isort" | "javac" | "jest" | "knip" | "kotlinc"
        | "ktlint" | "markdownlint" | "meson" | "mocha" | "msbuild" | "mvn" | "mvnw" | "mypy"
        | "ninja" | "nox" | "oxlint" | "pest" | "phpstan" | "phpunit" | "playwright" | "pre-commit"
        | "prek" | "prettier" | "psalm" | "py_compile" | "compileall" | "pylint" | "pyright"
        | "pytest" | "rspec" | "rubocop" | "ruff" | "rustc" | "rustfmt" | "semgrep" | "shellcheck"
        | "shfmt" | "staticcheck" | "stylelint" | "swiftc" | "swiftlint" | "tflint" | "tox" | "tsc"
        | "tsgo" | "ty" | "vitest" | "webpack" | "xcodebuild" | "yamllint"
    )
}

/// Whether the program runs the task or script that its first operands name.
#[rustfmt::skip]
pub fn is_runner(program: &str) -> bool {
    matches!(
        program,
        "bash" | "buf" | "bun" | "bundle" | "bunx" | "cabal" | "cargo" | "composer" | "dart"
        | "deno" | "docker" | "dotnet" | "flutter" | "gmake" | "go" | "helm" | "just" | "lake"
        | "lein" | "mage" | "make" | "mise" | "mix" | "nix" | "node" | "npm" | "npx" | "nx" | "php"
        | "pixi" | "pnpm" | "pnpx" | "poe" | "rails" | "rake" | "rtk" | "ruby" | "sbt" | "sh"
        | "stack" | "swift" | "task" | "terraform" | "tsx" | "turbo" | "uvx" | "yarn" | "zig"
    )
}
