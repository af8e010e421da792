//! Undoes JSON's string escapes, replacing what is not valid instead of failing.

use crate::bytes::{COPIED_AT_ONCE, copy_until};

pub(super) fn unescape(escaped: &str) -> String {
    let mut text = Vec::with_capacity(escaped.len() + COPIED_AT_ONCE);
    let mut rest = escaped.as_bytes();
    while let [_backslash, letter, later @ ..] = copy_until(b'\\', rest, &mut text) {
        rest = later;
        match SINGLE[usize::from(*letter)] {
            0 if *letter == b'u' => {
                let character;
                (character, rest) = unicode(later);
                text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            0 => text.push(*letter),
            meaning => text.push(meaning),
        }
    }
    // Only whole characters were taken out or put in.
    String::from_utf8(text).unwrap_or_default()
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
