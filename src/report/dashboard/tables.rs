//! The panels that are tables.

use super::html::{Html, html};
use super::parts::{Palette, Width, colour, interval, minute, number, panel, table};
use crate::ledger::audit::lessons::{Finding, Report, Verdict};
use crate::ledger::audit::report::Version;
use crate::policy::Posterior;
use crate::sessions::Record;
use crate::store::Entry;
use crate::text::percent;

const ROWS: usize = 20;

pub fn posteriors(bandit: &str, arms: &[Posterior], palette: &Palette<'_>) -> Html {
    let rows = arms.iter().map(|arm| {
        Html::from_iter([
            html!("<td>{}</td>", &arm.arm),
            interval(colour(palette.series(&arm.arm)), [arm.low, arm.mean, arm.high]),
            number(format!("{:.2}", arm.mean)),
            number(format!("{:.2} to {:.2}", arm.low, arm.high)),
            number(arm.observations),
        ])
    });
    panel(
        Width::Full,
        &format!("What the {bandit} bandit believes"),
        "Each arm's mean reward, over everything that it has learned from.",
        table(&["Arm", "From 0 to 1", ">Mean", ">95% interval", ">Observed"], ROWS, rows),
    )
}

pub fn coverage(versions: &[Version]) -> Html {
    let mut versions = Vec::from_iter(versions);
    versions.sort_by(|a, b| a.coverage.total_cmp(&b.coverage));
    let rows = versions.into_iter().map(|version| {
        let unread = version.unread.iter().find(|unread| unread.example.work);
        Html::from_iter([
            html!(
                "<td>{} {}<small>{}</small></td>",
                &version.harness,
                version.version.as_deref().unwrap_or_default(),
                unread.map(|unread| format!("unread: {}", unread.example.kind)).unwrap_or_default(),
            ),
            number(version.sessions),
            number(percent(version.coverage)),
            number(version.floor_share.map_or("–".into(), percent)),
        ])
    });
    panel(
        Width::Half,
        "Coverage",
        "The worst first. A session with unread work is held, and teaches nothing.",
        table(&["Harness", ">Sessions", ">Read in full", ">At the floor"], ROWS, rows),
    )
}

pub fn lessons(report: &Report) -> Html {
    let estimates = report.lessons.iter().filter_map(|finding| finding.estimate);
    let reach = estimates.flat_map(|estimate| estimate.interval).map(f64::abs).fold(0.1, f64::max);
    let rows = report.lessons.iter().map(|finding| lesson(finding, reach));
    panel(
        Width::Half,
        "Lesson effects",
        "Grade with a lesson against without. Only a randomised effect shows a cause.",
        table(&["Lesson", "Worse or better", ">Effect, 95% interval"], ROWS, rows),
    )
}

/// The bar runs from `-reach` to `reach`.
fn lesson(finding: &Finding, reach: f64) -> Html {
    let name = html!(
        "<td>{}<small>{}, {}{}</small></td>",
        &finding.lesson,
        finding.verdict.name(),
        finding.basis.name(),
        if finding.entangled { ", entangled with others" } else { "" },
    );
    let Some(estimate) = finding.estimate else {
        return html!("{}<td></td>{}", name, number("–"));
    };
    let colour = match finding.verdict {
        Verdict::Helpful => "good",
        Verdict::Harmful => "bad",
        _ => "rest",
    };
    let [low, high] = estimate.interval;
    html!(
        r#"{}{}<td class="n">{}<small>{}</small></td>"#,
        name,
        interval(colour, [low, estimate.effect, high].map(|effect| 0.5 + effect / (2.0 * reach))),
        format!("{:+.2}", estimate.effect),
        format!("{low:+.2} to {high:+.2}"),
    )
}

pub fn sessions(entries: &[Entry]) -> Html {
    let rows = entries.iter().map(|Entry { record, counted, .. }| {
        let is_history = !counted && record.reason.is_none() && record.grade.is_some();
        html!(
            r#"<td class="tight">{}</td><td>{}<small>{}</small></td><td class="tight {}">{}<small>{}</small></td>{}<td>{}</td>"#,
            minute(record.ended),
            record.arm.as_ref().unwrap_or(&record.harness),
            &record.session,
            record.status.name(),
            record.status.name(),
            if is_history { "not counted" } else { "" },
            number(record.grade.map_or("–".into(), |grade| format!("{grade:.2}"))),
            why(record),
        )
    });
    panel(
        Width::Full,
        "Recent sessions",
        "“banditd show SESSION” explains one in full.",
        table(&["Ended", "Arm and session", "Status", ">Grade", "Why"], ROWS, rows),
    )
}

fn why(record: &Record) -> String {
    let terms = record.explanation.iter().map(|item| item.why.as_str());
    record.reason.clone().unwrap_or_else(|| Vec::from_iter(terms).join("; "))
}
