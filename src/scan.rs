//! Searches in text that run on every line of a log, where those of `str` cost too much to start.

use wide::u8x16;

/// As [`str::lines`].
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let Some(end) = find_any([b'\n'], rest.as_bytes()) else {
            return Some(std::mem::take(&mut rest)).filter(|last| !last.is_empty());
        };
        let line = &rest[..end];
        rest = &rest[end + 1..];
        Some(line.strip_suffix('\r').unwrap_or(line))
    })
}

/// As [`str::split_once`], for a short mark.
#[inline]
pub fn split_once<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let at = find(text.as_bytes(), mark.as_bytes())?;
    Some((text.get(..at)?, text.get(at + mark.len()..)?))
}

/// As [`str::contains`], for a short phrase.
#[inline]
pub fn mentions(text: &str, phrase: &str) -> bool {
    find(text.as_bytes(), phrase.as_bytes()).is_some()
}

/// Compares the mark only where its first and last bytes are in place.
fn find(bytes: &[u8], mark: &[u8]) -> Option<usize> {
    let Some((&first, &last)) = mark.first().zip(mark.last()) else { return Some(0) };
    let (first, last) = (u8x16::splat(first), u8x16::splat(last));
    let fits = |firsts: u8x16, lasts: u8x16| firsts.simd_eq(first) & lasts.simd_eq(last);
    find_pair(bytes, mark.len() - 1, fits, |at| bytes[at..].starts_with(mark))
}

/// The first place that `confirms`, among those whose byte and the one `apart` further on `fit`.
#[inline(always)]
fn find_pair(
    bytes: &[u8],
    apart: usize,
    fit: impl Fn(u8x16, u8x16) -> u8x16,
    confirms: impl Fn(usize) -> bool,
) -> Option<usize> {
    let places = bytes.len().checked_sub(apart)?;
    let first_in = |at: usize, mut fitting: u32| {
        while fitting != 0 {
            let place = at + fitting.trailing_zeros() as usize;
            if confirms(place) {
                return Some(place);
            }
            fitting &= fitting - 1;
        }
        None
    };
    let Some(last_lane) = places.checked_sub(16) else {
        let fitting = fit(padded(&bytes[..places]), padded(&bytes[apart..])).to_bitmask();
        return first_in(0, fitting & ((1 << places) - 1));
    };
    let lane = |at: usize| bytes[at..].first_chunk().copied().map(u8x16::from_array);
    let mut at = 0;
    loop {
        let found = first_in(at, fit(lane(at)?, lane(at + apart)?).to_bitmask());
        if found.is_some() || at == last_lane {
            return found;
        }
        at = last_lane.min(at + 16);
    }
}

/// Fewer than 16 bytes as a lane. Two words that overlap are read, since a copy would be a call.
#[inline(always)]
fn padded(bytes: &[u8]) -> u8x16 {
    let number = match bytes.first_chunk().zip(bytes.last_chunk()) {
        Some((&first, &last)) => {
            let [first, last] = [first, last].map(|word| u128::from(u64::from_le_bytes(word)));
            first | last << (8 * (bytes.len() - 8))
        }
        None => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)).into(),
    };
    u8x16::from_array(number.to_le_bytes())
}

/// Whether the line starts with one of the `openings`.
/// Inlined, so that constant openings are told apart by their first byte without a call.
#[inline(always)]
pub fn starts(line: &str, openings: &[&str]) -> bool {
    let first = line.as_bytes().first();
    for opening in openings {
        if opening.as_bytes().first() == first && line.starts_with(opening) {
            return true;
        }
    }
    false
}

/// One bit for each byte of the block that is `wanted`. `N` is 16, 32 or 64.
#[inline(always)]
pub fn positions<const N: usize>(wanted: u8, block: &[u8; N]) -> u64 {
    let lane =
        |bytes: &[u8; 16]| u8x16::from_array(*bytes).simd_eq(u8x16::splat(wanted)).to_bitmask();
    block.as_chunks().0.iter().rev().fold(0, |bits, bytes| bits << 16 | u64::from(lane(bytes)))
}

/// Where the first of the `wanted` bytes is. It is mostly so near that a call into `memchr` would
/// cost more than it saves, so the first blocks are compared here.
#[inline(always)]
pub fn find_any<const N: usize>(wanted: [u8; N], bytes: &[u8]) -> Option<usize> {
    const BLOCK: usize = 32;
    const NEAR_BLOCKS: usize = 3;
    let mut at = 0;
    for block in bytes.as_chunks::<BLOCK>().0.iter().take(NEAR_BLOCKS) {
        match wanted.iter().fold(0, |bits, &byte| bits | positions(byte, block)) {
            0 => at += BLOCK,
            bits => return Some(at + bits.trailing_zeros() as usize),
        }
    }
    let rest = &bytes[at..];
    let found = match wanted[..] {
        [one] if rest.len() >= BLOCK => memchr::memchr(one, rest),
        [one, other] if rest.len() >= BLOCK => memchr::memchr2(one, other, rest),
        _ => return find_in_tail(wanted, bytes, at),
    };
    found.map(|found| at + found)
}

/// Searches from `at`, knowing that nothing before it is wanted.
#[inline(always)]
fn find_in_tail<const N: usize>(wanted: [u8; N], bytes: &[u8], at: usize) -> Option<usize> {
    let from = at.min(bytes.len().saturating_sub(16));
    let fit = |lane: u8x16, _| {
        wanted.iter().fold(u8x16::splat(0), |any, &byte| any | lane.simd_eq(u8x16::splat(byte)))
    };
    let tail = &bytes[from..];
    find_pair(tail, 0, fit, |at| wanted.contains(&tail[at])).map(|found| from + found)
}

/// Whether the text has one of the `words`, in any ASCII case. Each is in lower case, and starts with
/// three letters.
#[inline(always)]
pub fn mentions_any<const N: usize>(text: &str, words: &[&str; N]) -> bool {
    let bytes = text.as_bytes();
    let fit = |firsts: u8x16, thirds: u8x16| {
        let [firsts, thirds] = [firsts, thirds].map(|lane| lane | u8x16::splat(0x20));
        words.iter().map(|word| word.as_bytes()).fold(u8x16::splat(0), |any, word| {
            any | firsts.simd_eq(u8x16::splat(word[0])) & thirds.simd_eq(u8x16::splat(word[2]))
        })
    };
    let is_at = |at: usize, word: &[u8]| {
        let part = || bytes.get(at..at + word.len());
        bytes[at] | 0x20 == word[0] && part().is_some_and(|part| part.eq_ignore_ascii_case(word))
    };
    find_pair(bytes, 2, fit, |at| words.iter().any(|word| is_at(at, word.as_bytes()))).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn searches_agree_with_those_of_str(text in "([abAB!é\r\n]|x{1,90}){0,24}") {
            prop_assert!(lines(&text).eq(text.lines()));
            prop_assert_eq!(split_once(&text, "é\n"), text.split_once("é\n"));
            prop_assert_eq!(mentions(&text, "ab"), text.contains("ab"));
            prop_assert_eq!(find_any([b'a', b'!'], text.as_bytes()), text.find(['a', '!']));
            let lower = text.to_ascii_lowercase();
            let expected = lower.contains("aba") || lower.contains("bax");
            prop_assert_eq!(mentions_any(&text, &["aba", "bax"]), expected);
        }
    }
}
