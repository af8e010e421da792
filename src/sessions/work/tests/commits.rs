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
        super::judge(&operation, super::FAILED, &"1 failing").1,
        Some("commit-without-verdict")
    );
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
        let (signals, unseen) = judge(&typed("bash", &[], text), Outcome::Unknown, &output);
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
    let unseen = |script, outcome, output: &dyn Output| judge(&command(script), outcome, output).1;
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
        let (signals, unseen) = judge(&command(script), OK, &"");
        assert_eq!(
            (signals.commits.len(), unseen),
            (0, Some("commit-without-verdict")),
            "{script}"
        );
    }
}
