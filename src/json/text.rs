//! Undoes JSON's string escapes, replacing what is not valid instead of failing.

pub(super) fn unescape(escaped: &str) -> String {
    let (mut text, mut read) = (String::with_capacity(escaped.len()), 0);
    for backslash in crate::bytes::find_all(b'\\', escaped.as_bytes()) {
        // The second of two backslashes was read with the first.
        let Some(plain) = escaped.get(read..backslash) else { continue };
        text.push_str(plain);
        let rest = &escaped[backslash + 1..];
        let (character, rest) = match rest.bytes().next().map(|it| SINGLE[usize::from(it)]) {
            Some(byte @ 1..128) => (byte.into(), &rest[1..]),
            _ => escape(rest),
        };
        text.push(character);
        read = escaped.len() - rest.len();
    }
    text + &escaped[read..]
}

/// What each one-letter escape stands for, else 0. A table has no branch to mispredict.
const SINGLE: [u8; 256] = {
    let (letters, meanings) = (b"ntrbf\"\\/", b"\n\t\r\x08\x0c\"\\/");
    let (mut table, mut at) = ([0; 256], 0);
    while at < letters.len() {
        table[letters[at] as usize] = meanings[at];
        at += 1;
    }
    table
};

/// Reads what follows a backslash, where that is not one of the single letters.
fn escape(text: &str) -> (char, &str) {
    let mut characters = text.chars();
    let character = match characters.next() {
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
