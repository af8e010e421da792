//! Recovers the whole records from a line, however it was damaged.

use crate::json::{Index, Json};

pub enum Piece<'a> {
    Record(Json<'a>),
    /// Text that is no record.
    Fragment(&'a str),
}

/// Visits a line's pieces in order. `is_record` tells a record from an object nested in a cut one.
pub fn pieces(
    line: &[u8],
    index: &mut Index,
    is_record: impl Fn(Json<'_>) -> bool,
    mut visit: impl FnMut(Piece<'_>),
) {
    let text = crate::util::text::from_utf8_lossy(line);
    if let Some(record) = &index.parse(&text)
        && record.root().is_object()
    {
        visit(Piece::Record(record.root()));
        return;
    }
    // A crash leaves runs of NUL between records.
    for stretch in text.split('\0') {
        let mut rest = trim(stretch);
        while rest.starts_with('{')
            && let Some((record, tail)) = index.parse_prefix(rest)
        {
            visit(Piece::Record(record.root()));
            rest = trim(&rest[rest.len() - tail.len()..]);
        }
        let mut trailing = Vec::new();
        while let Some((before, last)) = last_object(rest).map(|start| rest.split_at(start))
            && let Some(record) = index.parse(last)
            && (is_record(record.root())
                || last.starts_with(trim(before))
                || !trim(before).ends_with([':', ',', '[']))
        {
            trailing.push(last);
            rest = trim(before);
        }
        if !rest.is_empty() {
            visit(Piece::Fragment(rest));
        }
        for text in trailing.into_iter().rev() {
            if let Some(record) = index.parse(text) {
                visit(Piece::Record(record.root()));
            }
        }
    }
}

/// The `type` of a record that may be cut. That of an object inside it does not count.
pub fn top_level_type(text: &str) -> Option<&str> {
    let mut rest = text.strip_prefix('{')?;
    let mut depth = 1_usize;
    while depth > 0 {
        let (token, after) = rest[rest.find(['"', '{', '}'])?..].split_at(1);
        rest = after;
        match token {
            "{" => depth += 1,
            "}" => depth -= 1,
            _ => {
                let (key, after) = split_string(rest)?;
                rest = after;
                if let (1, "type", Some(value)) = (depth, key, trim(rest).strip_prefix(':')) {
                    return Some(split_string(trim(value).strip_prefix('"')?)?.0);
                }
            }
        }
    }
    None
}

/// Splits at the quote that ends a string.
fn split_string(text: &str) -> Option<(&str, &str)> {
    let mut escaped = false;
    let end = text.bytes().position(|byte| {
        let ends = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        ends
    })?;
    Some((&text[..end], &text[end + 1..]))
}

fn trim(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_whitespace() || character == '\u{feff}')
}

/// Where the object that ends the text begins. Going backwards is the only way past a record
/// that was cut inside a string.
fn last_object(text: &str) -> Option<usize> {
    let bytes = text.strip_suffix('}')?.as_bytes();
    let mut depth = 1_usize;
    let mut in_string = false;
    for (at, &byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' => {
                let backslashes = bytes[..at].iter().rev().take_while(|&&b| b == b'\\').count();
                in_string ^= backslashes % 2 == 0;
            }
            b'}' if !in_string => depth += 1,
            b'{' if !in_string && depth == 1 => return Some(at),
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
    }
    None
}
