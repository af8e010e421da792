//! Undoes JSON's string escapes, replacing what is not valid instead of failing.

use crate::scan::find_any;

pub(super) fn unescape(escaped: &str) -> String {
    let mut text = String::with_capacity(escaped.len());
    let mut rest = escaped;
    while let Some(at) = find_any([b'\\'], rest.as_bytes()) {
        text.push_str(&rest[..at]);
        let (character, tail) = escape(&rest[at + 1..]);
        text.push(character);
        rest = tail;
    }
    text + rest
}

/// Reads what follows a backslash.
fn escape(text: &str) -> (char, &str) {
    let mut characters = text.chars();
    let character = match characters.next() {
        Some('n') => '\n',
        Some('t') => '\t',
        Some('r') => '\r',
        Some('b') => '\u{8}',
        Some('f') => '\u{c}',
        Some('u') => return unicode(characters.as_str()),
        Some(other) => other,
        None => char::REPLACEMENT_CHARACTER,
    };
    (character, characters.as_str())
}

fn unicode(text: &str) -> (char, &str) {
    let Some((first, rest)) = code_unit(text) else {
        return (char::REPLACEMENT_CHARACTER, text);
    };
    let pair = || {
        let (second, rest) = code_unit(rest.strip_prefix("\\u")?)?;
        Some((char::decode_utf16([first, second]).next()?.ok()?, rest))
    };
    let single = char::from_u32(first.into()).map(|character| (character, rest));
    single.or_else(pair).unwrap_or((char::REPLACEMENT_CHARACTER, rest))
}

fn code_unit(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = text.split_at_checked(4)?;
    Some((u16::from_str_radix(digits, 16).ok()?, rest))
}
