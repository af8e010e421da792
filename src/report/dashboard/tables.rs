//! The panels that are tables.

use maud::{Markup, html};

use super::parts::{
    Palette, Width, colour, figures, interval, minute, panel, table, table_of, text,
};
use crate::queries::arms::ArmSummary;
use crate::queries::audit::Version;
use crate::queries::dashboard::Facts;
use crate::queries::lessons::{Finding, LessonEffects, Verdict};
use crate::report::period::sections::{self, Section};
use crate::report::sessions::SessionRow;
use crate::util::text::percent;

const ROWS: usize = 20;
const ARM_ROWS: usize = 40;

pub fn posteriors(bandit: &str, arms: &[ArmSummary], palette: &Palette) -> Markup {
    let rows = arms.iter().map(|ArmSummary { posterior: arm, value, best, .. }| {
        html! {
            td { (text(&arm.arm)) }
            td.n { b { (format!("{value:.2}")) } }
            td.n { (percent(*best)) }
            td.n { (arm.kept.map_or("–".into(), percent)) small { "of " (arm.outcomes) } }
            td.n { (format!("{:.2}", arm.mean)) small { "of " (arm.observations) } }
            (interval(colour(palette.series(&arm.arm)), [arm.low, arm.mean, arm.high]))
        }
    });
    panel(
        Width::Full,
        &format!("What the {bandit} bandit believes"),
        "Picks follow the value, which weighs the mean grade by the share kept. \
         Best is the chance that an arm has the highest.",
        table(
            &["Arm", ">Value", ">Best", ">Kept", ">Mean", "Mean and 95% interval, from 0 to 1"],
            ARM_ROWS,
            rows,
        ),
    )
}

pub fn coverage(versions: &[Version]) -> Markup {
    let mut versions = Vec::from_iter(versions);
    versions.sort_by(|a, b| a.coverage.total_cmp(&b.coverage));
    let rows = versions.into_iter().map(|version| {
        html! {
            td {
                (text(&version.harness)) " " (text(version.version.as_deref().unwrap_or_default()))
                @if let Some(unread) = version.unread.iter().find(|unread| unread.example.work) {
                    small { "unread: " (text(&unread.example.kind)) }
                }
            }
            td.n { (version.sessions) }
            td.n { (percent(version.coverage)) }
            td.n { (version.floor_share.map_or("–".into(), percent)) }
        }
    });
    panel(
        Width::Half,
        "Coverage",
        "The worst first. A session with unread work is held, and teaches nothing.",
        table(&["Harness", ">Sessions", ">Read in full", ">At the floor"], ROWS, rows),
    )
}

pub fn lessons(effects: &LessonEffects) -> Markup {
    let estimates = effects.lessons.iter().filter_map(|finding| finding.estimate);
    let reach = estimates.flat_map(|estimate| estimate.interval).map(f64::abs).fold(0.1, f64::max);
    let rows = effects.lessons.iter().map(|finding| lesson(finding, reach));
    panel(
        Width::Half,
        "Lesson effects",
        "Grade with a lesson against without. Only a randomised effect shows a cause.",
        table(&["Lesson", "Worse or better", ">Effect, 95% interval"], ROWS, rows),
    )
}

/// The bar runs from `-reach` to `reach`.
fn lesson(finding: &Finding, reach: f64) -> Markup {
    let colour = match finding.verdict {
        Verdict::Helpful => "good",
        Verdict::Harmful => "bad",
        _ => "rest",
    };
    html! {
        td {
            (text(&finding.lesson))
            small {
                (finding.verdict.name()) ", " (finding.basis.name())
                @if finding.entangled { ", entangled with others" }
            }
        }
        @if let Some(estimate) = finding.estimate {
            @let [low, high] = estimate.interval;
            @let on_bar = [low, estimate.effect, high].map(|effect| 0.5 + effect / (2.0 * reach));
            (interval(colour, on_bar))
            td.n {
                (format!("{:+.2}", estimate.effect))
                small { (format!("{low:+.2} to {high:+.2}")) }
            }
        } @else {
            td {} td.n { "–" }
        }
    }
}

pub fn sessions(facts: &Facts) -> Markup {
    let rows = facts.history.recent.iter().map(|entry| {
        let row = SessionRow::of(entry, &facts.names);
        let terms = entry.itemised_grade().into_iter().flat_map(|grade| &grade.items);
        let why = row
            .reason
            .clone()
            .unwrap_or_else(|| Vec::from_iter(terms.map(|item| &*item.why)).join("; "));
        html! {
            td.tight { (minute(row.ended)) }
            td { (text(row.arm_or_harness())) small { (text(row.session)) } }
            td.tight.(row.status) { (row.status) @if row.is_history { small { "not counted" } } }
            td.n { (row.grade.map_or("–".into(), |grade| format!("{grade:.2}"))) }
            td.n { (row.kept()) }
            td.n { (row.value.map_or("–".into(), |value| format!("{value:.2}"))) }
            td { (text(&why)) }
        }
    });
    panel(
        Width::Full,
        "Recent sessions",
        "“banditd show SESSION” explains one in full.",
        table_of(
            facts.counts.all() as usize,
            &["Ended", "Arm and session", "Status", ">Grade", ">Kept", ">Value", "Why"],
            ROWS,
            rows,
        ),
    )
}

pub fn report(all: &[Section]) -> Markup {
    html! {
        @for (index, section) in all.iter().enumerate() {
            (report_section(section, if index == 0 { sections::NOTE } else { "" }))
        }
    }
}

fn report_section(Section { title, headings, rows, .. }: &Section, note: &str) -> Markup {
    let heading = |marked: &&str| {
        let alignment = if marked.contains('>') { ">" } else { "" };
        format!("{alignment}{}", sections::heading(marked))
    };
    let headings: Vec<String> = headings.iter().map(heading).collect();
    let headings: Vec<&str> = headings.iter().map(String::as_str).collect();
    let rows = rows.iter().map(|row| {
        html! {
            @for (cell, heading) in row.iter().zip(&headings) {
                @if heading.starts_with('>') { td.n { (figures(cell)) } } @else { td { (text(cell)) } }
            }
        }
    });
    let title = format!("Last 7 days: {}", title.to_lowercase());
    panel(Width::Full, &title, note, table(&headings, ARM_ROWS, rows))
}
