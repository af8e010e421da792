//! What each fixture reads as. That may change only together with a revision, since a revision
//! opens an epoch.
//!
//! `tests/it/snapshots/` has each reading under its revision's name. `INSTA_UPDATE=always cargo test
//! revisions` writes those of new fixtures and new revisions, and never changes one that is there.

use serde_json::{Map, Value};

use crate::support::{fixture, fixtures, grade, project_file};

const READ_FIELDS: [&str; 14] = [
    "session",
    "status",
    "grade",
    "ending",
    "unread",
    "signals",
    "started",
    "ended",
    "version",
    "cwd",
    "mode",
    "tokens",
    "raw_model",
    "raw_lessons",
];

/// One line for each field.
fn reading(record: &Value) -> String {
    let mut fields =
        Map::from_iter(READ_FIELDS.map(|name| (name.to_owned(), record[name].clone())));
    fields.extend(fields["signals"].as_object().unwrap().clone());
    fields.shift_remove("signals");
    fields.iter().map(|(name, value)| format!("{name}: {value}\n")).collect()
}

#[test]
fn no_reading_changes_without_its_revision() {
    let mut names = Vec::new();
    for case in fixtures() {
        let records = grade(fixture(&case));
        let name = format!("{}@{}", case.replace('/', "."), records[0]["reader"].as_str().unwrap());
        let read = Vec::from_iter(records.iter().map(reading)).join("\n");
        let path = project_file("tests/it/snapshots").join(format!("{name}.snap"));
        if let Ok(known) = std::fs::read_to_string(&path) {
            let lines = read.lines().filter(|line| !known.lines().any(|known| known == *line));
            let changed = Vec::from_iter(lines);
            assert!(
                changed.is_empty(),
                "{case} now reads {changed:?}: raise its reader's revision, or work::REVISION"
            );
        }
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, read);
        });
        names.push(path);
    }
    for snapshot in std::fs::read_dir(project_file("tests/it/snapshots")).unwrap() {
        let path = snapshot.unwrap().path();
        assert!(names.contains(&path), "{} is outdated: remove it", path.display());
    }
}
