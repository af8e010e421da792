//! Guesses the command that tests a project, from the files at its top.

use std::path::Path;

use serde_json::Value;

use crate::repository::worktree_root;
use crate::util::files;

/// Each file, with the check that it suggests. The first that is there wins.
const BY_FILE: [(&str, &str); 13] = [
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("uv.lock", "uv run pytest"),
    ("poetry.lock", "poetry install && poetry run pytest"),
    ("pyproject.toml", "python3 -m pytest"),
    ("pytest.ini", "python3 -m pytest"),
    ("setup.py", "python3 -m pytest"),
    ("tox.ini", "tox"),
    ("gradlew", "./gradlew test"),
    ("pom.xml", "mvn test"),
    ("mix.exs", "mix deps.get && mix test"),
    ("Rakefile", "bundle exec rake test"),
    ("Package.swift", "swift test"),
];
/// A new worktree has no `node_modules`, so these install first.
const BY_LOCK_FILE: [(&str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile && pnpm test"),
    ("yarn.lock", "yarn install && yarn test"),
    ("bun.lock", "bun install && bun run test"),
    ("package-lock.json", "npm ci && npm test"),
];

/// Looks in `dir`, and then above it as far as the top of its repository.
pub fn of(dir: &Path) -> Option<&'static str> {
    let top = worktree_root(dir).unwrap_or(dir);
    let mut folders = dir.ancestors().take_while(|folder| folder.starts_with(top));
    folders.find_map(|it| make(it).or_else(|| node(it)).or_else(|| first_present(&BY_FILE, it)))
}

fn first_present(checks: &[(&str, &'static str)], folder: &Path) -> Option<&'static str> {
    checks.iter().find(|(file, _)| folder.join(file).is_file()).map(|&(_, check)| check)
}

fn make(folder: &Path) -> Option<&'static str> {
    let text = files::read(&folder.join("Makefile")).ok()?;
    text.lines().any(|line| line.starts_with("test:")).then_some("make test")
}

fn node(folder: &Path) -> Option<&'static str> {
    let text = files::read(&folder.join("package.json")).ok()?;
    let package: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    // `npm init` writes a script that only complains.
    package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
    first_present(&BY_LOCK_FILE, folder).or(Some("npm install && npm test"))
}
