//! `session-records.jsonl`: sessions that gptme-sessions graded.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, anyhow};
use serde::Deserialize;
use serde_json::Value;

use super::python::parse_time;
use crate::ledger::imports::{IMPORTED_EPOCH, IMPORTED_JUDGE};
use crate::ledger::{Entry, EntryState, Labels, Score};
use crate::policy::names;
use crate::sessions::event::Tokens;
use crate::sessions::grade::{Grade, Item};
use crate::sessions::{Ending, Record};
use crate::util::bounded::{Fraction, Name};

const PACKAGE: &str = "gptme-sessions";

type PastSession = (Entry, Option<Score>);

#[derive(Deserialize)]
struct Line {
    session_id: Name,
    timestamp: Option<String>,
    start_time: Option<String>,
    end_time: Option<String>,
    harness: Option<String>,
    model: Option<String>,
    category: Option<String>,
    outcome: Option<String>,
    trajectory_path: Option<String>,
    journal_path: Option<String>,
    trajectory_grade: Option<Fraction>,
    grades: Option<Grades>,
    llm_judge_score: Option<Fraction>,
    llm_judge_reason: Option<String>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_tokens: Option<u64>,
    cache_creation_tokens: Option<u64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Grades {
    productivity: Option<Fraction>,
    alignment: Option<Fraction>,
}

pub(super) fn is_records_file(text: &str) -> bool {
    let is_record = |line: Value| {
        let has = |key| line.get(key).is_some();
        has("session_id") && (has("outcome") || has("harness"))
    };
    // A damaged first line should be reported as that, not as a damaged state file.
    text.trim_start_matches('\u{feff}')
        .lines()
        .take(8)
        .filter_map(|line| serde_json::from_str(line).ok())
        .any(is_record)
}

/// Parses the file, keeping the last record of each session. Also returns the numbers of the lines
/// that are not JSON, such as one cut by a crash, which gptme-sessions skips too.
pub(super) fn parse(text: &str) -> anyhow::Result<(Vec<PastSession>, Vec<usize>)> {
    let mut sessions = BTreeMap::new();
    let mut skipped = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let line = line.trim_start_matches('\u{feff}');
        if serde_json::from_str::<serde::de::IgnoredAny>(line).is_err() {
            skipped.push(number);
            continue;
        }
        let session = parse_line(line).with_context(|| format!("line {number}"))?;

        sessions.insert(session.0.record.key(), session);
    }
    Ok((sessions.into_values().collect(), skipped))
}

fn parse_line(text: &str) -> anyhow::Result<PastSession> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let line: Line =
        serde_path_to_error::deserialize(&mut parser).map_err(|error| anyhow!("{error}"))?;
    parser.end()?;
    let time = |text: &Option<String>| parse_time(text.as_deref()?);
    let ended = time(&line.end_time).or(time(&line.timestamp)).context("it has no timestamp")?;
    let harness = names::harness(line.harness.as_deref().unwrap_or("unknown"));
    let grades = line.grades.unwrap_or_default();
    // `trajectory_grade` may have been overwritten with a blend that includes the judge's score.
    let grade = grades.productivity.or(line.trajectory_grade).map(|grade| grade.0);
    let state = match grade {
        Some(value) => {
            let items = vec![Item { points: value, why: format!("as graded by {PACKAGE}") }];
            EntryState::History(Grade { value, items })
        }
        None => EntryState::Excluded(format!("{PACKAGE} gave it no grade")),
    };
    let has_failed = line.outcome.as_deref() == Some("failed");
    let record = Record {
        log: line.log(&harness).unwrap_or_default(),
        harness,
        session: line.session_id.0,
        raw_model: line.model.filter(|model| !["", "unknown"].contains(&model.as_str())),
        ending: if has_failed { Ending::Interrupted } else { Ending::Completed },
        started: time(&line.start_time).unwrap_or(ended),
        ended,
        tokens: Tokens {
            input: line.input_tokens.unwrap_or(0),
            output: line.output_tokens.unwrap_or(0),
            cache_read: line.cache_read_tokens.unwrap_or(0),
            cache_write: line.cache_creation_tokens.unwrap_or(0),
        },
        version: Some(PACKAGE.to_owned()),
        reader: PACKAGE.to_owned(),
        ..Record::default()
    };
    let score = line.llm_judge_score.or(grades.alignment).map(|Fraction(score)| Score {
        judge: IMPORTED_JUDGE.to_owned(),
        prompt: None,
        score,
        reason: line.llm_judge_reason,
    });
    let labels = Labels::of_category(line.category);
    Ok((Entry { record, state, epoch: IMPORTED_EPOCH, labels, finish: None, outcome: None }, score))
}

impl Line {
    /// Old records keep the log, or its folder, in `journal_path`.
    fn log(&self, harness: &str) -> Option<String> {
        let journal = self.journal_path.as_ref().filter(|path| !path.ends_with(".md"));
        let path = self.trajectory_path.as_ref().or(journal).filter(|path| !path.is_empty())?;
        let file = match harness {
            _ if path.ends_with(".jsonl") => return Some(path.clone()),
            "gptme" => "conversation.jsonl",
            "copilot" => "events.jsonl",
            _ => return Some(path.clone()),
        };
        Some(Path::new(path).join(file).display().to_string())
    }
}
