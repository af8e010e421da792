use super::*;

const REFUSED: Outcome = Outcome::Refused;

fn was_always_refused(commands: &[(&str, Outcome, &str)]) -> bool {
    session(commands).was_always_refused(Some(START))
}

#[test]
fn a_refusal_or_a_sandbox_stops_a_delivery() {
    let lock = "fatal: Unable to create '/p/.git/index.lock': Operation not permitted";
    for attempt in [
        ("echo x >a", REFUSED, ""),
        ("git commit -am x", REFUSED, ""),
        ("gh pr comment 1 -b x", REFUSED, ""),
        ("echo x >a", FAILED, "bash: line 1: a: Read-only file system"),
        ("echo x >a; ls", OK, "bash: line 1: a: Read-only file system"),
        ("mkdir d && touch d/b.py", FAILED, "mkdir: d: Operation not permitted"),
        ("git add . && git commit -m x", Outcome::Exited(128), lock),
        ("gh pr create --fill", FAILED, "error connecting to api.github.com"),
    ] {
        assert!(was_always_refused(&[attempt]), "{attempt:?}");
    }
}

#[test]
fn other_refusals_and_failures_stop_none() {
    for attempt in [
        ("npm test", REFUSED, ""),
        ("echo x >/tmp/a", REFUSED, ""),
        ("echo x >journal/a.md", REFUSED, ""),
        ("touch /etc/a", FAILED, "touch: cannot touch '/etc/a': Permission denied"),
        ("./x.sh && git commit -m x", Outcome::Exited(126), "bash: ./x.sh: Permission denied"),
        ("echo x >d/a", FAILED, "bash: d/a: No such file or directory"),
    ] {
        assert!(!was_always_refused(&[attempt]), "{attempt:?}");
    }
}

#[test]
fn only_a_delivery_that_got_through_outweighs_a_refusal() {
    for (script, is_held) in [
        ("touch b", false),
        ("gh pr comment 1 -b x", false),
        ("touch /tmp/b journal/b.md", true),
        ("cargo fmt", true),
    ] {
        let commands = [("touch a", REFUSED, ""), (script, OK, "")];
        assert_eq!(was_always_refused(&commands), is_held, "{script}");
    }
}

#[test]
fn a_refused_commit_of_notes_would_have_delivered_nothing() {
    assert!(!was_always_refused(&[
        ("touch journal/a.md", OK, ""),
        ("git commit -am x", REFUSED, "")
    ]));
}
