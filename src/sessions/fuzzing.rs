//! The entry points of the `readers` and `shell` fuzz targets. Each takes any bytes, and panics if
//! an invariant breaks.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::assembly::{Assessment, Verdict};
use super::event::{Action, Clipped, Operation, Outcome, Output};
use super::grade::{Weights, grade};
use super::reader::SessionReader;
use super::record::Record;
use super::settings::{Reported, Settings};
use super::source::Cursor;
use super::summary::Part;
use super::work::{Signals, Work};

/// The input is a log, a document or a database of any harness.
pub fn readers(input: &[u8]) {
    checked_record(input);
}

fn checked_record(log: &[u8]) -> Option<Record> {
    // Deep enough that every side file a log can name is inside the scratch folder.
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("session/conversation.jsonl");
    fs::create_dir(path.parent().unwrap()).unwrap();
    fs::write(&path, log).unwrap();

    let assessment = assess(read(&path, u64::MAX)?);
    let mut resumed = read(&path, 1 + log.len() as u64 / 3).unwrap();
    resumed.summary = through_json(&resumed.summary);
    let record = assess(resumed).record;
    assert_eq!(assessment.record, record, "pausing and storing must change nothing");

    check_signals(&record.signals);
    let is_graded = matches!(
        assessment.verdict(&Settings::default(), None, Reported::Finished),
        Verdict::Graded(_)
    );
    assert!(!is_graded || record.unread_examples.iter().all(|unread| !unread.work));
    assert!(record.started <= record.ended);
    assert_eq!(through_json(&record), record);
    Some(record)
}

fn read(path: &Path, bytes_per_turn: u64) -> Option<Part> {
    let mut reader = SessionReader::new(&Settings::default());
    reader.bytes_per_turn = bytes_per_turn;
    let mut last = None;
    loop {
        let mut update = reader.read(path, Cursor::default()).ok()?;
        last = update.parts.pop().or(last);
        if update.end.is_some() {
            return last;
        }
    }
}

/// A sub-agent's log is graded as if it stood alone.
fn assess(mut part: Part) -> Assessment {
    part.identity.parent = None;
    SessionReader::new(&Settings::default()).assemble(vec![part]).sessions[0]
        .assess(&Default::default())
}

/// The input is a byte that picks the outcome, then a script, a NUL and the script's output.
pub fn shell(input: &[u8]) {
    use Outcome::{CutOff, Exited, Failed, Refused, Unknown};
    const OUTCOMES: [Outcome; 8] =
        [Exited(0), Exited(1), Exited(2), Exited(128), Failed, Refused, Unknown, CutOff];
    const START: Option<&str> = Some("/project");

    let Some((&choice, rest)) = input.split_first() else { return };
    let outcome = OUTCOMES[usize::from(choice) % OUTCOMES.len()];
    let rest = String::from_utf8_lossy(rest);
    let (script, printed) = rest.split_once('\0').unwrap_or((&rest, ""));
    let output: &dyn Output = if choice & 8 == 0 { &printed } else { &Clipped(&printed) };
    let (earlier, text) = script.split_once('\n').unwrap_or(("", script));
    let earlier = vec![format!("{earlier}\n")];
    for operation in [
        Operation::Command { script: script.to_owned(), dir: None },
        Operation::Typed { into: "bash".to_owned(), earlier, text: format!("{text}\n"), dir: None },
        Operation::Patch { text: script.to_owned(), dir: None },
    ] {
        let mut work = Work::default();
        work.add(Action { operation: &operation, outcome, output }, START);
        let signals = work.signals(START);
        check_signals(&signals);
        assert_eq!(through_json(&work).signals(START), signals);
        if outcome == Refused {
            assert!(signals.commits.is_empty() && signals.file_writes.is_empty());
        }
    }
}

fn check_signals(signals: &Signals) {
    assert!(signals.failed_actions <= signals.actions);
    assert!(signals.retries <= signals.actions);
    assert!((0.0..=1.0).contains(&grade(signals, &Weights::default(), None).value));
}

fn through_json<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::sessions::harness;

    fn inputs(folder: &str) -> Vec<Vec<u8>> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        let entries = walkdir::WalkDir::new(root).into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| entry.path().is_file());
        let inputs: Vec<_> = files.map(|file| fs::read(file.path()).unwrap()).collect();
        assert!(!inputs.is_empty(), "{folder}");
        inputs
    }

    #[test]
    fn saved_logs_break_no_invariant() {
        for input in inputs("fuzz/inputs/readers") {
            readers(&input);
        }
    }

    #[test]
    fn saved_scripts_break_no_invariant() {
        for input in inputs("fuzz/inputs/shell") {
            shell(&input);
        }
    }

    #[test]
    fn the_fixtures_lead_the_fuzzer_into_every_reader() {
        let logs = inputs("tests/fixtures");
        let records = logs.iter().filter_map(|log| checked_record(log));
        let reached: BTreeSet<&str> =
            records.map(|record| harness::reader_of(&record.harness).name).collect();
        assert_eq!(reached, harness::ALL.iter().map(|harness| harness.name).collect());
    }
}
