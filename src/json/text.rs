//! Undoes JSON's string escapes, replacing what is not valid instead of failing.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::util::bytes::{BLOCK, Padded};

pub(super) fn unescape(escaped: &str) -> String {
    dispatch!(Level::new(), simd => unescape_with(simd, escaped))
}

#[inline(always)]
fn unescape_with(simd: impl Simd, escaped: &str) -> String {
    let (mut text, mut done) = (String::with_capacity(escaped.len() + BLOCK), 0);
    let (padded, mut start) = (Padded::new(escaped.as_bytes()), 0);
    while let Some(block) = padded.block(simd, start) {
        let mut backslashes = block.simd_eq(b'\\').to_bitmask();
        while backslashes != 0 {
            let backslash = start + backslashes.trailing_zeros() as usize;
            backslashes &= backslashes - 1;
            // It may be the second of a pair.
            if backslash >= done {
                copy(escaped, done..backslash, &mut text);
                done = backslash + decode(&escaped.as_bytes()[backslash + 1..], &mut text);
            }
        }
        start += BLOCK;
    }
    text + &escaped[done..]
}

/// A whole block is quicker to copy than a part whose length varies.
#[inline(always)]
fn copy(source: &str, part: Range<usize>, text: &mut String) {
    match source.get(part.start..part.start + BLOCK) {
        Some(block) if part.len() <= BLOCK => {
            let length = text.len() + part.len();
            text.push_str(block);
            text.truncate(length);
        }
        _ => text.push_str(&source[part]),
    }
}

/// Takes what follows a backslash, and returns the length of the escape.
#[inline(always)]
fn decode(after: &[u8], text: &mut String) -> usize {
    let [letter, later @ ..] = after else { return 1 };
    match SINGLE[usize::from(*letter)] {
        meaning @ 1..=0x7f => {
            text.push(meaning.into());
            2
        }
        _ if *letter == b'u' => {
            let (character, rest) = unicode(later);
            text.push(character);
            1 + after.len() - rest.len()
        }
        _ => 1,
    }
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
#[cold]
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
