//! Finds where strings end, a block of bytes at a time.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::keys::Digest;
use super::node::{Kind, Token};
use crate::bytes::{BLOCK, Padded, REACH};

/// The start of an object's member. One look at it settles the key and a short string after it,
/// where a search for the second would have to wait for the first.
pub(super) struct MemberStart<'a> {
    at: usize,
    window: &'a [u8; REACH],
    /// The quotes and backslashes after the first byte.
    marks: u64,
}

impl<'a> MemberStart<'a> {
    #[inline(always)]
    pub fn new(simd: impl Simd, text: &'a Padded<'_>, at: usize) -> Option<Self> {
        let window = text.from(at)?;
        let block = u8x64::from_slice(simd, &window[1..=BLOCK]);
        Some(Self { at, window, marks: (block.simd_eq(b'"') | block.simd_eq(b'\\')).to_bitmask() })
    }

    /// `None` unless the key is short, has no escape, and has its colon right after it.
    #[inline(always)]
    pub fn key(&self) -> Option<(Token, Digest)> {
        let closing = first_place(self.marks)?;
        (self.window[0] == b'"' && self.window[closing..].starts_with(b"\":"))
            .then(|| (self.string(0, closing), Digest::of(&self.window[1..closing])))
    }

    /// For such a key: `None` unless a short string without escapes comes right after the colon.
    #[inline(always)]
    pub fn value(&self) -> Option<Token> {
        let without_first = |marks: u64| marks & marks.wrapping_sub(1);
        let opening = first_place(self.marks)? + 2;
        (self.window[opening] == b'"').then_some(())?;
        let closing = first_place(without_first(without_first(self.marks)))?;
        (self.window[closing] == b'"').then(|| self.string(opening, closing))
    }

    #[inline(always)]
    fn string(&self, opening: usize, closing: usize) -> Token {
        Token::new(Kind::Plain, self.at + opening, self.at + closing + 1)
    }
}

/// In the window.
#[inline(always)]
fn first_place(marks: u64) -> Option<usize> {
    (marks != 0).then(|| marks.trailing_zeros() as usize + 1)
}

/// Any string, whose opening quote is at `start`.
#[inline(always)]
pub(super) fn string(simd: impl Simd, text: &Padded<'_>, start: usize) -> Option<Token> {
    let (mut at, mut first_is_escaped, mut earlier_escapes) = (start + 1, 0, 0);
    loop {
        let block = text.block(simd, at)?;
        let escapes = escapes(block.simd_eq(b'\\').to_bitmask() & !first_is_escaped);
        let quotes = block.simd_eq(b'"').to_bitmask() & !(escapes << 1 | first_is_escaped);
        if quotes != 0 {
            let before_quote = (quotes - 1) & !quotes;
            let is_plain = earlier_escapes | (escapes & before_quote) == 0;
            let kind = if is_plain { Kind::Plain } else { Kind::Escaped };
            return Some(Token::new(kind, start, at + quotes.trailing_zeros() as usize + 1));
        }
        earlier_escapes |= escapes;
        (at, first_is_escaped) = (at + BLOCK, escapes >> (BLOCK - 1));
    }
}

/// The backslashes that begin an escape: in a run of them, every other one from its first.
#[inline(always)]
fn escapes(backslashes: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let even_starts = backslashes & !(backslashes << 1) & EVEN;
    // Adding its first bit clears a run, which leaves the runs that start at odd places.
    backslashes & (backslashes.wrapping_add(even_starts) ^ EVEN)
}
