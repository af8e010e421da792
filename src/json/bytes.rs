//! Finds the bytes that end a stretch of a JSON string.

use wide::u8x16;

/// One bit for each byte of the block that is `wanted`. `N` is 16, 32 or 64.
#[inline(always)]
pub fn positions<const N: usize>(wanted: u8, block: &[u8; N]) -> u64 {
    let lane =
        |bytes: &[u8; 16]| u8x16::from_array(*bytes).simd_eq(u8x16::splat(wanted)).to_bitmask();
    block.as_chunks().0.iter().rev().fold(0, |bits, bytes| bits << 16 | u64::from(lane(bytes)))
}

/// Where the first quote or backslash is. It is mostly so near that a call into `memchr` would
/// cost more than it saves, so the first blocks are compared here.
#[inline(always)]
pub fn find_any([one, other]: [u8; 2], bytes: &[u8]) -> Option<usize> {
    const BLOCK: usize = 32;
    const NEAR_BLOCKS: usize = 3;
    let mut at = 0;
    for block in bytes.as_chunks::<BLOCK>().0.iter().take(NEAR_BLOCKS) {
        match positions(one, block) | positions(other, block) {
            0 => at += BLOCK,
            bits => return Some(at + bits.trailing_zeros() as usize),
        }
    }
    memchr::memchr2(one, other, &bytes[at..]).map(|found| at + found)
}
