//! Undoes JSON's string escapes, replacing what is not valid instead of failing.

use crate::bytes::find_all;

pub(super) fn unescape(escaped: &str) -> String {
    let (mut text, mut done) = (String::with_capacity(escaped.len()), 0);
    for backslash in find_all(b'\\', escaped.as_bytes()) {
        // It may be the second of a pair.
        let Some(plain) = escaped.get(done..backslash) else { continue };
        text.push_str(plain);
        let [letter, later @ ..] = &escaped.as_bytes()[backslash + 1..] else { return text };
        done = match SINGLE[usize::from(*letter)] {
            meaning @ 1..=0x7f => {
                text.push(meaning.into());
                backslash + 2
            }
            _ if *letter == b'u' => {
                let (character, rest) = unicode(later);
                text.push(character);
                escaped.len() - rest.len()
            }
            _ => backslash + 1,
        };
    }
    text + &escaped[done..]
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

/// Reads what follows `\u`.
fn unicode(text: &[u8]) -> (char, &[u8]) {
    let Some((first, rest)) = code_unit(text) else {
        return (char::REPLACEMENT_CHARACTER, text);
    };
    let pair = || {
        let (second, rest) = code_unit(rest.strip_prefix(b"\\u")?)?;
        Some((char::decode_utf16([first, second]).next()?.ok()?, rest))
    };
    let single = char::from_u32(first.into()).map(|character| (character, rest));
    single.or_else(pair).unwrap_or((char::REPLACEMENT_CHARACTER, rest))
}

fn code_unit(text: &[u8]) -> Option<(u16, &[u8])> {
    let (digits, rest) = text.split_at_checked(4)?;
    Some((u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?, rest))
}
