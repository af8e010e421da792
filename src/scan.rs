//! Searches in text that run on every line of a log, where those of `str` cost too much to start.

use memchr::memmem;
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

/// As [`str::split_once`].
pub fn split_once<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    // A mark near the start is found before a searcher could be built.
    let near = || {
        text.as_bytes()
            .windows(mark.len().max(1))
            .take(128)
            .position(|part| part.first() == mark.as_bytes().first() && part == mark.as_bytes())
    };
    let at = near().or_else(|| memmem::find(text.as_bytes(), mark.as_bytes()))?;
    Some((text.get(..at)?, text.get(at + mark.len()..)?))
}

/// As [`str::contains`], for a single line and a constant phrase.
#[inline(always)]
pub fn mentions(line: &str, phrase: &str) -> bool {
    phrase.is_empty() || line.as_bytes().windows(phrase.len()).any(|part| part == phrase.as_bytes())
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
    let is_wanted = |byte: u8| wanted.contains(&byte);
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
        _ => rest.iter().position(|&byte| is_wanted(byte)),
    };
    found.map(|found| at + found)
}

/// Words of two letters or more, all looked for in one pass and in any ASCII case.
pub struct Words {
    words: &'static [&'static str],
    /// For each letter, a bit for each letter that follows it at the start of a word.
    openings: [u32; 32],
}

impl Words {
    pub const fn new(words: &'static [&'static str]) -> Self {
        let (mut openings, mut rest) = ([0; 32], words);
        while let [word, later @ ..] = rest {
            openings[letter(word.as_bytes()[0])] |= 1 << letter(word.as_bytes()[1]);
            rest = later;
        }
        Self { words, openings }
    }

    pub fn any_in(&self, text: &str) -> bool {
        let bytes = text.as_bytes();
        let is_at = |at: usize, word: &str| {
            let part = bytes.get(at..at + word.len());
            part.is_some_and(|part| part.eq_ignore_ascii_case(word.as_bytes()))
        };
        bytes.windows(2).enumerate().any(|(at, pair)| {
            self.openings[letter(pair[0])] & (1 << letter(pair[1])) != 0
                && self.words.iter().any(|word| is_at(at, word))
        })
    }
}

/// A letter's place in the alphabet, whatever its case. Other bytes share these places.
const fn letter(byte: u8) -> usize {
    byte as usize % 32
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
            let expected = lower.contains("ab") || lower.contains("bax");
            prop_assert_eq!(Words::new(&["ab", "bax"]).any_in(&text), expected);
        }
    }
}
