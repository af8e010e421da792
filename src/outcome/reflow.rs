//! Finds a session's lines in text that a formatter has wrapped or joined since.
//!
//! Only the lines' hashes are known. So the text is written without its line breaks, and each
//! stretch between two places where a formatter might break a line is hashed in turn.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::util::hash;
use crate::util::lines::{hash_of, hash_of_normalised, normalised};

/// A longer line is not looked for.
const LONGEST_LINE: usize = 240;
/// So many unchanged lines around a changed one may be parts of the same statement.
const CONTEXT: usize = 3;
const COMMENT_MARKERS: [&[u8]; 8] = [b"///", b"//!", b"//", b"#", b"*", b"--", b";;", b">"];

/// Those of the `wanted` lines that `new` has with other line breaks, where it differs from `old`.
pub fn find(wanted: &hash::Set<u32>, old: &[u8], new: &[u8]) -> hash::Set<u32> {
    let old_lines: hash::Set<u32> = split(old).filter_map(hash_of).collect();
    let lines: Vec<&[u8]> = split(new).collect();
    let is_new: Vec<bool> = lines
        .iter()
        .map(|line| hash_of(line).is_some_and(|line| !old_lines.contains(&line)))
        .collect();
    let mut found = hash::Set::default();
    for passage in passages(&is_new) {
        let (lines, is_new) = (&lines[passage.clone()], &is_new[passage]);
        let mut tried = Vec::new();
        for style in [Style::AsWritten, Style::WithoutCommas, Style::WithoutWrapping] {
            let joined = Joined::of(lines, is_new, style);
            if joined.text != tried {
                found.extend(joined.matches(wanted));
                tried = joined.text;
            }
        }
    }
    found
}

fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
}

/// The runs of new lines, each with its context.
fn passages(is_new: &[bool]) -> Vec<Range<usize>> {
    let mut passages: Vec<Range<usize>> = Vec::new();
    for at in (0..is_new.len()).filter(|&at| is_new[at]) {
        let around = at.saturating_sub(CONTEXT)..is_new.len().min(at + 1 + CONTEXT);
        match passages.last_mut() {
            Some(last) if last.end >= around.start => last.end = around.end,
            _ => passages.push(around),
        }
    }
    passages
}

/// How much of what a formatter adds at a line break is left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Style {
    AsWritten,
    /// Without the comma before a closing bracket.
    WithoutCommas,
    /// Also without wrapping parentheses, backslashes and the markers of continued comments.
    WithoutWrapping,
}

/// Some lines, normalised and written one after another.
#[derive(Default)]
struct Joined {
    text: Vec<u8>,
    /// The offsets at which lines begin or end.
    line_breaks: BTreeSet<usize>,
    /// The offsets at which there was white space.
    spaces: hash::Set<usize>,
    new_lines: Vec<Range<usize>>,
    /// The marker of each comment line that was left out, by the offset where its text begins.
    markers: Vec<(usize, &'static [u8])>,
}

impl Joined {
    fn of(lines: &[&[u8]], is_new: &[bool], style: Style) -> Self {
        let mut joined = Self::default();
        // For each line that ended in `(`, whether that only wraps an expression.
        let mut open = Vec::new();
        for (at, &whole) in lines.iter().enumerate() {
            let mut line = whole;
            let closes_next = lines.get(at + 1).is_some_and(|next| is_closing(next[0]));
            if style >= Style::WithoutCommas && closes_next {
                line = line.strip_suffix(b",").unwrap_or(line);
            }
            if style == Style::WithoutWrapping {
                line = joined.without_wrapping(line, &mut open);
            }
            joined.push(line, is_new[at]);
        }
        joined
    }

