//! Grades stored sessions again from their logs, and compares the two readings.

use std::path::PathBuf;

use serde::Serialize;

use crate::ledger::imports::IMPORTED_EPOCH;
use crate::ledger::{Entry, Finish, Status};
use crate::sessions::work::Signals;
use crate::sessions::{Session, SessionReader, Settings};
use crate::store::{self, Transaction};

#[derive(Serialize)]
pub struct Comparison {
    pub harness: String,
    pub session: String,
    pub changed: bool,
    pub stored: Reading,
    /// `None` if one of the session's logs is gone.
    pub current: Option<Reading>,
}

#[derive(Serialize)]
pub struct Reading {
    pub status: Status,
    pub grade: Option<f64>,
    pub signals: Signals,
}

/// Compares each entry with what the grader says today. Live sessions are left out.
pub fn compare(
    store: &Transaction<'_>,
    mut entries: Vec<Entry>,
    settings: &Settings,
) -> store::Result<Vec<Comparison>> {
    entries.retain(|entry| !entry.is_live());
    let reader = SessionReader::new(settings);
    let keys = Vec::from_iter(entries.iter().map(|entry| entry.record.key()));
    let parts = store.parts_with_families(&keys)?;
    let mut assembly = reader.assemble(reader.read_anew(&parts));
    // The store has no parts of an imported session.
    let imported = entries.iter().filter(|entry| entry.epoch == IMPORTED_EPOCH);
    let logs = Vec::from_iter(imported.flat_map(|entry| &entry.record.logs).map(PathBuf::from));
    assembly.sessions.append(&mut reader.search(&logs, drop).sessions);

    let mut comparisons = Vec::new();
    for stored in entries {
        let current = assembly
            .take(&stored.record.key())
            .filter(|session| session.files.len() >= stored.record.logs.len())
            .map(|session| grade_again(&session, &stored, settings));
        comparisons.push(Comparison::of(stored, current));
    }
    Ok(comparisons)
}

fn grade_again(session: &Session, stored: &Entry, settings: &Settings) -> Entry {
    let category = stored.labels.category.clone();
    let assessment = session.assess(&settings.prices);
    let reported = Finish::reported(stored.finish.as_ref());
    let verdict = assessment.verdict(settings, category.as_deref(), reported);
    Entry::unstored(assessment.record, verdict, category)
}

impl Comparison {
    fn of(stored: Entry, current: Option<Entry>) -> Self {
        let key = stored.record.key();
        let stored = Reading::of(stored);
        let current = current.map(Reading::of);
        let changed = current.as_ref().is_some_and(|current| {
            current.grade != stored.grade || current.signals != stored.signals
        });
        Self { harness: key.harness, session: key.session, changed, stored, current }
    }
}

impl Reading {
    fn of(entry: Entry) -> Self {
        Self { status: entry.status(), grade: entry.grade(), signals: entry.record.signals }
    }
}
