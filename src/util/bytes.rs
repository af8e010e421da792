//! Finds bytes that lie so close together that a call into `memchr` for each would cost more than
//! the search.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64};

/// So many bytes are compared at once, and give one bit each.
pub const BLOCK: usize = 64;
const LANE: usize = 16;

/// A text that can be read a block at a time from anywhere, as if zeros followed it.
pub struct Padded<'a> {
    bytes: &'a [u8],
    /// The last bytes, and the zeros. They are copied early, since reading a recent copy stalls.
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

    /// `None` past the end.
    #[inline(always)]
    pub fn block<S: Simd>(&self, simd: S, at: usize) -> Option<u8x64<S>> {
        let rest = self.bytes.get(at..)?;
        let near_end = || self.end.as_flattened()[BLOCK - rest.len()..].first_chunk();
        Some(u8x64::simd_from(simd, *rest.first_chunk().or_else(near_end)?))
    }
}

/// Every place of a byte.
#[inline(always)]
pub fn find_all(wanted: u8, bytes: &[u8]) -> Places<'_> {
    Places { wanted, bytes, block_end: 0, bits: 0 }
}

pub struct Places<'a> {
    wanted: u8,
    bytes: &'a [u8],
    block_end: usize,
    /// Those still to come in the block.
    bits: u64,
}

impl Iterator for Places<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            let rest = self.bytes.get(self.block_end..).filter(|rest| !rest.is_empty())?;
            self.bits = match rest.first_chunk() {
                Some(block) => in_block(self.wanted, block),
                None => in_part_of_block(self.wanted, rest),
            };
            self.block_end += BLOCK;
        }
        let at = self.block_end - BLOCK + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(at)
    }
}

#[inline(always)]
pub fn has_any<const N: usize>(wanted: [u8; N], bytes: &[u8]) -> bool {
    let has = |lane: &[u8; LANE]| in_lane(wanted, lane) != 0;
    match (bytes.last_chunk(), bytes.first_chunk::<8>().zip(bytes.last_chunk())) {
        (Some(last), _) => has(last) || bytes.as_chunks().0.iter().any(has),
        (None, Some((&first, &last))) => {
            [first, last].as_flattened().first_chunk().is_some_and(has)
        }
        (None, None) => bytes.iter().any(|byte| wanted.iter().any(|one| one == byte)),
    }
}

/// At the baseline level, which costs no call.
#[inline]
fn in_block(wanted: u8, block: &[u8; BLOCK]) -> u64 {
    dispatch!(Level::baseline(), simd => u8x64::from_slice(simd, block).simd_eq(wanted).to_bitmask())
}

fn in_part_of_block(wanted: u8, bytes: &[u8]) -> u64 {
    let Some(last) = bytes.last_chunk() else {
        return bytes.iter().rfold(0, |bits, &byte| bits << 1 | u64::from(byte == wanted));
    };
    let (lanes, rest) = bytes.as_chunks();
    let in_rest = in_lane([wanted], last) >> (LANE - rest.len());
    lanes.iter().rfold(in_rest, |bits, lane| bits << LANE | in_lane([wanted], lane))
}

#[inline]
fn in_lane<const N: usize>(wanted: [u8; N], lane: &[u8; LANE]) -> u64 {
    dispatch!(Level::baseline(), simd => {
        let equal = wanted.map(|byte| u8x16::from_slice(simd, lane).simd_eq(byte));
        equal.into_iter().reduce(|any, one| any | one).map_or(0, |any| any.to_bitmask())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_at_every_place_in_texts_of_every_length() {
        for length in 0..200 {
            let plain = vec![b'.'; length];
            assert!(!has_any(*b"xy", &plain) && find_all(0, &plain).next().is_none());
            for at in 0..length {
                let mut bytes = plain.clone();
                bytes[at] = b'y';
                assert!(has_any(*b"xy", &bytes));
                assert!(find_all(b'.', &bytes).eq((0..length).filter(|&other| other != at)));
            }
        }
    }
}