    fn without_wrapping<'a>(&mut self, mut line: &'a [u8], open: &mut Vec<bool>) -> &'a [u8] {
        if let Some(marker) = COMMENT_MARKERS.into_iter().find(|marker| line.starts_with(marker)) {
            self.markers.push((self.text.len(), marker));
            return &line[marker.len()..];
        }
        if line.starts_with(b")") && open.pop() == Some(true) {
            line = &line[1..];
        }
        if let Some(rest) = line.strip_suffix(b"(") {
            let only_wraps = rest.last().is_none_or(u8::is_ascii_whitespace);
            open.push(only_wraps);
            return if only_wraps { rest } else { line };
        }
        line.strip_suffix(b"\\").unwrap_or(line)
    }

    fn push(&mut self, line: &[u8], is_new: bool) {
        let start = self.text.len();
        for word in line.split(u8::is_ascii_whitespace) {
            self.spaces.insert(self.text.len());
            self.text.extend(normalised(word));
        }
        self.line_breaks.extend([start, self.text.len()]);
        if is_new {
            self.new_lines.push(start..self.text.len());
        }
    }

    /// A stretch must end where a line might, or where another one that was found begins. So
    /// `total = price` is not found in `total = price + tax`.
    fn matches(&self, wanted: &hash::Set<u32>) -> Vec<u32> {
        let mut starts: BTreeSet<usize> =
            (0..self.text.len()).filter(|&at| self.is_natural_break(at)).collect();
        let ends: Vec<usize> = (1..=self.text.len())
            .filter(|&at| self.is_natural_break(at) || self.spaces.contains(&at))
            .collect();
        let mut found = Vec::new();
        while let Some(start) = starts.pop_first() {
            let later = &ends[ends.partition_point(|&end| end <= start)..];
            for &end in later.iter().take_while(|&&end| end - start <= LONGEST_LINE) {
                if let Some(line) = self.hashes(start..end).find(|line| wanted.contains(line)) {
                    found.push((line, start..end));
                    starts.insert(end);
                }
            }
        }
        let begun: hash::Set<usize> = found.iter().map(|(_, stretch)| stretch.start).collect();
        let ends_well = |end: usize| self.is_natural_break(end) || begun.contains(&end);
        found.retain(|(_, stretch)| ends_well(stretch.end) && self.touches_new_line(stretch));
        found.into_iter().map(|(line, _)| line).collect()
    }

    /// A stretch of a comment is tried with the comment's marker before it too.
    fn hashes(&self, stretch: Range<usize>) -> impl Iterator<Item = u32> {
        let text = &self.text[stretch.clone()];
        let is_in_line = |start: usize| {
            self.line_breaks.range(..=stretch.start).next_back().is_some_and(|&at| at == start)
        };
        let before = self.markers.partition_point(|&(start, _)| start <= stretch.start);
        let marker = self.markers[..before].last().filter(|&&(start, _)| is_in_line(start));
        let as_comment =
            marker.and_then(|(_, marker)| hash_of_normalised(&[marker, text].concat()));
        hash_of_normalised(text).into_iter().chain(as_comment)
    }

    fn is_natural_break(&self, at: usize) -> bool {
        let before = at.checked_sub(1).map(|before| self.text[before]);
        before.is_some_and(|byte| b"([{,;".contains(&byte))
            || self.text.get(at).is_some_and(|&byte| is_closing(byte))
            || self.line_breaks.contains(&at)
    }

    fn touches_new_line(&self, stretch: &Range<usize>) -> bool {
        let next = self.new_lines.partition_point(|line| line.end <= stretch.start);
        self.new_lines.get(next).is_some_and(|line| line.start < stretch.end)
    }
}

fn is_closing(byte: u8) -> bool {
    b")]}".contains(&byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the lines `written` are found, and how many there are.
    fn found(written: &str, old: &str, new: &str) -> (usize, usize) {
        let wanted: hash::Set<u32> = split(written.as_bytes()).filter_map(hash_of).collect();
        (find(&wanted, old.as_bytes(), new.as_bytes()).len(), wanted.len())
    }

    #[test]
    fn lines_are_found_however_a_formatter_breaks_them() {
        for (written, formatted) in [
            (
                "report = build(account, taxes=True)",
                "report = build(\n  account,\n  taxes=True,\n)",
            ),
            (
                "report = build(\n  account,\n  taxes=True,\n)",
                "report = build(account, taxes=True)",
            ),
            ("result = compute(\n  a,\n  b\n);", "result = compute(a, b);"),
            ("let all = items.iter().map(f).sum();", "let all = items\n.iter()\n.map(f)\n.sum();"),
            ("total = price + shipping", "total = (\n  price\n  + shipping\n)"),
            ("total = price +\n  shipping_cost", "total = price + shipping_cost"),
            ("from shop import cart, order", "from shop import (\n  cart,\n  order,\n)"),
            ("make install PREFIX=/usr", "make install \\\n  PREFIX=/usr"),
            ("one two three four\nfive six seven", "one two\nthree four five\nsix seven"),
            (
                "// one two three four\n// five six seven",
                "// one two\n// three four five\n// six seven",
            ),
        ] {
            let (found, lines) = found(written, "", formatted);
            assert!(found == lines && lines > 0, "{found} of {lines} in {formatted:?}");
        }
    }

    #[test]
    fn a_line_is_not_found_in_a_different_statement() {
        for other in
            ["total = price + tax", "subtotal = price", "total = prices", "x = total = price"]
        {
            assert_eq!(found("total = price", "", other), (0, 1), "{other}");
        }
    }

    #[test]
    fn text_that_was_there_before_is_not_found() {
        let old = "report = build(\n  account,\n)\n";
        assert_eq!(found("report = build(account)", old, &format!("{old}another_line()")), (0, 1));
    }
}
