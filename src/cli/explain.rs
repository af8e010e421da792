//! Reasons for people: how a grade came about, and why an arm was picked.

use super::output::Output;
use super::table::Table;
use crate::policy::Prospect;
use crate::sessions::Record;
use crate::text::{count, percent, relative};

/// Each record comes with whether it is history.
pub fn table<'a>(
    records: impl IntoIterator<Item = (&'a Record, bool)>,
    out: &mut Output,
) -> anyhow::Result<()> {
    let now = jiff::Timestamp::now();
    let mut table = Table::new(&["SESSION", "STATUS", ">GRADE", ">ENDED", "+ARM", "+WORK"]);
    for (record, is_history) in records {
        table.row([
            record.session.clone(),
            if is_history { "history".to_owned() } else { record.status.to_string() },
            grade(record),
            relative(record.ended, now),
            arm(record).to_owned(),
            record.reason.clone().unwrap_or_else(|| record.signals.to_string()),
        ]);
    }
    table.print(out)
}

pub fn itemise(record: &Record, out: &mut Output) -> anyhow::Result<()> {
    let signals = &record.signals;
    out.line(format!("{}  {}  {}", record.session, arm(record), record.status))?;
    let mut list = |label: &str, values: Vec<String>| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        labels.zip(values).try_for_each(|(label, value)| out.line(format!("  {label:<8} {value}")))
    };
    list("log", record.logs.clone())?;
    let calls: Vec<String> =
        signals.tool_calls.iter().map(|(tool, calls)| format!("{tool} × {calls}")).collect();
    list("calls", Vec::from_iter((!calls.is_empty()).then(|| calls.join(", "))))?;
    list("wrote", signals.file_writes.clone())?;
    list("journal", signals.journal_paths.clone())?;
    let commits = signals.commits.iter().map(|commit| {
        let hash = commit.hash.as_deref().unwrap_or("(no hash printed)");
        format!("{hash} {}", commit.subject.as_deref().unwrap_or_default())
    });
    list("commit", commits.collect())?;
    list("lessons", record.lessons.clone())?;
    let unread = record.unread_examples.iter().map(|example| {
        let times = count(record.unread.get(&example.kind).copied().unwrap_or(1), "time");
        let weight = if example.work { "may hide work" } else { "harmless" };
        format!("{}, {times}, {weight}: {}:{}", example.kind, example.log, example.line)
    });
    list("unread", unread.collect())?;
    list("reason", Vec::from_iter(record.reason.clone()))?;
    for item in &record.explanation {
        out.line(format!("  {:>+6.2}   {}", item.points, item.why))?;
    }
    out.line(format!("  = {:>4}   grade", grade(record)))
}

pub fn selection(prospects: &[Prospect], out: &mut Output) -> anyhow::Result<()> {
    let mut table = Table::new(&["ARM", ">SEEN", ">ESTIMATE", ">COST", ">DRAW", ">CHANCE"]);
    for prospect in prospects {
        table.row([
            prospect.arm.clone(),
            prospect.observations.to_string(),
            format!("{:.2} ±{:.2}", prospect.estimate, prospect.spread),
            if prospect.penalty > 0.0 { format!("-{:.2}", prospect.penalty) } else { "-".into() },
            format!("{:.3}", prospect.draw),
            percent(prospect.probability),
        ]);
    }
    table.print(out)?;
    let notes = prospects
        .iter()
        .flat_map(|prospect| prospect.notes.iter().map(move |note| (&prospect.arm, note)));
    notes.into_iter().try_for_each(|(arm, note)| out.line(format!("{arm}: {note}")))
}

fn arm(record: &Record) -> &str {
    record.arm.as_deref().unwrap_or(&record.harness)
}

fn grade(record: &Record) -> String {
    record.grade.map_or("-".to_owned(), |grade| format!("{grade:.2}"))
}
