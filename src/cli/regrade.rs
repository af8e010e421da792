//! `banditd regrade`: what today's grader makes of stored sessions. It only reads the store.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;

use super::audit::Scope;
use super::output::Output;
use super::remote::Target;
use super::table::Table;
use crate::config::{Config, Places};
use crate::sessions::source::read_sessions;
use crate::sessions::work::Signals;
use crate::sessions::{Record, Status};
use crate::store::{SessionKey, Store};
use crate::text::count;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these sessions
    #[arg(value_name = "LOG_OR_SESSION")]
    sessions: Vec<Target>,
    #[command(flatten)]
    scope: Scope,
}

#[derive(Serialize)]
struct Comparison {
    harness: String,
    session: String,
    changed: bool,
    stored: Reading,
    /// `None` if one of the session's logs is gone.
    current: Option<Reading>,
}

#[derive(PartialEq, Serialize)]
struct Reading {
    status: Status,
    grade: Option<f64>,
    signals: Signals,
}

impl From<Record> for Reading {
    fn from(Record { status, grade, signals, .. }: Record) -> Self {
        Self { status, grade, signals }
    }
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    crate::pool::start(|| ())?;
    let mut entries =
        Store::open_to_read(&places.store)?.read(|ledger| match arguments.sessions.as_slice() {
            [] => Ok(ledger.entries(arguments.scope.filter())?),
            targets => targets
                .iter()
                .map(|target| super::show::find(ledger, target))
                .collect::<anyhow::Result<Vec<_>>>(),
        })?;
    entries.retain(|entry| entry.record.status != Status::Live);

    let logs: Vec<PathBuf> =
        entries.iter().flat_map(|entry| &entry.record.logs).map(PathBuf::from).collect();
    let (sessions, _gone) = read_sessions(&logs, config.setup(), super::progress::over_files());
    let sessions: HashMap<_, _> = sessions
        .iter()
        .map(|session| {
            (SessionKey { harness: session.harness.clone(), session: session.id.clone() }, session)
        })
        .collect();
    let comparisons: Vec<Comparison> = entries
        .into_iter()
        .map(|entry| {
            let key = SessionKey::of(&entry.record);
            let session = sessions
                .get(&key)
                .filter(|session| session.parts().count() >= entry.record.logs.len());
            let category = entry.record.category.as_deref();
            let current = session.map(|session| {
                let record = Record::of(session, config.rules(), category);
                Reading::from(config.filter.apply(record, entry.report.is_some()))
            });
            let stored = Reading::from(entry.record);
            let differs =
                |now: &Reading| (now.grade, &now.signals) != (stored.grade, &stored.signals);
            let changed = current.as_ref().is_some_and(differs);
            Comparison { harness: key.harness, session: key.session, changed, stored, current }
        })
        .collect();

    if out.wants_json {
        return comparisons.iter().try_for_each(|comparison| out.json(comparison));
    }
    show_changes(&comparisons, out)?;
    show_summary(&comparisons, out)
}

fn show_changes(comparisons: &[Comparison], out: &mut Output) -> anyhow::Result<()> {
    for comparison in comparisons.iter().filter(|comparison| comparison.changed) {
        let (stored, Some(current)) = (&comparison.stored, &comparison.current) else { continue };
        let [before, after] = [stored, current].map(|reading| {
            reading.grade.map_or(reading.status.to_string(), |grade| format!("{grade:.2}"))
        });
        out.line(format!("{} {}: {before} -> {after}", comparison.harness, comparison.session))?;
        let [before, after] = [stored, current].map(|reading| json!(reading.signals));
        for (signal, was) in
            before.as_object().into_iter().flatten().filter(|&(key, was)| *was != after[key])
        {
            out.line(format!("  {signal}: {was} -> {}", after[signal]))?;
        }
        out.line("")?;
    }
    Ok(())
}

fn show_summary(comparisons: &[Comparison], out: &mut Output) -> anyhow::Result<()> {
    let mut by_harness: BTreeMap<&str, Vec<(&Comparison, &Reading)>> = BTreeMap::new();
    for comparison in comparisons {
        by_harness
            .entry(&comparison.harness)
            .or_default()
            .extend(comparison.current.iter().map(|now| (comparison, now)));
    }
    let mean = |grades: Vec<f64>| match grades.len() {
        0 => "-".to_owned(),
        graded => format!("{:.2}", grades.iter().sum::<f64>() / graded as f64),
    };
    let mut table =
        Table::new(&["HARNESS", ">SESSIONS", ">CHANGED", ">MEAN BEFORE", ">MEAN AFTER"]);
    for (harness, pairs) in by_harness {
        table.row([
            harness.to_owned(),
            pairs.len().to_string(),
            pairs.iter().filter(|(comparison, _)| comparison.changed).count().to_string(),
            mean(pairs.iter().filter_map(|(comparison, _)| comparison.stored.grade).collect()),
            mean(pairs.iter().filter_map(|(_, now)| now.grade).collect()),
        ]);
    }
    table.print(out)?;
    match comparisons.iter().filter(|comparison| comparison.current.is_none()).count() {
        0 => {}
        gone => {
            out.line(format!("{} left out, for want of a log", count(gone as u64, "session")))?
        }
    }
    out.line("No stored grade or posterior was changed.")
}
