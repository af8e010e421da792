//! `banditd report`, as tables that a terminal, Markdown and the dashboard all show.

use std::collections::BTreeMap;

use anstyle::Style;

use super::screen::Screen;
use super::table::Table;
use crate::queries::period::{Figures, Report, Row};
use crate::util::text::{clock, count, dollars, percent, printable};

pub struct Section {
    pub title: &'static str,
    /// As [`Table::new`] takes them.
    pub headings: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

pub const NOTE: &str = "In brackets: the period before. Value and kept are known only after a \
    session's deadline. Per kept is the cost of the runs that have a value, over those that \
    had half their lines kept.";

/// Returns the report's sections, except those without rows.
pub fn sections(report: &Report) -> Vec<Section> {
    let figures = |title, name, rows: Vec<&Row>| Section {
        title,
        headings: vec![name, ">RUNS", ">COST", "?>GRADE", ">VALUE", ">KEPT", ">PER KEPT"],
        rows: rows.into_iter().map(cells).collect(),
    };
    let held = report
        .held
        .iter()
        .map(|it| vec![it.harness.clone(), it.sessions.to_string(), it.why.clone()]);
    let failures = report.failures.iter().map(|(arm, runs)| vec![arm.clone(), runs.to_string()]);
    let estimates = report.what_if.iter().filter_map(|it| {
        let (mean, [low, high]) = it.estimate.zip(it.interval)?;
        Some(vec![
            it.policy.clone(),
            it.measure.to_owned(),
            format!("{mean:.2}"),
            format!("{low:.2} to {high:.2}"),
        ])
    });
    let mut lacking = BTreeMap::<_, Vec<&str>>::new();
    for estimate in &report.what_if {
        if let Some(why) = &estimate.why {
            lacking.entry((estimate.measure, why)).or_default().push(&estimate.policy);
        }
    }
    let lacking = lacking.into_iter().map(|((measure, why), policies)| {
        vec![measure.to_owned(), why.clone(), policies.join("; ")]
    });
    let mut sections = vec![
        figures(
            "By arm",
            "ARM",
            report.arms.iter().chain(report.arms.first().map(|_| &report.total)).collect(),
        ),
        figures("By arm and context", "ARM AND CONTEXT", report.contexts.iter().collect()),
        Section {
            title: "Held",
            headings: vec!["HARNESS", ">SESSIONS", "+WHY"],
            rows: held.collect(),
        },
        Section {
            title: "Runs that left no session",
            headings: vec!["ARM", ">RUNS"],
            rows: failures.collect(),
        },
        Section {
            title: "What if",
            headings: vec!["PICKING", "MEASURE", ">MEAN", "95% INTERVAL"],
            rows: estimates.collect(),
        },
        Section {
            title: "What the data cannot tell",
            headings: vec!["MEASURE", "WHY", "+PICKING"],
            rows: lacking.collect(),
        },
    ];
    sections.retain(|section| !section.rows.is_empty());
    sections
}

fn cells(row: &Row) -> Vec<String> {
    let texts = |it: Figures| {
        let figure = |figure: Option<f64>| figure.map(|figure| format!("{figure:.2}"));
        [
            Some(it.runs.to_string()),
            it.cost.map(dollars),
            figure(it.grade),
            figure(it.value),
            it.kept.map(percent),
            it.cost_per_kept_session.map(dollars),
        ]
    };
    let both = |(now, before): (Option<String>, Option<String>)| {
        let before = before.filter(|_| row.before.runs > 0).map(|before| format!(" ({before})"));
        now.unwrap_or("-".into()) + &before.unwrap_or_default()
    };
    let name = row.arm.clone().unwrap_or("all".into())
        + &row.context.as_ref().map(|context| format!(", {context}")).unwrap_or_default();
    [name].into_iter().chain(texts(row.now).into_iter().zip(texts(row.before)).map(both)).collect()
}

pub fn summary(report: &Report) -> String {
    let Figures { runs, runs_with_cost, .. } = report.total.now;
    let mut text =
        format!("{} from {} to {}.", count(runs, "run"), clock(report.since), clock(report.until));
    if runs_with_cost < runs {
        text += &format!(" The cost of {} is not known.", runs - runs_with_cost);
    }
    if report.what_if.is_empty() {
        text += " There are no what-if estimates, since no counted run was linked to a selection.";
    }
    text
}

pub fn show(report: &Report, screen: &mut Screen) {
    screen.paragraph(0, &summary(report), Style::new());
    for Section { title, headings, rows } in sections(report) {
        screen.line("");
        screen.paragraph(0, title, Style::new().bold());
        let mut table = Table::new(&headings);
        for row in rows {
            table.row(row);
        }
        table.show(screen);
    }
    if !report.arms.is_empty() {
        screen.line("");
        screen.paragraph(0, NOTE, Style::new().dimmed());
    }
}

pub fn markdown(report: &Report, screen: &mut Screen) {
    screen.line("# banditd report");
    screen.line("");
    screen.line(summary(report));
    for Section { title, headings, rows } in sections(report) {
        let rule = |marked: &&str| if marked.contains('>') { "---:" } else { "---" }.to_owned();
        screen.line("");
        screen.line(format!("## {title}"));
        screen.line("");
        screen.line(markdown_row(headings.iter().map(|marked| heading(marked))));
        screen.line(markdown_row(headings.iter().map(rule)));
        for row in rows {
            screen.line(markdown_row(row.iter().map(|cell| escaped(cell))));
        }
    }
    screen.line("");
    screen.line(NOTE);
}

fn markdown_row(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |", Vec::from_iter(cells).join(" | "))
}

/// Puts a table's heading in sentence case, without its layout marks.
pub fn heading(marked: &str) -> String {
    let mut letters = marked.trim_start_matches(['?', '+', '~', '>']).chars();
    letters.next().into_iter().chain(letters.flat_map(char::to_lowercase)).collect()
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(text).chars() {
        if r"\`*_[]<>|&~@".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}
