//! Small helpers for text.

use std::borrow::Cow;

use crate::util::bytes::{Places, find_all};

/// `1 file`, `2 files`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Whether it could move a terminal's cursor, forge a log line or reorder the text.
fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The same JSON, with the active characters escaped that JSON lets stand.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    if json.is_ascii() && !json.contains('\u{7f}') {
        return json.into();
    }
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        match character > '~' && is_active(character) {
            true => safe += &format!("\\u{:04x}", u32::from(character)),
            false => safe.push(character),
        }
    }
    safe.into()
}

/// Escapes the active characters.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match is_active(character) {
            true => safe.extend(character.escape_default()),
            false => safe.push(character),
        }
    }
    safe.into()
}

/// A time in the local zone, to the second.
pub fn clock(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%Y-%m-%dT%H:%M:%S%:z")
        .to_string()
}

/// A share from 0 to 1. Only none and all are shown as 0% and 100%.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        points if points > 0.0 && points < 0.5 => "<1%".to_owned(),
        points if (99.5..100.0).contains(&points) => ">99%".to_owned(),
        points => format!("{points:.0}%"),
    }
}

/// `5m ago`, or `in 3h`.
pub fn relative(time: jiff::Timestamp, now: jiff::Timestamp) -> String {
    let ahead = time.duration_since(now).as_secs();
    let distance = match ahead.unsigned_abs() {
        0..2 => return "just now".to_owned(),
        seconds @ ..90 => format!("{seconds}s"),
        seconds @ ..5400 => format!("{}m", (seconds + 30) / 60),
        seconds @ ..172_800 => format!("{}h", (seconds + 1800) / 3600),
        seconds => format!("{}d", seconds / 86_400),
    };
    if ahead > 0 { format!("in {distance}") } else { format!("{distance} ago") }
}

/// A TOML string on one line. JSON's string syntax is a subset of TOML's.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Whether the text starts with one of the `openings`.
#[inline(always)]
pub fn starts(text: &str, openings: &[&str]) -> bool {
    // Unlike `any`, this is unrolled into comparisons with constants.
    for opening in openings {
        if text.starts_with(opening) {
            return true;
        }
    }
    false
}

/// As [`str::lines`], and quicker on short lines.
#[inline(always)]
pub fn lines(text: &str) -> Lines<'_> {
    Lines { text, newlines: find_all(b'\n', text.as_bytes()), start: 0 }
}

pub struct Lines<'a> {
    text: &'a str,
    newlines: Places<'a>,
    start: usize,
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        let end =
            self.newlines.next().or((self.start < self.text.len()).then_some(self.text.len()))?;
        let line = &self.text[std::mem::replace(&mut self.start, end + 1)..end];
        Some(line.strip_suffix('\r').unwrap_or(line))
    }
}

/// As [`str::split_once`], which is slow to start and to run when the mark is a string.
pub fn split_at<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    // Most marks are absent, and this needs no searcher built.
    text.contains(mark).then_some(())?;
    let at = memchr::memmem::find(text.as_bytes(), mark.as_bytes())?;
    Some((&text[..at], &text[at + mark.len()..]))
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.1 { format!("${amount:.3}") } else { format!("${amount:.2}") }
}
