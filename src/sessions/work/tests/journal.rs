use super::*;
use crate::sessions::work::paths::is_journal;

const NOTE: &str = "echo idle >>journal/today.md";
const ONE_FILE: &str = "[main 1111111] x\n 1 file changed, 1 insertion(+)";
const TWO_FILES: &str = "[main 2222222] x\n 2 files changed, 2 insertions(+)";

fn work(commands: &[(&str, &str)]) -> Work {
    session(&Vec::from_iter(commands.iter().map(|&(script, output)| (script, OK, output))))
}

fn commits(work: &Work) -> usize {
    work.signals(Some(START)).commits.len()
}

#[test]
fn notes_are_told_from_code_by_their_kind() {
    for note in ["journal/a.md", "journal/2026.12.20", "journal/a.jsonl", "src/journal/a.txt"] {
        assert!(is_journal(note, ""), "{note}");
    }
    for other in ["journal/a.py", "journal/Makefile", "src/journal/a.json", "src/journal/*", "a.md"]
    {
        assert!(!is_journal(other, ""), "{other}");
    }
}

#[test]
fn a_commit_of_nothing_but_notes_earns_nothing() {
    let created = format!("{ONE_FILE}\n create mode 100644 journal/new.md");
    for commands in [
        &[(NOTE, ""), ("git commit -am x", ONE_FILE)][..],
        &[(NOTE, ""), ("git add -A", ""), ("git commit -qm x", "")],
        &[(NOTE, ""), ("git commit -qam x", ""), (NOTE, ""), ("git commit -qam y", "")],
        &[("echo idle >journal/$(date +%F).md && git add . && git commit -qm x", "")],
        &[("./status.sh", ""), (NOTE, ""), ("git commit -am x", ONE_FILE)],
        &[("./status.sh", ""), (NOTE, ""), ("git commit -am x | tail -1", " 1 file changed")],
        &[("./write-note.sh", ""), ("git add journal/ && git commit -qm x", "")],
        &[("./write-note.sh", ""), ("git add -A && git commit -m x", &created)],
        &[(NOTE, ""), ("git ci -am x", ONE_FILE)],
        &[(NOTE, ""), ("git commit --allow-empty -qam x", "")],
        &[(NOTE, ""), ("git commit -qam x", ""), ("git commit -q --amend -m y", "")],
        &[("touch /tmp/a", ""), (NOTE, ""), ("git commit -qam x", "")],
    ] {
        let work = work(commands);
        assert_eq!(commits(&work), 0, "{commands:?}");
        assert!(!work.uncounted_commits(Some(START)).is_empty(), "{commands:?}");
        assert_eq!(work.into_edits_and_commits(Some(START)).1, [], "{commands:?}");
    }
}

#[test]
fn a_commit_that_may_hold_more_than_notes_counts() {
    let deleted = format!("{ONE_FILE}\n delete mode 100644 src/old.py");
    let moved = format!("{ONE_FILE}\n rename {{docs => journal}}/a.md (100%)");
    for (script, output) in [
        ("git commit -am x", TWO_FILES),
        ("git commit -m x", &deleted),
        ("git commit -m x", &moved),
        ("touch a; git commit -qam x", ""),
        ("touch src/journal/a.py; git add src/journal; git commit -qm x", ""),
        ("python3 generate.py; git commit -qam x", ""),
        ("cargo fmt; git commit -qam x", ""),
        ("git rm -q a; git add journal; git commit -qm x", ""),
        ("git stash pop -q; git commit -qam x", ""),
        ("git commit -m x src", ONE_FILE),
        ("cd /q && git commit -am x", ONE_FILE),
        ("git cherry-pick abc", ONE_FILE),
        ("git commit -qam x; touch a; git commit -qa --amend --no-edit", ""),
    ] {
        assert_eq!(commits(&work(&[(NOTE, ""), (script, output)])), 1, "{script}: {output}");
    }
}

#[test]
fn a_commit_of_notes_beside_a_real_one_adds_nothing() {
    for script in [
        format!("touch a; git commit -qam real; {NOTE}; git commit -qam note"),
        format!("touch a; {NOTE}; git commit -qm note journal; git commit -qam real"),
        format!("touch a; {NOTE}; git add a; git commit -qm real; git commit -qam note"),
    ] {
        let commits = work(&[(&script, "")]).signals(Some(START)).commits;
        let subjects = Vec::from_iter(commits.iter().map(|commit| commit.subject.as_deref()));
        assert_eq!(subjects, [Some("real")], "{script}");
    }
}

fn commits_with_sub_agent(parent: &str, sub_agent: &str) -> usize {
    let mut merged = Work::default();
    for script in [parent, sub_agent] {
        let stored = serde_json::to_string(&work(&[(script, "")])).unwrap();
        merged.merge(&serde_json::from_str(&stored).unwrap());
    }
    commits(&merged)
}

#[test]
fn notes_that_another_thread_wrote_earn_nothing() {
    assert_eq!(commits_with_sub_agent("git commit -qam x", NOTE), 0);
    assert_eq!(commits_with_sub_agent(NOTE, "git commit -qam x"), 0);
}

#[test]
fn code_that_another_thread_wrote_makes_a_commit_count() {
    assert_eq!(commits_with_sub_agent(&format!("{NOTE}; git commit -qam x"), "touch a"), 1);
}
