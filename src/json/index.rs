//! Checks a JSON text and notes where each value lies, without recursion and without copying.

use std::ops::Range;

use super::Json;
use super::text::unescape;
use crate::bytes::{find_either, padded, positions};

/// Enough for a call's arguments, which are indexed afresh each time.
const USUAL_NODES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Bool,
    Number,
    /// A string without escapes.
    Plain,
    Escaped,
    Array,
    Object,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub kind: Kind,
    /// For a plain string, which most others of its length do not share.
    last_byte: u8,
    pub start: u32,
    pub end: u32,
    /// This node and its descendants, counted in nodes.
    pub size: u32,
}

impl Node {
    /// Where a string's text lies, between its quotes.
    pub fn inside(&self) -> Range<usize> {
        self.start as usize + 1..self.end as usize - 1
    }

    /// Whether this is the string `expected`.
    #[inline(always)]
    pub fn spells(&self, expected: &str, source: &str) -> bool {
        match self.kind {
            Kind::Plain => {
                self.last_byte == expected.bytes().last().unwrap_or(b'"')
                    && (self.end - self.start) as usize == expected.len() + 2
                    && source.as_bytes().get(self.inside()) == Some(expected.as_bytes())
            }
            Kind::Escaped => self.unescapes_to(expected, source),
            _ => false,
        }
    }

    #[cold]
    fn unescapes_to(&self, expected: &str, source: &str) -> bool {
        source.get(self.inside()).is_some_and(|escaped| unescape(escaped) == expected)
    }
}

/// Room for one record's index, reused from record to record.
#[derive(Default)]
pub struct Index {
    nodes: Vec<Node>,
    open: Vec<usize>,
}

impl Index {
    /// Reads a text that holds exactly one value.
    pub fn parse<'a>(&'a mut self, source: &'a str) -> Option<Json<'a>> {
        let (value, rest) = self.parse_prefix(source)?;
        rest.trim_ascii().is_empty().then_some(value)
    }

    /// Reads the value at the start of a text, and returns it with what follows.
    pub fn parse_prefix<'a>(&'a mut self, source: &'a str) -> Option<(Json<'a>, &'a str)> {
        u32::try_from(source.len()).ok().filter(|&length| length > 0)?;
        self.nodes.clear();
        self.nodes.reserve(USUAL_NODES);
        self.open.clear();
        let end = self.scan(source.as_bytes())?;
        Some((Json { source, nodes: &self.nodes }, source.get(end..)?))
    }

    fn scan(&mut self, bytes: &[u8]) -> Option<usize> {
        let (mut at, mut inside) = (0, None);
        loop {
            if inside == Some(Kind::Object) {
                at = self.string(bytes, after(b'"', bytes, at)?)?;
                at = after(b':', bytes, at)?;
            }
            at = skip_space(bytes, at);
            at = match *bytes.get(at)? {
                b'"' => self.string(bytes, at + 1)?,
                bracket @ (b'{' | b'[') => {
                    self.open.push(self.nodes.len());
                    let kind = if bracket == b'{' { Kind::Object } else { Kind::Array };
                    self.push(kind, at, at, 0);
                    inside = Some(kind);
                    let next = skip_space(bytes, at + 1);
                    if !matches!(bytes.get(next)?, b'}' | b']') {
                        at = next;
                        continue;
                    }
                    next
                }
                _ => self.scalar(bytes, at)?,
            };
            // A value has ended: close containers until one goes on with a comma.
            loop {
                let Some(kind) = inside else { return Some(at) };
                if let Some(next) = after(b',', bytes, at) {
                    at = next;
                    break;
                }
                at = after(if kind == Kind::Object { b'}' } else { b']' }, bytes, at)?;
                self.close(at)?;
                inside = self.open.last().map(|&at| self.nodes[at].kind);
            }
        }
    }

    fn push(&mut self, kind: Kind, start: usize, end: usize, last_byte: u8) {
        self.nodes.push(Node { kind, last_byte, start: start as u32, end: end as u32, size: 1 });
    }

    fn close(&mut self, end: usize) -> Option<()> {
        let at = self.open.pop()?;
        self.nodes[at].size = (self.nodes.len() - at) as u32;
        self.nodes[at].end = end as u32;
        Some(())
    }

    /// `start` is just past the opening quote.
    #[inline(always)]
    fn string(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        let stop = start + find_either([b'"', b'\\'], &bytes[start..])?;
        let (kind, quote) = match bytes[stop] {
            b'"' => (Kind::Plain, stop),
            _ => (Kind::Escaped, stop + closing_quote(&bytes[stop..])?),
        };
        self.push(kind, start - 1, quote + 1, bytes[quote - 1]);
        Some(quote + 1)
    }

    #[inline(always)]
    fn scalar(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        let rest = &bytes[start..];
        let is_part =
            |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        let (kind, length) = match rest {
            [b'0'..=b'9' | b'-', ..] => (Kind::Number, rest.iter().take_while(is_part).count()),
            _ if rest.starts_with(b"null") => (Kind::Null, 4),
            _ if rest.starts_with(b"false") => (Kind::Bool, 5),
            _ if rest.starts_with(b"true") => (Kind::Bool, 4),
            // Python writes the two words, although JSON has no such numbers.
            _ if rest.starts_with(b"NaN") => (Kind::Number, 3),
            _ if rest.starts_with(b"Infinity") => (Kind::Number, 8),
            _ => return None,
        };
        self.push(kind, start, start + length, 0);
        Some(start + length)
    }
}

/// Where the text goes on, if `expected` comes next.
#[inline(always)]
fn after(expected: u8, bytes: &[u8], at: usize) -> Option<usize> {
    if *bytes.get(at)? == expected {
        return Some(at + 1);
    }
    let at = skip_space(bytes, at);
    (*bytes.get(at)? == expected).then_some(at + 1)
}

fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| byte <= b' ' && byte.is_ascii_whitespace()) {
        at += 1;
    }
    at
}

/// Where the first quote is that no backslash escapes. Source code in a string has an escape
/// every few bytes, so 64 bytes are settled at once.
fn closing_quote(bytes: &[u8]) -> Option<usize> {
    let (blocks, rest) = bytes.as_chunks::<64>();
    let mut carried = false;
    let mut find = |(number, block): (usize, &[u8; 64])| {
        let quotes = positions(b'"', block) & !escaped(positions(b'\\', block), &mut carried);
        (quotes != 0).then(|| number * 64 + quotes.trailing_zeros() as usize)
    };
    blocks.iter().enumerate().find_map(&mut find).or_else(|| find((blocks.len(), &padded(rest))))
}

/// The bytes that follow a run of backslashes of odd length. `carried` says whether the block's
/// first byte does, and is set for the next block.
fn escaped(backslashes: u64, carried: &mut bool) -> u64 {
    const EVEN: u64 = u64::MAX / 3;
    let first = u64::from(*carried);
    let runs = backslashes & !first;
    let starts = runs & !(runs << 1);
    // Adding a run's first bit carries to the byte after it, whose parity then gives the length's.
    let after_even = runs.wrapping_add(starts & EVEN);
    let (after_odd, runs_over) = runs.overflowing_add(starts & !EVEN);
    *carried = runs_over;
    first | (after_even & !EVEN | after_odd & EVEN) & !runs
}
