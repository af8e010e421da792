//! Small helpers for text.

use std::borrow::Cow;

/// Decodes as [`String::from_utf8_lossy`] does, but checks valid text with SIMD. Every byte of a
/// log passes through here, and this saves over 10% of `grade`'s CPU time on the published logs.
pub fn from_utf8_lossy(bytes: &[u8]) -> Cow<'_, str> {
    match simdutf8::basic::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => String::from_utf8_lossy(bytes),
    }
}

/// A number with its noun, as in `1 file` and `2 files`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Whether the character could move a terminal's cursor, forge a log line or reorder the text.
fn needs_escape(character: char) -> bool {
    let is_separator_or_bidi = matches!(
        character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    );
    character.is_control() || is_separator_or_bidi
}

/// Escapes the characters that JSON allows in a string, but that are not safe to print.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    if json.is_ascii() && !json.contains('\u{7f}') {
        return json.into();
    }
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        if character > '~' && needs_escape(character) {
            safe += &format!("\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe.into()
}

/// Escapes the characters that are not safe to print.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(needs_escape) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_escape(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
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

/// A time as seen from `now`, such as `5m ago` or `in 3h`.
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

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.1 { format!("${amount:.3}") } else { format!("${amount:.2}") }
}
