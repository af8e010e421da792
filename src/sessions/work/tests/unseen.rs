use super::*;

const MADE: &str = "[main 1a2b3c4] x\n 1 file changed";

fn changed_unseen(script: &str) -> bool {
    let mut work = Work::new(true);
    work.add(Action { operation: &command(script), outcome: OK, output: &"" }, Some(START));
    work.into_edits_and_commits(Some(START)).0.files.values().any(|file| file.has_unseen)
}

#[test]
fn a_write_whose_files_are_not_known_counts_as_one() {
    for (script, file) in [
        ("sed -i s/a/b/ src/*.py", "src/*.py"),
        ("for f in src/*.py; do sed -i s/a/b/ $f; done", "src/*.py"),
        ("find src -name '*.py' -exec sed -i s/a/b/ {} +", "src/*"),
        ("grep -rl a . | xargs perl -pi -e s/a/b/", "*"),
        ("ls | xargs -I% sh -c 'sed -i s/a/b/ %'", "*"),
        ("echo a >\"$OUT\"", "*"),
        ("cd $DIR && touch a", "*/a"),
        ("git apply /tmp/fix.patch", "*"),
        ("patch -p1 <fix.patch", "*"),
        ("git cherry-pick -n abc", "*"),
        ("grep -q x a || echo x >>a", "a"),
        ("cargo fmt", "*"),
        ("npm run lint:fix", "*"),
        ("npx prettier --write a.ts b.ts", "a.ts"),
        ("ruff format src/", "src/*"),
        ("gofmt -w .", "*"),
        ("python3 -c \"for p in glob('*'): open(p, 'w')\"", "*"),
        ("node -e \"fs.writeFileSync(p, s)\"", "*"),
    ] {
        assert_eq!(signals(&[(script, OK, "")]).file_writes, [file], "{script}");
        assert!(changed_unseen(script), "{script}");
    }
}

#[test]
fn checks_and_scratch_patterns_write_nothing() {
    for script in [
        "cargo fmt --check",
        "cargo fmt -- --check",
        "npm run format:check",
        "gofmt -l .",
        "cargo test format",
        "git apply --check fix.patch",
        "sed -i s/a/b/ /tmp/*.txt",
        "find . -exec grep -i a {} +",
        "./status.sh",
    ] {
        assert_eq!(signals(&[(script, OK, "")]).file_writes, [""; 0], "{script}");
        assert!(!changed_unseen(script), "{script}");
    }
}

#[test]
fn a_doubtful_write_adds_nothing_to_sure_ones() {
    assert_eq!(signals(&[("touch a b && cargo fmt", OK, "")]).file_writes, ["a", "b"]);
}

#[test]
fn a_deleted_glob_is_a_change() {
    assert!(changed_unseen("git rm src/*.py"));
}

#[test]
fn a_commit_that_an_alias_or_a_script_announces_counts() {
    for script in ["git ci -am x", "git save", "./ship.sh", "bash ship.sh | tail", "make release"] {
        assert_eq!(signals(&[(script, OK, MADE)]).commits.len(), 1, "{script}");
    }
}

#[test]
fn a_commit_that_is_only_shown_or_made_by_a_test_does_not_count() {
    for script in [
        "cat log",
        "grep -A1 main log",
        "git log",
        "go test ./...",
        "gh run view 1",
        "bash docs/demo-http.sh",
        "go build && git rebase --continue",
    ] {
        assert_eq!(signals(&[(script, OK, MADE)]).commits, [], "{script}");
    }
    let first = "[main (root-commit) 1a2b3c4] x\n 1 file changed";
    assert_eq!(signals(&[("./try.sh", OK, first)]).commits, []);
}

#[test]
fn a_commit_that_may_be_a_scripts_or_a_quiet_aliass_holds_the_session() {
    for (script, output) in [("./ship.sh; cat log", MADE), ("git ci -qm x", "")] {
        assert_eq!(tally_one(&command(script), OK, &output).1, Some("commit-without-verdict"));
    }
}

#[test]
fn graphql_mutations_count_as_their_commands_do() {
    let sent = |query: &str| signals(&[(&format!("gh api graphql -f query='{query}'"), OK, "{}")]);
    assert_eq!(sent("mutation($id: ID!) { addComment(input: {}) { id } }").comments, 1);
    assert_eq!(sent("mutation { mergePullRequest (input: {}) { id } }").prs_merged, 1);
    assert_eq!(sent("mutation { resolveReviewThread(input: {}) { id } }").comments, 0);
}
