//! Checks a JSON text and notes where each value lies, without recursion and without copying.

use super::Json;
use super::node::{Digest, Digests, Kind, Node, Token};
use crate::bytes::{find_either, positions};

/// Enough for a call's arguments, which are indexed afresh each time.
const USUAL_NODES: usize = 16;

/// Room for one record's index, reused from record to record.
#[derive(Default)]
pub struct Index {
    nodes: Vec<Node>,
    /// The containers around the one that is being read.
    outer: Vec<Open>,
}

/// An array or an object whose end has not come.
#[derive(Clone, Copy)]
struct Open {
    node: usize,
    is_object: bool,
    digests: Digests,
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
        self.outer.clear();
        let end = self.scan(source)?;
        Some((Json { source, nodes: &self.nodes }, source.get(end..)?))
    }

    fn scan(&mut self, source: &str) -> Option<usize> {
        let bytes = source.as_bytes();
        let (mut at, mut inside) = (0, None);
        loop {
            let (mut key, mut key_digest) = (Token::NONE, Digest::default());
            if let Some(Open { is_object: true, digests, .. }) = &mut inside {
                key = string(bytes, after(b'"', bytes, at)?)?;
                key_digest = key.digest(source);
                digests.insert(key_digest);
                at = after(b':', bytes, key.end as usize)?;
            }
            let value = value(bytes, at)?;
            self.nodes.push(Node { key, value, size: 1, key_digest, digests: Digests::default() });
            at = value.end as usize;
            if matches!(value.kind, Kind::Object | Kind::Array) {
                let (node, is_object) = (self.nodes.len() - 1, value.kind == Kind::Object);
                let opened = Open { node, is_object, digests: Digests::default() };
                self.outer.extend(inside.replace(opened));
                at = skip_space(bytes, at);
                if !matches!(bytes.get(at)?, b'}' | b']') {
                    continue;
                }
            }
            // A value has ended: close containers until one goes on with a comma.
            loop {
                let Some(open) = inside else { return Some(at) };
                if let Some(next) = after(b',', bytes, at) {
                    at = next;
                    break;
                }
                at = after(if open.is_object { b'}' } else { b']' }, bytes, at)?;
                self.close(open, at);
                inside = self.outer.pop();
            }
        }
    }

    fn close(&mut self, open: Open, end: usize) {
        let size = (self.nodes.len() - open.node) as u32;
        let node = &mut self.nodes[open.node];
        (node.size, node.value.end, node.digests) = (size, end as u32, open.digests);
    }
}

/// The next value, or only the bracket that opens it.
#[inline(always)]
fn value(bytes: &[u8], at: usize) -> Option<Token> {
    if bytes.get(at) == Some(&b'"') {
        return string(bytes, at + 1);
    }
    let start = skip_space(bytes, at);
    let rest = bytes.get(start..)?;
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
    let (kind, length) = match rest {
        [b'"', ..] => return string(bytes, start + 1),
        [b'{', ..] => (Kind::Object, 1),
        [b'[', ..] => (Kind::Array, 1),
        [b'0'..=b'9' | b'-', ..] => (Kind::Number, rest.iter().take_while(is_part).count()),
        _ if rest.starts_with(b"null") => (Kind::Null, 4),
        _ if rest.starts_with(b"false") => (Kind::Bool, 5),
        _ if rest.starts_with(b"true") => (Kind::Bool, 4),
        // Python writes the two words, although JSON has no such numbers.
        _ if rest.starts_with(b"NaN") => (Kind::Number, 3),
        _ if rest.starts_with(b"Infinity") => (Kind::Number, 8),
        _ => return None,
    };
    Some(Token::new(kind, start, start + length))
}

/// `start` is just past the opening quote.
#[inline(always)]
fn string(bytes: &[u8], start: usize) -> Option<Token> {
    let stop = start + find_either([b'"', b'\\'], &bytes[start..])?;
    let (kind, quote) = match bytes[stop] {
        b'"' => (Kind::Plain, stop),
        _ => (Kind::Escaped, stop + closing_quote(&bytes[stop..])?),
    };
    Some(Token::new(kind, start - 1, quote + 1))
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

/// Where the first quote is that no backslash escapes, in a text that opens with a backslash.
/// Source code in a string has an escape every few bytes, so 64 bytes are settled at once.
fn closing_quote(bytes: &[u8]) -> Option<usize> {
    let backslashes_before =
        |at: usize| bytes[..at].iter().rev().take_while(|&&it| it == b'\\').count();
    let is_unescaped = |&at: &usize| backslashes_before(at) % 2 == 0;
    let mut from = 0;
    while let Some(block) = bytes[from..].first_chunk::<64>() {
        let backslashes = positions(b'\\', block);
        let after_just_one = backslashes << 1 & !(backslashes << 2);
        // Blocks overlap, and the first two bytes only show what precedes the others.
        let mut quotes = positions(b'"', block) & !after_just_one & !0b11;
        while quotes != 0 {
            let at = from + quotes.trailing_zeros() as usize;
            if is_unescaped(&at) {
                return Some(at);
            }
            quotes &= quotes - 1;
        }
        from += block.len() - 2;
    }
    memchr::memchr_iter(b'"', &bytes[from..]).map(|at| from + at).find(is_unescaped)
}
