//! Aligned columns that fit the terminal without ever cutting a value short.
//!
//! `comfy-table` fits a narrow terminal by breaking values across lines, and then an id or an arm
//! cannot be copied. This drops columns, or moves them below their row.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::screen::Screen;
use crate::util::text::printable;

const GAP: usize = 2;

pub struct Table {
    columns: Vec<Column>,
    /// The headings come first.
    rows: Vec<Vec<String>>,
}

#[derive(Clone, Copy)]
struct Column {
    at: usize,
    width: usize,
    right_aligned: bool,
    when_tight: WhenTight,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum WhenTight {
    Stay,
    /// It stays, unless it is empty.
    StayIfUsed,
    /// It moves to a line of its own below its row.
    Spill,
    Hide,
}

impl Table {
    /// A heading may begin with `>` to align its column right. Where the table would be too wide,
    /// columns marked `?` are left out, and those marked `+` move below their row. Those, and any
    /// marked `~`, are left out if they are empty.
    pub fn new(headings: &[&str]) -> Self {
        let column = |(at, heading): (usize, &&str)| Column {
            at,
            width: 0,
            right_aligned: heading.trim_start_matches(['?', '+', '~']).starts_with('>'),
            when_tight: match heading.chars().next() {
                Some('?') => WhenTight::Hide,
                Some('+') => WhenTight::Spill,
                Some('~') => WhenTight::StayIfUsed,
                _ => WhenTight::Stay,
            },
        };
        let mut table =
            Self { columns: headings.iter().enumerate().map(column).collect(), rows: Vec::new() };
        table.row(
            headings.iter().map(|text| text.trim_start_matches(['?', '+', '~', '>']).to_owned()),
        );
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        let mut cells: Vec<String> =
            cells.into_iter().map(|cell| printable(&cell).into_owned()).collect();
        cells.resize(self.columns.len(), String::new());
        for (column, cell) in self.columns.iter_mut().zip(&cells) {
            column.width = column.width.max(cell.width());
        }
        self.rows.push(cells);
    }

    pub fn show(&self, screen: &mut Screen) {
        let (shown, spilled) = self.layout(screen.width);
        for (number, row) in self.rows.iter().enumerate() {
            let mut pieces = Vec::new();
            for column in &shown {
                let mut cell = row[column.at].as_str();
                if cell.width() > column.width {
                    screen.line(std::mem::take(&mut cell));
                }
                let padding = " ".repeat(column.width - cell.width());
                let text =
                    if column.right_aligned { padding + cell } else { cell.to_owned() + &padding };
                pieces.push((
                    text + &" ".repeat(GAP),
                    if number == 0 { Style::new().bold() } else { tone(cell) },
                ));
            }
            screen.styled(&pieces);
            let details: Vec<&str> = spilled
                .iter()
                .map(|column| &*row[column.at])
                .filter(|cell| !cell.is_empty())
                .collect();
            if number > 0 && !details.is_empty() {
                screen.paragraph(GAP, &details.join(", "), Style::new().dimmed());
            }
        }
    }

    /// The columns that stay in line, and those that spill. If that is not enough the first column
    /// narrows, and a value too long for it gets a line to itself.
    fn layout(&self, room: usize) -> (Vec<Column>, Vec<Column>) {
        let excess = |columns: &[Column]| {
            columns
                .iter()
                .map(|column| column.width + GAP)
                .sum::<usize>()
                .saturating_sub(room + GAP)
        };
        let is_used = |column: &Column| {
            column.when_tight == WhenTight::Stay
                || self.rows[1..].iter().any(|row| !row[column.at].is_empty())
        };
        let mut shown: Vec<Column> = self.columns.iter().copied().filter(is_used).collect();
        let mut spilled = Vec::new();
        for giving_way in [WhenTight::Hide, WhenTight::Spill] {
            while excess(&shown) > 0
                && let Some(last) = shown.iter().rposition(|column| column.when_tight == giving_way)
            {
                let column = shown.remove(last);
                if giving_way == WhenTight::Spill {
                    spilled.insert(0, column);
                }
            }
        }
        let excess = excess(&shown);
        if let Some(first) = shown.first_mut() {
            first.width = first.width.saturating_sub(excess).max(self.rows[0][0].width());
        }
        (shown, spilled)
    }
}

fn tone(cell: &str) -> Style {
    match cell {
        "graded" | "watching" | "solved" => AnsiColor::Green.on_default(),
        "held" | "polling" | "unsolved" => AnsiColor::Yellow.on_default(),
        "live" | "open" => AnsiColor::Cyan.on_default(),
        "excluded" | "history" | "missing" => Style::new().dimmed(),
        bar if bar.contains('●') => AnsiColor::Cyan.on_default(),
        _ => Style::new(),
    }
}

/// An interval and its mean on a scale from 0 to 1, such as `···━━━●━━·····`.
pub fn interval_bar(low: f64, mean: f64, high: f64, cells: usize) -> String {
    let cell = |value: f64| ((value * cells as f64) as usize).min(cells - 1);
    let mark = |at| match at {
        _ if at == cell(mean) => '●',
        _ if (cell(low)..=cell(high)).contains(&at) => '━',
        _ => '·',
    };
    (0..cells).map(mark).collect()
}
