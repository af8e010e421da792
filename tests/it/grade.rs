//! `banditd grade`.

use std::fs;

use crate::support::{Home, Rollout, fixture, fixtures, grade};

#[test]
fn the_same_work_gets_the_same_grade_in_every_harness() {
    for (scenario, expected) in
        [("edit-commit", 0.6), ("buried-commit", 0.6), ("failed-edit", 0.15)]
    {
        let cases: Vec<String> =
            fixtures().into_iter().filter(|case| case.ends_with(&format!("/{scenario}"))).collect();
        assert!(cases.len() >= 3);
        for case in cases {
            assert_eq!(grade(fixture(&case))[0]["grade"], expected, "{case}");
        }
    }
}

#[test]
fn naming_any_one_file_grades_its_whole_session() {
    let families =
        fixtures().into_iter().filter(|case| case.contains("subagent") || case.contains("forked"));
    for record in families.flat_map(|case| grade(fixture(&case))) {
        for log in record["logs"].as_array().unwrap() {
            assert_eq!(grade(log.as_str().unwrap()), std::slice::from_ref(&record), "{log}");
        }
    }
}

#[test]
fn formats_are_told_by_content_and_copies_count_once() {
    let home = Home::new();
    let log = Rollout::begin(&home).commit().end().path.clone();
    fs::copy(&log, home.write("copies/.hidden/one", "")).unwrap();
    fs::copy(&log, home.write("copies/two.txt", "")).unwrap();
    home.write("copies/data.jsonl", "{\"type\":\"row\"}\n");
    assert_eq!(home.grade("copies").len(), 1);
    assert!(!home.path().join(".local").exists(), "it stores nothing");
}

#[test]
fn a_bad_path_is_named_and_the_rest_is_still_graded() {
    let home = Home::new();
    Rollout::begin(&home).commit().end();
    home.write("notes.txt", "hello");
    let output = home.run(&["grade", "absent", "notes.txt", ".codex"]);
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(stdout.contains("codex:gpt-5.5") && stdout.contains("0.60"), "{stdout}");
    assert!(
        stderr.contains("absent: No such file") && stderr.contains("notes.txt: holds no session"),
        "{stderr}"
    );
}

#[test]
fn explain_itemises_the_grade() {
    let text =
        Home::new().stdout(&["grade", "--explain", fixture("codex/failed-edit").to_str().unwrap()]);
    for line in ["+0.25", "delivered nothing", "-0.10", "failed, over 15%", "= 0.15"] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn a_script_that_crashes_the_shell_parser_holds_the_session_quietly() {
    let home = Home::new();
    Rollout::begin(&home).run("git commit -m x; <<E$( )$(;", "[main 1a2b3c4] x").end();
    assert_eq!(home.grade(".codex")[0]["status"], "held");
    assert_eq!(String::from_utf8_lossy(&home.run(&["grade", ".codex"]).stderr), "");
}
