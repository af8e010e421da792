use super::*;
use crate::sessions::event::Clipped;

const MADE: &str = "[main 1a2b3c4] x\n 1 file changed";

fn hashes(signals: &Signals) -> String {
    let hashes: Vec<_> = signals.commits.iter().map(|c| c.hash.as_deref().unwrap_or("?")).collect();
    hashes.join(" ")
}

#[test]
fn a_quiet_commit_before_a_failure_that_may_be_a_hooks_is_held() {
    let operation = super::command("git add . && git commit -qm x && npm test");
    assert_eq!(
        super::tally_one(&operation, super::FAILED, &"1 failing").1,
        Some("commit-without-verdict")
    );
}

#[test]
fn a_failed_push_is_no_sign_that_a_quiet_commit_failed() {
    for script in [
        "git commit -qm x; git push",
        "git commit -qm x && git push -q",
        "git add a && git commit -qm x && git status -s | head; git pull -q --rebase && git push",
    ] {
        for output in [
            "error: RPC failed; curl 56\nfatal: the remote end hung up unexpectedly",
            "fatal: unable to access 'https://example.org/a.git/': Could not resolve host",
            "fatal: The current branch a has no upstream branch.",
        ] {
            let (signals, hold) = super::tally_one(&super::command(script), FAILED, &output);
            assert!(signals.commits.len() == 1 || hold.is_some(), "{script}: {output}");
        }
    }
}

#[test]
fn a_commit_needs_a_command_and_evidence() {
    for (script, outcome, output, expected) in [
        ("git commit -m x", OK, "[main (Root-Commit) 1a2b3c4] x", "1a2b3c4"),
        ("git commit -m x", OK, "[HEAD détachée 1a2b3c4] x", "1a2b3c4"),
        ("git commit -m x", OK, "[main（根提交） 1a2b3c4] x", "1a2b3c4"),
        ("git commit -F m", OK, "[INFO 2026] hook\n[main 1a2b3c4] x", "1a2b3c4"),
        ("git commit -m x", OK, "", "?"),
        ("git commit -m x", FAILED, MADE, ""),
        ("git commit -m x", Outcome::Refused, MADE, ""),
        ("git commit -m x", Outcome::Unknown, "", ""),
        ("git commit -m x", Outcome::Unknown, MADE, "1a2b3c4"),
        ("git commit -m x", Outcome::CutOff, MADE, "1a2b3c4"),
        ("git commit -qm x", Outcome::CutOff, "", ""),
        ("git commit -qm x", Outcome::Unknown, "", "?"),
        ("git commit -m x && git push", Outcome::Failed, MADE, "1a2b3c4"),
        ("cat log; echo git commit", OK, MADE, ""),
        ("git commit -qm 'fix error'; git log -1 --format=%s", OK, "fix error", "?"),
        ("git commit -qm x; git status -s", OK, "?? src/error.rs", "?"),
        ("git commit -qm x; pytest | tail -1", OK, "1 failed", "?"),
    ] {
        assert_eq!(hashes(&signals(&[(script, outcome, output)])), expected, "{script}: {output}");
    }
}

#[test]
fn a_commit_typed_into_a_terminal_is_found_behind_its_noise() {
    let filler = "line\r\n".repeat(5000);
    for (text, shown, expected) in [
        (
            "cat big; git commit -m x\n",
            format!("{filler}\x1b[?2004l\r[main \x1b[33m1a2b3c4\x1b[m] x\r\n"),
            "1a2b3c4",
        ),
        ("git commit -qm 'fix error'\n", String::new(), "?"),
        ("git commit -qm x\n", "nothing to commit, working tree clean\r\n".into(), ""),
    ] {
        let output = format!("$ {}\r\n{shown}\x1b[?2004hdev@box:~/p$ ", text.trim());
        let (signals, unseen) = tally_one(&typed("bash", &[], text), Outcome::Unknown, &output);
        assert_eq!((hashes(&signals).as_str(), unseen), (expected, None), "{text}");
    }
}

#[test]
fn the_subject_comes_from_git_or_else_from_the_message() {
    let script = "git commit -qm \"$(cat <<'EOF'\nfix: don't (ever\n\n1) \"body\" > x\nEOF\n)\"";
    let signals = signals(&[(script, OK, ""), ("git commit -F m", OK, "[a]b 1a2b3c4] [x] y")]);
    let subjects: Vec<_> = signals.commits.iter().map(|c| c.subject.as_deref()).collect();
    assert_eq!(subjects, [Some("fix: don't (ever"), Some("[x] y")]);
    assert!(signals.file_writes.is_empty());
}

#[test]
fn a_hash_counts_once_however_it_is_abbreviated() {
    let seen = |hash| session(&[("git commit -m x", OK, &format!("[main {hash}] x"))]);
    let mut work: Work =
        serde_json::from_value(serde_json::to_value(seen("1a2b3c4d")).unwrap()).unwrap();
    for hash in ["1a2b3c4", "1a2b3c4d5e", "1a2b3c5"] {
        work.merge(&seen(hash));
    }
    assert_eq!(hashes(&work.signals(None)), "1a2b3c4d 1a2b3c5");
}

