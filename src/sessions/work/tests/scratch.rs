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
fn a_file_that_a_command_names_from_home_is_listed_once() {
    let (mut work, start) = (Work::default(), Some("/home/dev/project"));
    let operation = command("touch a ~/project/a ~/project/b; cd ~/project; touch b");
    work.add(Action { operation: &operation, outcome: OK, output: &"" }, start);
    assert_eq!(work.signals(start).file_writes, ["a", "b"]);
}

#[test]
fn a_project_in_a_temporary_folder_is_real() {
    for temp in ["/tmp", "/var/tmp", "/dev/shm"] {
        let (mut work, start) = (Work::default(), format!("{temp}/job/project"));
        let script = format!("git init -q && touch a ../b {temp}/c /dev/null && git commit -qm x");
        work.add(Action { operation: &command(&script), outcome: OK, output: &"" }, Some(&start));
        let signals = work.signals(Some(&start));
        assert_eq!(signals.file_writes, [&format!("{temp}/job/b"), "a"]);
        assert_eq!(signals.commits.len(), 1);
    }
}

#[test]
fn a_quiet_commit_in_python_holds_unless_its_repository_is_a_throwaway() {
    let made = "d = tempfile.mkdtemp(); run(['git', 'init'], cwd=d)";
    let entered = "with TemporaryDirectory() as t:\n d = Path(t) / 'r'\n run(['git', 'init', d])";
    for (setup, commit, holds) in [
        (made, "run(['git', 'commit'], cwd=d)", false),
        (made, "os.chdir(d); os.system('git commit -q')", false),
        (made, "os.system(f'cd {d} && git commit -q')", false),
        (entered, " run(['git', '-C', str(d), 'commit'])", false),
        (made, "run(['git', 'commit'])", true),
        (made, "d = '/p'; run(['git', 'commit'], cwd=d)", true),
        (made, "run(['git', '-C', '/p', 'commit'], cwd=d)", true),
        (made, "run(['git', 'commit'], cwd=d); run(['git', 'push', url], cwd=d)", true),
        ("d = mkdtemp(); run(['git', 'clone', url, d])", "run(['git', 'commit'], cwd=d)", true),
    ] {
        let script = format!("python3 - <<'EOF'\n{setup}\n{commit}\nEOF");
        let (signals, unseen) = tally_one(&command(&script), OK, &"");
        assert_eq!((unseen.is_some(), signals.commits.len()), (holds, 0), "{script}");
    }
}
