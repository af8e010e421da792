//! `banditd audit` for a person.

use super::screen::Screen;
use super::table::Table;
use crate::queries::audit::{Audit, Version};
use crate::util::text::{count, percent};

pub fn show(audit: &Audit, screen: &mut Screen) {
    if !audit.alarms.is_empty() {
        super::status::alarms(&audit.alarms, screen);
        screen.line("");
    }
    if let Some(latest) = audit.unrecognised.last() {
        let logs = count(audit.unrecognised.len() as u64, "log");
        screen.line(format!("No reader recognises {logs} in the watched folders, such as"));
        screen.line(format!("  {latest}"));
        screen.line("");
    }
    if audit.versions.is_empty() {
        return screen.line("no session has been graded");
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
    for version in &audit.versions {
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
    table.show(screen);
    show_outcomes(audit, screen);
    for version in &audit.versions {
        show_unread(version, screen);
    }

    if audit.disagreements.is_empty() {
        return;
    }
    screen.line("");
    let mut table =
        Table::new(&["DISAGREES MOST", "HARNESS", ">GRADE", ">JUDGE", ">UNSEEN COMMITS"]);
    for case in &audit.disagreements {
        table.row([
            case.session.clone(),
            case.harness.clone(),
            format!("{:.2}", case.grade),
            case.score.map_or("-".into(), |score| format!("{score:.2}")),
            case.unaccounted_commits.to_string(),
        ]);
    }
    table.show(screen);
}

fn show_outcomes(audit: &Audit, screen: &mut Screen) {
    if audit.outcomes.is_empty() {
        return;
    }
    let mut table = Table::new(&[
        "OUTCOMES",
        ">KNOWN",
        ">UNKNOWN",
        ">PENDING",
        ">SHARE KNOWN",
        ">COMMITS EXPLAINED",
    ]);
    for (harness, it) in &audit.outcomes {
        let counts = [it.known, it.unknown, it.pending].map(|count| count.to_string());
        let shares =
            [it.known_share, it.explained_share].map(|share| share.map_or("-".into(), percent));
        table.row([harness.clone()].into_iter().chain(counts).chain(shares));
    }
    screen.line("");
    table.show(screen);
}

fn show_unread(version: &Version, screen: &mut Screen) {
    if !version.unread.is_empty() {
        screen.line("");
        screen.line(format!(
            "Unread in {} {}",
            version.harness,
            version.version.as_deref().unwrap_or_default()
        ));
    }
    for unread in &version.unread {
        let example = &unread.example;
        let weight = if example.work { "may hide work" } else { "harmless" };
        let extent =
            format!("{} in {}", count(unread.count, "time"), count(unread.sessions, "session"));
        screen.line(format!("  {}: {weight}, {extent}", example.kind));
        screen.line(format!("    {}:{}", example.log, example.line));
        if let Some(remedy) = &example.remedy {
            screen.line(format!("    {remedy}"));
        }
    }
}
