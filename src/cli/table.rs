//! Aligned columns of text.

use unicode_width::UnicodeWidthStr;

use super::output::Output;
use crate::text::printable;

pub struct Table {
    right_aligned: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A heading that begins with `>` makes its column right-aligned.
    pub fn new(headings: &[&str]) -> Self {
        Self {
            right_aligned: headings.iter().map(|heading| heading.starts_with('>')).collect(),
            rows: vec![
                headings.iter().map(|text| text.trim_start_matches('>').to_owned()).collect(),
            ],
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| printable(&cell).into_owned()).collect());
    }

    pub fn print(&self, out: &mut Output) -> anyhow::Result<()> {
        let width = |column: usize| {
            self.rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max()
        };
        let widths: Vec<usize> = (0..self.right_aligned.len()).filter_map(width).collect();
        for row in &self.rows {
            let mut line = String::new();
            for ((cell, width), &right) in row.iter().zip(&widths).zip(&self.right_aligned) {
                let padding = " ".repeat(width - cell.width());
                line += &if right {
                    format!("{padding}{cell}  ")
                } else {
                    format!("{cell}{padding}  ")
                };
            }
            out.line(line.trim_end())?;
        }
        Ok(())
    }
}