#[test]
fn a_commit_that_cannot_be_seen_holds_the_session() {
    let unseen =
        |script, outcome, output: &dyn Output| tally_one(&command(script), outcome, output).1;
    let held = Some("commit-without-verdict");
    assert_eq!(unseen("git commit -m x && make", FAILED, &Clipped(&"error")), held);
    assert_eq!(unseen("git commit -m x && make", FAILED, &Clipped(&MADE)), None);
    assert_eq!(unseen("git commit -m x", FAILED, &Clipped(&"error")), None);
    assert_eq!(unseen("git commit -m x &>/dev/null || true", OK, &""), held);
    assert_eq!(unseen("git diff --quiet || git commit -qam x", OK, &""), held);
    assert_eq!(unseen("git commit -m x; if", OK, &""), Some("unparsed-script"));
    assert_eq!(unseen("git commit -m x; if", Outcome::Exited(2), &""), None);
    assert_eq!(unseen("git commit -m x\nif", Outcome::Exited(2), &MADE), Some("unparsed-script"));
    assert_eq!(unseen("cat >a <<E\nno closing tag", OK, &""), Some("unparsed-script"));
}

#[test]
fn a_commit_whose_answer_may_have_been_filtered_away_holds_the_session() {
    for script in [
        "git commit -m x 2>&1 | grep Failed; true",
        "docker exec app git commit -qm x",
        "python -c \"check_output('git commit -m x', shell=True)\"",
    ] {
        let (signals, unseen) = tally_one(&command(script), OK, &"");
        assert_eq!(
            (signals.commits.len(), unseen),
            (0, Some("commit-without-verdict")),
            "{script}"
        );
    }
}

#[test]
fn a_commit_that_is_empty_or_replaced_earns_nothing() {
    let made = |branch: &str, hash: &str| format!("[{branch} {hash}] x\n 1 file changed");
    let (first, second, third) =
        (made("main", "1111111"), made("main", "2222222"), made("main", "3333333"));
    let (commit, elsewhere) = ("git commit -m x", made("topic", "3333333"));
    for (reset, last, expected) in [
        ("git reset --soft HEAD~1", &third, "1111111 3333333"),
        ("git reset HEAD^^", &third, "3333333"),
        ("git reset --soft 1111111", &third, "1111111 3333333"),
        ("git reset --soft origin/main", &third, "3333333"),
        ("git reset HEAD a", &third, "1111111 2222222 3333333"),
        ("git reset --soft HEAD~1", &elsewhere, "1111111 2222222 3333333"),
    ] {
        let work =
            [(commit, OK, &*first), (commit, OK, &second), (reset, OK, ""), (commit, OK, last)];
        assert_eq!(hashes(&signals(&work)), expected, "{reset}");
    }
    for (script, output, expected) in [
        ("git commit --allow-empty -m x", "[main 1111111] x", ""),
        ("git commit --allow-empty -m x", &first, "1111111"),
        ("git commit --allow-empty -qm x", "", ""),
        ("touch a; git commit --allow-empty -qm x", "", "?"),
    ] {
        assert_eq!(hashes(&signals(&[(script, OK, output)])), expected, "{script}");
    }
}

/// The output is that of jj 0.40, Graphite and rtk.
#[test]
fn other_tools_commit_too() {
    let jj = |own: &str, parent: &str| {
        format!("Working copy  (@) now at: {own}\nParent commit (@-)      : {parent}")
    };
    let (blank, one) = ("uzrvmykv 95772b85 (empty) (no description set)", "kzwstpmq ee5ff1e2 one");
    for (commands, expected) in [
        (vec![("jj commit -m one", jj(blank, one))], "ee5ff1e2"),
        (vec![("jj commit -m one", jj(blank, "kzwstpmq ee5ff1e2 (empty) one"))], ""),
        (
            vec![
                ("jj describe -m one", jj(one, blank)),
                ("jj new", jj(blank, "kzwstpmq 36f31ec7 main | one")),
            ],
            "ee5ff1e2",
        ),
        (vec![("jj new main", jj(blank, one)), ("jj squash", jj(blank, one))], ""),
        (vec![("gt create -am x", "1 file changed, 1 insertion(+)".into())], "?"),
        (
            vec![(
                "gt create b -m x",
                "No staged changes; creating a branch with no commit.".into(),
            )],
            "",
        ),
        (vec![("gt modify -a", MADE.into())], ""),
        (vec![("gt modify -cam x", MADE.into())], "1a2b3c4"),
        (vec![("rtk git commit -m x", "ok ✓ 1a2b3c4".into())], "1a2b3c4"),
        (vec![("git commit -m x", "ok (nothing to commit)".into())], ""),
        (
            vec![
                ("git cherry-pick --skip", String::new()),
                ("git cherry-pick --ff a", String::new()),
            ],
            "",
        ),
        (
            vec![("git merge -q a && git log --oneline -1", "1a2b3c4 Merge branch 'a'".into())],
            "1a2b3c4",
        ),
        (vec![("git merge -q a && git log --oneline -1", "1a2b3c4 more".into())], ""),
    ] {
        let ran =
            Vec::from_iter(commands.iter().map(|(script, output)| (*script, OK, output.as_str())));
        assert_eq!(hashes(&signals(&ran)), expected, "{commands:?}");
    }
    assert_eq!(tally_one(&command("git merge -q a"), OK, &"").1, Some("commit-without-verdict"));
}
