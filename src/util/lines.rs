//! Lines of code as hashes, so that a log's edits can be compared with a repository's changes.

use base64::prelude::{BASE64_STANDARD_NO_PAD as BASE64, Engine};
use serde::{Deserialize, Serialize};

use crate::util::hash;

/// A line with fewer letters and digits than this turns up anywhere.
const LEAST_LETTERS: usize = 6;
/// Lines are told apart by this many of their first bytes.
const LONGEST: usize = 512;

/// Hashes a line, or returns `None` for a trivial one. Spacing, the kind of quotes and a final
/// comma or semicolon do not count, since formatters change those.
pub fn hash_of(line: &[u8]) -> Option<u32> {
    let mut text = [0; LONGEST];
    let mut length = 0;
    for (slot, byte) in text.iter_mut().zip(normalised(line)) {
        *slot = byte;
        length += 1;
    }
    hash_of_normalised(&text[..length])
}

/// The text without white space, and with one kind of quote.
pub fn normalised(text: &[u8]) -> impl Iterator<Item = u8> {
    let visible = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace());
    visible.map(|byte| if byte == b'\'' { b'"' } else { byte })
}

/// Hashes as [`hash_of`] does, for text that is [`normalised`] already.
pub fn hash_of_normalised(text: &[u8]) -> Option<u32> {
    let mut letters = text.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    letters.nth(LEAST_LETTERS - 1)?;
    let text = match text {
        [rest @ .., b',' | b';'] => rest,
        _ => text,
    };
    Some(hash::of_bytes(text) as u32)
}

/// How often each line was added, less how often it was removed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct LineCounts(hash::Map<u32, i32>);

/// Whether a file's name says that a tool writes it.
pub fn is_generated(path: &str) -> bool {
    let endings = [".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".map"];
    endings.iter().any(|ending| path.ends_with(ending))
}

impl LineCounts {
    /// The lines that are added and removed in turning `old` into `new`.
    pub fn between(old: &[u8], new: &[u8]) -> Self {
        let same_start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let start = memchr::memrchr(b'\n', &old[..same_start]).map_or(0, |at| at + 1);
        let (old, new) = (&old[start..], &new[start..]);
        let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        let end = memchr::memchr(b'\n', &old[old.len() - same_end..]).map_or(0, |at| same_end - at);
        let mut counts = Self::default();
        counts.add_text(&old[..old.len() - end], -1);
        counts.add_text(&new[..new.len() - end], 1);
        counts
    }

    pub fn add(&mut self, line: u32, count: i32) {
        let net = self.0.entry(line).or_default();
        *net = net.saturating_add(count);
        if *net == 0 {
            self.0.remove(&line);
        }
    }

    pub fn add_text(&mut self, text: &[u8], count: i32) {
        for line in text.split(|&byte| byte == b'\n').filter_map(hash_of) {
            self.add(line, count);
        }
    }

    pub fn add_all(&mut self, other: &Self, sign: i32) {
        for (line, count) in other.iter() {
            self.add(line, count.saturating_mul(sign));
        }
    }

    pub fn count(&self, line: u32) -> i32 {
        self.0.get(&line).copied().unwrap_or(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, i32)> {
        self.0.iter().map(|(&line, &count)| (line, count))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn shrink(&mut self) {
        self.0.shrink_to_fit();
    }
}

/// The stored form is Base64 of five bytes for each line: its hash and its count.
impl From<LineCounts> for String {
    fn from(counts: LineCounts) -> Self {
        let mut lines = Vec::from_iter(counts.iter());
        lines.sort_unstable();
        let bytes = |(line, count): (u32, i32)| {
            line.to_le_bytes().into_iter().chain([count.clamp(-127, 127) as u8])
        };
        BASE64.encode(Vec::from_iter(lines.into_iter().flat_map(bytes)))
    }
}

impl TryFrom<String> for LineCounts {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let line = |&[a, b, c, d, count]: &[u8; 5]| {
            (u32::from_le_bytes([a, b, c, d]), i32::from(count.cast_signed()))
        };
        Ok(Self(BASE64.decode(text)?.as_chunks().0.iter().map(line).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatting_and_trivial_lines_do_not_count() {
        let mut counts = LineCounts::default();
        counts.add_text(b"load('a', 1),\r\n}\n\nelse {\nkept_line()", 1);
        counts.add_text(b"\t load(\"a\",1)\nremoved_line()", -1);
        assert_eq!(counts.len(), 2);
        assert_eq!(counts.count(hash_of(b"removed_line()").unwrap()), -1);
    }

    #[test]
    fn counts_survive_being_stored() {
        let counts = LineCounts::between(b"removed_line()", b"added_line()");
        assert_eq!(LineCounts::try_from(String::from(counts.clone())).unwrap(), counts);
    }
}
