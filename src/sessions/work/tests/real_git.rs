//! Runs scripts with real bash and git, and compares the signals with what really happened.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::*;

/// A repository with one staged change, a branch that has diverged, and one that is ahead.
const SETUP: &str = r#"
git config --global user.name Test; git config --global user.email test@example.invalid
git init -q -b main repo; cd repo; mkdir d
echo a >old; echo '[main 1a2b3c4] decoy' >history; git add .; git commit -qm base
git switch -qc side; for n in 1 2; do echo $n >.s$n; git add .; git commit -qm side$n; done
git switch -q main; echo m >.m; git add .; git commit -qm second
git switch -qc ahead; git commit -qm ahead --allow-empty; git switch -q main
mkdir .git/strict; printf '#!/bin/sh\necho "lint failed" >&2; exit 1' >.git/strict/pre-commit
mkdir .git/chatty; printf '#!/bin/sh\necho 3 passed, 0 failed' >.git/chatty/pre-commit
chmod +x .git/*/pre-commit; echo b >>old; git add old
"#;

/// One script per paragraph. `CLEAN` drops the staged change, and `HOOK` turns on a hook
/// that rejects.
const SCRIPTS: &str = include_str!("scripts.txt");

fn bash(home: &Path, dir: &Path, script: &str) -> (i32, String) {
    let output = Command::new("bash")
        .args(["-c", "exec bash -c \"$0\" bash 2>&1", script])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_EDITOR", "true")])
        .env("HOME", home)
        .current_dir(dir)
        .stdin(Stdio::null())
        .output()
        .unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

/// The files in sight. Those that git checks out have names that start with a dot.
fn files(root: &Path, dir: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let path = entry.path();
        if entry.file_name().to_string_lossy().starts_with('.') {
            continue;
        } else if path.is_dir() {
            found.extend(files(root, &path));
        } else {
            let name = path.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
            found.insert(name, fs::read(path).unwrap());
        }
    }
    found
}

/// The hashes of the commits made in `repo`, by the reflogs of it and of any repository inside.
fn commits(home: &Path, repo: &Path) -> BTreeSet<String> {
    let list = "for r in . */; do git -C $r reflog --format='%H %gs' 2>/dev/null; done";
    let reflog = bash(home, repo, list).1;
    let made =
        ["commit:", "commit (initial):", "commit (merge):", "cherry-pick:", "revert:", "am:"];
    let entries = reflog.lines().filter_map(|line| line.split_once(' '));
    entries
        .filter(|(_, why)| {
            made.iter().any(|verb| why.starts_with(verb)) || why.contains("Merge made")
        })
        .map(|(hash, _)| hash.to_owned())
        .collect()
}

#[test]
fn signals_agree_with_the_repository() {
    let scratch = tempfile::tempdir().unwrap();
    let home = scratch.path();
    assert_eq!(bash(home, home, SETUP), (0, String::new()));
    let earlier = commits(home, &home.join("repo"));
    let mut wrong = Vec::new();
    for (n, case) in SCRIPTS.split("\n\n").enumerate() {
        let repo = home.join(n.to_string());
        let (prepare, script) = match case.split_once(' ') {
            Some(("CLEAN", script)) => ("git reset -q --hard", script),
            Some(("HOOK", script)) => ("git config core.hooksPath .git/strict", script),
            _ => (":", case),
        };
        assert_eq!(bash(home, home, &format!("cp -r repo {n} && cd {n} && {prepare}")).0, 0);
        let before = files(&repo, &repo);
        let (code, output) = bash(home, &repo, script);
        let mut changed = files(&repo, &repo);
        changed.retain(|name, content| before.get(name) != Some(content));
        let made = &commits(home, &repo) - &earlier;

        let (signals, unseen) = tally_one(&command(script), Outcome::Exited(code), &output);
        // A pattern stands for what git checked out, which is out of sight.
        let named = signals.file_writes.iter().filter(|file| !file.contains('*'));
        let mut hashes = signals.commits.iter().filter_map(|commit| commit.hash.as_deref());
        if unseen.is_some()
            || !named.eq(changed.keys())
            || signals.commits.len() != made.len()
            || !hashes.all(|hash| made.iter().any(|full| full.starts_with(hash)))
        {
            let (files, commits) = (signals.file_writes, signals.commits);
            wrong.push(format!("{case}\nexit {code}: {output}{files:?} {commits:?} {unseen:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
