//! A reader's output may change only together with its revision, since that opens an epoch.
//!
//! `tests/readings.tsv` has a line for each fixture: its reader's revision, and a digest of what
//! was read. `BLESS=1 cargo test revisions` adds lines for new fixtures and new revisions, and
//! never changes the digest of a revision that is on record.

use std::collections::BTreeMap;

use serde_json::Value;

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

fn reading(case: &str) -> (String, String) {
    let records = grade(fixture(case));
    let read: Value =
        records.iter().flat_map(|record| READ_FIELDS.map(|field| record[field].clone())).collect();
    let digest = xxhash_rust::xxh3::xxh3_64(read.to_string().as_bytes());
    (records[0]["reader"].as_str().unwrap().to_owned(), format!("{digest:016x}"))
}

#[test]
fn no_reading_changes_without_its_revision() {
    let path = project_file("tests/readings.tsv");
    let text = std::fs::read_to_string(&path).unwrap();
    let recorded: BTreeMap<&str, &str> =
        text.lines().filter_map(|line| line.rsplit_once('\t')).collect();
    let mut current = String::new();
    for case in fixtures() {
        let (revision, digest) = reading(&case);
        let key = format!("{case}\t{revision}");
        let unchanged = recorded.get(key.as_str()).is_none_or(|known| *known == digest);
        assert!(
            unchanged,
            "{case} now reads differently: raise its reader's revision, or work::REVISION"
        );
        current += &format!("{key}\t{digest}\n");
    }
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, current).unwrap();
    } else {
        assert!(
            current == text,
            "a fixture or a revision is new: run `BLESS=1 cargo test revisions`"
        );
    }
}
