//! The configuration file.

use serde_json::json;

use crate::support::{Daemon, Home, fixture, project_file};

#[test]
fn the_example_holds_the_defaults_and_its_commented_settings_load() {
    let example = std::fs::read_to_string(project_file("config.example.toml")).unwrap();
    let mut daemon = Daemon::start();
    daemon.home.configure(&example);
    daemon.restart();
    assert_eq!(daemon.call("status", json!({}))["epochs"]["codex"], 1);

    // Prose has a space after its `#`; settings have none.
    let uncommented = |line: &'_ str| {
        line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line).to_owned()
    };
    let everything: Vec<String> = example.lines().map(uncommented).collect();
    let home = Home::new();
    home.configure(&everything.join("\n"));
    home.write(
        ".config/banditd/model_prices_and_context_window.json",
        r#"{"m": {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6}}"#,
    );
    assert_eq!(home.grade(fixture("codex/edit-commit"))[0]["grade"], 0.6);
}

#[test]
fn a_mistake_is_reported_with_its_line_and_key() {
    for (text, place) in [
        ("\nsetle = \"2s\"", "line 2, at `setle`"),
        ("idle = 10", "line 1, at `idle`"),
        ("idle = \"-1s\"", "line 1, at `idle`"),
        ("backfill = true\nidle = 10m", "line 2, at `idle`"),
        ("[grade]\n\ncommit = nan", "line 3, at `grade.commit`"),
        ("[watch]\ncursor = []", "line 2, at `watch.cursor`"),
        ("[watch]\ncodex = [\"logs\"]", "line 2, at `watch.codex[0]`"),
        ("aliases.\"codex:a\" = \"b\"", "an alias is for a model"),
        ("tools.codex.run = { as = \"shell\" }", "line 1, at `tools.codex.run"),
    ] {
        let home = Home::new();
        home.configure(text);
        let complaint = home.stderr(&["run"]);
        assert!(complaint.contains(place), "{complaint}");
    }
    assert!(Home::new().stderr(&["run", "--config", "absent.toml"]).contains("absent.toml"));
}

#[test]
fn weights_change_the_grade() {
    let home = Home::new();
    home.configure("[grade]\ncommit = 2.5");
    assert_eq!(home.grade(fixture("codex/edit-commit"))[0]["grade"], 0.78);
}
