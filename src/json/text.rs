//! Undoes JSON's string escapes, replacing what is not valid instead of failing.

use super::bytes::positions;

const BLOCK: usize = 32;

pub(super) fn unescape(escaped: &str) -> String {
    let bytes = escaped.as_bytes();
    // Whole blocks are copied before it is known how much of each to keep.
    let mut text = vec![0; bytes.len() + BLOCK];
    let (mut read, mut written) = (0, 0);
    while read < bytes.len() {
        let block = bytes[read..].first_chunk().copied().unwrap_or_else(|| {
            let mut last = [0; BLOCK];
            last[..bytes.len() - read].copy_from_slice(&bytes[read..]);
            last
        });
        text[written..written + BLOCK].copy_from_slice(&block);
        let backslashes = positions(b'\\', &block);
        let plain = (backslashes.trailing_zeros() as usize).min(BLOCK).min(bytes.len() - read);
        (read, written) = (read + plain, written + plain);
        if backslashes == 0 {
            continue;
        }
        match bytes.get(read + 1).map_or(0, |&letter| SINGLE[usize::from(letter)]) {
            0 => {
                let (character, rest) = escape(&escaped[read + 1..]);
                // Only a malformed escape is shorter than what replaces it.
                text.resize(text.len().max(written + 4 + rest.len() + BLOCK), 0);
                written += character.encode_utf8(&mut text[written..]).len();
                read = bytes.len() - rest.len();
            }
            byte => {
                text[written] = byte;
                (read, written) = (read + 2, written + 1);
            }
        }
    }
    text.truncate(written);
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
