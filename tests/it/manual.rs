//! The manual's commands run, its links lead somewhere, and its generated tables are current.

use std::fs;

use regex::Regex;

use crate::support::{Daemon, Home, project_file};

fn script_of(page: &str) -> String {
    let text = fs::read_to_string(project_file(page)).unwrap();
    text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect()
}

#[test]
fn every_command_in_the_readme_succeeds() {
    let script = script_of("README.md");
    // The `cargo` lines are what built and started this test.
    let commands: Vec<&str> = script.lines().filter(|line| !line.starts_with("cargo ")).collect();
    assert!(commands.len() > 1);

    let home = Home::new();
    std::os::unix::fs::symlink(project_file("examples"), home.path().join("examples")).unwrap();
    for command in commands {
        let output =
            home.program("sh").args(["-c", command]).env("TMPDIR", home.path()).output().unwrap();
        assert!(output.status.success(), "{command}: {output:?}");
    }
}

#[test]
fn the_guide_leads_from_nothing_to_a_second_attempt_a_report_and_a_mended_alarm() {
    let home = Home::new();
    // On a timeout, `timeout` ends the daemon too.
    let script = format!("trap 'kill $(jobs -p) || true' EXIT\n{}", script_of("docs/guide.md"));
    let mut shell = home.program("timeout");
    shell
        .args(["120", "bash", "-ec", &script])
        .env("COLUMNS", "1000")
        .env("TMPDIR", home.path())
        .current_dir(project_file(""));
    let output = shell.output().unwrap();
    let [printed, complaints] =
        [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{printed}\n{complaints}");
    for shown in [
        "2. codex:gpt-5.",
        "+done",
        "Solved 3 of 3 tasks",
        "1 further attempt solved 1 more task",
        "small-commits.md",
        "tools.codex.\"terminal\"",
    ] {
        assert!(printed.contains(shown), "no {shown} in {printed}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let docs = walkdir::WalkDir::new(project_file("docs"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let pages = docs.chain(["README.md", "CHANGELOG.md"].map(project_file));
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let anchor_of = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !(it.is_alphanumeric() || it == '-'), "")
    };
    for page in pages.filter(|path| path.extension() == Some("md".as_ref())) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has = |anchor: regex::Match<'_>| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor.as_str())
            };
            assert!(
                target.exists() && found.get(2).is_none_or(has),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}

/// Holds the rows of the table that follows the page's `<!-- generated -->`.
fn assert_generated(page: &str, rows: &str) {
    let text = fs::read_to_string(project_file(page)).unwrap();
    let table = Regex::new(r"(<!-- generated -->\n\n.*\n.*\n)(?:\|.*\n)*").unwrap();
    let current =
        table.replace(&text, |found: &regex::Captures<'_>| format!("{}{rows}", &found[1]));
    if std::env::var_os("UPDATE_MANUAL").is_some() {
        return fs::write(project_file(page), &*current).unwrap();
    }
    assert!(
        text.contains(rows) && current == text,
        "{page} is out of date: run `UPDATE_MANUAL=1 cargo test manual`"
    );
}

/// The names under the headings that precede the arguments and the options.
fn listed_commands(help: &str) -> Vec<&str> {
    let lines = help.lines().take_while(|line| !["Arguments:", "Options:"].contains(line));
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).collect()
}

#[test]
fn the_help_lists_every_command_once_and_the_daily_ones_first() {
    let home = Home::new();
    let help = home.stdout(&["--help"]);
    let mut listed = listed_commands(&help);
    assert_eq!(listed[..5], ["launch", "tasks", "show", "report", "status"]);
    let page = home.stdout(&["man"]);
    let all = page.lines().filter_map(|it| it.strip_prefix(".SS \"banditd ")?.strip_suffix('"'));
    let mut all = Vec::from_iter(all.filter(|name| !name.contains(' ')));
    all.sort_unstable();
    listed.sort_unstable();
    assert_eq!(listed, all);
}

#[test]
fn every_way_in_shows_the_same_loop() {
    let shown = Regex::new(r#"task=\$+\(next-task\); do\s+banditd launch .*"\$+task""#).unwrap();
    for file in [
        "README.md",
        "docs/guide.md",
        "examples/operator-loop.sh",
        "systemd/banditd-loop.service",
        "src/cli/examples.txt",
    ] {
        assert!(shown.is_match(&fs::read_to_string(project_file(file)).unwrap()), "{file}");
    }
}

fn command_rows(home: &Home, parent: &[&str]) -> String {
    let help = |words: &[&str]| home.stdout(&[words, &["--help"]].concat());
    let listing = help(parent);
    let names = listed_commands(&listing);
    let flag = Regex::new(r"(?m)^ {2,6}(?:-\w, )?(--[\w-]+)").unwrap();
    let mut rows = String::new();
    for name in names {
        let words = [parent, &[name]].concat();
        let help = help(&words);
        let about = help.split("\n\n").next().unwrap().replace('\n', " ");
        let flags = flag.captures_iter(&help).map(|found| format!("`{}`", &found[1]));
        let own =
            flags.filter(|it| !"`--json` `--help` `--config` `--store` `--socket`".contains(it));
        rows +=
            &format!("| `{}` | {about} | {} |\n", words.join(" "), Vec::from_iter(own).join(" "));
        rows += &command_rows(home, &words);
    }
    rows
}

#[test]
fn the_table_of_commands_is_that_of_the_help() {
    assert_generated("docs/reference/commands.md", &command_rows(&Home::new(), &[]));
}

#[test]
fn the_table_of_tables_is_that_of_a_new_store() {
    let daemon = Daemon::start();
    let page = fs::read_to_string(project_file("docs/reference/store.md")).unwrap();
    let sql = "SELECT it.name, group_concat(field.name, ', ') FROM sqlite_schema AS it, pragma_table_info(it.name) AS field
               WHERE it.name NOT LIKE 'sqlite%' GROUP BY 1";
    let store = rusqlite::Connection::open(daemon.store()).unwrap();
    let row = |(name, columns): (String, String)| {
        let written = page
            .split_once(&format!("\n| `{name}` | "))
            .unwrap_or_else(|| panic!("describe {name}"));
        format!("| `{name}` | {} | {columns} |\n", written.1.split(" |").next().unwrap())
    };
    let mut tables = store.prepare(sql).unwrap();
    let rows = tables.query_map([], |found| found.try_into()).unwrap().map(Result::unwrap).map(row);
    assert_generated("docs/reference/store.md", &rows.collect::<String>());
}
