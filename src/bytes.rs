//! Finds bytes that lie so close together that a call into `memchr` for each would cost more than
//! the search.

use wide::u8x16;

/// One bit for each byte of the lane that is one of those `wanted`.
#[inline(always)]
fn in_lane<const N: usize>(wanted: [u8; N], lane: &[u8; 16]) -> u32 {
    let equal = wanted.map(|byte| u8x16::from_array(*lane).simd_eq(u8x16::splat(byte)));
    equal.into_iter().fold(u8x16::default(), |any, one| any | one).to_bitmask()
}

/// One bit for each byte of the block that is `wanted`. A block is up to four lanes.
#[inline(always)]
pub fn positions<const N: usize>(wanted: u8, block: &[u8; N]) -> u64 {
    let lanes = block.as_chunks().0.iter().rev();
    lanes.fold(0, |bits, lane| bits << 16 | u64::from(in_lane([wanted], lane)))
}

/// Fewer bytes than a block has, filled up to one.
fn padded(bytes: &[u8], filler: u8) -> [u8; 64] {
    let mut block = [filler; 64];
    block[..bytes.len()].copy_from_slice(bytes);
    block
}

/// Every place of a byte.
#[inline(always)]
pub fn find_all(wanted: u8, bytes: &[u8]) -> impl Iterator<Item = usize> {
    let (mut block_end, mut bits) = (0, 0);
    std::iter::from_fn(move || {
        while bits == 0 {
            let rest = bytes.get(block_end..).filter(|rest| !rest.is_empty())?;
            bits = match (rest.first_chunk::<64>(), bytes.last_chunk::<64>()) {
                (Some(block), _) => positions(wanted, block),
                (None, Some(last)) => positions(wanted, last) >> (64 - rest.len()),
                (None, None) => positions(wanted, &padded(rest, !wanted)),
            };
            block_end += 64;
        }
        let at = block_end - 64 + bits.trailing_zeros() as usize;
        bits &= bits - 1;
        Some(at)
    })
}

/// The first place of either byte.
#[inline(always)]
pub fn find_either(wanted: [u8; 2], bytes: &[u8]) -> Option<usize> {
    const NEAR_LANES: usize = 8;
    let mut at = 0;
    for lane in bytes.as_chunks().0.iter().take(NEAR_LANES) {
        match in_lane(wanted, lane) {
            0 => at += lane.len(),
            bits => return Some(at + bits.trailing_zeros() as usize),
        }
    }
    memchr::memchr2(wanted[0], wanted[1], &bytes[at..]).map(|found| at + found)
}

#[inline(always)]
pub fn has_any<const N: usize>(wanted: [u8; N], bytes: &[u8]) -> bool {
    let has = |lane: &[u8; 16]| in_lane(wanted, lane) != 0;
    match (bytes.last_chunk(), bytes.first_chunk::<8>().zip(bytes.last_chunk())) {
        (Some(last), _) => has(last) || bytes.as_chunks().0.iter().any(has),
        (None, Some((&first, &last))) => {
            [first, last].as_flattened().first_chunk().is_some_and(has)
        }
        (None, None) => bytes.iter().any(|byte| wanted.iter().any(|one| one == byte)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_at_every_place_in_texts_of_every_length() {
        for length in 0..200 {
            let plain = vec![b'.'; length];
            assert!(!has_any(*b"xy", &plain) && find_either(*b"xy", &plain).is_none());
            assert_eq!(find_all(0, &plain).next(), None);
            for at in 0..length {
                let mut bytes = plain.clone();
                bytes[at] = b'y';
                assert!(has_any(*b"xy", &bytes));
                assert_eq!(find_either(*b"xy", &bytes), Some(at));
                assert!(find_all(b'.', &bytes).eq((0..length).filter(|&other| other != at)));
            }
        }
    }
}
