//! The whole report as Markdown.

use super::findings;
use super::sections::{self, Section, heading};
use crate::queries::period::Report;
use crate::report::screen::Screen;
use crate::util::text::printable;

pub fn markdown(report: &Report, screen: &mut Screen) {
    screen.line("# banditd report");
    for finding in findings::all(report) {
        screen.line("");
        screen.line(escaped(&finding));
    }
    if !report.to_do.is_empty() {
        title("To do", screen);
    }
    for (it, number) in report.to_do.iter().zip(1..) {
        screen.line(format!("{number}. **{}** {}", escaped(&it.action), escaped(&it.evidence)));
    }
    for section in sections::all(report) {
        table(&section, screen);
    }
    screen.line("");
    screen.line(sections::NOTE);
}

fn title(text: &str, screen: &mut Screen) {
    screen.line("");
    screen.line(format!("## {text}"));
    screen.line("");
}

fn table(section: &Section, screen: &mut Screen) {
    let rule = |marked: &&str| if marked.contains('>') { "---:" } else { "---" }.to_owned();
    title(section.title, screen);
    screen.line(row(section.headings.iter().map(|marked| heading(marked))));
    screen.line(row(section.headings.iter().map(rule)));
    for cells in &section.rows {
        screen.line(row(cells.iter().map(|cell| escaped(cell))));
    }
}

fn row(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |", Vec::from_iter(cells).join(" | "))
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
