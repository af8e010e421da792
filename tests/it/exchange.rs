//! `consolidate`, `import` and `export`: the files of gptme-sessions.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Daemon, Home, Rollout, assert_close, copy_tree, eventually, fixture};

fn arm(id: &str, alpha: f64, beta: f64, selections: u64, rewards: u64) -> Value {
    json!({
        "arm_id": id, "alpha": alpha, "beta": beta, "total_selections": selections,
        "total_rewards": rewards, "last_updated": "2026-05-01T10:00:00+00:00",
    })
}

/// Three spellings of one lesson, one of them decayed, an orphan and a skill.
fn split_state() -> Value {
    json!({
        "note": { "kept": true },
        "arms": {
            "lessons/tools/x.md": {
                "lesson_path": "lessons/tools/x.md", "alpha": 4.5, "beta": 2.5,
                "total_selections": 8, "total_rewards": 6,
                "last_updated": "2026-05-03T10:00:00+00:00", "helpful": 2, "confounded": true,
            },
            "tools/x.md": arm("tools/x.md", 2.0, 2.0, 2, 1),
            "/p/lessons/tools/x.md": { "alpha": 2.0, "total_selections": 1, "helpful": 3 },
            "contrib/lessons/social/y.md": arm("contrib/lessons/social/y.md", 1.1, 1.9, 1, 0),
            "contrib/skills/z/SKILL.md": arm("contrib/skills/z/SKILL.md", 1.7, 1.3, 1, 1),
        },
        "total_sessions": 11,
        "created": "2026-02-01T00:00:00+00:00",
        "contextual_arms": {
            "lessons/tools/x.md": {
                r#"["code", "opus"]"#: arm("lessons/tools/x.md", 2.5, 1.5, 2, 2),
            },
            "tools/x.md": { r#"["code", "opus"]"#: arm("tools/x.md", 1.25, 1.75, 1, 0) },
        },
    })
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn import(home: &Home, file: &str, state: &Value) -> Value {
    home.write(file, state.to_string());
    parsed(&home.stdout(&["import", file, "--bandit", "lessons", "--json"]))["outcome"].take()
}

fn export(home: &Home) -> Value {
    parsed(&home.stdout(&["export", "--bandit", "lessons"]))
}

#[test]
fn consolidate_merges_twins_and_keeps_everything_else() {
    let home = Home::new();
    let before = split_state();
    let file = home.write("real.json", before.to_string());
    let earlier = home.write("real.json.bak", "an earlier backup");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.json", home.path().join("link.json")).unwrap();
    let read = || fs::read_to_string(&file).unwrap();

    let plan = home.stdout(&["consolidate", "link.json", "--dry-run"]);
    assert!(plan.contains("5 arms -> 3: 2 merged, 1 renamed") && plan.contains("z/SKILL.md"));
    assert_eq!(read(), before.to_string());

    let report = parsed(&home.stdout(&["consolidate", "link.json", "--json"]));
    assert_eq!(fs::read_to_string(report["backup"].as_str().unwrap()).unwrap(), before.to_string());
    assert_eq!(fs::read_to_string(earlier).unwrap(), "an earlier backup");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let after = parsed(&read());
    assert!(after.as_object().unwrap().keys().eq(before.as_object().unwrap().keys()));
    assert_eq!(
        after["arms"],
        json!({
            "tools/x.md": {
                "arm_id": "tools/x.md", "alpha": 6.5, "beta": 3.5, "total_selections": 11,
                "total_rewards": 7, "last_updated": "2026-05-03T10:00:00+00:00",
                "helpful": 5, "confounded": true,
            },
            "social/y.md": arm("social/y.md", 1.1, 1.9, 1, 0),
            "contrib/skills/z/SKILL.md": before["arms"]["contrib/skills/z/SKILL.md"],
        })
    );
    let contexts = json!({ r#"["code", "opus"]"#: arm("tools/x.md", 2.75, 2.25, 3, 2) });
    assert_eq!(after["contextual_arms"], json!({ "tools/x.md": contexts }));

    assert!(home.stdout(&["consolidate", "link.json"]).contains("no changes to write"));
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 4);
}

#[test]
fn damage_is_refused_with_its_place_and_nothing_is_written() {
    for (bad, place) in [
        (r#"{"alpha": NaN}"#, "b.md.alpha"),
        (r#"{"beta": 1e999}"#, "b.md.beta"),
        (r#"{"beta": 0.5}"#, r#""b.md": beta is 0.5"#),
        (r#"{"alpha": "2"}"#, r#""b.md": alpha"#),
        (r#"{"total_selections": -1}"#, r#""b.md": total_selections"#),
        (r#"{"total_selections": 1.5}"#, r#""b.md": total_selections"#),
        (r#"{"total_selections": 1, "total_rewards": 2}"#, r#""b.md": total_rewards"#),
        (r#"{}, "b.md": {}"#, r#""b.md" appears twice"#),
        ("[]", r#""b.md": it is not"#),
        ("{", "line 1"),
    ] {
        let home = Home::new();
        let text = format!(r#"{{"arms": {{"lessons/a.md": {{}}, "b.md": {bad}}}}}"#);
        let file = home.write("s.json", &text);
        for command in [&["consolidate", "s.json"][..], &["import", "s.json", "--bandit=lessons"]] {
            let complaint = home.stderr(command);
            assert!(complaint.contains(place), "{complaint}");
        }
        assert_eq!(fs::read_to_string(file).unwrap(), text);
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
    }
}

#[test]
fn an_import_counts_once_however_it_is_repeated() {
    let mut daemon = Daemon::prepare("");
    let mut state = split_state();
    assert_eq!(import(&daemon.home, "a.json", &state), "added");
    let first = export(&daemon.home);
    daemon.launch();
    let home = &daemon.home;
    assert_eq!(import(home, "b.json", &state), "unchanged");
    home.stdout(&["consolidate", "b.json"]);
    let repaired = parsed(&fs::read_to_string(home.path().join("b.json")).unwrap());
    assert_eq!(import(home, "b.json", &repaired), "unchanged");
    assert_eq!(import(home, "own.json", &first), "own_export");
    assert_eq!(export(home), first);

    state["arms"]["tools/x.md"] = arm("tools/x.md", 3.0, 2.0, 3, 2);
    state["last_updated"] = json!("2026-06-01T00:00:00+00:00");
    assert_eq!(import(home, "c.json", &state), "replaced");
    assert_eq!(import(home, "a.json", &split_state()), "outdated");
    daemon.call("reward", json!({ "bandit": "lessons", "arm": "tools/x.md", "reward": 0.75 }));
    let best = &daemon.arms("lessons")[0];
    assert_eq!((&best["observations"], &best["rewarded"]), (&json!(13), &json!(9)));
    assert_close(&best["alpha"], 8.25);
    assert_close(&best["beta"], 3.75);
    let in_code = daemon.call("arms", json!({ "bandit": "lessons", "context": "code" }));
    assert_close(&in_code[0]["alpha"], 2.75);
    assert!(home.stdout(&["verify"]).contains("15 observations"));

    let store = rusqlite::Connection::open(daemon.store()).unwrap();
    store.execute("UPDATE imported_totals SET sum = 0", []).unwrap();
    assert!(!home.run(&["verify"]).status.success());
}

#[test]
fn an_export_has_exactly_their_keys_and_moves_to_another_store() {
    let home = Home::new();
    let other = Home::new();
    import(&home, "a.json", &split_state());
    let exported = export(&home);
    let mut expected = arm("tools/x.md", 6.5, 3.5, 11, 7);
    expected["last_updated"] = json!("2026-05-03T10:00:00.000000+00:00");
    expected["helpful"] = json!(5);
    expected["confounded"] = json!(true);
    assert_eq!(exported["arms"]["tools/x.md"], expected);
    assert_eq!(exported["contextual_arms"]["tools/x.md"][r#"["code"]"#]["total_selections"], 3);
    let keys = ["arms", "total_sessions", "created", "last_updated", "note", "contextual_arms"];
    assert_eq!(Vec::from_iter(exported.as_object().unwrap().keys()), keys);

    import(&other, "a.json", &exported);
    let mut moved = export(&other);
    moved["created"] = exported["created"].clone();
    assert_eq!(moved, exported);
}

#[test]
fn select_follows_imported_evidence() {
    let daemon = Daemon::start();
    let state = json!({ "arms": {
        "copilot-cli:openai/gpt-5.5": { "alpha": 161, "beta": 41, "total_selections": 900 },
        "codex:gpt-5.5": { "alpha": 61, "beta": 141, "total_selections": 200 },
    } });
    daemon.home.write("s.json", state.to_string());
    daemon.home.stdout(&["import", "s.json"]);
    daemon.home.stdout(&["import", "s.json"]);
    assert_eq!(daemon.arm("copilot:gpt-5.5")["observations"], 900);
    let pick = &daemon.call("select", json!({ "seed": 1 }))["picks"][0];
    assert_eq!(pick["arm"], "copilot:gpt-5.5");
    assert!(pick["probability"].as_f64().unwrap() > 0.9);
}

#[test]
fn the_kept_export_is_spelled_for_the_hook_and_spares_a_foreign_file() {
    let mut daemon = Daemon::prepare(
        "lessons.folders = [\"~/lessons\"]\n\
         export = { lessons = \"~/s.json\", x = \"~/s.json/x\" }",
    );
    let lesson = daemon.home.write("lessons/tools/x.md", "# X").display().to_string();
    let file = daemon.home.write("s.json", split_state().to_string());
    let kept = || parsed(&fs::read_to_string(&file).unwrap());
    daemon.launch();
    daemon.sync();
    assert_eq!(kept()["arms"], json!({}));
    assert_eq!(daemon.log().matches("cannot export x").count(), 1);

    daemon.home.stdout(&["import", "s.json.bak", "--bandit", "lessons"]);
    daemon.sync();
    assert_eq!(kept()["arms"][&lesson]["total_selections"], 11);
    daemon.restart();
    daemon.call("reward", json!({ "bandit": "lessons", "arm": "tools/x.md", "reward": 1 }));
    eventually("it is exported", || (kept()["arms"][&lesson]["alpha"] == 7.5).then_some(()));
    assert_eq!(parsed(&daemon.home.stdout(&["export", "--bandit=lessons", "--paths"])), kept());
    assert!(!daemon.home.path().join("s.json.bak.1").exists());
}

fn record(id: &str, log: &std::path::Path) -> Value {
    json!({
        "session_id": id, "timestamp": "2099-01-01T00:00:00+00:00", "harness": "codex",
        "model": "openai/gpt-5.5", "outcome": "noop", "trajectory_path": log,
        "trajectory_grade": 0.25, "llm_judge_score": 0.9,
    })
}

#[test]
fn session_records_become_history_and_give_way_to_our_own_reading() {
    let mut daemon = Daemon::prepare("");
    let mut runs = [Rollout::begin(&daemon.home), Rollout::begin(&daemon.home)];
    let mut records = vec![record("same-log", &runs[0].path), record(&runs[1].id, &runs[1].path)];
    records.extend((0..40).map(|at| record(&format!("old-{at}"), "/gone.jsonl".as_ref())));
    daemon.home.write_log("records", &records);
    assert!(daemon.home.stdout(&["import", "records"]).contains("42 of them new"));
    for run in &mut runs {
        run.commit().end();
    }
    daemon.launch();
    daemon.sync();
    assert!(daemon.home.stdout(&["import", "records"]).contains(" 0 of them new"));

    assert_eq!(daemon.sessions().len(), 42);
    assert_eq!(daemon.arm("codex:gpt-5.5")["observations"], 2);
    let old = daemon.session("old-7");
    let standing = ["arm", "grade", "epoch", "counted"].map(|key| &old[key]);
    assert_eq!(json!(standing), json!(["codex:gpt-5.5", 0.25, 0, false]));
    for id in ["old-7", &runs[0].id, &runs[1].id] {
        assert_eq!(parsed(&daemon.home.stdout(&["show", id, "--json"]))["scores"][0]["score"], 0.9);
    }
    daemon.home.stdout(&["audit"]);
    daemon.home.stdout(&["verify"]);
}

#[test]
fn an_invalid_record_is_named_and_nothing_is_imported() {
    let daemon = Daemon::start();
    let mut bad = record("bad", "/gone.jsonl".as_ref());
    bad["llm_judge_score"] = json!(7);
    daemon.home.write_log("more", &[record("new", "/gone.jsonl".as_ref()), bad]);
    assert!(daemon.home.stderr(&["import", "more"]).contains("line 2: llm_judge_score"));
    assert!(daemon.sessions().is_empty());
}

#[test]
fn an_own_export_adds_nothing_even_under_names_that_are_gone() {
    let daemon = Daemon::with("lessons.renames.\"a.md\" = \"c.md\"");
    daemon.call("reward", json!({ "bandit": "lessons", "arm": "a.md", "reward": 1 }));
    let exported = export(&daemon.home);
    daemon.reload("");
    assert_eq!(import(&daemon.home, "own.json", &exported), "own_export");
}

#[test]
fn lessons_are_not_imported_as_harnesses() {
    let home = Home::new();
    home.write("state.json", split_state().to_string());
    assert!(home.stderr(&["import", "state.json", "--bandit", "harness"]).contains("is a lesson"));
}

#[test]
fn backfill_is_read_at_the_first_start_even_after_an_import() {
    let mut daemon = Daemon::prepare("");
    import(&daemon.home, "state.json", &split_state());
    copy_tree(&fixture("codex/edit-commit"), daemon.home.path());
    daemon.configure("backfill = true");
    daemon.launch();
    daemon.sync();
    assert_eq!(daemon.sessions()[0]["counted"], true);
}

#[test]
fn an_export_gives_back_unused_fields_and_an_older_file_replaces_nothing() {
    let home = Home::new();
    let import = |selections: u32| {
        let arm = json!({
            "arm_id": "a.md", "alpha": 1 + selections, "total_selections": selections,
            "confounded": true,
        });
        let file = home
            .write("state.json", json!({ "arms": { "a.md": arm }, "note": "mine" }).to_string());
        home.stdout(&["import", "--bandit", "lessons", file.to_str().unwrap()])
    };
    import(9);
    assert!(import(4).contains("has a later version"));
    let state: Value =
        serde_json::from_str(&home.stdout(&["export", "--bandit", "lessons"])).unwrap();
    let arm = &state["arms"]["a.md"];
    assert_eq!(
        (&state["note"], &arm["confounded"], &arm["total_selections"]),
        (&json!("mine"), &json!(true), &json!(9))
    );
}

#[test]
fn records_keep_their_tokens_and_a_torn_line_is_passed_over() {
    let home = Home::new();
    let record = json!({
        "session_id": "a", "harness": "codex", "timestamp": "2026-01-31T24:10:00+00:00",
        "output_tokens": 7,
    });
    home.write(
        "records.jsonl",
        [b"{\"session_id\": \"caf\xc3\n", record.to_string().as_bytes()].concat(),
    );
    assert!(home.stdout(&["import", "--json", "records.jsonl"]).contains(r#""skipped_lines":[1]"#));
    let sessions: Value = serde_json::from_str(&home.stdout(&["sessions", "--json"])).unwrap();
    assert_eq!(
        (&sessions[0]["ended"], &sessions[0]["tokens"]["output"]),
        (&json!("2026-02-01T00:10:00Z"), &json!(7))
    );
}

#[test]
fn a_long_history_is_listed_whole_and_in_pieces() {
    let mut daemon = Daemon::prepare("");
    let records: Vec<_> =
        (0..2500).map(|at| record(&format!("old-{at}"), "/gone".as_ref())).collect();
    daemon.home.write_log("records", &records);
    daemon.home.stdout(&["import", "records"]);
    daemon.launch();

    let all = daemon.call("sessions", json!({}));
    assert_eq!(all.as_array().unwrap().len(), 2500);
    assert!(all.to_string().len() > 1 << 20, "it would not have needed a file");
    assert_eq!(parsed(&daemon.home.stdout(&["sessions", "--json"])), all);
    assert_eq!(daemon.call("sessions", json!({ "status": "live" })), json!([]));
    let tables = daemon.home.stdout(&["sessions", "--limit", "2400"]);
    assert_eq!((tables.matches("old-").count(), tables.matches("SESSION").count()), (2400, 2));

    daemon.limit_files_to(Some(1 << 16));
    assert!(daemon.refusal("sessions", json!({})).contains("give a `limit`"));
    assert_eq!(daemon.call("sessions", json!({ "limit": 3 })).as_array().unwrap().len(), 3);
}
