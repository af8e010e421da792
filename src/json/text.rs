//! Undoes JSON's string escapes, replacing what is not valid instead of failing.

pub(super) fn unescape(escaped: &str) -> String {
    let mut text = String::with_capacity(escaped.len());
    let mut rest = escaped;
    while let Some(backslash) = memchr::memchr(b'\\', rest.as_bytes()) {
        text.push_str(&rest[..backslash]);
        rest = &rest[backslash + 1..];
        // An unknown escape loses only its backslash.
        if let Some((character, after)) = decode(rest) {
            text.push(character);
            rest = after;
        }
    }
    text.push_str(rest);
    text
}

/// Reads the escape that follows a backslash. Returns its character and the text after it.
fn decode(text: &str) -> Option<(char, &str)> {
    let character = match text.bytes().next()? {
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\x08',
        b'f' => '\x0c',
        b'"' => '"',
        b'\\' => '\\',
        b'/' => '/',
        b'u' => return Some(unicode(&text[1..])),
        _ => return None,
    };
    Some((character, &text[1..]))
}

/// Reads what follows `\u`.
fn unicode(text: &str) -> (char, &str) {
    let Some((first, rest)) = code_unit(text) else {
        return (char::REPLACEMENT_CHARACTER, text);
    };
    let pair = || {
        let (second, rest) = code_unit(rest.strip_prefix(r"\u")?)?;
        Some((char::decode_utf16([first, second]).next()?.ok()?, rest))
    };
    let single = char::from_u32(first.into()).map(|character| (character, rest));
    single.or_else(pair).unwrap_or((char::REPLACEMENT_CHARACTER, rest))
}

fn code_unit(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = text.split_at_checked(4)?;
    Some((u16::from_str_radix(digits, 16).ok()?, rest))
}
