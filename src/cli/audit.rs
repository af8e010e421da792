//! `banditd audit`.

use std::process::ExitCode;

use super::output::Output;
use super::table::Table;
use crate::bounded::Name;
use crate::config::Places;
use crate::exchange::IMPORTED_EPOCH;
use crate::ledger::audit::report::{Case, Report, Version};
use crate::rpc::methods::Since;
use crate::store::{self, Filter, Ledger, SessionKey, Store};
use crate::text::{count, percent};

/// The exit status while an alarm is open.
const ALARMED: u8 = 3;

#[derive(clap::Args)]
pub struct Scope {
    /// Only this harness
    #[arg(long)]
    harness: Option<Name>,
    /// Only sessions active since a time, a date, or a while ago such as 2h or 7d
    #[arg(long)]
    since: Option<Since>,
}

impl Scope {
    pub fn filter(&self) -> Filter<'_> {
        Filter {
            harness: self.harness.as_deref(),
            since: self.since.map(|since| since.0),
            ..Filter::default()
        }
    }
}

pub fn run(scope: &Scope, places: &Places, out: &mut Output) -> anyhow::Result<ExitCode> {
    let report =
        Store::open_to_read(&places.store)?.read(|ledger| report(ledger, scope.filter()))?;
    if out.wants_json { out.json(&report) } else { show(&report, out) }?;
    Ok(if report.alarms.is_empty() { ExitCode::SUCCESS } else { ALARMED.into() })
}

pub fn report(ledger: &Ledger<'_>, filter: Filter<'_>) -> store::Result<Report> {
    let (entries, scores, reflog) =
        (ledger.entries(filter)?, ledger.all_scores()?, ledger.reflog_findings()?);
    // Imported records were never read, so they say nothing about the readers.
    let cases = entries.iter().filter(|entry| entry.epoch != IMPORTED_EPOCH).map(|entry| {
        let key = SessionKey::of(&entry.record);
        let scores = scores.get(&key).into_iter().flatten();
        Case {
            record: &entry.record,
            scores: scores.map(|score| (score.judge.as_str(), score.score)).collect(),
            unaccounted: reflog.get(&key).map(|finding| finding.unaccounted.len()),
        }
    });
    let mut alarms = ledger.open_alarms()?;
    alarms.retain(|alarm| filter.harness.is_none_or(|harness| harness == alarm.harness));
    Ok(Report::of(&cases.collect::<Vec<_>>(), alarms, ledger.unrecognised_logs()?))
}

fn show(report: &Report, out: &mut Output) -> anyhow::Result<()> {
    if !report.alarms.is_empty() {
        super::views::show_alarms(&report.alarms, out)?;
        out.line("")?;
    }
    if let Some(latest) = report.unrecognised.last() {
        let logs = count(report.unrecognised.len() as u64, "log");
        out.line(format!("No reader recognises {logs} in the watched folders, such as"))?;
        out.line(format!("  {latest}"))?;
        out.line("")?;
    }
    if report.versions.is_empty() {
        return out.line("no session has been graded");
    }
    let mut table = Table::new(&[
        "HARNESS",
        "VERSION",
        ">SESSIONS",
        ">COVERAGE",
        ">FLOOR",
        ">JUDGE GAP",
        ">UNSEEN COMMITS",
    ]);
    for version in &report.versions {
        let busiest_judge = version.judge_gaps.values().max_by_key(|gap| gap.sessions);
        table.row([
            version.harness.clone(),
            version.version.clone().unwrap_or("-".into()),
            version.sessions.to_string(),
            percent(version.coverage),
            version.floor_share.map_or("-".into(), percent),
            busiest_judge.map_or("-".into(), |gap| format!("{:+.2} ({})", gap.mean, gap.sessions)),
            if version.reflog_sessions == 0 {
                "-".into()
            } else {
                version.unaccounted_commits.to_string()
            },
        ]);
    }
    table.print(out)?;
    report.versions.iter().try_for_each(|version| show_unread(version, out))?;

    if report.disagreements.is_empty() {
        return Ok(());
    }
    out.line("")?;
    let mut table =
        Table::new(&["DISAGREES MOST", "HARNESS", ">GRADE", ">JUDGE", ">UNSEEN COMMITS"]);
    for case in &report.disagreements {
        table.row([
            case.session.clone(),
            case.harness.clone(),
            format!("{:.2}", case.grade),
            case.score.map_or("-".into(), |score| format!("{score:.2}")),
            case.unaccounted_commits.to_string(),
        ]);
    }
    table.print(out)
}

fn show_unread(version: &Version, out: &mut Output) -> anyhow::Result<()> {
    if !version.unread.is_empty() {
        out.line("")?;
        out.line(format!(
            "Unread in {} {}",
            version.harness,
            version.version.as_deref().unwrap_or_default()
        ))?;
    }
    for unread in &version.unread {
        let example = &unread.example;
        let weight = if example.work { "may hide work" } else { "harmless" };
        let extent =
            format!("{} in {}", count(unread.count, "time"), count(unread.sessions, "session"));
        out.line(format!("  {}: {weight}, {extent}", example.kind))?;
        out.line(format!("    {}:{}", example.log, example.line))?;
        example.remedy.iter().try_for_each(|line| out.line(format!("    {line}")))?;
    }
    Ok(())
}
