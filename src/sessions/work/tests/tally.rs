use super::*;

#[test]
fn a_retry_needs_a_failure_and_a_success_clears_it() {
    let attempts = [
        ("deploy a", OK),
        ("deploy a", FAILED),
        ("ls", OK),
        ("/bin/bash -lc 'deploy a'", FAILED),
        ("deploy a", OK),
        ("deploy a", OK),
    ];
    let signals = signals(&attempts.map(|(script, outcome)| (script, outcome, "")));
    assert_eq!((signals.actions, signals.failed_actions, signals.retries), (6, 2, 2));
}

#[test]
fn every_way_of_editing_a_file_retries_the_others() {
    let patch = "*** Begin Patch\n*** Update File: a\n*** End Patch";
    let edits = [
        Operation::write("/p/a".into(), None),
        Operation::Patch { text: patch.into(), dir: Some(START.into()) },
        command(&format!("apply_patch <<'E'\n{patch}\nE")),
    ];
    for first in &edits {
        for second in edits.iter().chain([&command("sed -i s/a/b/ a")]) {
            let mut work = Work::default();
            for (operation, outcome) in [(first, FAILED), (second, OK)] {
                work.add(Action { operation, outcome, output: &"" }, Some(START));
            }
            let signals = work.signals(Some(START));
            assert_eq!((signals.retries, signals.file_writes), (1, vec!["a".into()]), "{second:?}");
        }
    }
}

#[test]
fn a_stored_and_merged_tally_equals_one_kept_whole() {
    let first = [("touch a && git commit -qm x", OK, ""), ("gh pr merge 1", OK, "")];
    let second = [("touch a b", OK, ""), ("deploy", FAILED, ""), ("gh pr merge 1", OK, "")];
    let stored = serde_json::to_string(&session(&second)).unwrap();
    let mut merged = session(&first);
    merged.merge(&serde_json::from_str(&stored).unwrap());
    assert_eq!(merged.signals(Some(START)), signals(&[&first[..], &second].concat()));
}

#[test]
fn the_tally_does_not_grow_with_the_number_of_actions() {
    let size_after = |actions: u64| {
        let mut work = Work::default();
        for fingerprint in 0..actions {
            work.call(&format!("tool{fingerprint}"));
            work.add(
                Action {
                    operation: &Operation::Other { fingerprint },
                    outcome: FAILED,
                    output: &"",
                },
                None,
            );
        }
        format!("{work:?}").len()
    };
    assert_eq!(size_after(4000), size_after(8000));
}

#[test]
fn output_is_left_unread_when_it_cannot_matter() {
    struct Unreadable;
    impl Output for Unreadable {
        fn each_line(&self, _: &mut dyn FnMut(&str)) {
            panic!("the output was read");
        }
    }
    for script in ["cargo test 2>&1 | tail", "cat >a <<E\nx\nE", "git log --grep commit"] {
        assert_eq!(tally_one(&command(script), OK, &Unreadable).0.actions, 1);
    }
}
