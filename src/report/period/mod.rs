//! `banditd report`, for a terminal and as Markdown. The dashboard shows the same parts.

pub mod findings;
mod markdown;
pub mod sections;

use anstyle::Style;

use super::screen::Screen;
use super::table::Table;
use crate::queries::period::Report;
pub use markdown::markdown;
use sections::Section;

/// Without details, a table stops after this many rows, so that a usual week fits on one screen.
const ROWS_SHOWN: usize = 6;

pub fn show(report: &Report, has_details: bool, screen: &mut Screen) {
    for finding in findings::all(report) {
        screen.paragraph(0, &finding, Style::new());
    }
    if !report.to_do.is_empty() {
        screen.line("");
        screen.paragraph(0, "To do", Style::new().bold());
    }
    for (it, number) in report.to_do.iter().zip(1..) {
        screen.paragraph(0, &format!("{number}. {} {}", it.action, it.evidence), Style::new());
    }
    let all = sections::all(report);
    let limit = if has_details { usize::MAX } else { ROWS_SHOWN };
    for section in all.iter().filter(|it| has_details || !it.is_detail) {
        table(section, limit, screen);
    }
    if !all.is_empty() {
        let is_cut = !has_details && all.iter().any(|it| it.is_detail || it.rows.len() > limit);
        let note = [sections::NOTE, if is_cut { " --all shows more." } else { "" }].concat();
        screen.line("");
        screen.paragraph(0, &note, Style::new().dimmed());
    }
}

fn table(Section { title, headings, rows, .. }: &Section, limit: usize, screen: &mut Screen) {
    let cut = if rows.len() > limit { format!(" (the first {limit})") } else { String::new() };
    screen.line("");
    screen.paragraph(0, &format!("{title}{cut}"), Style::new().bold());
    let mut table = Table::new(headings);
    for row in rows.iter().take(limit) {
        table.row(row.clone());
    }
    table.show(screen);
}
