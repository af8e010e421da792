use super::*;

#[test]
fn scratch_files_and_throwaway_repositories_earn_nothing() {
    for (scripts, files, commits) in [
        (&["ls >/tmp/a 2>$TMPDIR/b; touch /var/folders/a/b/T/c /q/real"][..], "/q/real", 0),
        (&["cd $(mktemp -d) && git init -q && touch a && git commit -qm x"], "", 0),
        (&["git init /tmp/r", "touch /tmp/r/a", "git -C /private/tmp/r commit -qm x"], "", 0),
        (
            &[
                "git init --bare /tmp/s.git && git clone /tmp/s.git /tmp/w",
                "cd /tmp/w; git commit -qm x",
            ],
            "",
            0,
        ),
        (&["git init probe && cd probe && touch a && git commit -qm x", "rm -rf probe"], "", 0),
        (&["git init new && cd new && touch a && git commit -qm x"], "new/a", 1),
        (&["cd /tmp && git clone git@host:o/lib.git", "touch /tmp/lib/a /tmp/b"], "/tmp/lib/a", 0),
        (
            &["gh repo clone o/lib /tmp/l", "cd /tmp/l && touch a && git commit -qm x"],
            "/tmp/l/a",
            1,
        ),
        (&["git worktree add -b x /tmp/w main", "touch /tmp/w/a"], "/tmp/w/a", 0),
        (&["touch /tmp/old/a", "git -C /tmp/old status"], "/tmp/old/a", 0),
        (
            &["git init /tmp/n && cd /tmp/n && git commit -qm x && git remote add o https://h/o/n"],
            "",
            1,
        ),
    ] {
        let signals = signals(&Vec::from_iter(scripts.iter().map(|&script| (script, OK, ""))));
        assert_eq!(
            (&*signals.file_writes.join(" "), signals.commits.len()),
            (files, commits),
            "{scripts:?}"
        );
    }
}

#[test]
fn a_project_in_a_temporary_folder_is_real() {
    let (mut work, start) = (Work::default(), Some("/tmp/job/project"));
    let operation = command("git init -q && touch a ../b /tmp/c && git commit -qm x");
    work.add(Action { operation: &operation, outcome: OK, output: &"" }, start);
    let signals = work.signals(start);
    assert_eq!((&*signals.file_writes.join(" "), signals.commits.len()), ("/tmp/job/b a", 1));
}
