//! Finds where strings end, a block of bytes at a time.
//!
//! On the published logs `grade` takes 29% more CPU time with `memchr` in place of this file, and
//! 5% more without the marks that [`Strings`] makes ahead.

use std::num::NonZero;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::node::{Kind, Token};

/// This many bytes are compared at once, and give one bit each.
const BLOCK: usize = 64;
/// This many blocks are marked at once.
const AHEAD: usize = 8;

/// A text that can be read a block at a time from anywhere, as if zeros followed it.
pub(super) struct Padded<'a> {
    bytes: &'a [u8],
    /// The last block of the text, and a block of zeros.
    end: [[u8; BLOCK]; 2],
}

impl<'a> Padded<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        let last = bytes.last_chunk().copied().unwrap_or_else(|| {
            let mut block = [0; BLOCK];
            block[BLOCK - bytes.len()..].copy_from_slice(bytes);
            block
        });
        Self { bytes, end: [last, [0; BLOCK]] }
    }

    /// The block that starts at `at`, unless that is past the end.
    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, at: usize) -> Option<u8x64<S>> {
        let rest = self.bytes.get(at..)?;
        let near_end = || self.end.as_flattened()[BLOCK - rest.len()..].first_chunk();
        Some(u8x64::simd_from(simd, *rest.first_chunk().or_else(near_end)?))
    }
}

/// Most strings are short. If each were searched for its end, every search would have to wait for
/// the one before, so the quotes and backslashes of a whole stretch are marked ahead.
pub(super) struct Strings<'a, S> {
    simd: S,
    text: &'a Padded<'a>,
    /// One bit for each of the bytes before `marked_to`.
    marks: [[u8; BLOCK / 8]; AHEAD],
    marked_to: usize,
}

impl<'a, S: Simd> Strings<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, text: &'a Padded<'a>) -> Self {
        Self { simd, text, marks: Default::default(), marked_to: 0 }
    }

    /// The string whose opening quote is at `start`, if it is short and has no escape.
    #[inline(always)]
    pub fn short(&mut self, bytes: &[u8], start: usize) -> Option<Token> {
        let mut offset = start + 1 + AHEAD * BLOCK - self.marked_to;
        if offset >= (AHEAD - 1) * BLOCK {
            self.mark_from(start + 1);
            offset = 0;
        }
        let marks = self.marks.as_flattened()[offset / 8..].first_chunk()?;
        let marks = NonZero::new(u64::from_le_bytes(*marks) >> (offset % 8))?;
        let stop = start + 1 + marks.trailing_zeros() as usize;
        (*bytes.get(stop)? == b'"').then(|| Token::new(Kind::Plain, start, stop + 1))
    }

    #[inline(always)]
    fn mark_from(&mut self, from: usize) {
        self.marked_to = from + AHEAD * BLOCK;
        for (count, marks) in self.marks.iter_mut().enumerate() {
            // Older marks that are left past the end lead to no byte.
            let Some(block) = self.text.block(self.simd, from + count * BLOCK) else { break };
            *marks = (block.simd_eq(b'"') | block.simd_eq(b'\\')).to_bitmask().to_le_bytes();
        }
    }
}

/// Any string whose opening quote is at `start`.
#[inline(always)]
pub(super) fn string(simd: impl Simd, text: &Padded<'_>, start: usize) -> Option<Token> {
    let mut at = start + 1;
    let mut first_is_escaped = 0;
    let mut earlier_escapes = 0;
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
        first_is_escaped = escapes >> (BLOCK - 1);
        at += BLOCK;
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
